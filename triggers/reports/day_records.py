"""Searching the record by date, and exporting it as CSV. The admin and the API share both."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.translation import gettext_lazy as _

from calendars.models import CalendarChange
from core.csv_export import csv_response, in_chunks
from core.db.subqueries import Among
from tenants.api.filters import IdFilter
from tenants.audit.search import last_names
from triggers.models import DayRecord, Firing, Outcome
from triggers.reports.calendar_links import affected_by, attach_causes

COLUMNS = (
    "date",
    "trigger_name",
    "outcome",
    "moved_to",
    "by_hand",
    "count",
    "jobs_created",
    "first_at",
    "last_at",
)
COLUMNS_TO_JOIN = (
    "id",
    "trigger_id",
    "calendar_id",
    "calendar",
    "folder_id",
    "folder",
    "job_ids",
    "calendar_change",
    "changes",
)
NOT_RECORDED = "not recorded"


class DayRecordFilter(filters.FilterSet):
    calendar = IdFilter("calendar_id", label=_("Calendar"))
    trigger = IdFilter("trigger_id")
    trigger_name = filters.CharFilter(lookup_expr="icontains", label=_("Trigger"))
    outcome = filters.ChoiceFilter(choices=Outcome.choices, label=_("Outcome"))
    date_from = filters.DateFilter("date", "gte", label=_("Dates from"))
    date_to = filters.DateFilter("date", "lte", label=_("Dates to"))
    change = IdFilter(method="by_change", help_text="Only the runs that this calendar change affected.")

    def by_change(self, records: QuerySet[DayRecord], name: str, pk: int) -> QuerySet[DayRecord]:
        change = CalendarChange.objects.filter(pk=pk).first()
        return affected_by(change, records) if change else records.none()


def export(records: QuerySet[DayRecord]) -> StreamingHttpResponse:
    return csv_response("runs-by-date.csv", COLUMNS + COLUMNS_TO_JOIN, _rows(records))


def _rows(records: QuerySet[Any]) -> Iterator[list[Any]]:
    for chunk in in_chunks(records.order_by("-date", "-id").iterator()):
        attach_causes(chunk)
        calendars = last_names("calendar", {each.calendar_id for each in chunk})
        folders = last_names("folder", {each.folder_id for each in chunk})
        _attach_jobs_from_firings([each for each in chunk if each.job_ids is None and each.jobs_created])
        for record in chunk:
            unknown_jobs = record.jobs_created and not record.job_ids
            yield [
                *(getattr(record, name) for name in (*COLUMNS, "id", "trigger_id")),
                *(record.calendar_id, calendars.get(record.calendar_id)),
                *(record.folder_id, folders.get(record.folder_id)),
                NOT_RECORDED if unknown_jobs else " ".join(map(str, record.job_ids or ())),
                record.cause and record.cause.pk,
                NOT_RECORDED if record.changes is None else record.changes.strip(),
            ]


def _attach_jobs_from_firings(records: list[DayRecord]) -> None:
    """A record of release 0.1.0 names no jobs, but its firings do until retention removes them."""
    if not records:
        return
    firings = Firing.objects.filter(
        Among("trigger_id", {each.trigger_id for each in records}),
        date__in={each.date for each in records},
        jobs_created__gt=0,
    )
    jobs: dict[object, list[int]] = defaultdict(list)
    for firing in firings.defer("reason", "numbers").order_by("pk").iterator():
        jobs[_decision(firing), bool(firing.started_by)] += firing.job_ids
    for record in records:
        record.job_ids = jobs[_decision(record), record.by_hand][
            : min(record.jobs_created, record.JOBS_NAMED)
        ]


def _decision(row: Firing | DayRecord) -> tuple[Any, ...]:
    return row.trigger_id, row.calendar_id, row.date, row.outcome, row.moved_to
