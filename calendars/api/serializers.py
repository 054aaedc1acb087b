from typing import Any

from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from calendars import running_out
from calendars.formats.choices import Role, SameUid, UnreadEnds
from calendars.formats.date_text import DateOrder
from calendars.formats.entries import FIRST_DATE, LAST_DATE, MAX_DATES, Kind
from calendars.importing import Effect, Mode
from calendars.models import Calendar, CalendarDay
from calendars.proposals import CHANGE_DAYS, IMPORT_DAYS, Proposal
from calendars.workdays import WEEKDAYS
from tenants.api.base import ScopedSerializer
from tenants.api.fields import MAX_ID
from tenants.api.reasons import ReasonSerializer
from tenants.api.strict import StrictSerializer
from tenants.api.tables import ChoicesSerializer, ReadingSerializer, option, texts


def weekdays(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.ChoiceField(WEEKDAYS), **options)


def dates(**options: Any) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.DateField(), max_length=MAX_DATES, required=False, **options
    )


def year() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=FIRST_DATE.year, max_value=LAST_DATE.year, required=False)


class CalendarSerializer(ReasonSerializer, ScopedSerializer):
    weekly_days_off = weekdays(required=False)
    move_triggers = serializers.BooleanField(
        required=False, write_only=True, help_text="Move its triggers to the new time zone too."
    )
    last_date = serializers.DateField(read_only=True, allow_null=True, help_text="Its last non-working date.")
    warning = serializers.SerializerMethodField(help_text="Not empty when its dates run out within 60 days.")

    class Meta:
        model = Calendar
        fields = (
            "id",
            "name",
            "weekly_days_off",
            "timezone",
            "includes",
            "needs_approval",
            "last_date",
            "warning",
            "move_triggers",
            "reason",
        )

    def get_warning(self, calendar: Calendar) -> str:
        return running_out.warning(calendar, getattr(calendar, "last_date", None))


class DaySerializer(StrictSerializer, serializers.ModelSerializer):
    class Meta:
        model = CalendarDay
        fields = ("date", "name", "worked")


class StoredDaySerializer(DaySerializer):
    inherited_from = serializers.IntegerField(
        source="inherited_from_id",
        allow_null=True,
        read_only=True,
        help_text="The calendar that it comes from.",
    )
    from_source = serializers.BooleanField(read_only=True)

    class Meta(DaySerializer.Meta):
        fields = (*DaySerializer.Meta.fields, "inherited_from", "from_source")  # type: ignore[assignment]


class NewDaySerializer(ReasonSerializer, DaySerializer):
    class Meta(DaySerializer.Meta):
        fields = (*DaySerializer.Meta.fields, "reason")  # type: ignore[assignment]


class YearSerializer(StrictSerializer):
    year = year()


class ProposalSerializer(ReasonSerializer):
    """Several changes, made as one."""

    put = serializers.ListField(child=DaySerializer(), max_length=MAX_DATES, required=False)
    remove = dates()
    weekly_days_off = weekdays(required=False)
    seen = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=MAX_ID,
        help_text="The `version` that you read. If one of these dates has changed since, the answer is 409.",
    )


def proposal_of(values: dict[str, Any], *, imported: bool = False) -> Proposal:
    """The Proposal for the values that a ProposalSerializer has validated."""
    return Proposal(
        put=[CalendarDay(**day) for day in values.get("put", ())],
        remove=values.get("remove", ()),
        weekly_days_off=values.get("weekly_days_off"),
        seen=values.get("seen"),
        action=IMPORT_DAYS if imported else CHANGE_DAYS,
    )


class VersionSerializer(serializers.Serializer):
    version = serializers.IntegerField()


class ImportOptionsSerializer(ReasonSerializer):
    mode = serializers.ChoiceField(Mode.choices, default=Mode.ADD)
    dry_run = serializers.BooleanField(default=False)
    leave_out = dates(help_text="Dates to leave as they are.")
    include = dates(help_text="Dates to import that are otherwise left out, such as observances.")


class DayChoicesSerializer(ChoicesSerializer):
    roles = Role

    date_order = option(DateOrder, _("Date order"))
    day_off = texts(
        _("Days off"),
        "The values of the flag column, or the events' descriptions, that mean a day off. "
        "`(empty)` is an empty cell, and `(any)` every other.",
    )
    unread_ends = option(UnreadEnds, _("Words in the end column"))
    same_uid = option(SameUid, _("Events that share a UID"))

    def validate_day_off(self, values: list[str]) -> tuple[str, ...]:
        return tuple(filter(None, values))


class FileImportSerializer(ImportOptionsSerializer, DayChoicesSerializer):
    file = serializers.FileField(help_text="iCalendar, CSV or xlsx, up to 5 MB.")


class ImportLineSerializer(serializers.Serializer):
    date = serializers.DateField()
    name = serializers.CharField(allow_blank=True)
    kind = serializers.ChoiceField(Kind.choices)
    before = DaySerializer(allow_null=True, help_text="What the calendar held on this date.")


class ImportResultSerializer(serializers.Serializer):
    dry_run = serializers.BooleanField()
    notes = serializers.ListField(child=serializers.CharField())
    reading = ReadingSerializer(allow_null=True, help_text="How the file was read. Null for a country.")

    def get_fields(self) -> dict[str, Any]:
        return {effect: ImportLineSerializer(many=True) for effect in Effect.values} | super().get_fields()
