"""From a calendar change to the runs that it bore on, and from a run back to the change.

Both read the record by date, which retention leaves alone.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from django.db.models import Q, QuerySet

from calendars.causes import Causes
from calendars.models import CalendarChange, ChangeKind
from calendars.trail_search import with_entries
from core.db.subqueries import Among
from tenants import clock
from tenants.access.actor import Actor
from triggers.engine import calendar_causes, loading, reasons
from triggers.models import DayRecord, Firing, OnNonWorkingDay, Outcome, Trigger
from triggers.reports.inferred_links import inferred_from
from triggers.schedule.progress import Progress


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
