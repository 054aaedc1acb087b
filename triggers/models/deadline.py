from django.db import models
from django.utils.translation import gettext_lazy as _

from core.db.history_links import HistoryLink
from tenants.models import Scoped
from triggers.models.trigger import Trigger


class Deadline(Scoped):
    """A run that must have succeeded by some time. It is stored when the run falls due, begun or not."""

    tenant_path = "trigger__folder__tenant"
    folder_path = "trigger__folder"

    trigger = HistoryLink(Trigger, db_index=False, related_name="deadlines")
    lead_id = models.BigIntegerField()  # the start of its chain whose run made this one due
    due_at = models.DateTimeField(_("due"))
    at = models.DateTimeField(_("deadline"))
    run_id = models.BigIntegerField(null=True)
    met_at = models.DateTimeField(null=True)  # when its run succeeded, which may be too late
    checked = models.BooleanField(default=False)  # It has passed, and has raised its alert if it was missed.

    class Meta:
        verbose_name = _("deadline")
        indexes = [
            # Those that are ahead, or have only just passed.
            models.Index(fields=["at"], condition=models.Q(checked=False), name="deadline_open"),
            # The one that a new run answers, and the one that a run has met.
            models.Index(fields=["trigger", "due_at"], name="deadline_by_trigger"),
            models.Index(fields=["run_id"], name="deadline_by_run"),
            # A day's deadlines, and retention.
            models.Index(fields=["at"], name="deadline_by_time"),
        ]

    def __str__(self) -> str:
        return f"{self.trigger}, {self.at}"
