"""Form fields for values that people type differently from how they are stored."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _

from triggers.cron.fields import YEAR
from triggers.models.trigger import YEAR_IN_SECONDS


class MinutesField(forms.DecimalField):
    """Typed in minutes, and cleaned to seconds."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, min_value=Decimal("0.01"), max_value=YEAR_IN_SECONDS // 60, **kwargs)

    def clean(self, value: Any) -> int | None:
        minutes = super().clean(value)
        return None if minutes is None else round(minutes * 60)


class WallClockField(forms.Field):
    """A date and time with no zone, since the trigger's own zone applies and not the page's."""

    widget = forms.TextInput(attrs={"type": "datetime-local"})

    @staticmethod
    def show(instant: datetime | None, zone: ZoneInfo) -> str:
        if instant is None:
            return ""
        return instant.astimezone(zone).strftime("%Y-%m-%dT%H:%M:%S").removesuffix(":00")

    def to_python(self, value: Any) -> datetime | None:
        if not value:
            return None
        try:
            moment = datetime.fromisoformat(value.strip())
        except ValueError:
            raise ValidationError(_("Give a date and a time.")) from None
        if not YEAR.low <= moment.year <= YEAR.high:
            raise ValidationError(_("Give a year from 1970 to 2099."))
        return moment


def time_field(label: Any, *, required: bool = True) -> forms.TimeField:
    return forms.TimeField(label=label, required=required, widget=forms.TextInput(attrs={"type": "time"}))


def number_choice(label: Any, choices: Iterable[tuple[int, Any]]) -> forms.TypedChoiceField:
    return forms.TypedChoiceField(label=label, coerce=int, choices=list(choices))


def number_checkboxes(label: Any, choices: Iterable[tuple[int, Any]]) -> forms.TypedMultipleChoiceField:
    widget = forms.CheckboxSelectMultiple(attrs={"class": "chips"})
    return forms.TypedMultipleChoiceField(label=label, coerce=int, choices=list(choices), widget=widget)


def date_in(query: QueryDict, name: str) -> date | None:
    """The date in a parameter of the address. None if it is missing, no date, or outside cron's years."""
    with suppress(ValueError):
        if YEAR.low <= (day := date.fromisoformat(query.get(name, ""))).year <= YEAR.high:
            return day
    return None
