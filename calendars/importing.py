"""Bringing a list of holidays into a calendar: what would change, and then the change."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from calendars import changes
from calendars.formats import countries, files
from calendars.formats.entries import Entry, Kind, Reading
from calendars.models import Calendar, CalendarDay
from calendars.proposals import IMPORT_DAYS, Proposal
from calendars.sources import fetching, spec
from calendars.sources.reading import YEARS_AHEAD, read_feed
from calendars.sources.spec import Source
from core.listing import spell_first
from core.tables import UNKNOWN_SHEET
from core.tables.reading import Unread
from tenants.access.actor import Actor

YEARS_BY_DEFAULT = YEARS_AHEAD
DATES_NAMED = 10


class Mode(models.TextChoices):
    ADD = "add", _("Add to the calendar's dates")
    REPLACE = "replace", _("Replace the calendar's non-working dates")


class Effect(models.TextChoices):
    ADDED = "added", _("Added")
    REMOVED = "removed", _("Removed")
    RENAMED = "renamed", _("Renamed")
    LEFT_OUT = "left_out", _("Left out")
    UNCHANGED = "unchanged", _("Unchanged")


@dataclass(frozen=True, slots=True)
class Line:
    """One date of an import's preview, with what the import does to it."""

    effect: Effect
    date: date
    name: str
    kind: Kind = Kind.DAY_OFF
    before: CalendarDay | None = None  # what the calendar holds on this date
    differs: bool = True  # whether taking the line would change that

    @property
    def worked(self) -> bool:
        return self.kind == Kind.WORKING_DAY

    @property
    def change(self) -> str:
        """What the calendar holds on this date, and what taking the line puts in its place."""
        old = _entry(self.before.name, self.before.worked) if self.before else _("no entry")
        new = _("no entry") if self.effect == Effect.REMOVED else _entry(self.name, self.worked)
        if not self.differs:
            return _("Now: %s. It stays so.") % old
        text = _("Now: %(old)s. After the import: %(new)s.")
        if self.effect == Effect.LEFT_OUT:
            text = _("Now: %(old)s. If ticked: %(new)s.")
        return text % {"old": old, "new": new}


@dataclass(frozen=True)
class Plan:
    lines: list[Line]
    notes: list[str]

    def having(self, *effects: str) -> list[Line]:
        return [line for line in self.lines if line.effect in effects]

    @property
    def proposal(self) -> Proposal:
        put = self.having(Effect.ADDED, Effect.RENAMED)
        return Proposal(
            put=[CalendarDay(date=line.date, name=line.name, worked=line.worked) for line in put],
            remove=[line.date for line in self.having(Effect.REMOVED)],
            action=IMPORT_DAYS,
        )


def read_upload(
    calendar: Calendar, file: File, date_order: str = "", sheet: str = "", **options: Any
) -> Reading:
    """`options` are those of DayChoices. A refusal names the parameter that can mend it."""
    data = file.read(files.MAX_FILE_BYTES + 1)
    with _naming_parameter("file"):
        return files.read_file(
            data, today=calendar.today, zone=calendar.zone, date_order=date_order, sheet=sheet, **options
        )


def read_url(calendar: Calendar, url: str, **choices: Any) -> Reading:
    """Download and read a feed. That waits for another server, so call it outside any transaction."""
    with _naming_parameter("url"):
        return read_feed(calendar, fetching.fetch(url), **choices)


def read_country(
    calendar: Calendar,
    country: str,
    region: str = "",
    first_year: int | None = None,
    last_year: int | None = None,
    categories: Sequence[str] = (),
    language: str = "",
) -> Reading:
    first_year = first_year or calendar.today.year
    try:
        listed = countries.find(country, region, categories, language)
        last_year = last_year or min(first_year + YEARS_BY_DEFAULT - 1, listed.years[-1])
        return listed.read(range(first_year, last_year + 1))
    except ValidationError as refusal:
        raise ValidationError({getattr(refusal, "code", None) or "country": refusal}) from None


def plan(
    calendar: Calendar,
    reading: Reading,
    mode: str,
    leave_out: Collection[date] = (),
    include: Collection[date] = (),
    follow: Source | None = None,
) -> Plan:
    """What importing would do to each date. Nothing is stored.

    Observances, working days and the calendar's worked exceptions are left out, unless they are in `include`.
    A date in `leave_out` stays as it is.
    """
    stored = {day.date: day for day in calendar.days.all()}
    leave_out, include = set(leave_out), set(include)
    lines = {}
    for entry in reading.entries:
        day = stored.get(entry.date)
        effect = _effect(entry, day, mode)
        is_offered = entry.kind == Kind.DAY_OFF and not (day and day.worked)
        taken = entry.date not in leave_out and (is_offered or entry.date in include)
        shown = effect if taken else Effect.LEFT_OUT
        lines[entry.date] = Line(shown, entry.date, entry.name, entry.kind, day, effect != Effect.UNCHANGED)
    if mode == Mode.REPLACE:
        staying = leave_out | _holidays_of(follow, {when for when in stored if when >= calendar.today})
        lines |= {line.date: line for line in _removals(stored, lines) if line.date not in staying}
    planned = [lines[when] for when in sorted(lines)]
    notes = [*reading.notes, *_notes_on_exceptions(planned)]
    return Plan(planned, notes + (list(_notes_on_following(calendar, follow, planned)) if follow else []))


def with_source(
    calendar: Calendar,
    proposal: Proposal,
    source: Source,
    leave_out: Collection[date] = (),
    include: Collection[date] = (),
) -> Proposal:
    """The same import, which also makes the calendar follow its source.

    A date that a person had set, or includes now, stays theirs. One that is left out stays out.
    """
    own = calendar.days.filter(from_source=False, inherited_from=None).values_list("date", flat=True)
    theirs, today = {*own, *include}, calendar.today
    put = [
        CalendarDay(date=day.date, name=day.name, worked=day.worked, from_source=day.date not in theirs)
        for day in proposal.put
    ]
    source = source | {"leave_out": [day for day in leave_out if day >= today]}
    return replace(proposal, put=put, action=IMPORT_DAYS, settings={"source": spec.clean(source)})


@transaction.atomic
def run(
    actor: Actor,
    calendar: Calendar,
    reading: Reading,
    *,
    mode: str = Mode.ADD,
    dry_run: bool = False,
    leave_out: Collection[date] = (),
    include: Collection[date] = (),
    follow: Source | None = None,
) -> Plan:
    """Import the dates. `follow` is the source that gave `reading`, if the calendar is to follow it."""
    changes.lock(actor, calendar)
    planned = plan(calendar, reading, mode, leave_out, include, follow)
    proposal = planned.proposal
    if follow:
        proposal = with_source(calendar, proposal, follow, leave_out, include)
    if dry_run:
        changes.check_limits(calendar, proposal)
    else:
        changes.apply(actor, calendar, proposal)
    return planned


@contextmanager
def _naming_parameter(default: str) -> Iterator[None]:
    """File a refusal from this block under a request parameter, if it names none yet."""
    try:
        yield
    except ValidationError as refusal:
        if hasattr(refusal, "error_dict"):
            raise
        parameter = "sheet" if getattr(refusal, "code", "") == UNKNOWN_SHEET else default
        named = ValidationError({parameter: refusal})
        raise (Unread(named, refusal.reading) if isinstance(refusal, Unread) else named) from None


def _entry(name: str, worked: bool) -> str:
    kind = _("worked exception") if worked else _("day off")
    return f"{kind} “{name}”" if name else str(kind)


def _effect(entry: Entry, day: CalendarDay | None, mode: str) -> Effect:
    if day is None or day.worked != (entry.kind == Kind.WORKING_DAY):
        return Effect.ADDED
    renames = entry.name not in ("", day.name) and (mode == Mode.REPLACE or not day.name)
    return Effect.RENAMED if renames else Effect.UNCHANGED


def _holidays_of(source: Source | None, dates: set[date]) -> set[date]:
    """Those of `dates` that are holidays of the country to follow, also outside the imported years.

    An import must not remove them, since a source never brings back a date that a person removed.
    """
    if not dates or not source or "country" not in source:
        return set()
    listed = spec.holiday_list(source)
    years = range(max(min(dates).year, listed.years[0]), min(max(dates).year, listed.years[-1]) + 1)
    try:
        return dates.intersection(listed.read(years).days_off)
    except ValidationError:  # It has none in those years.
        return set()


def _removals(stored: dict[date, CalendarDay], lines: dict[date, Line]) -> Iterator[Line]:
    """The days off that the import lacks. Worked exceptions and inherited dates are never removed."""
    for day in stored.values():
        is_lacking = day.date not in lines or lines[day.date].effect == Effect.LEFT_OUT
        if is_lacking and not day.worked and not day.inherited_from_id:
            yield Line(Effect.REMOVED, day.date, day.name, before=day)


def _notes_on_exceptions(lines: list[Line]) -> Iterator[str]:
    kept = [
        line.date.isoformat()
        for line in lines
        if line.effect == Effect.LEFT_OUT and line.kind == Kind.DAY_OFF and line.before and line.before.worked
    ]
    if kept:
        message = _("The source has days off that are worked exceptions here. They stay worked: %s.")
        yield message % spell_first(kept, DATES_NAMED)


def _notes_on_following(calendar: Calendar, source: Source, lines: list[Line]) -> Iterator[str]:
    if "country" in source:
        yield str(_("Following keeps this year and the next four filled, whichever years are imported now."))
    if calendar.source and spec.title(calendar.source) != spec.title(source):
        message = _("This takes the place of %s. Its coming dates that the new source lacks will be removed.")
        yield message % spec.title(calendar.source)
    held = [line.before for line in lines if line.effect == Effect.UNCHANGED]
    if count := sum(1 for day in held if day and day.set_by_a_person):
        message = _(
            "Dates that the calendar has already (%d) stay a person's: the source will not change them."
        )
        yield message % count
