import datetime as dt
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Concat
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from timezone_field import TimeZoneField

from calendars.workdays import WEEKDAYS, WorkingDays
from tenants import clock
from tenants.access.rights import Right
from tenants.models import AuditEntry, Channel, Folder, InTenant, Scoped, Tenant

DEFAULT_CALENDAR = "BankHoliday"


def validate_weekdays(value: Any) -> None:
    if not isinstance(value, list) or not all(day in WEEKDAYS for day in value):
        raise ValidationError(_("Give a list of mon, tue, wed, thu, fri, sat and sun."))


class Calendar(InTenant):
    write_right = Right.OPERATE

    weekly_days_off = models.JSONField(
        _("weekly days off"), default=list, blank=True, validators=[validate_weekdays]
    )
    timezone = TimeZoneField(
        _("time zone"), blank=True, null=True, help_text=_("Leave empty to use the tenant's time zone.")
    )
    includes = models.ManyToManyField(
        "self",
        symmetrical=False,
        blank=True,
        related_name="included_in",
        verbose_name=_("includes"),
        help_text=_("It inherits their dates, but not their weekly days off."),
    )
    source = models.JSONField(_("source"), null=True, blank=True)  # what it follows: see `calendars.sources`
    needs_approval = models.BooleanField(
        _("needs approval"), default=False, help_text=_("Each change then waits for a second person.")
    )
    # By ISO date and by weekday: the id of the change that last made it worked or non-working. The trail
    # holds the same, but with this copy the scheduler names a run's causes without a further query.
    last_changes = models.JSONField(default=dict, blank=True, editable=False)

    class Meta(InTenant.Meta):
        verbose_name = _("calendar")

    @property
    def zone(self) -> ZoneInfo:
        return self.timezone or self.tenant.zone

    @property
    def today(self) -> dt.date:
        return clock.now().astimezone(self.zone).date()

    @cached_property
    def working_days(self) -> WorkingDays:
        """Read once per instance: fetch the calendar again to see a later edit."""
        days = list(self.days.values_list("date", "worked"))
        return WorkingDays(
            days_off=frozenset(day for day, worked in days if not worked),
            weekly_off=frozenset(self.weekly_days_off),
            worked=frozenset(day for day, worked in days if worked),
        )


class CalendarDay(Scoped):
    """A non-working date or, if `worked`, a date that is worked despite being a weekly day off."""

    tenant_path = "calendar__tenant"
    write_right = Right.OPERATE

    calendar = models.ForeignKey(Calendar, models.CASCADE, related_name="days", db_index=False)
    date = models.DateField(_("date"))
    name = models.CharField(_("name"), max_length=200, blank=True)
    worked = models.BooleanField(_("worked"), default=False)
    # A date that has neither of these was set by a person.
    from_source = models.BooleanField(_("from the source"), db_default=False, default=False)
    inherited_from = models.ForeignKey(
        Calendar, models.CASCADE, null=True, related_name="+", verbose_name=_("inherited from")
    )

    class Meta:
        verbose_name = _("calendar day")
        constraints = [models.UniqueConstraint(fields=["calendar", "date"], name="one_entry_per_date")]

    def __str__(self) -> str:
        return self.date.isoformat()

    @property
    def set_by_a_person(self) -> bool:
        return not (self.from_source or self.inherited_from_id)

    @property
    def origin(self) -> str:
        """Where the date comes from, in words. Empty if a person set it in this calendar."""
        if self.inherited_from:
            return gettext("from %s") % self.inherited_from.name
        return gettext("from the source") if self.from_source else ""

    def as_entry(self) -> dict[str, Any]:
        """The day as the audit log holds it."""
        entry: dict[str, Any] = {"name": self.name, "worked": self.worked}
        if self.inherited_from:
            entry |= {"inherited_from": self.inherited_from.name, "inherited_from_id": self.inherited_from.pk}
        return entry | ({"from_source": True} if self.from_source else {})

    @classmethod
    def of_entry(cls, when: str, entry: dict[str, Any]) -> "CalendarDay":
        day = cls(date=dt.date.fromisoformat(when), name=entry["name"], worked=entry["worked"])
        day.from_source = entry.get("from_source", False)
        if "inherited_from" in entry:
            day.inherited_from = Calendar(pk=entry["inherited_from_id"], name=entry["inherited_from"])
        return day


class ChangeKind(models.TextChoices):
    DATES = "dates", _("Dates")
    IMPORT = "import", _("Import")
    WEEKLY = "weekly_days_off", _("Weekly days off")
    ZONE = "timezone", _("Time zone")
    SOURCE = "source", _("From its source")
    INHERITED = "inherited", _("From an included calendar")
    SETTINGS = "settings", _("Includes, source or approval")
    CALENDAR = "calendar", _("Calendar created, renamed or deleted")
    TRIGGER = "trigger", _("A trigger's use of it")
    START = "start", _("Started on a non-working day")


class CalendarChange(Scoped):
    """What one audit entry means for one calendar. It exists so that the trail can be searched."""

    tenant_path = "entry__tenant"
    folder_path = "entry__folder"
    read_right = Right.AUDIT
    append_only = True

    entry = models.ForeignKey(AuditEntry, models.DO_NOTHING, related_name="+")
    calendar_id = models.BigIntegerField(db_index=True)
    calendar_name = models.CharField(_("calendar"), max_length=100)
    kind = models.CharField(_("kind"), max_length=20, choices=ChangeKind)
    summary = models.TextField(_("change"))
    # Whether every run that it affects names it. Null for a change made under release 0.1.0.
    runs_recorded = models.BooleanField(null=True)
    # Of inherited dates: the change that began it, in the calendar that they come from.
    origin = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="+")

    class Meta:
        verbose_name = _("non-working day change")

    def __str__(self) -> str:
        return self.summary


class DateAction(models.TextChoices):
    ADDED = "added", _("Made non-working")
    REMOVED = "removed", _("No longer non-working")
    RENAMED = "renamed", _("Renamed")
    EXCEPTION_ADDED = "exception_added", _("Made a worked exception")
    EXCEPTION_REMOVED = "exception_removed", _("No longer a worked exception")
    STARTED = "started", _("Started by hand")
    ORIGIN = "origin", _("The same, from another origin")


class ChangedDate(Scoped):
    tenant_path = "change__entry__tenant"
    folder_path = "change__entry__folder"
    read_right = Right.AUDIT
    append_only = True

    change = models.ForeignKey(CalendarChange, models.DO_NOTHING, related_name="dates", db_index=False)
    date = models.DateField(_("date"), db_index=True)
    action = models.CharField(_("change"), max_length=20, choices=DateAction)
    name = models.CharField(_("name"), max_length=200, blank=True)
    previous_name = ""  # of a renamed date. It is not stored here: `calendars.trail` reads it from the entry.

    class Meta:
        # Also the index by which a change finds the runs on its dates.
        constraints = [models.UniqueConstraint(fields=["change", "date"], name="date_once_per_change")]

    def __str__(self) -> str:
        return self.date.isoformat()


class RequestState(models.TextChoices):
    PENDING = "pending", _("Pending")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    WITHDRAWN = "withdrawn", _("Withdrawn")
    OVERTAKEN = "overtaken", _("Overtaken")


class CalendarRequest(Scoped):
    """A change that is not made until a person approves it. It outlives its calendar and its people."""

    folder_path = "folder"
    write_right = Right.OPERATE
    SHOWN_NAME = Concat(
        models.Value("Request "),
        "id",
        models.Value(" for "),
        "calendar_name",
        output_field=models.TextField(),
    )

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    # That of the trigger, if a trigger is what it changes.
    folder = models.ForeignKey(Folder, models.SET_NULL, null=True, related_name="+")
    calendar_id = models.BigIntegerField(db_index=True)
    calendar_name = models.CharField(_("calendar"), max_length=100)
    state = models.CharField(_("state"), max_length=10, choices=RequestState, default=RequestState.PENDING)
    change = models.JSONField()  # see `calendars.approval.operations`
    summary = models.TextField(_("change"))
    reason = models.TextField(_("reason"), blank=True)
    effects = models.JSONField(default=list)  # on runs: when it was made, and again when it was approved
    triggers_affected = models.PositiveIntegerField(_("triggers affected"), default=0)
    next_run_at = models.DateTimeField(_("first run affected"), null=True)
    requested_at = models.DateTimeField(_("requested"), default=clock.now)
    requested_by = models.CharField(_("requested by"), max_length=200)
    requester_id = models.BigIntegerField(null=True)  # the user who may not approve it
    channel = models.CharField(_("channel"), max_length=10, choices=Channel)
    decided_at = models.DateTimeField(_("decided"), null=True)
    decided_by = models.CharField(_("decided by"), max_length=200, blank=True)
    comment = models.TextField(_("comment"), blank=True)

    # One that was overtaken stays open until someone closes it, so that it is not dropped in silence.
    OPEN = (RequestState.PENDING, RequestState.OVERTAKEN)

    class Meta:
        verbose_name = _("calendar request")
        indexes = [models.Index(fields=["state", "tenant"], name="requests_by_state")]

    def __str__(self) -> str:
        return gettext("Request %(id)s for %(calendar)s") % {"id": self.pk, "calendar": self.calendar_name}

    @property
    def summary_in_one_line(self) -> str:
        return "; ".join(self.summary.splitlines())
