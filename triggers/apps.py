from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class TriggersConfig(AppConfig):
    name = "triggers"
    verbose_name = _("Triggers")

    def ready(self) -> None:
        # These register the editor and the receivers.
        from triggers import declared, editor, handing, inline_firing, receivers  # noqa: F401
