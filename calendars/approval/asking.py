"""Turning a change into a request."""

from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils.translation import gettext as _

from calendars import outcomes, trail
from calendars.approval import effects, guard, watching
from calendars.approval.operations import Operation
from calendars.models import Calendar, CalendarChange, CalendarRequest, ChangeKind, RequestState
from calendars.proposals import FOLLOW_SOURCE, Proposal
from core.db import locking
from core.errors import Conflict, NeedsApproval
from tenants import attempts, audit, editing
from tenants.access.actor import Actor
from tenants.attempts import Attempt
from tenants.audit.search import spell
from tenants.models import Tenant

MAX_OPEN = 200
IN_THE_TRAIL = {"calendar", "timezone", *trail.TRIGGER_RULES}  # of a trigger's or a tenant's fields


class Unapproved(NeedsApproval):
    """Undoes a change that needs approval. Whoever catches it calls `submit` to store the request."""

    def __init__(self, attempt: Attempt, guarded: CalendarChange) -> None:
        renamed = isinstance(attempt.obj, Calendar) and guarded.calendar_id == attempt.object_id
        name = (renamed and attempt.before.get("name")) or guarded.calendar_name
        super().__init__(guard.refusal(name), code="needs_approval")
        self.attempt, self.calendar_id = attempt, guarded.calendar_id

    def submit(self) -> CalendarRequest:
        return _submit(self.attempt, self.calendar_id, _summary(self.attempt))


@receiver(attempts.attempt_made)
def refuse_if_unapproved(attempt: Attempt, **kwargs: Any) -> None:
    if held := guard.unapproved(attempt.records):
        raise Unapproved(attempt, held[0])
    if attempt.records:
        watching.mark_overtaken(attempt.actor)


def ask_for_days(actor: Actor, calendar: Calendar, proposal: Proposal) -> CalendarRequest:
    """Make a request of a source's change that must wait for a person, even if no approval is needed."""
    attempt = Attempt(actor, calendar, options={"proposal": outcomes.narrowed(calendar, proposal)})
    return _submit(attempt, calendar.pk, trail.summarise(Operation.of(attempt).changed_dates()))


@transaction.atomic
def _submit(attempt: Attempt, calendar_id: int, summary: str) -> CalendarRequest:
    """Store the attempt as a request. If the same person has already asked for it, return that request."""
    actor = attempt.actor
    locking.lock(Tenant(pk=actor.tenant.pk))
    operation = Operation.of(attempt)
    if why := operation.overtaken():
        raise Conflict(_("This cannot become a request. %s") % why)
    still_open = list(CalendarRequest.objects.filter(tenant=actor.tenant, state__in=CalendarRequest.OPEN))
    for other in still_open:
        is_same = other.requested_by == actor.name and other.change == operation.as_json()
        if is_same and other.state == RequestState.PENDING:
            return other
    if operation.action == FOLLOW_SOURCE:
        _withdraw_earlier(actor, operation, still_open)
    if len(still_open) >= MAX_OPEN:
        raise Conflict(_("%d requests are open, which is the limit. Decide some of them first.") % MAX_OPEN)
    request = CalendarRequest(
        tenant=actor.tenant,
        folder_id=operation.target.owning_folder_id,
        calendar_id=calendar_id,
        calendar_name=Calendar.objects.get(pk=calendar_id).name,
        change=operation.as_json(),
        summary=summary,
        reason=actor.reason,
        requested_by=actor.name,
        requester_id=actor.user.pk if actor.user else None,
        channel=actor.channel,
    )
    effects.work_out(request)
    request.save()
    audit.record(actor, "request", request, after={"change": summary})
    watching.announce(request)
    return request


def _withdraw_earlier(actor: Actor, operation: Operation, still_open: list[CalendarRequest]) -> None:
    """A source has one open request at most, so its new request replaces the earlier ones."""
    for other in still_open:
        if (other.change["action"], other.change["object_id"]) == (FOLLOW_SOURCE, operation.object_id):
            watching.close(actor, other, RequestState.WITHDRAWN, _("The source has changed again."))


def _summary(attempt: Attempt) -> str:
    """The change as the trail words it, followed by any other field that is saved along with it."""
    lines = [
        change.summary
        if isinstance(attempt.obj, Calendar) and change.calendar_id == attempt.object_id
        else f"{change.calendar_name}: {change.summary}"
        for change in attempt.records
        if change.kind != ChangeKind.TRIGGER or change.entry.object_id == attempt.object_id
    ]
    if not isinstance(attempt.obj, Calendar):
        editor = editing.editor_for(type(attempt.obj))
        before, after = editor.for_audit(dict(attempt.before)), editor.for_audit(dict(attempt.after))
        others = [name for name in after if name not in IN_THE_TRAIL]
        lines += [
            trail.from_to(name.replace("_", " "), spell(before[name]), spell(after[name])) for name in others
        ]
    return "\n".join(lines)
