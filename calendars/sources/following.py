"""Bringing a calendar in line with its source, and what a person can do about that."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime

from django.core.exceptions import ValidationError
from django.db import DatabaseError, transaction
from django.utils.translation import gettext as _

from calendars import changes, outcomes
from calendars.approval import asking
from calendars.formats.entries import Kind, Reading
from calendars.models import Calendar, CalendarDay, CalendarRequest, RequestState
from calendars.proposals import FOLLOW_SOURCE, Proposal
from calendars.sources import reading, spec, state, waiting
from calendars.sources.models import SourceState
from calendars.sources.spec import Source
from core.db import locking
from core.errors import Conflict, NeedsApproval
from tenants import editing
from tenants.access.actor import Actor
from tenants.access.rights import Right

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    follows: str
    source: Source | None  # without its URL, for those who only read
    version: str
    read_at: datetime | None
    failed_at: datetime | None
    error: str
    next_read_at: datetime | None
    left_alone: list[str]
    request: CalendarRequest | None


def status(actor: Actor, calendar: Calendar) -> Status:
    source, last = calendar.source, SourceState.objects.filter(calendar=calendar).first() or SourceState()
    if source and not actor.can(Right.OPERATE, calendar):
        source = {name: value for name, value in source.items() if name != "url"}
    return Status(
        spec.describe(calendar.source),
        source,
        last.version,
        last.read_at,
        last.failed_at,
        last.error,
        last.next_read_at,
        last.left_alone,
        waiting.requests_of(calendar).filter(state=RequestState.PENDING).last(),
    )


def stop(actor: Actor, calendar: Calendar) -> None:
    """Stop following the source. The dates that came from it stay."""
    editing.update(actor, calendar, source=None)


def read_now(actor: Actor, calendar: Calendar) -> Status:
    """Read the source at a person's request. That may wait for a server, so call it outside a transaction."""
    actor.require(Right.OPERATE, calendar)
    if not (source := calendar.source):
        raise Conflict(_("This calendar follows no source."), code="no_source")
    take_in(calendar, lambda: reading.download(source), asked_by=actor.name)
    return status(actor, calendar)


def take_in(calendar: Calendar, downloaded: Callable[[], bytes], asked_by: str = "") -> None:
    """Make the changes that the source asks for. If it fails, that is stored and raises an alert."""
    source = calendar.source
    try:
        said = reading.read(calendar, source, downloaded())
        _follow(calendar, source, said, asked_by)
        return
    except ValidationError as refusal:
        error = reading.without_urls(refusal)
    except Exception as fault:
        if isinstance(fault, DatabaseError) and (
            locking.gave_up_waiting(fault) or locking.connection_is_lost()
        ):
            raise
        logger.exception("The source of calendar %s could not be read.", calendar.pk)
        error = _("The server's log has the %s.") % type(fault).__name__
    with transaction.atomic():
        if _lock_if_following(calendar, source):
            state.note_failure(calendar, error)


def _follow(calendar: Calendar, source: Source, said: Reading, asked_by: str) -> None:
    version = reading.version_of(source, said)
    reason = _("%(source)s, version %(version)s") % {"source": spec.title(source), "version": version}
    if asked_by:
        reason += _(", read at the request of %s") % asked_by
    actor = Actor.system(calendar.tenant).because(reason)
    # Finding these can take long, so it is done before anything is locked.
    too_soon = waiting.dates_too_soon(calendar, _changes(calendar, source, said)[0])
    with transaction.atomic():
        if not _lock_if_following(calendar, source):
            return
        proposal, left_alone = _changes(calendar, source, said)
        if not _make_at_once(actor, calendar, waiting.only(proposal, proposal.dates - too_soon)):
            too_soon = proposal.dates
        if (held := waiting.only(proposal, too_soon)).dates:
            asking.ask_for_days(actor, calendar, held)
        else:
            waiting.withdraw(calendar, _("The source no longer needs this."))
        state.note_success(calendar, version, left_alone)


def _make_at_once(actor: Actor, calendar: Calendar, proposal: Proposal) -> bool:
    """Apply the proposal. False if it must wait after all: for approval, or as a trigger has just changed."""
    if waiting.alters_a_run_soon(calendar, proposal):
        return False
    try:
        changes.apply(actor, calendar, proposal)
    except NeedsApproval:
        return False
    return True


def _changes(calendar: Calendar, source: Source, said: Reading) -> tuple[Proposal, set[date]]:
    """What the source may change, and those of its coming days off that a person has kept out."""
    today, left_out = calendar.today, spec.left_out(source)
    stored = {day.date: day for day in calendar.days.filter(date__gte=today)}
    names = {
        each.date: each.name for each in said.entries if each.kind == Kind.DAY_OFF and each.date >= today
    }
    given = {when for when, day in stored.items() if day.from_source} - left_out
    if not said.days_off or (given and not names):
        raise ValidationError(_("The source came back empty: it has no coming day off."))
    inherited = {when for when, day in stored.items() if day.inherited_from_id}
    put = [CalendarDay(date=when, name=name, from_source=True) for when, name in names.items()]
    whole = Proposal(put, sorted(given - names.keys()), action=FOLLOW_SOURCE)
    proposal = outcomes.narrowed(calendar, waiting.only(whole, whole.dates - left_out - inherited))
    proposal = waiting.without_rejected(calendar, proposal)
    days_off = {when for when, day in stored.items() if not day.worked}
    return proposal, names.keys() - days_off - proposal.dates


def _lock_if_following(calendar: Calendar, source: Source) -> bool:
    """Lock the calendar. False if it was deleted, or got another source, while this source was read."""
    try:
        changes.lock(Actor.system(calendar.tenant), calendar)
    except Calendar.DoesNotExist:
        return False
    return bool(calendar.source == source)
