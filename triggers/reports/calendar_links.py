"""From a calendar change to the runs that it bore on, and from a run back to the change.

Both read the record by date, which retention leaves alone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import Any

import django_filters as filters
from django.db.models import Q, QuerySet
from django.http import StreamingHttpResponse
from django.utils.translation import gettext_lazy as _

from calendars.causes import NO_BEARING, Causes
from calendars.models import CalendarChange, ChangeKind
from calendars.trail_search import with_entries
from core.csv_export import csv_response, in_chunks
from core.db.subqueries import Among
from tenants import clock
from tenants.access.actor import Actor
from tenants.api.filters import IdFilter
from tenants.audit.search import last_names
from tenants.models import AuditEntry
from triggers import cron
from triggers.engine import calendar_causes, loading, reasons
from triggers.models import DayRecord, Firing, OnNonWorkingDay, Outcome, Trigger
from triggers.reports.inferred_links import inferred_from
from triggers.schedule.describe import is_every_day
from triggers.schedule.progress import Progress

COLUMNS = (
    "date",
    "trigger_name",
    "outcome",
    "moved_to",
    "by_hand",
    "count",
    "jobs_created",
    "first_at",
    "last_at",
)
COLUMNS_TO_JOIN = (
    "id",
    "trigger_id",
    "calendar_id",
    "calendar",
    "folder_id",
    "folder",
    "job_ids",
    "calendar_change",
    "changes",
)
NOT_RECORDED = "not recorded"
REACH = timedelta(days=62)  # A date bears on its whole month's count, and on runs moved over a closure.

BEFORE_CAUSES = _(
    "This page cannot tell every run that this change affected. The change was made under release 0.1.0, "
    "which did not record why a run was made, moved or skipped. Runs of that time are matched by their "
    "dates alone, so some may be missing."
)
ZONE_CHANGE = _(
    "This page cannot tell which runs this change affected. A new time zone moves every run of the triggers "
    "that follow it, and the audit log has an entry for each of those triggers."
)
UNMATCHED_WORKING_DAY = _(
    "This page cannot tell of a month without a run. A trigger that keeps one working day of the month does "
    "nothing, and records nothing, when that day is not among the days of its cron expression."
)
BACKFILLED = _(
    "This page cannot tell which runs of a backfill this change affected. A backfill was started after it, "
    "and follows the calendar of that moment without recording which runs it moved or left out."
)


def cause_of(decision: Firing | DayRecord) -> CalendarChange | None:
    """The change that made the day of a skipped, moved or hand-started run non-working."""
    return Causes([decision.calendar_id], [decision.date]).of(
        decision.calendar_id, decision.date, decision.first_at
    )


def attach_causes(records: Sequence[Any]) -> None:
    """Give each record its `cause`, which is None unless it was skipped, moved or started by hand."""
    causes = Causes({each.calendar_id for each in records}, {each.date for each in records})
    for record in records:
        explained = is_off_its_day(record) or record.by_hand
        record.cause = causes.of(record.calendar_id, record.date, record.first_at) if explained else None


def is_off_its_day(decision: Firing | DayRecord) -> bool:
    return decision.calendar_id is not None and (
        decision.outcome == Outcome.SKIPPED or bool(decision.moved_to)
    )


def attach_changes(actor: Actor, records: Sequence[Any]) -> None:
    """Give each record `behind`, its changes that the actor may see, and `hidden`, if it has others."""
    attach_causes(records)
    wanted = [
        [each.cause.pk] if each.changes is None and each.cause else each.change_ids or [] for each in records
    ]
    readable = actor.visible(CalendarChange.objects.filter(Among("pk", {pk for ids in wanted for pk in ids})))
    found = {change.pk: change for change in with_entries(readable)}
    for record, ids in zip(records, wanted, strict=True):
        # A swap of calendars is filed under both, and one of the two is enough here.
        by_entry = {found[pk].entry_id: found[pk] for pk in reversed(ids) if pk in found}
        record.behind, record.hidden = list(by_entry.values()), any(pk not in found for pk in ids)


def affected_by(change: CalendarChange, records: QuerySet[DayRecord]) -> QuerySet[DayRecord]:
    """The records that name this change as a cause."""
    trigger_id = change.entry.object_id
    if change.kind == ChangeKind.START:
        dates = change.dates.values("date")
        return records.filter(
            calendar_id=change.calendar_id, trigger_id=trigger_id, by_hand=True, date__in=dates
        )
    naming_it = Q(changes__contains=DayRecord.spell_changes([change.pk]))
    inheriting = Q(pk__in=[])
    for copy, calendar_id in _inherited_as(change).items():
        inheriting |= Q(calendar_id=calendar_id, changes__contains=DayRecord.spell_changes([copy]))
    if not change.runs_recorded:
        naming_it |= Q(pk__in=inferred_from(change).values("pk"))
    # Its trigger's records may be under another calendar, or under the one that the trigger left.
    own = Q(trigger_id=trigger_id) if change.kind == ChangeKind.TRIGGER else Q(calendar_id=change.calendar_id)
    return records.filter(own & naming_it | inheriting)


def _inherited_as(change: CalendarChange) -> dict[int, int]:
    """The changes that it caused in the calendars that include its own, each with its calendar's id."""
    return dict(CalendarChange.objects.filter(origin=change).values_list("pk", "calendar_id"))


def next_runs_affected(actor: Actor, change: CalendarChange) -> list[Trigger]:
    """The triggers whose next decision will name this change. It may have put that run off already."""
    triggers = actor.visible(Trigger.objects.filter(enabled=True, error="", crontab__isnull=False))
    forms = {change.pk: change.calendar_id} | _inherited_as(change)
    if change.kind == ChangeKind.TRIGGER:
        triggers = triggers.filter(pk=change.entry.object_id)
    else:
        never_put_off = Q(on_non_working_day=OnNonWorkingDay.SKIP, working_day_of_month=None)
        triggers = triggers.filter(calendar__in=forms.values()).exclude(never_put_off)
    now = clock.now()
    coming = [
        reasons.of_span(trigger, span, Outcome.SKIPPED if span.skipped else Outcome.STARTED, "", now)
        for trigger in loading.load(list(triggers.values_list("pk", flat=True)))
        for span in islice(Progress.from_json(trigger.progress).open_spans(trigger.schedule), 1)
    ]
    behind = calendar_causes.changes_behind(coming)
    return [firing.trigger for firing, ids in zip(coming, behind, strict=True) if ids & forms.keys()]


def blind_spot(change: CalendarChange) -> Any:
    """Why `affected_by` may miss runs that this change affected. None if it finds them all."""
    if change.kind == ChangeKind.ZONE:
        return ZONE_CHANGE
    if change.kind in (ChangeKind.START, ChangeKind.CALENDAR):
        return None
    if not change.runs_recorded:
        return BEFORE_CAUSES
    entries = _entries_of_its_triggers(change)
    spots = [UNMATCHED_WORKING_DAY] * _may_leave_a_month_out(change, entries)
    spots += [BACKFILLED] * _may_bear_on_a_backfill(change, entries)
    return " ".join(map(str, spots)) or None


def _entries_of_its_triggers(change: CalendarChange) -> QuerySet[AuditEntry]:
    """The audit log is read, since a trigger may have been edited or deleted since."""
    entries = AuditEntry.objects.filter(object_type="trigger")
    if change.kind == ChangeKind.TRIGGER:
        return entries.filter(object_id=change.entry.object_id)
    if change.kind == ChangeKind.WEEKLY or change.dates.exclude(action__in=NO_BEARING).exists():
        uses = CalendarChange.objects.filter(calendar_id=change.calendar_id, kind=ChangeKind.TRIGGER)
        return entries.filter(object_id__in=uses.values("entry__object_id"))
    return entries.none()


def _may_bear_on_a_backfill(change: CalendarChange, entries: QuerySet[AuditEntry]) -> bool:
    backfills = entries.filter(action="backfill", pk__gt=change.entry_id)
    if change.kind in (ChangeKind.TRIGGER, ChangeKind.WEEKLY):
        return backfills.exists()
    days = list(change.dates.exclude(action__in=NO_BEARING).values_list("date", flat=True))
    for asked in backfills.values_list("after", flat=True):
        first, last = date.fromisoformat(asked["date_from"]), date.fromisoformat(asked["date_to"])
        if any(first - day <= REACH and day - last <= REACH for day in days):
            return True
    return False


def _may_leave_a_month_out(change: CalendarChange, entries: QuerySet[AuditEntry]) -> bool:
    entries = entries.filter(action__in=("create", "update"))
    counting = entries.filter(after__working_day_of_month__regex="[1-9]").values("object_id")
    settings: dict[int, dict[str, Any]] = defaultdict(dict)
    held_since = []
    for entry in entries.filter(object_id__in=counting).order_by("pk").iterator():
        if entry.pk > change.entry_id:
            held_since.append(settings[entry.object_id].copy())
        settings[entry.object_id] |= entry.after
    return any(
        each.get("working_day_of_month") and not is_every_day(cron.parse(each["cron"]).day_rule)
        for each in (*held_since, *settings.values())
    )


class DayRecordFilter(filters.FilterSet):
    calendar = IdFilter("calendar_id", label=_("Calendar"))
    trigger = IdFilter("trigger_id")
    trigger_name = filters.CharFilter(lookup_expr="icontains", label=_("Trigger"))
    outcome = filters.ChoiceFilter(choices=Outcome.choices, label=_("Outcome"))
    date_from = filters.DateFilter("date", "gte", label=_("Dates from"))
    date_to = filters.DateFilter("date", "lte", label=_("Dates to"))
    change = IdFilter(method="by_change", help_text="Only the runs that this calendar change affected.")

    def by_change(self, records: QuerySet[DayRecord], name: str, pk: int) -> QuerySet[DayRecord]:
        change = CalendarChange.objects.filter(pk=pk).first()
        return affected_by(change, records) if change else records.none()


def export(records: QuerySet[DayRecord]) -> StreamingHttpResponse:
    return csv_response("runs-by-date.csv", COLUMNS + COLUMNS_TO_JOIN, _rows(records))


def _rows(records: QuerySet[Any]) -> Iterator[list[Any]]:
    for chunk in in_chunks(records.order_by("-date", "-id").iterator()):
        attach_causes(chunk)
        calendars = last_names("calendar", {each.calendar_id for each in chunk})
        folders = last_names("folder", {each.folder_id for each in chunk})
        _attach_jobs_from_firings([each for each in chunk if each.job_ids is None and each.jobs_created])
        for record in chunk:
            unknown_jobs = record.jobs_created and not record.job_ids
            yield [
                *(getattr(record, name) for name in (*COLUMNS, "id", "trigger_id")),
                *(record.calendar_id, calendars.get(record.calendar_id)),
                *(record.folder_id, folders.get(record.folder_id)),
                NOT_RECORDED if unknown_jobs else " ".join(map(str, record.job_ids or ())),
                record.cause and record.cause.pk,
                NOT_RECORDED if record.changes is None else record.changes.strip(),
            ]


def _attach_jobs_from_firings(records: list[DayRecord]) -> None:
    """A record of release 0.1.0 names no jobs, but its firings do until retention removes them."""
    if not records:
        return
    firings = Firing.objects.filter(
        Among("trigger_id", {each.trigger_id for each in records}),
        date__in={each.date for each in records},
        jobs_created__gt=0,
    )
    jobs: dict[object, list[int]] = defaultdict(list)
    for firing in firings.defer("reason", "numbers").order_by("pk").iterator():
        jobs[_decision(firing), bool(firing.started_by)] += firing.job_ids
    for record in records:
        record.job_ids = jobs[_decision(record), record.by_hand][
            : min(record.jobs_created, record.JOBS_NAMED)
        ]


def _decision(row: Firing | DayRecord) -> tuple[Any, ...]:
    return row.trigger_id, row.calendar_id, row.date, row.outcome, row.moved_to
