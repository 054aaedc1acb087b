"""A change that is put off: how it is stored, whether it still fits, and how it is made later."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, time
from functools import cached_property
from typing import Any, Self
from zoneinfo import ZoneInfo

from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model
from django.utils.translation import gettext as _

from calendars import changes, outcomes, trail
from calendars.models import Calendar, CalendarDay, ChangedDate
from calendars.proposals import CHANGE_DAYS, Proposal
from core.listing import spell_first
from tenants import editing
from tenants.access.actor import Actor
from tenants.attempts import Attempt

DATES_NAMED = 10
Entries = dict[str, dict[str, Any] | None]  # by ISO date, with None for a date that is not listed
DaysOf = Callable[[Calendar], Entries]


def own_days(calendar: Calendar) -> Entries:
    """The calendar's stored dates, without those that it inherits."""
    days = outcomes.stored_days(calendar).items()
    return {str(when): day.as_entry() for when, day in days if not day.inherited_from_id}


@dataclass(frozen=True)
class Operation:
    """A change as a request stores it: only what differs, so that making it later undoes no other edit."""

    model: str
    object_id: int
    deleting: bool = False
    before: dict[str, Any] = field(default_factory=dict)
    after: dict[str, Any] = field(default_factory=dict)
    move_triggers: bool = False
    days_before: Entries = field(default_factory=dict)
    days_after: Entries = field(default_factory=dict)
    action: str = CHANGE_DAYS
    newly_inherited: str = ""  # a digest of the dates of the calendars that it comes to include

    @classmethod
    def of(cls, attempt: Attempt) -> Self:
        """The operation for an attempt that has been rolled back: its dates are compared with the stored."""
        assert attempt.object_id
        proposal, calendar = attempt.options.get("proposal") or Proposal(), Calendar(pk=attempt.object_id)
        stored = own_days(calendar) if isinstance(attempt.obj, Calendar) else {}
        gone = stored if attempt.deleting else proposal.remove
        wanted = dict.fromkeys(map(str, gone)) | {str(day.date): day.as_entry() for day in proposal.put}
        days = {when: entry for when, entry in sorted(wanted.items()) if entry != stored.get(when)}
        operation = cls(
            attempt.obj._meta.concrete_model._meta.label,  # type: ignore[union-attr]
            attempt.object_id,
            attempt.deleting,
            before={name: _stored(value) for name, value in attempt.before.items()},
            after={name: _stored(value) for name, value in attempt.after.items()},
            move_triggers=bool(attempt.options.get("move_triggers")),
            days_before={when: stored.get(when) for when in days},
            days_after=days,
            action=proposal.action,
        )
        return replace(operation, newly_inherited=operation._digest_of_new_includes())

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @cached_property
    def target(self) -> Any:
        """The calendar, trigger or tenant that it changes. None if that is gone."""
        return apps.get_model(self.model)._base_manager.filter(pk=self.object_id).first()

    @property
    def values(self) -> dict[str, Any]:
        return {name: _restored(value) for name, value in self.after.items()}

    @property
    def proposal(self) -> Proposal:
        """The change as a Proposal. Only for an operation whose target is a calendar."""
        settings = self.values
        return Proposal(
            put=[CalendarDay.of_entry(when, entry) for when, entry in self.days_after.items() if entry],
            remove=[date.fromisoformat(when) for when, entry in self.days_after.items() if not entry],
            weekly_days_off=settings.pop("weekly_days_off", None),
            action=self.action,
            settings=settings | {"move_triggers": self.move_triggers},
        )

    def changed_dates(self) -> list[ChangedDate]:
        before, after = (
            {when: entry for when, entry in days.items() if entry}
            for days in (self.days_before, self.days_after)
        )
        return trail.changed_dates(before, after)

    def overtaken(self, days_of: DaysOf = own_days) -> str:
        """Why the operation can no longer be made as it was asked for. Empty if it still can."""
        if self.target is None:
            return _("What it changes has been deleted.")
        now = editing.editor_for(type(self.target)).snapshot(self.target)
        changed = [name.replace("_", " ") for name, old in self.before.items() if _stored(now[name]) != old]
        if isinstance(self.target, Calendar):
            stored = days_of(self.target)
            dates = self.days_before | stored if self.deleting else self.days_before
            changed += [when for when in dates if stored.get(when) != self.days_before.get(when)]
        if changed:
            return _("Another change has altered %s since it was made.") % spell_first(changed, DATES_NAMED)
        try:
            self.values  # noqa: B018 - looks up what they refer to
        except ObjectDoesNotExist:
            return _("Something that it refers to does not exist.")
        if self._digest_of_new_includes() != self.newly_inherited:
            return _("The dates of a calendar that it would include have changed since it was made.")
        return ""

    def _digest_of_new_includes(self) -> str:
        """A checksum of the dates that it would inherit, which can change meanwhile without approval."""
        added = [each for each in self.after.get("includes", ()) if each not in self.before["includes"]]
        days = [outcomes.stored_days(_restored(each)).values() for each in added]
        listed = [sorted((str(day.date), day.name, day.worked) for day in each) for each in days]
        return hashlib.sha256(json.dumps(listed).encode()).hexdigest() if added else ""

    def make(self, actor: Actor) -> None:
        if self.deleting:
            editing.delete(actor, self.target)
        elif isinstance(self.target, Calendar):
            changes.apply(actor, self.target, self.proposal)
        else:
            options = {"move_triggers": True} if self.move_triggers else {}
            editing.update(actor, self.target, **self.values, **options)


def _stored(value: Any) -> Any:
    """Any value of an editor's field as JSON, with its type where JSON has none for it."""
    match value:
        case Model():
            return {"row": [value._meta.concrete_model._meta.label, value.pk]}  # type: ignore[union-attr]
        case ZoneInfo():
            return {"zone": value.key}
        case datetime():
            return {"instant": value.timestamp()}
        case time():
            return {"time": value.isoformat()}
        case dict():
            return {"object": value}
        case list():
            return [_stored(each) for each in value]
    return value


def _restored(value: Any) -> Any:
    match value:
        case {"row": [label, pk]}:
            return apps.get_model(label)._base_manager.get(pk=pk)
        case {"zone": key}:
            return ZoneInfo(key)
        case {"instant": seconds}:
            return datetime.fromtimestamp(seconds, ZoneInfo("UTC"))
        case {"time": text}:
            return time.fromisoformat(text)
        case {"object": content}:
            return content
        case list():
            return [_restored(each) for each in value]
    return value
