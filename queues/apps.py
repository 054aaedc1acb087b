from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class QueuesConfig(AppConfig):
    name = "queues"
    verbose_name = _("Queues")

    def ready(self) -> None:
        from queues import editor, endings  # noqa: F401 - registers the editor and the receivers
        from queues.search import indexing

        post_migrate.connect(indexing.after_migrate, sender=self)
