"""Approving, rejecting and withdrawing a request."""

import hashlib
import json

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from calendars import includes
from calendars.approval import effects, watching
from calendars.approval.operations import Operation
from calendars.models import CalendarRequest, RequestState
from calendars.proposals import FOLLOW_SOURCE
from core.db import locking
from core.errors import Conflict
from tenants.access.actor import EVERYTHING, Actor
from tenants.access.rights import Right
from tenants.models import AuditEntry


def is_own(actor: Actor, request: CalendarRequest) -> bool:
    """Whether the actor asked for this change, or chose the source that asked for it."""
    if request.requester_id is None:
        choice = _choice_of_source(request)
        chose = choice is not None and choice.actor == _name_at(actor, choice)
        return chose or actor.name == request.requested_by
    return actor.user is not None and actor.user.pk == request.requester_id


def _choice_of_source(request: CalendarRequest) -> AuditEntry | None:
    """The audit entry that chose the source behind this request, if a calendar needs approval for it."""
    operation = Operation(**request.change)
    if operation.action != FOLLOW_SOURCE or (calendar := operation.target) is None:
        return None
    reached = [calendar, *includes.reached_from(calendar, includes.graph_of(calendar.tenant_id))]
    if not any(each.needs_approval for each in reached):
        return None
    choices = AuditEntry.objects.filter(
        object_type="calendar", object_id=calendar.pk, after__has_key="source"
    )
    return choices.order_by("-pk").only("actor").first()


def _name_at(actor: Actor, entry: AuditEntry) -> str:
    """The actor's username when `entry` was written. The log keeps old names, and records each rename."""
    if actor.user is None:
        return actor.name
    renames = AuditEntry.objects.filter(
        object_type="user", object_id=actor.user.pk, pk__gt=entry.pk, before__has_key="username"
    )
    first = renames.order_by("pk").first()
    return first.before["username"] if first else actor.name


def why_not_theirs_to_decide(actor: Actor, request: CalendarRequest) -> str:
    if is_own(actor, request):
        if request.change["action"] == FOLLOW_SOURCE:
            return _("You chose this source, so another person must decide on its changes.")
        return _("This request is yours, so another person must decide it.")
    if actor.user is None or actor.job_id or not actor.has_everywhere(Right.OPERATE):
        return _("Deciding needs a person with the Operator or Administrator role in the whole tenant.")
    return ""


def as_it_stands(request: CalendarRequest) -> CalendarRequest:
    """The request with its state and its effects worked out as of now. Nothing is saved."""
    if request.state == RequestState.PENDING:
        if why := Operation(**request.change).overtaken():
            request.state, request.comment = RequestState.OVERTAKEN, why
        else:
            effects.work_out(request)
    return request


def digest_of_effects(request: CalendarRequest) -> str:
    """A checksum of the days that change. Times are left out: a frequent trigger's move every minute."""
    days = [[each["trigger"], [(s["date"], s["effect"]) for s in each["shifts"]]] for each in request.effects]
    return hashlib.sha256(json.dumps(sorted(days)).encode()).hexdigest()[:16]


def approve(actor: Actor, request: CalendarRequest, comment: str = "", seen: str | None = None) -> None:
    """`seen` is the digest of the effects that the approver was shown."""
    with transaction.atomic():
        _take(actor, request)
        if watching.check(request):
            _carry_out(actor, request, comment, seen)
            return
    raise Conflict(_("This request can no longer be approved. %s") % request.comment, code="overtaken")


@transaction.atomic
def reject(actor: Actor, request: CalendarRequest, comment: str = "") -> None:
    _take(actor, request)
    watching.close(actor, request, RequestState.REJECTED, comment)


@transaction.atomic
def withdraw(actor: Actor, request: CalendarRequest, comment: str = "") -> None:
    actor.require(Right.OPERATE, request)
    if not is_own(actor, request):
        raise PermissionDenied(_("Only the person who asked can withdraw a request. Reject it instead."))
    _lock(actor, request)
    watching.close(actor, request, RequestState.WITHDRAWN, comment)


def _take(actor: Actor, request: CalendarRequest) -> None:
    """Check that the actor may decide the request, and lock it."""
    actor.require(Right.OPERATE, request)
    if why := why_not_theirs_to_decide(actor, request):
        raise PermissionDenied(why)
    _lock(actor, request)


def _lock(actor: Actor, request: CalendarRequest) -> None:
    locking.lock(actor.tenant)
    locking.lock(request)
    if request.state not in CalendarRequest.OPEN:
        words = {"state": request.get_state_display().lower(), "who": request.decided_by}
        raise Conflict(_("This request has already been %(state)s, by %(who)s.") % words, code="decided")


def _carry_out(actor: Actor, request: CalendarRequest, comment: str, seen: str | None) -> None:
    effects.work_out(request)
    if seen and seen != digest_of_effects(request):
        message = _(
            "The effect on runs has changed since it was shown, so nothing was approved. Check it again."
        )
        raise Conflict(message, code="stale")
    # Closed first, or its own change would be taken for one that overtakes it.
    watching.close(actor, request, RequestState.APPROVED, comment)
    # The requester's rights were checked when the request was made.
    requester = Actor(
        request.requested_by,
        request.channel,
        actor.tenant,
        EVERYTHING,
        reason=request.reason,
        approved_by=actor.name,
    )
    try:
        Operation(**request.change).make(requester)
    except ValidationError as refusal:
        why = " ".join(refusal.messages)
        raise Conflict(
            _("This change cannot be made as things stand now. %s") % why, code="overtaken"
        ) from None
