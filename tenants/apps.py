from importlib import import_module

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class TenantsConfig(AppConfig):
    name = "tenants"
    verbose_name = _("Settings")

    def ready(self) -> None:
        from core.db import append_only
        from tenants import clock, leftovers, tenancy
        from tenants.alerts import destinations, outbox  # noqa: F401 - an editor and a receiver

        # These packages are no apps, so Django does not find their models by itself.
        for package in ("clients", "review", "sign_on"):
            for module in ("models", "receivers"):
                import_module(f"tenants.{package}.{module}")
        leftovers.watch_deletions()
        connection_created.connect(clock.follow_database)
        post_migrate.connect(append_only.install_guards, sender=self)
        post_migrate.connect(tenancy.ensure_default_tenant, sender=self)
