"""What a request would do to runs. The triggers app works that out, and this holds it as plain data."""

from datetime import datetime
from typing import Any

from django.dispatch import Signal

from calendars.approval.operations import Operation
from calendars.models import Calendar, CalendarRequest
from calendars.proposals import Proposal

TRIGGERS_KEPT = 100

# Sent with `target` and either `proposal` or `values`. The receiver gives a dict for each trigger affected,
# whose `first_at` is the first run that would change, in ISO 8601 and UTC.
effects_wanted = Signal()


def first_run(calendar: Calendar, proposal: Proposal) -> datetime | None:
    """The time of the first run that this edit would add, move or remove. None if it alters no run."""
    return _earliest(_ask(calendar, proposal=proposal))


def work_out(request: CalendarRequest) -> None:
    """Give a pending request its effects as of now. It is not saved."""
    operation = Operation(**request.change)
    found: list[dict[str, Any]] = []
    if isinstance(operation.target, Calendar):
        found = [] if operation.deleting else _ask(operation.target, proposal=operation.proposal)
    elif operation.target:
        found = _ask(operation.target, values=operation.values)
    request.effects, request.triggers_affected = found[:TRIGGERS_KEPT], len(found)
    request.next_run_at = _earliest(found)


def _ask(target: Any, **change: Any) -> list[dict[str, Any]]:
    answers: Any = effects_wanted.send(CalendarRequest, target=target, **change)
    found = [each for _receiver, answer in answers for each in answer]
    return sorted(found, key=lambda each: (each["first_at"], each["name"]))


def _earliest(found: list[dict[str, Any]]) -> datetime | None:
    return datetime.fromisoformat(found[0]["first_at"]) if found else None
