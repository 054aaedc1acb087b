from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from tenants.access.actor import Actor
from tenants.models import Tenant


class SignInCommand(BaseCommand):
    """A command that changes how users sign in. Each of a user's tenants gets the audit entry."""

    requires_system_checks = []

    @property
    def actor(self) -> Actor:
        return Actor.for_command(Tenant.objects.earliest("pk"))

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except ValidationError as refusal:
            raise CommandError(" ".join(refusal.messages)) from None
