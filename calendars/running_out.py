"""The warning that a calendar in use is about to have no more dates."""

from datetime import date, timedelta
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils.translation import gettext as _

from calendars.models import Calendar, CalendarDay
from tenants import alerts, clock, sweeps
from tenants.models import Alert

NOTICE = timedelta(days=60)


def with_last_date(calendars: QuerySet[Calendar]) -> QuerySet[Calendar]:
    days = CalendarDay.objects.filter(calendar=OuterRef("pk"), worked=False).order_by("-date")
    return calendars.select_related("tenant").annotate(last_date=Subquery(days.values("date")[:1]))


def warning(calendar: Calendar, last_date: date | None) -> str:
    """The warning's text, or nothing. A calendar that never had a date has none to run out of."""
    if last_date is None or last_date > calendar.today + NOTICE:
        return ""
    message = _("Calendar %(name)s has no non-working dates after %(date)s. Add the coming holidays.")
    if calendar.source:
        message = _(
            "Calendar %(name)s has no non-working dates after %(date)s. Its source gave no later ones."
        )
    return message % {"name": calendar, "date": last_date}


def warn_of_all() -> None:
    """One alert for each calendar and last date, so an acknowledged one does not come back."""
    in_use = Calendar.objects.filter(triggers__enabled=True).values("pk")
    latest = clock.now().date() + NOTICE + timedelta(days=1)  # A calendar's own date may be a day ahead.
    rows = with_last_date(Calendar.objects.filter(pk__in=in_use)).filter(last_date__lte=latest)  # type: ignore[misc]
    sweeps.run(sweeps.Sweep(_("warn that a calendar runs out"), rows, sweeps.each(_warn), batch=20))


def _warn(calendar: Calendar) -> None:
    last_date = calendar.last_date  # type: ignore[attr-defined]
    if message := warning(calendar, last_date):
        alerts.report(
            alerts.Kind.CALENDAR_RUNS_OUT, f"{calendar.pk}:{last_date}", calendar, message, once=True
        )


@alerts.is_over(alerts.Kind.CALENDAR_RUNS_OUT)
def _is_stocked_up(alert: Alert) -> bool:
    calendar: Any = with_last_date(
        Calendar.objects.filter(pk=alert.object_id, triggers__enabled=True)
    ).first()
    return calendar is None or alert.key != f"{calendar.pk}:{calendar.last_date}"
