from collections.abc import Iterable

from django.db import models
from django.utils.translation import gettext_lazy as _

from core.db.history_links import HistoryLink
from tenants.access.rights import Right
from tenants.models import Folder, Scoped, Tenant
from triggers.models.trigger import Trigger


class Outcome(models.TextChoices):
    STARTED = "started", _("Started")
    CAUGHT_UP = "caught_up", _("Missed, then started")
    ADDED = "added", _("Item added")
    PENDING_LIMIT = "pending_limit", _("Jobs already pending")
    OVERLAP = "overlap", _("Earlier run still running")
    NO_ROBOTS = "no_robots", _("No robots")
    SKIPPED = "skipped", _("Non-working day")
    MISSED = "missed", _("Missed")
    PAUSED = "paused", _("Paused")
    NOT_NEEDED = "not_needed", _("No job needed")
    AT_MAXIMUM = "at_maximum", _("At its maximum")
    OUTSIDE_HOURS = "outside_hours", _("Outside working hours")
    BACKING_OFF = "backing_off", _("Backing off")
    ERROR = "error", _("Error")


# The outcomes in which a trigger did its work: it made jobs, or added an item.
RAN = (Outcome.STARTED, Outcome.CAUGHT_UP, Outcome.ADDED)


class Cause(models.TextChoices):
    SCHEDULE = "schedule", _("Its schedule")
    BY_HAND = "by_hand", _("By hand")
    BACKFILL = "backfill", _("A backfill")
    AGAIN = "again", _("Run again from here")
    UPSTREAM = "upstream", _("An upstream run ended")
    CALL = "call", _("A call")
    FILE = "file", _("A file arrived")
    SAVED = "saved", _("Created, enabled or edited")
    ITEMS_ADDED = "items_added", _("Items added")
    ITEM_RETURNED = "item_returned", _("An item was retried or postponed")
    ITEM_RESULT = "item_result", _("An item got a result")
    JOB_ENDED = "job_ended", _("A job ended")
    CALENDAR = "calendar", _("Its calendar changed")
    RESUMED = "resumed", _("A pause ended")
    RECHECK = "recheck", _("Its re-check")
    WAIT_OVER = "wait_over", _("An item fell due, or a hold ended")


class Firing(Scoped):
    """One decision of a trigger. Consecutive like decisions of one date that made no job share a row."""

    tenant_path = "trigger__folder__tenant"
    folder_path = "trigger__folder"
    write_right = Right.OPERATE

    trigger = HistoryLink(Trigger, db_index=False, related_name="firings")
    outcome = models.CharField(_("outcome"), max_length=15, choices=Outcome)
    cause = models.CharField(_("cause"), max_length=15, choices=Cause)
    reason = models.TextField(_("reason"))
    numbers = models.JSONField(_("numbers"), default=dict)
    jobs_created = models.PositiveIntegerField(_("jobs created"), default=0)
    job_ids = models.JSONField(default=list)
    started_by = models.CharField(_("started by"), max_length=200, blank=True)

    occurrence = models.CharField(max_length=24, null=True)  # set only when it made jobs
    scheduled_for = models.DateTimeField(_("scheduled for"), null=True)  # nominal
    last_scheduled_for = models.DateTimeField(null=True)
    date = models.DateField(_("date"))  # nominal, in the trigger's zone
    moved_to = models.DateField(_("moved to"), null=True)
    calendar_id = models.BigIntegerField(null=True)

    count = models.PositiveIntegerField(_("count"), default=1)
    first_at = models.DateTimeField(_("first"))
    last_at = models.DateTimeField(_("last"))

    class Meta:
        verbose_name = _("firing")
        constraints = [
            # A nominal occurrence makes jobs once, whatever any scheduler believes.
            models.UniqueConstraint(
                fields=["trigger", "occurrence"],
                condition=models.Q(occurrence__isnull=False),
                name="occurrence_runs_once",
            )
        ]
        indexes = [
            # A trigger's firings, newest first.
            models.Index(fields=["trigger", "-id"], name="firing_by_trigger"),
            # Retention.
            models.Index(fields=["last_at"], name="firing_by_age"),
        ]

    def __str__(self) -> str:
        return self.reason

    @property
    def runnable_by_hand(self) -> bool:
        """Whether it stands for occurrences of a time trigger that were not run."""
        not_run = (Outcome.MISSED, Outcome.PAUSED, Outcome.SKIPPED, Outcome.OVERLAP)
        return self.outcome in not_run and self.scheduled_for is not None and not self.started_by


class DayRecord(Scoped):
    """What a trigger with a calendar did about one date. It outlives jobs, firings and the trigger.

    A trigger that has left its calendar is recorded under it on the dates when that made a difference.
    """

    folder_path = "folder"
    JOBS_NAMED = 100

    tenant = models.ForeignKey(
        Tenant, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    folder = models.ForeignKey(
        Folder, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    calendar_id = models.BigIntegerField()
    trigger_id = models.BigIntegerField()
    trigger_name = models.CharField(_("trigger"), max_length=200)
    date = models.DateField(_("date"))
    outcome = models.CharField(_("outcome"), max_length=15, choices=Outcome)
    moved_to = models.DateField(_("moved to"), null=True)
    by_hand = models.BooleanField(_("by hand"), default=False)
    count = models.PositiveIntegerField(_("count"), default=0)
    jobs_created = models.PositiveIntegerField(_("jobs created"), default=0)
    first_at = models.DateTimeField(_("first"))
    last_at = models.DateTimeField(_("last"))
    # Both are null in the records of release 0.1.0, which noted neither.
    job_ids = models.JSONField(null=True)  # the first few
    changes = models.TextField(null=True)  # the calendar changes behind it, as `spell_changes` writes them

    class Meta:
        verbose_name = _("day record")
        verbose_name_plural = _("runs by date")
        indexes = [
            # The runs that a calendar change affected.
            models.Index(fields=["calendar_id", "date"], name="day_record_by_calendar"),
            # The record to add to.
            models.Index(fields=["trigger_id", "date"], name="day_record_by_trigger"),
        ]

    def __str__(self) -> str:
        return f"{self.trigger_name}, {self.date}"

    @staticmethod
    def spell_changes(ids: Iterable[int]) -> str:
        """As " 3 12 ". It is text, since SQLite cannot search a JSON list; each id stands between spaces."""
        return f" {' '.join(map(str, sorted(ids)))} "

    @property
    def change_ids(self) -> list[int] | None:
        return None if self.changes is None else [int(each) for each in self.changes.split()]
