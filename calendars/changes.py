"""Every change to a calendar, each with its audit entry."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import Signal, receiver
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from calendars import includes, outcomes
from calendars.models import DEFAULT_CALENDAR, Calendar, CalendarChange, CalendarDay, ChangedDate, ChangeKind
from calendars.outcomes import Outcome
from calendars.proposals import CHANGE_DAYS, IMPORT_DAYS, INHERIT_DAYS, Proposal
from calendars.sources import spec
from calendars.workdays import WEEKDAYS
from core.db import bulk, locking
from core.errors import Conflict
from tenants import attempts, audit, deletion, editing
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.attempts import Attempt
from tenants.editing import Edit, Editor
from tenants.tenancy import tenant_created

# Sent with `calendar` inside the transaction, under the calendar's lock: before and after the change.
calendar_changing = Signal()
calendar_changed = Signal()
calendar_zone_changed = Signal()  # with `edit`


class CalendarEditor(Editor[Calendar]):
    model = Calendar
    fields = ("name", "weekly_days_off", "timezone", "includes", "source", "needs_approval")
    options = ("move_triggers", "warned", "proposal")

    def lock(self, edit: Edit[Calendar]) -> None:
        if edit.adding:
            locking.lock(edit.actor.tenant)  # so that it cannot miss an edit of one that it includes
        else:
            lock(edit.actor, edit.obj)

    def before_change(self, edit: Edit[Calendar]) -> None:
        calendar_changing.send(Calendar, calendar=edit.obj)

    def validate(self, edit: Edit[Calendar]) -> None:
        edit.obj.weekly_days_off = [day for day in WEEKDAYS if day in (edit.obj.weekly_days_off or ())]
        _keep_one_weekday(edit.obj.weekly_days_off)
        if edit.changes("source"):
            edit.obj.source = spec.clean(edit.obj.source)
        if edit.changes("includes"):
            includes.check(edit.obj, edit.value("includes"))
        if not edit.adding and edit.changes(*(name for name in self.fields if name != "name")):
            _require_reason(edit.actor)

    def write(self, edit: Edit[Calendar]) -> None:
        super().write(edit)
        # Approval begins and ends after the edit that switches it, so that switching it off needs it.
        _switch_approval(edit.obj, edit.before.get("needs_approval", False))

    def after_change(self, edit: Edit[Calendar]) -> None:
        settings = {name: edit.value(name) for name in ("includes", "source") if edit.changes(name)}
        # Stored before triggers hear of it, so that none acts on new weekdays with the old dates.
        if (proposal := edit.values.get("proposal")) or settings:
            proposal = replace(proposal or Proposal(action=_action_of(settings)), settings=settings)
            _store_all(edit.actor, list(outcomes.of(edit.obj, proposal)), proposal.action)
        if not edit.adding and edit.changes("timezone"):
            calendar_zone_changed.send(Calendar, edit=edit)
        calendar_changed.send(Calendar, calendar=edit.obj)
        _switch_approval(edit.obj, edit.obj.needs_approval)

    def before_removal(self, actor: Actor, obj: Calendar) -> None:
        _require_reason(actor)
        _store(actor, Outcome(obj, outcomes.stored_days(obj), {}), CHANGE_DAYS)

    def for_audit(self, values: dict[str, Any]) -> dict[str, Any]:
        described = {"source": spec.describe(values["source"])} if values.get("source") else {}
        return super().for_audit(values | described)


deletion.protect(Calendar, "includes", gettext_lazy("%(name)s is included in %(names)s."))


def lock(actor: Actor, calendar: Calendar) -> None:
    """Check the right to change the calendar, and lock it.

    The tenant is locked first, since the change reaches the calendar's triggers, and every change to several
    triggers holds that lock.
    """
    actor.require(Right.OPERATE, calendar)
    locking.lock(actor.tenant)
    locking.lock(calendar)


def change_days(
    actor: Actor, calendar: Calendar, put: Iterable[CalendarDay] = (), remove: Collection[date] = ()
) -> None:
    """Add or replace some dates and remove others, as one change."""
    apply(actor, calendar, Proposal(list(put), remove))


@transaction.atomic
def apply(actor: Actor, calendar: Calendar, proposal: Proposal) -> None:
    """Make the proposed edit as one change, in the calendar and in those that include it."""
    lock(actor, calendar)
    _refuse_if_overtaken(calendar, proposal)
    proposal = outcomes.narrowed(calendar, proposal)
    if settings := _new_settings(calendar, proposal):
        editing.update(actor, calendar, **settings, proposal=proposal)
        return
    own, *caused = outcomes.of(calendar, replace(proposal, settings={}))
    if own.old or own.new:
        _require_reason(actor)
        with attempts.making(Attempt(actor, calendar, options={"proposal": proposal})):
            calendar_changing.send(Calendar, calendar=calendar)
            _store_all(actor, [own, *caused], proposal.action)
            calendar_changed.send(Calendar, calendar=calendar)


def version(calendar: Calendar) -> int:
    """The id of the calendar's latest change.

    Read it before the dates, and pass it as a proposal's `seen`.
    """
    changes = CalendarChange.objects.filter(calendar_id=calendar.pk)
    return changes.order_by("-pk").values_list("pk", flat=True).first() or 0


def check_limits(calendar: Calendar, proposal: Proposal) -> None:
    """Refuse a proposal that leaves no weekday worked or passes a limit on dates. Nothing is stored."""
    _keep_one_weekday(proposal.weekly_days_off or ())
    list(outcomes.of(calendar, proposal))


def _new_settings(calendar: Calendar, proposal: Proposal) -> dict[str, Any]:
    """The settings that the proposal gives. Empty if it leaves them all as they are."""
    wanted = dict(proposal.settings)
    if proposal.weekly_days_off is not None:
        wanted["weekly_days_off"] = [day for day in WEEKDAYS if day in proposal.weekly_days_off]
    if not wanted:
        return {}
    stored = editing.editor_for(Calendar).snapshot(calendar)
    if wanted.get("source"):
        wanted["source"] = spec.clean(wanted["source"])
    if "includes" in wanted:
        wanted["includes"] = sorted(wanted["includes"], key=lambda each: each.pk)
    return wanted if any(wanted[name] != stored[name] for name in wanted.keys() & stored.keys()) else {}


def _action_of(settings: dict[str, Any]) -> str:
    return INHERIT_DAYS if "includes" in settings else CHANGE_DAYS


def _switch_approval(calendar: Calendar, needed: bool) -> None:
    Calendar.objects.filter(pk=calendar.pk).update(needs_approval=needed)


def _keep_one_weekday(days_off: Collection[str]) -> None:
    if set(days_off).issuperset(WEEKDAYS):
        raise ValidationError({"weekly_days_off": _("At least one day of the week must be worked.")})


def _refuse_if_overtaken(calendar: Calendar, proposal: Proposal) -> None:
    """Edits of different dates merge. One that would undo what its author never saw is refused."""
    if proposal.seen is None:
        return
    since = CalendarChange.objects.filter(calendar_id=calendar.pk, pk__gt=proposal.seen)
    theirs = ChangedDate.objects.filter(change__in=since.exclude(kind=ChangeKind.START))
    touched = proposal.dates
    clashes = {
        day.isoformat(): who
        for day, who in theirs.values_list("date", "change__entry__actor")
        if day in touched or proposal.action == IMPORT_DAYS
    }
    if proposal.weekly_days_off is not None and (weekly := since.filter(kind=ChangeKind.WEEKLY).last()):
        clashes[_("the weekly days off")] = weekly.entry.actor
    if clashes:
        message = _(
            "%(who)s changed %(what)s after you opened this page. Nothing was saved. Reload to see it."
        )
        details = {"who": ", ".join(sorted(set(clashes.values()))), "what": ", ".join(sorted(clashes)[:10])}
        raise Conflict(message % details, code="stale")


def _require_reason(actor: Actor) -> None:
    if not actor.reason and actor.tenant.calendar_reason_required:
        raise ValidationError(
            {"reason": _("Give a reason: this tenant needs one for every calendar change.")}
        )


def _store_all(actor: Actor, found: list[Outcome], action: str) -> None:
    """Store the outcomes. The first is the edited calendar's own, whose signals the caller sends."""
    own, *caused = found
    _store(actor, own, action)
    for outcome in caused:
        locking.lock(outcome.calendar)
        calendar_changing.send(Calendar, calendar=outcome.calendar)
        _store(actor, outcome, INHERIT_DAYS)
        calendar_changed.send(Calendar, calendar=outcome.calendar)


def _store(actor: Actor, outcome: Outcome, action: str) -> None:
    if not outcome.old and not outcome.new:
        return
    old, new = (
        {when.isoformat(): days[when].as_entry() for when in sorted(days)}
        for days in (outcome.old, outcome.new)
    )
    outcome.calendar.days.filter(date__in=outcome.old).delete()
    rows = [CalendarDay.of_entry(when, entry) for when, entry in new.items()]
    for row in rows:
        row.calendar = outcome.calendar
    bulk.insert(rows)
    audit.record(actor, action, outcome.calendar, old, new)


@receiver(tenant_created)
def add_default_calendar(actor: Actor, **kwargs: Any) -> None:
    editing.create(actor, Calendar, name=DEFAULT_CALENDAR)
