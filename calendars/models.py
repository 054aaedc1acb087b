from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _
from timezone_field import TimeZoneField

from calendars.workdays import WEEKDAYS, WorkingDays
from tenants.models import InTenant, Scoped
from tenants.rights import Right

DEFAULT_CALENDAR = "BankHoliday"
MAX_DATES = 20_000


def validate_weekdays(value: Any) -> None:
    if not isinstance(value, list) or not all(day in WEEKDAYS for day in value):
        raise ValidationError(_("Give a list of mon, tue, wed, thu, fri, sat and sun."))


class Calendar(InTenant):
    write_right = Right.OPERATE

    weekly_days_off = models.JSONField(
        _("weekly days off"), default=list, blank=True, validators=[validate_weekdays]
    )
    timezone = TimeZoneField(
        _("time zone"), blank=True, null=True, help_text=_("Leave empty to use the tenant's time zone.")
    )

    class Meta(InTenant.Meta):
        verbose_name = _("calendar")

    @property
    def zone(self) -> ZoneInfo:
        return self.timezone or self.tenant.zone

    @cached_property
    def working_days(self) -> WorkingDays:
        """Read once per instance: fetch the calendar again to see a later edit."""
        days = list(self.days.values_list("date", "worked"))
        return WorkingDays(
            days_off=frozenset(day for day, worked in days if not worked),
            weekly_off=frozenset(self.weekly_days_off),
            worked=frozenset(day for day, worked in days if worked),
        )


class CalendarDay(Scoped):
    """A non-working date or, if `worked`, a date that is worked despite being a weekly day off."""

    tenant_path = "calendar__tenant"
    write_right = Right.OPERATE

    calendar = models.ForeignKey(Calendar, models.CASCADE, related_name="days", db_index=False)
    date = models.DateField(_("date"))
    name = models.CharField(_("name"), max_length=200, blank=True)
    worked = models.BooleanField(_("worked"), default=False)

    class Meta:
        verbose_name = _("calendar day")
        constraints = [models.UniqueConstraint(fields=["calendar", "date"], name="one_entry_per_date")]

    def __str__(self) -> str:
        return self.date.isoformat()
