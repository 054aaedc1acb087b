"""Searching non-working day changes. The admin and the API share it."""

from typing import Any

import django_filters as filters
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext_lazy as _

from calendars.models import CalendarChange, ChangedDate, ChangeKind
from tenants.api.filters import IdFilter, InstantFilter
from tenants.audit.search import UntilFilter
from tenants.models import Channel

DATE_LOOKUPS = {"date": "date", "date_from": "date__gte", "date_to": "date__lte"}


class ChangeFilter(filters.FilterSet):
    calendar = IdFilter("calendar_id", label=_("Calendar"))
    actor = filters.CharFilter("entry__actor", "iexact", label=_("Actor"))
    channel = filters.ChoiceFilter("entry__channel", choices=Channel.choices, label=_("Channel"))
    kind = filters.ChoiceFilter(choices=ChangeKind.choices, label=_("Kind"))
    date = filters.DateFilter(
        method="by_dates", label=_("Date changed"), help_text=_("The day added or removed.")
    )
    date_from = filters.DateFilter(method="by_dates", label=_("Dates from"))
    date_to = filters.DateFilter(method="by_dates", label=_("Dates to"))
    since = InstantFilter("entry__at", "gte", label=_("Made since"))
    until = UntilFilter("entry__at", "lte", label=_("Made until"))

    @property
    def dates(self) -> QuerySet[ChangedDate]:
        """The changed dates that the filter asks about: all of them, if it names none."""
        asked = self.form.cleaned_data if self.is_valid() else {}
        lookups = {lookup: asked[name] for name, lookup in DATE_LOOKUPS.items() if asked.get(name)}
        return ChangedDate.objects.filter(**lookups).order_by("date")

    def by_dates(self, changes: QuerySet[CalendarChange], *args: Any) -> QuerySet[CalendarChange]:
        return changes.filter(Exists(self.dates.filter(change=OuterRef("pk"))))


def with_entries(changes: QuerySet[CalendarChange]) -> QuerySet[CalendarChange]:
    """The changes with their audit entries, but without the entries' lists of dates, which can be long."""
    return changes.select_related("entry").defer("entry__before", "entry__after")
