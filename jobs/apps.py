from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class JobsConfig(AppConfig):
    name = "jobs"
    verbose_name = _("Jobs")

    def ready(self) -> None:
        from jobs import editors, orphans  # noqa: F401 - they register editors and receivers
        from jobs.files import keeping  # noqa: F401
        from jobs.secrets import editor  # noqa: F401
