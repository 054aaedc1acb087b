"""The changes that bear on the period, their dates, and the requests for approval."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from calendars.models import CalendarChange, CalendarRequest, ChangedDate
from calendars.trail import with_previous_names
from calendars.trail_search import with_entries
from core.db.subqueries import Among
from tenants.models import AuditEntry, Channel
from triggers.evidence.scope import Scope, refuse_if_more

MAX_CHANGES = MAX_REQUESTS = 5000
MAX_DATES = 100_000
THROUGH = {
    Channel.ADMIN.value: gettext_lazy("in the web console"),
    Channel.API.value: gettext_lazy("by a program, through the API"),
    Channel.COMMAND.value: gettext_lazy("by a command on the server"),
    Channel.SYSTEM.value: gettext_lazy("automatically"),
}


class ChangeRow(NamedTuple):
    change: int
    made_at: datetime
    made: str  # before, during or after the period
    what: str
    made_by: str
    how: str
    reason: str
    approved_by: str
    inherited_from: str
    audit_entry: int
    in_proof: str


class DateRow(NamedTuple):
    change: int
    date: date
    what: str
    name: str
    previous_name: str


class RequestRow(NamedTuple):
    request: int
    requested_at: datetime
    calendar: str
    what: str
    requested_by: str
    reason: str
    result: str
    decided_at: datetime | None
    decided_by: str
    comment: str


def check_size(scope: Scope) -> None:
    changes = _bearing_on(scope)
    refuse_if_more(changes[: MAX_CHANGES + 1].count(), MAX_CHANGES, _("changes"))
    dates = ChangedDate.objects.filter(change__in=changes)
    refuse_if_more(dates[: MAX_DATES + 1].count(), MAX_DATES, _("changed dates"))
    refuse_if_more(_requests(scope)[: MAX_REQUESTS + 1].count(), MAX_REQUESTS, _("requests"))


def find(scope: Scope, causes: Collection[int]) -> list[CalendarChange]:
    """Those made in the period, those made at any time to its dates, and the causes of its runs."""
    changes = _bearing_on(scope) | CalendarChange.objects.filter(Among("pk", causes))
    with_origins = with_entries(changes).select_related("origin__entry")
    return list(with_origins.defer("origin__entry__before", "origin__entry__after").order_by("pk"))


def entries_of(change: CalendarChange) -> set[int]:
    return {change.entry_id, (change.origin or change).entry_id}


def row(scope: Scope, change: CalendarChange, proved: Collection[int]) -> ChangeRow:
    entry, origin = change.entry, change.origin
    if entry.at <= scope.start.at:
        made = _("before the period")
    else:
        made = _("during the period") if entry.at <= scope.end.at else _("after the period")
    return ChangeRow(
        change=change.pk,
        made_at=scope.local(entry.at),
        made=made,
        what=change.summary,
        made_by=entry.actor,
        how=str(THROUGH.get(entry.channel, entry.channel)),
        reason=entry.reason,
        approved_by=entry.approved_by or (origin and origin.entry.approved_by) or "",
        inherited_from=origin.calendar_name if origin else "",
        audit_entry=entry.pk,
        in_proof=_("yes") if all(pk in proved for pk in entries_of(change)) else _("NO"),
    )


def date_rows(changes: Sequence[CalendarChange]) -> Iterator[DateRow]:
    by_id = {change.pk: change for change in changes}
    dates = ChangedDate.objects.filter(Among("change_id", list(by_id))).order_by("change_id", "date")
    for pk, its_dates in groupby(dates.iterator(), key=lambda each: each.change_id):
        for each in with_previous_names(by_id[pk], its_dates):
            yield DateRow(pk, each.date, each.get_action_display(), each.name, each.previous_name)


def request_rows(scope: Scope) -> list[RequestRow]:
    return [
        RequestRow(
            request=each.pk,
            requested_at=scope.local(each.requested_at),
            calendar=each.calendar_name,
            what=each.summary,
            requested_by=each.requested_by,
            reason=each.reason,
            result=each.get_state_display(),
            decided_at=each.decided_at and scope.local(each.decided_at),
            decided_by=each.decided_by,
            comment=each.comment,
        )
        for each in _requests(scope).defer("change", "effects").order_by("pk")
    ]


def entries_of_requests(requests: Sequence[RequestRow]) -> set[int]:
    about = Among("object_id", [row.request for row in requests])
    return set(AuditEntry.objects.filter(about, object_type="calendarrequest").values_list("pk", flat=True))


def _bearing_on(scope: Scope) -> QuerySet[CalendarChange]:
    made_in_it = Q(entry__at__gt=scope.start.at, entry__at__lte=scope.end.at)
    of_its_dates = Exists(ChangedDate.objects.filter(change=OuterRef("pk"), date__range=scope.dates))
    return CalendarChange.objects.filter(made_in_it | Q(of_its_dates), calendar_id=scope.calendar_id)


def _requests(scope: Scope) -> QuerySet[CalendarRequest]:
    """Those that were open at some time in the period, also for the calendars that it has inherited from."""
    owners = {
        day.get("inherited_from_id") for past in (scope.start, scope.end) for day in past.entries.values()
    }
    origins = _bearing_on(scope).values_list("origin__calendar_id", flat=True)
    return CalendarRequest.objects.filter(
        Q(decided_at__gt=scope.start.at) | Q(state__in=CalendarRequest.OPEN),
        calendar_id__in={scope.calendar_id, *owners, *origins} - {None},
        requested_at__lte=scope.end.at,
    )
