"""Creating, changing and deleting triggers. What was due is settled first, and the past is never fired."""

from typing import Any

from calendars.models import Calendar
from core.db import locking
from tenants import clock
from tenants.access.actor import Actor
from tenants.editing import Edit, Editor
from triggers import kinds, validation
from triggers.deadlines import expecting
from triggers.engine import beat_rows, calendar_causes
from triggers.models import Target, Trigger
from triggers.reports import followers


class TriggerEditor(Editor[Trigger]):
    model = Trigger
    fields = kinds.COMMON_FIELDS
    hidden = ("input_arguments",)

    def fields_of(self, obj: Trigger) -> tuple[str, ...]:
        return self.fields + kinds.of(obj).fields

    def snapshot(self, obj: Trigger) -> dict[str, Any]:
        _cast_to_kind_model(obj)
        return super().snapshot(obj)

    def lock(self, edit: Edit[Trigger]) -> None:
        _cast_to_kind_model(edit.obj)
        # An edit of a calendar takes the tenant's lock too, so it cannot overlook this trigger.
        locking.lock(edit.actor.tenant)
        if calendar := edit.values.get("calendar"):
            fresh = Calendar.objects.filter(pk=calendar.pk).first()
            edit.values = {**edit.values, "calendar": fresh or calendar}
        super().lock(edit)

    def before_change(self, edit: Edit[Trigger]) -> None:
        kind = kinds.of(edit.obj)
        if edit.obj.enabled and kind.has_schedule:
            kind.settle([edit.obj.pk], edit.at)
            edit.obj.refresh_from_db()
            edit.before = self.snapshot(edit.obj)

    def complete(self, edit: Edit[Trigger]) -> None:
        trigger, kind = edit.obj, kinds.of(edit.obj)
        trigger.fill_in_zone(edit.actor.tenant)
        if not trigger.count_jobs_by:
            trigger.count_jobs_by = kind.counts_jobs_by[0]
        if "target" in kind.fields and not edit.adding and edit.changes("target"):
            _forget_old_target(edit)
        kind.complete(edit)

    def validate(self, edit: Edit[Trigger]) -> None:
        validation.check(edit, edit.at)
        kinds.of(edit.obj).prepare(edit)

    def write(self, edit: Edit[Trigger]) -> None:
        trigger = edit.obj
        if trigger.enabled and edit.changes("enabled"):
            trigger.enabled_at, trigger.disabled_reason = edit.at, ""
        if trigger.enabled or edit.adding or not validation.only_disables(edit):
            beat_rows.store(trigger)
        else:
            beat_rows.disable(trigger)
        if not trigger.enabled:
            trigger.next_fire_at = trigger.next_run_at = trigger.recheck_at = None
        super().write(edit)
        kinds.of(trigger).write(edit)

    def after_change(self, edit: Edit[Trigger]) -> None:
        calendar_causes.note_edit(edit)
        expecting.follow_edit(edit)
        if not (edit.adding or edit.obj.enabled) and edit.changes("enabled"):
            vars(edit.obj)["edit_warnings"] = [*followers.warnings_about(edit.actor, [edit.obj]).values()]
        if edit.obj.enabled:
            kinds.of(edit.obj).after_change(edit)

    def remove(self, actor: Actor, obj: Trigger) -> None:
        if obj.enabled:
            kinds.of(obj).settle([obj.pk], clock.now())
        obj.delete()
        beat_rows.remove(obj)


def _cast_to_kind_model(trigger: Trigger) -> None:
    """A list of all kinds yields plain `Trigger`s, which lack the settings that a kind's model adds."""
    trigger.__class__ = kinds.of(trigger).model


def _forget_old_target(edit: Edit[Trigger]) -> None:
    trigger = edit.obj
    if trigger.target != Target.SPECIFIC_ROBOTS:
        edit.values = {"robots": [], **edit.values}
    if trigger.target != Target.DYNAMIC:
        for name, nothing in {"account": None, "machine": None, "hostname": "", "job_count": 1}.items():
            setattr(trigger, name, edit.values.get(name, nothing))
