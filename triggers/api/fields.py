"""Serializer fields that several of the routes share."""

from datetime import date, datetime

from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils import timezone
from rest_framework import serializers

from tenants.api.fields import Instant
from triggers.cron.fields import YEAR


class LocalOrInstant(Instant):
    """Without an offset it stays naive, for the editor to read in the trigger's zone."""

    def enforce_timezone(self, value: datetime) -> datetime:
        return value if timezone.is_naive(value) else super().enforce_timezone(value)


def calendar_date(help_text: str) -> serializers.DateField:
    bounds = [MinValueValidator(date(YEAR.low, 1, 1)), MaxValueValidator(date(YEAR.high, 12, 31))]
    return serializers.DateField(required=False, validators=bounds, help_text=help_text)
