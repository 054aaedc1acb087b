"""Keeps every change of a calendar that needs approval from being committed without it.

It hears of a change from the trail, which listens to the audit log. So a new way to change a calendar is
guarded without knowing of it.
"""

from django.utils.translation import gettext as _

from calendars.models import Calendar, CalendarChange, ChangeKind
from core.errors import Conflict
from tenants import attempts


def note(change: CalendarChange) -> None:
    """Mark a change that lacks approval.

    Within an attempt, `asking` refuses it later, once the whole attempt has proved valid. An invalid change
    thus makes no request. Outside an attempt it is refused at once.
    """
    vars(change)["unapproved"] = _is_unapproved(change)
    if attempt := attempts.current.get():
        attempt.records.append(change)
    elif vars(change)["unapproved"]:
        raise Conflict(refusal(change.calendar_name), code="needs_approval")


def unapproved(changes: list[CalendarChange]) -> list[CalendarChange]:
    return [change for change in changes if vars(change)["unapproved"]]


def refusal(calendar_name: str) -> str:
    return _("This changes the calendar %s, which needs a second person's approval.") % calendar_name


def _is_unapproved(change: CalendarChange) -> bool:
    # A new trigger has no run that could move, and a start by hand changes no setting.
    if change.entry.approved_by or change.entry.action == "create" or change.kind == ChangeKind.START:
        return False
    return Calendar.objects.filter(pk=change.calendar_id, needs_approval=True).exists()
