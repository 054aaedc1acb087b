"""Searching and exporting the audit log. The admin and the API share it."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, time
from typing import Any, NamedTuple

import django_filters as filters
from django.db.models import Max, Q, QuerySet
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.csv_export import csv_response, in_chunks
from core.db.subqueries import Among
from tenants.api.filters import FlagFilter, IdFilter, InstantFilter
from tenants.models import AuditEntry, Channel
from tenants.review.trail import Action

COLUMNS = ("id", "at", "actor", "channel", "action", "object_type", "object_id", "object_name", "reason")


def end_of_second(moment: datetime) -> datetime:
    """Pages show whole seconds, so a time copied from one must take in the change beside it."""
    return moment if moment.microsecond else moment.replace(microsecond=999_999)


class UntilFilter(InstantFilter):
    """Takes in all of the day, or of the second, that it is given."""

    def filter(self, rows: QuerySet[Any], value: datetime | None) -> QuerySet[Any]:
        if value and re.fullmatch(r"\d{4}-\d\d-\d\d", self.parent.data["until"].strip()):
            value = datetime.combine(timezone.localdate(value), time.max, timezone.get_current_timezone())
        return super().filter(rows, value and end_of_second(value))


class AuditFilter(filters.FilterSet):
    search = filters.CharFilter(method="by_words", label=_("Object or reason"))
    actor = filters.CharFilter(lookup_expr="iexact", label=_("Actor"))
    channel = filters.ChoiceFilter(choices=Channel.choices, label=_("Channel"))
    action = filters.CharFilter(label=_("Action"))
    object_type = filters.CharFilter(label=_("Type"))
    sign_ins = FlagFilter(method="about_sign_ins", label=_("Sign-ins"))
    object_id = IdFilter()
    since = InstantFilter("at", "gte", label=_("Made since"))
    until = UntilFilter("at", "lte", label=_("Made until"))

    def by_words(self, entries: QuerySet[AuditEntry], name: str, text: str) -> QuerySet[AuditEntry]:
        return entries.filter(Q(object_name__icontains=text) | Q(reason__icontains=text))

    def about_sign_ins(self, entries: QuerySet[AuditEntry], name: str, only: bool) -> QuerySet[AuditEntry]:
        theirs = Q(action__in=[action.value for action in Action])
        return entries.filter(theirs if only else ~theirs)


class FieldChange(NamedTuple):
    field: str
    before: str
    after: str


# By action: an app that audits values of its own shape says how they read.
SPELLERS: dict[str, Callable[[Any], str]] = {}


def by_field(entry: AuditEntry) -> list[FieldChange]:
    words = SPELLERS.get(entry.action, spell)
    return [
        FieldChange(name, words(entry.before.get(name)), words(entry.after.get(name)))
        for name in sorted(entry.before.keys() | entry.after.keys())
    ]


def spell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, dict) and value:
        return ", ".join(f"{name}: {json.dumps(each, ensure_ascii=False)}" for name, each in value.items())
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def last_names(object_type: str, ids: Collection[int | None]) -> dict[int | None, str]:
    """The latest name of each of these objects, deleted ones too. The caller has checked the ids."""
    entries = AuditEntry.objects.filter(Among("object_id", [pk for pk in ids if pk]), object_type=object_type)
    latest = entries.values("object_id").annotate(last=Max("pk")).values("last")
    return dict(AuditEntry.objects.filter(pk__in=latest).values_list("object_id", "object_name"))


def export(entries: QuerySet[AuditEntry]) -> StreamingHttpResponse:
    """A row for each field of each entry, so that no cell outgrows a spreadsheet's."""
    header = (*COLUMNS, *FieldChange._fields, "folder_id", "folder", "approved_by")
    return csv_response("audit-log.csv", header, _rows(entries))


def _rows(entries: QuerySet[AuditEntry]) -> Iterator[list[Any]]:
    for chunk in in_chunks(entries.order_by("-id").iterator(chunk_size=200)):
        folders = last_names("folder", {entry.folder_id for entry in chunk})
        for entry in chunk:
            folder = [entry.folder_id, folders.get(entry.folder_id)]
            for change in by_field(entry) or [FieldChange("", "", "")]:
                yield [*(getattr(entry, name) for name in COLUMNS), *change, *folder, entry.approved_by]
