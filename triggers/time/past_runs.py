"""Runs that an edit of a time trigger puts in the past. An edit never fires the past, so they are missed."""

from datetime import datetime

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.zones import spell
from tenants import alerts
from triggers.engine import history, reasons
from triggers.models import Outcome, Trigger
from triggers.schedule import Schedule, Span, comparing
from triggers.schedule.progress import Progress
from triggers.schedule.wall_clock import instant
from triggers.time import lateness


def find(stored: Trigger, new: Schedule, now: datetime) -> list[Span]:
    """What giving this schedule to the stored trigger would put in the past."""
    if not (stored.enabled and stored.progress):
        return []
    progress = Progress.from_json(stored.progress)
    if not stored.error:  # The schedule of a broken trigger may be unreadable, and all that it owes is lost.
        old = stored.schedule
        same_periods = bool(old.working_day_of_month) == bool(new.working_day_of_month)
        if not (same_periods and old.cron == new.cron and old.zone == new.zone):
            return comparing.put_in_the_past(old, progress, new, now)
        progress = progress.settle(old, now)[1]
    return [span for span in progress.settle(new, now)[0] if not span.skipped]


def record(trigger: Trigger, spans: list[Span], now: datetime) -> None:
    """Store firings for these lost runs, so that they can be run by hand. The caller holds the lock."""
    why = _("An edit of the trigger moved it to a time that had already passed.")
    outcome, reason = (Outcome.PAUSED, reasons.why_paused()) if trigger.paused else (Outcome.MISSED, why)
    history.record([reasons.of_span(trigger, span, outcome, reason, now) for span in spans])
    if spans and not trigger.paused:
        lateness.alert_on_lost_run(trigger, alerts.Kind.RUN_MOVED, why)


def warning(spans: list[Span], trigger: Trigger) -> str:
    count = sum(map(len, spans))
    words = {"count": count, "time": spell(instant(spans[0][0].at), trigger.timezone)}
    if trigger.paused:
        message = ngettext(
            "This change puts a run in the past, at %(time)s. Triggers are paused, so it is skipped.",
            "This change puts %(count)d runs in the past, from %(time)s. Triggers are paused, so they are "
            "skipped.",
            count,
        )
        return message % words
    message = ngettext(
        "This change puts a run in the past, at %(time)s. It counts as missed, and runs only if you run it "
        "by hand from the trigger's firings.",
        "This change puts %(count)d runs in the past, from %(time)s. They count as missed, and run only if "
        "you run them by hand from the trigger's firings.",
        count,
    )
    return message % words
