"""Open requests: telling people of them, noticing that they are overtaken, and closing them."""

from datetime import timedelta
from functools import cache

from django.utils.translation import gettext as _

from calendars.approval import effects
from calendars.approval.operations import DaysOf, Operation, own_days
from calendars.models import CalendarRequest, RequestState
from core.db import locking
from core.zones import spell
from tenants import alerts, audit, clock, sweeps
from tenants.access.actor import Actor
from tenants.models import Alert

NOTICE = timedelta(hours=24)
KINDS = (alerts.Kind.REQUEST_WAITS, alerts.Kind.REQUEST_URGENT)
ACTIONS = {
    RequestState.APPROVED: "approve",
    RequestState.REJECTED: "reject",
    RequestState.WITHDRAWN: "withdraw",
}


def announce(request: CalendarRequest) -> None:
    message = _(
        "%(who)s asks for a change to the calendar %(calendar)s, which waits for approval: %(change)s"
    )
    alerts.report(alerts.Kind.REQUEST_WAITS, request.pk, request, message % _words(request))
    _warn_if_urgent(request)


def close(actor: Actor, request: CalendarRequest, state: RequestState, comment: str) -> None:
    before = {"state": request.state}
    request.state, request.comment = state, comment or request.comment
    request.decided_at, request.decided_by = clock.now(), actor.name
    request.save()
    audit.record(actor.because(comment), ACTIONS[state], request, before, {"state": state})
    for kind in KINDS:
        for alert in alerts.unresolved(kind).filter(tenant=request.tenant_id, object_id=request.pk):
            alerts.resolve(alert)


def mark_overtaken(actor: Actor) -> None:
    """After a calendar change, mark the requests that no longer fit. The caller holds the tenant's lock."""
    pending = CalendarRequest.objects.filter(tenant=actor.tenant, state=RequestState.PENDING)
    days_of = cache(own_days)
    for request in locking.locked(pending).order_by("pk"):
        check(request, days_of)


def check(request: CalendarRequest, days_of: DaysOf = own_days) -> bool:
    """Mark the request if it is overtaken, and return whether it is still pending.

    The caller has locked it.
    """
    if request.state == RequestState.PENDING and (why := Operation(**request.change).overtaken(days_of)):
        request.state, request.comment = RequestState.OVERTAKEN, why
        request.save(update_fields=["state", "comment"])
        system = Actor.system(request.tenant).because(why)
        audit.record(system, "update", request, {"state": RequestState.PENDING}, {"state": request.state})
        message = _("The request of %(who)s for the calendar %(calendar)s can no longer be approved. %(why)s")
        key = f"{request.pk}:overtaken"
        alerts.report(alerts.Kind.REQUEST_WAITS, key, request, message % (_words(request) | {"why": why}))
    return request.state == RequestState.PENDING


def look_at_all() -> None:
    pending = CalendarRequest.objects.filter(state=RequestState.PENDING)
    sweeps.run(sweeps.Sweep(_("look at a calendar request"), pending, sweeps.each(_look_at), batch=1))


def _look_at(request: CalendarRequest) -> None:
    """Work out a waiting request's effects again, since triggers come and go while it waits."""
    if check(request):
        effects.work_out(request)
        request.save(update_fields=["effects", "triggers_affected", "next_run_at"])
        _warn_if_urgent(request)


def _warn_if_urgent(request: CalendarRequest) -> None:
    if request.next_run_at and request.next_run_at <= clock.now() + NOTICE:
        message = _(
            "The request of %(who)s for the calendar %(calendar)s still waits for approval, "
            "and would change the run of %(trigger)s at %(time)s: %(change)s"
        )
        run = {"trigger": request.effects[0]["name"], "time": spell(request.next_run_at, request.tenant.zone)}
        alerts.report(
            alerts.Kind.REQUEST_URGENT, request.pk, request, message % (_words(request) | run), once=True
        )


def _words(request: CalendarRequest) -> dict[str, str]:
    change = request.summary_in_one_line
    return {"who": request.requested_by, "calendar": request.calendar_name, "change": change}


@alerts.is_over(*KINDS)
def _is_decided(alert: Alert) -> bool:
    return not CalendarRequest.objects.filter(pk=alert.object_id, state__in=CalendarRequest.OPEN).exists()
