"""One pass that saves a file's entries and prunes. An apply makes two: a rehearsal, then for real."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from calendars import changes as calendar_changes
from calendars.models import Calendar
from calendars.proposals import Proposal
from core.db import locking
from core.errors import NeedsApproval
from orchestrator_site.configuration import (
    differences,
    entries,
    exporting,
    ordering,
    packages,
    rights,
    scope,
)
from orchestrator_site.configuration.differences import Change
from orchestrator_site.configuration.document import Document, Item, Problems
from orchestrator_site.configuration.pruning import Pruning, Unwanted
from orchestrator_site.configuration.sections import (
    ANY_TRIGGER,
    CALENDARS,
    PROCESSES,
    SECRETS,
    TENANT,
    TRIGGERS,
    Identity,
    Section,
)
from tenants import editing
from tenants.access.actor import Actor
from tenants.access.rights import Right
from triggers.models import Trigger
from triggers.time.fire_on_edit import LongChange


class _NeedsAFailedEntry(Exception):
    """Only the first of a chain of failures is worth reporting."""


@dataclass
class ApplyPass:
    """Call `make_changes`, and then read `changes`, `remarks` and `held`."""

    actor: Actor
    document: Document
    prune: bool
    move_triggers: bool
    keep_enabled: bool
    plan: "ApplyPass | None" = None  # the rehearsal, unless this is it
    check: bool = False
    before: exporting.Configuration = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    rows: dict[Section, dict[Identity, Any]] = field(default_factory=dict)
    done: set[tuple[Section, Identity]] = field(default_factory=set)
    held: list[NeedsApproval] = field(default_factory=list)  # changes that need approval
    remarks: list[str] = field(default_factory=list)
    undeletable: set[tuple[Section, Identity]] = field(default_factory=set)  # in a check
    long_change: LongChange = field(init=False)

    def make_changes(self) -> None:
        locking.lock(self.actor.tenant)
        self.long_change = LongChange(self.actor.tenant)
        self.before = exporting.read(self.actor)
        # If someone has changed the configuration since the rehearsal, its findings do not hold.
        plan = self.plan if self.plan and exporting.same(self.plan.before, self.before) else None
        if plan:
            self._pass_over_unchanged(plan.changes)
            self._create_early(plan.changes)
        with nullcontext() if plan else scope.kept_to(self.actor.tenant, self.document.folder):
            self._put_and_prune()
        self.changes = plan.changes if plan else differences.between(self.before, self._after())
        if not self.move_triggers:
            scope.refuse_if_others_moved(self.changes, self.document)

    def _after(self) -> exporting.Configuration:
        after = exporting.read(self.actor)
        for section, identity in self.undeletable:
            after[section].pop(identity, None)
        return after

    def _pass_over_unchanged(self, changes: list[Change]) -> None:
        listed = {(section, identity) for section, items in self.document.items() for identity in items}
        self.done = listed - {(change.section, change.identity) for change in changes}

    def _create_early(self, changes: list[Change]) -> None:
        """Make new entries before any edit takes a lock. One that is refused is left for its usual turn."""
        for section in ordering.IN_ORDER:
            self.rows[section] = section.rows(self.actor)
            new = {
                each.identity: each.after for each in changes if each.section is section and not each.before
            }
            for identity, item in self.document.get(section, {}).items():
                if identity in new:
                    # It may take its zone from a calendar or a tenant that is about to get another.
                    zone = {"timezone": ZoneInfo(key)} if (key := new[identity].get("timezone")) else {}
                    with suppress(ValidationError, _NeedsAFailedEntry), transaction.atomic():
                        self._put(section, identity, item, **zone)
                        self.done.add((section, identity))

    def _put_and_prune(self) -> None:
        # Triggers go first, so that a renamed one finds its queue free; the rest once nothing uses them.
        pruning = Pruning(self.actor, self.document, self.problems, self._delete)
        if self.prune:
            pruning.triggers()
        for section in (TENANT, *ordering.IN_ORDER):
            items = self.document.get(section, {})
            to_do = [identity for identity in items if (section, identity) not in self.done]
            if to_do or section not in self.rows:
                self.rows[section] = section.rows(self.actor)
            for identity in to_do:
                item = items[identity]
                with self.problems.about(section.label(item.key), item.node), suppress(_NeedsAFailedEntry):
                    self._put(section, identity, item)
        self.problems.refuse_if_any()
        if self.prune:
            pruning.everything()

    def _fire_what_waits(self) -> None:
        """The real pass may hold a trigger's lock for long, so it fires those that fall due meanwhile."""
        if self.plan:
            self.long_change.fire_what_waits()

    def _put(self, section: Section, identity: Identity, item: Item, **known: Any) -> None:
        self._fire_what_waits()
        row = self.rows[section].get(identity)
        values = self._values(section, item, row) | known
        if section is CALENDARS:
            row = self._put_calendar(row, values, item)
        elif row is None:
            row = editing.create(self.actor, section.model, **values, **_on_creation(section))
        elif section is TENANT:
            stored = self.before[TENANT][()]
            if not exporting.same(stored | exporting.entry(section, values), stored):
                self._make(lambda actor: editing.update(actor, actor.tenant, **values, move_triggers=True))
        else:
            self._update(section, identity, values)
        self.rows[section][identity] = row

    def _values(self, section: Section, item: Item, row: Any) -> dict[str, Any]:
        values = entries.values_of(section, item.fields, item.key, partial(self._find, section, row))
        return values | (packages.values_of(item.fields, values, row) if section is PROCESSES else {})

    def _update(self, section: Section, identity: Identity, values: dict[str, Any]) -> None:
        row, stored = self.rows[section][identity], self._stored(section, identity)
        # `enabled` is not saved even with its present value: it may change until the row is locked.
        if self.keep_enabled and section in TRIGGERS:
            stored = {name: value for name, value in stored.items() if name != "enabled"}
            if values.pop("enabled") != row.enabled:
                left = _("Left %s enabled.") if row.enabled else _("Left %s disabled.")
                self.remarks.append(f"{left % section.label(stored)} {_('The file says otherwise.')}")
        unseen = rights.unseen(self.actor, section, row)
        seen = {name: [each for each in values[name] if each not in unseen[name]] for name in unseen}
        wanted = exporting.entry(section, values | seen)
        if section is PROCESSES:
            wanted |= packages.entry_of(values.get("package", row.package), values.get("pinned", row.pinned))
        if not exporting.same(wanted, stored):
            whole = {name: seen[name] + unseen[name] for name in unseen}
            self._make(lambda actor: editing.update(actor, row, **values | whole))
            self.remarks += [effect.message for effect in getattr(row, "effects", ())]

    def _stored(self, section: Section, identity: Identity) -> dict[str, Any]:
        row, stored = self.rows[section][identity], self.before[section].get(identity, {})
        # A change of the tenant's zone may have moved a trigger since we looked.
        return stored | {"timezone": row.timezone.key} if section in TRIGGERS else stored

    def _put_calendar(self, calendar: Calendar | None, values: dict[str, Any], item: Item) -> Calendar:
        days = entries.days_of(item.fields)
        if calendar is None:  # Its approval begins once it has its dates.
            calendar = editing.create(self.actor, Calendar, **values | {"needs_approval": False})
        # An entry that says nothing of its dates keeps them. None lists inherited dates, or a source's.
        own = calendar.days.filter(inherited_from=None)
        listed = own.filter(from_source=False) if values["source"] else own
        remove = [day.date for day in listed] if self.prune or "days" in item.fields else []
        proposal = Proposal(
            days, remove, values.pop("weekly_days_off"), settings=values | {"move_triggers": True}
        )
        self._make(lambda actor: calendar_changes.apply(actor, calendar, proposal))
        return calendar

    def _make(self, change: Callable[[Actor], object]) -> None:
        """A rehearsal notes what needs approval, and goes on as if it had it."""
        try:
            change(self.actor)
        except NeedsApproval as held:
            if self.plan:
                raise
            self.held.append(held)
            change(replace(self.actor, approved_by=self.actor.name))

    def _find(self, owner: Section, row: Any, section: Section, key: dict[str, str]) -> Any:
        """The row that `key` names. What `row` refers to already is found even if hidden from the actor."""
        identity = section.identity(key)
        if row and not self.actor.has_everywhere(Right.READ):
            for named, other in owner.references(row):
                if (named, named.identity_of(other)) == (section, identity):
                    return other
        if section is ANY_TRIGGER:
            return self._find_trigger(key, identity)
        if identity in self.rows[section]:
            return self.rows[section][identity]
        if identity in self.document.get(section, {}):
            raise _NeedsAFailedEntry
        raise entries.missing(section, key, self.rows[section])

    def _find_trigger(self, key: dict[str, str], identity: Identity) -> Trigger:
        """Of any kind, also one that a package declares."""
        triggers = self.actor.visible(Trigger.objects.select_related("folder"))
        if found := triggers.filter(folder__name=key["folder"], name=key["name"]).first():
            return found
        if any(identity in self.document.get(section, {}) for section in TRIGGERS):
            raise _NeedsAFailedEntry
        raise entries.missing(ANY_TRIGGER, key, list(triggers.values_list("folder__name", "name")))

    def _delete(self, rows: Unwanted) -> None:
        for section, identity, row in rows:
            # To a check, what the file does not list is drift, also while a job keeps it from being deleted.
            problems = Problems() if self.check else self.problems
            with problems.about(_("Pruning %s") % section.label(self.before[section][identity])):
                self._make(partial(editing.delete, obj=row))
            if self.check and problems.found and (section, identity) not in self.undeletable:
                self.undeletable.add((section, identity))
                self.remarks += [_("An apply would be refused now. %s") % each for each in problems.found]
            self._fire_what_waits()


def _on_creation(section: Section) -> dict[str, Any]:
    return {"value_comes_later": True} if section is SECRETS else {}
