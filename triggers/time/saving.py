"""What saving a time trigger checks, and where it puts the trigger's cursor. An edit never fires the past."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from tenants.editing import Edit
from triggers.engine import beat_rows
from triggers.models import TimeTrigger, Trigger
from triggers.models.trigger import WORKING_DAY_FIELDS
from triggers.schedule.progress import Progress
from triggers.time import fire, past_runs
from triggers.validation import only_disables


def check_working_day(number: int | None) -> None:
    if number == 0:
        raise ValidationError({"working_day_of_month": _("The first working day is 1, and the last is -1.")})


def check_cron(edit: Edit[Trigger]) -> None:
    check_working_day(edit.obj.working_day_of_month)
    if only_disables(edit):
        return
    try:
        edit.obj.cron = " ".join(beat_rows.columns_for(edit.obj.cron).values()).strip()
    except ValidationError as error:
        raise ValidationError({"cron": error}) from None


def only_working_days_change(edit: Edit[Trigger]) -> bool:
    """Whether the edit keeps the same occurrences, and only moves them to other days."""
    if edit.changes("enabled", "cron", "timezone") or not edit.changes(*WORKING_DAY_FIELDS):
        return False
    return bool(edit.before["working_day_of_month"]) == bool(edit.obj.working_day_of_month)


def reschedule(edit: Edit[Trigger]) -> None:
    """Set the trigger's next run from its new settings, and record any run that the edit put in the past."""
    trigger, schedule = edit.obj, edit.obj.schedule
    now = max(edit.at, trigger.settled_through or edit.at)  # the clock may have been set back
    stored = Progress.from_json(trigger.progress) if trigger.progress else Progress.starting(schedule, now)
    passed = stored.passing(schedule, now)
    if edit.changes("enabled", "cron", *WORKING_DAY_FIELDS) and passed.next_run(schedule.endless) is None:
        raise ValidationError({"cron": _("This schedule will never run, so it cannot be saved enabled.")})
    starts_afresh = edit.changes("enabled", "cron", "timezone", *WORKING_DAY_FIELDS)
    progress = passed if starts_afresh and not only_working_days_change(edit) else stored
    vars(trigger).pop("edit_warnings", None)
    if starts_afresh and not edit.changes("enabled"):
        lost = past_runs.find(TimeTrigger.objects.get(pk=trigger.pk), schedule, now)
        vars(trigger)["edit_warnings"] = [past_runs.warning(lost, trigger)] if lost else []
        if not only_working_days_change(edit):  # Those stay due, and `after_change` records them.
            past_runs.record(trigger, lost, now)
    cursor, error = progress.cursor(schedule), trigger.error
    fire.move_cursor(trigger, cursor, now)
    if cursor.next_decision and cursor.next_decision <= now:
        trigger.error = error  # It explains why the runs that the trigger still owes are late.
