from datetime import timedelta

from django.db import models
from django.db.models.functions import Cast, Concat
from django.utils.translation import gettext_lazy as _

from core.db.history_links import HistoryLink
from jobs.models import Job
from tenants.access.rights import Right
from tenants.models import Folder, Scoped


class RunState(models.TextChoices):
    RUNNING = "running", _("Running")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")


class Run(Scoped):
    """A firing that made jobs, with every later attempt at them. Like those jobs, it outlives its trigger."""

    tenant_path = "folder__tenant"
    folder_path = "folder"
    write_right = Right.OPERATE
    SHOWN_NAME = Concat("trigger_name", models.Value(", run #"), Cast("pk", models.CharField()))

    folder = HistoryLink(Folder, db_index=False, verbose_name=_("folder"))
    trigger_id = models.BigIntegerField()
    trigger_name = models.CharField(_("trigger"), max_length=200)
    trigger_kind = models.CharField(max_length=10)
    scheduled_for = models.DateTimeField(_("scheduled for"), null=True)  # the nominal occurrence
    started_by = models.CharField(_("started by"), max_length=200, blank=True)  # empty unless by hand

    backfill_id = models.BigIntegerField(null=True)
    state = models.CharField(_("state"), max_length=10, choices=RunState, default=RunState.RUNNING)
    info = models.TextField(_("information"), blank=True)  # why it failed
    # When the start of its chain was to run: after any move by a calendar, unlike `scheduled_for`.
    due_at = models.DateTimeField(_("due"))
    deadline = models.DateTimeField(_("deadline"), null=True)
    created_at = models.DateTimeField(_("began"))
    worked_from = models.DateTimeField(null=True)  # once it has ended: when its successful attempts began
    ended_at = models.DateTimeField(_("ended"), null=True)

    # Its place in a chain.
    upstream_ids = models.JSONField(default=list)  # the runs that it follows
    ancestors = models.JSONField(default=dict)  # see `lineage`
    origin_id = models.BigIntegerField(null=True)  # see `origin`
    again = models.BooleanField(default=False)  # It is, or follows from, a "Run again from here".

    marked_done_at = models.DateTimeField(_("marked done"), null=True)
    marked_done_by = models.CharField(_("marked done by"), max_length=200, blank=True)
    marked_done_reason = models.TextField(_("reason"), blank=True)

    class Meta:
        verbose_name = _("run")
        indexes = [
            # A trigger's last runs.
            models.Index(fields=["trigger_id", "-id"], name="run_by_trigger"),
            models.Index(
                fields=["trigger_id", "ended_at"], condition=models.Q(ended_at=None), name="run_open"
            ),
            # The run of an occurrence, and those of a backfill.
            models.Index(
                fields=["trigger_id", "scheduled_for"],
                condition=models.Q(scheduled_for__isnull=False),
                name="run_by_occurrence",
            ),
            models.Index(
                fields=["backfill_id"], condition=models.Q(backfill_id__isnull=False), name="run_by_backfill"
            ),
            # The runs of a day: of one trigger, and of all.
            models.Index(fields=["trigger_id", "due_at"], name="run_by_due_time"),
            models.Index(fields=["due_at"], name="run_by_day"),
            # A trigger's usual duration.
            models.Index(
                fields=["trigger_id", "-id"], condition=models.Q(state="succeeded"), name="run_succeeded"
            ),
            # Lists, newest first.
            models.Index(fields=["folder", "state", "-id"], name="run_by_folder"),
            # Retention.
            models.Index(fields=["ended_at"], condition=models.Q(ended_at__isnull=False), name="run_ended"),
        ]

    def __str__(self) -> str:
        return _("%(trigger)s, run #%(id)s") % {"trigger": self.trigger_name, "id": self.pk}

    @property
    def lineage(self) -> dict[int, int]:
        """This run and all that led to it, by the ids of their triggers."""
        return {int(trigger): run for trigger, run in self.ancestors.items()} | {self.trigger_id: self.pk}

    @property
    def origin(self) -> int:
        """The id of the run that first began this pass. A repeat keeps the origin of what it repeats."""
        return self.origin_id or self.pk

    @property
    def duration(self) -> timedelta | None:
        """Without the time in which it waited to begin, and without failed attempts before a success."""
        return self.ended_at - (self.worked_from or self.created_at) if self.ended_at else None

    @property
    def jobs(self) -> models.QuerySet[Job]:
        return Job.objects.filter(trigger_run_id=self.pk).order_by("pk")
