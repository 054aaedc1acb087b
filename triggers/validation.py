"""What a trigger of any kind must satisfy to be saved. Each check names its field."""

from datetime import datetime
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from calendars.models import Calendar
from core.zones import same_zone
from jobs import targets
from jobs.models import StopStrategy
from tenants.editing import Edit
from triggers import kinds
from triggers.models import Target, Trigger


def check(edit: Edit[Trigger], now: datetime) -> None:
    errors: dict[str, list[ValidationError]] = {}
    kind = kinds.of(edit.obj)
    if kind.needs_process and not edit.obj.starts_jobs:
        raise ValidationError({"process": _("Choose a process.")}, code="required")
    of_jobs = (_process, _arguments, _hostname) if edit.obj.starts_jobs else ()
    for rule in (*of_jobs, _zone, _stopping, _deadline, *kind.checks):
        try:
            rule(edit)
        except ValidationError as error:
            error.update_error_dict(errors)
    trigger = edit.obj
    if trigger.enabled and trigger.disable_at and trigger.disable_at <= now:
        refusal = _("This time has passed. Clear it, or choose a later one, to have the trigger enabled.")
        errors["disable_at"] = [ValidationError(refusal)]
    if errors:
        raise ValidationError(errors)


def _process(edit: Edit[Trigger]) -> None:
    if edit.obj.process.folder_id != edit.obj.folder_id:
        raise ValidationError(
            {"process": _("Choose a process of the trigger's folder, %s.") % edit.obj.folder}
        )


def _arguments(edit: Edit[Trigger]) -> None:
    trigger = edit.obj
    job_counts = {"job_count", "max_jobs"}.intersection(kinds.of(trigger).fields)
    if edit.changes("process", "input_arguments", *job_counts):
        copies = max(trigger.job_count, trigger.max_jobs)
        targets.check_arguments(trigger.input_arguments, trigger.process.input_arguments, copies)


def check_zone(zone: ZoneInfo, calendar: Calendar | None) -> None:
    if calendar is None or same_zone(zone, calendar.zone):
        return
    if calendar.timezone:
        message = _(
            "A trigger with this calendar must use the calendar's time zone, %(wanted)s, not %(given)s."
        )
    else:
        message = _("A trigger with a calendar must use the tenant's time zone, %(wanted)s, not %(given)s.")
    raise ValidationError({"timezone": message % {"wanted": calendar.zone, "given": zone}})


def _zone(edit: Edit[Trigger]) -> None:
    if not only_disables(edit):
        check_zone(edit.obj.timezone, edit.obj.calendar)


def _hostname(edit: Edit[Trigger]) -> None:
    if edit.changes("machine", "hostname"):
        targets.check_hostname(edit.obj.process, edit.obj.aim)


def _stopping(edit: Edit[Trigger]) -> None:
    trigger = edit.obj
    soft_stops = trigger.stop_after_seconds and trigger.stop_strategy == StopStrategy.SOFT_STOP
    if trigger.kill_after_seconds and not soft_stops:
        raise ValidationError({"kill_after_seconds": _("This counts from a soft stop, so set one first.")})


def _deadline(edit: Edit[Trigger]) -> None:
    if edit.obj.finish_by is not None and edit.obj.finish_within_seconds:
        message = _("Give a time of day or a duration as the deadline, not both.")
        raise ValidationError({"finish_within_seconds": message})


def check_target(edit: Edit[Trigger]) -> None:
    """For the kinds that have `kinds.TARGET_FIELDS`."""
    trigger, robots = edit.obj, edit.value("robots")
    if trigger.target == Target.SPECIFIC_ROBOTS and not robots:
        raise ValidationError({"robots": _("Choose at least one robot.")})
    if trigger.target != Target.SPECIFIC_ROBOTS and robots:
        raise ValidationError({"robots": _("Robots can be chosen only with the target specific_robots.")})
    if trigger.target != Target.DYNAMIC:
        given = [name for name in ("account", "machine", "hostname") if getattr(trigger, name)]
        if given := given + ["job_count"] * (trigger.job_count != 1):
            raise ValidationError(dict.fromkeys(given, _("This applies only to a dynamic target.")))
    if robots and edit.changes("robots", "process"):
        targets.check_robots(trigger.process, robots)


def only_disables(edit: Edit[Trigger]) -> bool:
    """Such an edit skips some checks, so that even a broken trigger can be switched off."""
    return dict(edit.values) == {"enabled": False}
