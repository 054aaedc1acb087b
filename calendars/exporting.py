from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from calendars.formats import exports
from calendars.models import Calendar
from tenants import clock

CONTENT_TYPES = {"ics": "text/calendar; charset=utf-8", "csv": "text/csv; charset=utf-8"}


def download(calendar: Calendar, extension: str) -> HttpResponse:
    """The non-working dates. Neither format has a place for weekly days off or worked exceptions."""
    days = dict(calendar.days.filter(worked=False).values_list("date", "name"))
    if extension == "ics":
        content = exports.as_ical(
            days, name=calendar.name, uid=f"{calendar.pk}@orchestrator", now=clock.now()
        )
    else:
        content = exports.as_orchestrator_csv(days)
    filename = f"{slugify(calendar.name, allow_unicode=True) or 'calendar'}.{extension}"
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return HttpResponse(content, content_type=CONTENT_TYPES[extension], headers=headers)
