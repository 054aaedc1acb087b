"""The runs that were skipped, moved, or started on a non-working day. Retention leaves their record alone."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Q, QuerySet, TextChoices
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from calendars.causes import Causes, weekdays_changed
from calendars.models import CalendarChange, ChangedDate, ChangeKind, DateAction
from calendars.workdays import WEEKDAYS
from core.csv_export import in_chunks
from tenants.audit.search import last_names
from triggers.evidence.scope import Scope, refuse_if_more
from triggers.evidence.states import weekday_of
from triggers.models import DayRecord, Outcome
from triggers.models.history import RAN

MAX_RECORDS = 200_000


class What(TextChoices):
    SKIPPED = "skipped", gettext_lazy("Skipped")
    MOVED = "moved", gettext_lazy("Moved")
    STARTED = "started", gettext_lazy("Started on a non-working day")


class RunRow(NamedTuple):
    date: dt.date
    weekday: str
    trigger: str
    folder: str
    what: str
    moved_to: dt.date | None
    result: str
    times: int
    jobs: int
    started_by: str
    why_non_working: str
    change: int | None
    first_at: dt.datetime
    last_at: dt.datetime
    trigger_id: int
    job_ids: str


class Runs:
    """Read `rows` once. It fills in the rest as it goes, so that the summary counts what the file holds."""

    def __init__(self, scope: Scope, listed: int) -> None:
        self.scope, self._listed = scope, listed
        self.causes: set[int] = set()
        self.totals: Counter[str] = Counter()
        self.by_trigger: dict[int, Counter[str]] = defaultdict(Counter)
        self.names: dict[int, tuple[str, str]] = {}  # of each trigger and its folder
        self.started: list[RunRow] = []  # the first few
        self.held: list[RunRow] = []  # likewise, but without those that only a weekly day off explains
        self.rows_left_out: Counter[str] = Counter()  # of those two lists
        self._records = _candidates(scope)
        refuse_if_more(self._records[: MAX_RECORDS + 1].count(), MAX_RECORDS, _("records of runs"))

    def rows(self) -> Iterator[RunRow]:
        scope, starters = self.scope, _starters(self.scope)
        for chunk in in_chunks(self._records.order_by("date", "pk").iterator()):
            days = {day for record in chunk for day in (record.date, self._day_started(record))}
            causes, marks = Causes([scope.calendar_id], days), _marks(scope, days)
            folders = last_names("folder", {record.folder_id for record in chunk})
            for record in chunk:
                what, day = self._what(record, causes)
                if what is None:
                    continue
                cause = causes.of(scope.calendar_id, day, record.first_at)
                change, name = (
                    marks.get((cause.pk, day), (cause.pk, None))
                    if cause
                    else (None, _why_without_a_cause(record))
                )
                row = RunRow(
                    date=record.date,
                    weekday=weekday_of(record.date),
                    trigger=record.trigger_name,
                    folder=folders.get(record.folder_id, ""),
                    what=str(what.label),
                    moved_to=record.moved_to,
                    result=_("Not started") if what == What.SKIPPED else record.get_outcome_display(),
                    times=record.count,
                    jobs=record.jobs_created,
                    started_by=_started_by(record, starters),
                    why_non_working=_("Weekly day off") if name is None else name,
                    change=change,
                    first_at=scope.local(record.first_at),
                    last_at=scope.local(record.last_at),
                    trigger_id=record.trigger_id,
                    job_ids=" ".join(map(str, record.job_ids or ())),
                )
                self._count(row, what, routine=name is None)
                yield row

    def _what(self, record: DayRecord, causes: Causes) -> tuple[What | None, dt.date]:
        """What was unusual about the record, if anything, and the non-working day that caused it."""
        started = self._day_started(record)
        if record.outcome in RAN and causes.of(record.calendar_id, started, record.first_at):
            return What.STARTED, started
        if record.outcome == Outcome.SKIPPED:
            return What.SKIPPED, record.date
        return What.MOVED if record.moved_to else None, record.date

    def _day_started(self, record: DayRecord) -> dt.date:
        """A missed run is caught up whenever the scheduler is back, which may be on a day off."""
        if record.outcome == Outcome.CAUGHT_UP:
            return self.scope.local(record.first_at).date()
        return record.moved_to or record.date

    def _count(self, row: RunRow, what: What, *, routine: bool) -> None:
        self.causes.update([row.change] if row.change else [])
        self.totals[what.value] += row.times
        self.by_trigger[row.trigger_id][what.value] += row.times
        self.names[row.trigger_id] = row.trigger, row.folder
        if what == What.STARTED or not routine:
            key, listed = ("started", self.started) if what == What.STARTED else ("held", self.held)
            if len(listed) < self._listed:
                listed.append(row)
            else:
                self.rows_left_out[key] += 1


def _candidates(scope: Scope) -> QuerySet[DayRecord]:
    """All but the ordinary runs on days that have never been anything but worked."""
    changes = CalendarChange.objects.filter(calendar_id=scope.calendar_id)
    weekly = changes.filter(kind=ChangeKind.WEEKLY).select_related("entry")
    weekdays = {WEEKDAYS.index(day) + 1 for change in weekly for day in weekdays_changed(change)}
    listed = ChangedDate.objects.filter(change__in=changes, date__range=scope.dates).values("date")
    late = Q(outcome=Outcome.CAUGHT_UP)
    in_period = (
        Q(date__range=scope.dates)
        | Q(moved_to__range=scope.dates)
        | (late & Q(first_at__gt=scope.start.at, first_at__lte=scope.end.at))
    )
    unusual = late | Q(outcome=Outcome.SKIPPED) | Q(moved_to__isnull=False)
    maybe_off = Q(date__in=listed) | Q(date__iso_week_day__in=weekdays)
    return DayRecord.objects.filter(in_period, unusual | maybe_off, calendar_id=scope.calendar_id)


def _marks(scope: Scope, days: set[dt.date]) -> dict[tuple[int, dt.date], tuple[int, str | None]]:
    """By cause and date: this calendar's own change, and the date's name, which a weekly day off has not.

    The cause of an inherited date is a change of another calendar.
    """
    marks = ChangedDate.objects.filter(change__calendar_id=scope.calendar_id, date__in=days)
    return {
        (origin or change, day): (
            change,
            (name or _("Non-working date")) if action == DateAction.ADDED else None,
        )
        for change, origin, day, action, name in marks.values_list(
            "change", "change__origin", "date", "action", "name"
        )
    }


def _why_without_a_cause(record: DayRecord) -> str:
    """A run on the Nth working day is skipped, on the month's last day, if the month has no such day."""
    ends_a_month = (record.date + dt.timedelta(1)).day == 1
    return _("The month had too few working days") if ends_a_month else _("Not recorded")


def _starters(scope: Scope) -> dict[tuple[int, dt.date], set[str]]:
    """By trigger and date, those who started it by hand on that non-working day."""
    starts = ChangedDate.objects.filter(
        change__calendar_id=scope.calendar_id, date__range=scope.dates, action=DateAction.STARTED
    )
    found = defaultdict(set)
    for trigger_id, day, actor in starts.values_list(
        "change__entry__object_id", "date", "change__entry__actor"
    ):
        found[trigger_id, day].add(actor)
    return found


def _started_by(record: DayRecord, starters: dict[tuple[int, dt.date], set[str]]) -> str:
    if not record.by_hand:
        return _("the trigger itself") if record.outcome in RAN else ""
    people = starters.get((record.trigger_id, record.date))
    return ", ".join(sorted(people)) if people else _("a person, whom the audit log names")
