"""A folder's coming runs, as the events of a feed. They come from the schedule that the forecast walks."""

import heapq
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import groupby, takewhile
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.errors import spell_names
from core.zones import spell
from tenants.models import Folder
from triggers import kinds
from triggers.engine import loading
from triggers.feeds.events import Content, Event, all_day, fit
from triggers.models import Trigger
from triggers.schedule import Span, runs_in
from triggers.schedule.progress import Progress
from triggers.schedule.wall_clock import at_local, instant

DAYS = 35  # so that a monthly run is always in sight
LISTED_IN_A_DAY = 4  # A trigger with more times of day gets one event for each day.
SHOWN_LENGTH = timedelta(minutes=15)

Timed = tuple[datetime, Event]  # with the time of its first run


def content(folder: Folder, zone: ZoneInfo, now: datetime) -> Content:
    today = now.astimezone(zone).date()
    last_day = today + timedelta(DAYS - 1)
    enabled = Trigger.objects.filter(folder=folder, kind__in=kinds.names_with_schedule(), enabled=True)
    triggers = loading.load(list(enabled.values_list("pk", flat=True)))
    coming = (_events(trigger, now, last_day) for trigger in triggers if not trigger.error)
    events, left_out = fit(event for _at, event in heapq.merge(*coming, key=lambda timed: timed[0]))
    if left_out:
        events.append(_full(folder, left_out, zone, last_day))
    if broken := [trigger for trigger in triggers if trigger.error]:
        summary = _("Some triggers of %(folder)s cannot fire") % {"folder": folder}
        why = _("Their runs are not shown: %s.") % spell_names(trigger.name[:60] for trigger in broken)
        events.append(all_day(f"broken-{folder.key}", today, summary, why))
    description = _("The runs of its time triggers in the next %d days.") % DAYS
    return Content(_("Runs in %s") % folder, description, events)


def _full(folder: Folder, left_out: Event, zone: ZoneInfo, last_day: date) -> Event:
    """It covers every day from which runs may be missing."""
    start = left_out.start if isinstance(left_out.start, datetime) else at_local(zone, left_out.start)
    summary = _("Not all runs of %(folder)s are shown") % {"folder": folder}
    why = _("This feed is full, so runs from %s on may be missing. The Forecast page has them all.")
    first_day = min(start.astimezone(zone).date(), last_day)
    return Event(f"full-{folder.key}", first_day, last_day + timedelta(1), summary, why % spell(start, zone))


def _events(trigger: Trigger, now: datetime, last_day: date) -> Iterator[Timed]:
    schedule = trigger.schedule
    progress = Progress.from_json(trigger.progress).passing(schedule.endless, now)
    spans = takewhile(lambda span: span.runs_on <= last_day, progress.open_spans(schedule))
    runs = (span for span in spans if not span.skipped)
    for _day, together in groupby(runs, key=lambda span: span.runs_on):
        if len(schedule.cron.times) <= LISTED_IN_A_DAY:
            yield from _each_run(trigger, list(together))
        else:
            yield _whole_day(trigger, list(together))


def _each_run(trigger: Trigger, spans: Sequence[Span]) -> Iterator[Timed]:
    for run in runs_in(spans):
        slot, span = run.occurrences[0]
        uid = _uid(trigger, span, span.indexes[list(span).index(slot)])
        summary, notes = _words(
            trigger, trigger.name, [each.span for each in run.occurrences], run.at, run.at
        )
        yield run.at, Event(uid, run.at, run.at + SHOWN_LENGTH, summary, "\n".join(notes))


def _whole_day(trigger: Trigger, spans: Sequence[Span]) -> Timed:
    # Spans that land on one day share their times, and runs at one instant are one run.
    landing = max(spans, key=len)
    first, last, count = instant(landing[0].at), instant(landing[-1].at), len(landing)
    title = ngettext("%(trigger)s (%(count)s run)", "%(trigger)s (%(count)s runs)", count)
    summary, notes = _words(
        trigger, title % {"trigger": trigger.name, "count": f"{count:,}"}, spans, first, last
    )
    times = {"first": spell(first, trigger.timezone), "last": spell(last, trigger.timezone)}
    notes.insert(0, _("From %(first)s to %(last)s, too often to show each run.") % times)
    uid = _uid(trigger, min(spans, key=lambda span: span.moved), 0)
    return first, all_day(uid, landing.runs_on, summary, "\n".join(notes))


def _uid(trigger: Trigger, span: Span, position: int) -> str:
    """A run is known by the day or month that it is for, and its place there. A new time changes neither."""
    return f"{span.period}-{position}-{trigger.key}"


def _words(
    trigger: Trigger, title: str, spans: Sequence[Span], first: datetime, last: datetime
) -> tuple[str, list[str]]:
    notes = [_("Process: %s") % trigger.process]
    if moved := [span.day for span in spans if span.moved]:
        days = str(moved[0]) if len(moved) == 1 else f"{moved[0]} – {moved[-1]}"
        alone = len(moved) == len(spans)
        note = (
            _("Moved from %s, which is not worked.")
            if alone
            else _("Also stands for %s, which is not worked.")
        )
        notes.append(note % days)
    if first.timestamp() >= trigger.paused_before:
        return title, notes
    if last.timestamp() < trigger.paused_before:
        return _("Paused: %s") % title, [*notes, _("It will not run unless triggers are resumed first.")]
    until = spell(instant(trigger.paused_before), trigger.timezone)
    return title, [*notes, _("Triggers are paused, so the runs before %s will not be made.") % until]
