"""What the user can say about how a holiday file is to be read."""

from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _

from core.tables.choices import IGNORED, Choices

# In `day_off`, these stand for an empty cell and for every cell that is not empty.
EMPTY, ANY = "(empty)", "(any)"


class Role(models.TextChoices):
    DATE = "date", _("Date")
    END = "end", _("End")
    NAME = "name", _("Name")
    FLAG = "flag", _("Day off or not")
    YEAR = "year", _("Year")
    MONTH = "month", _("Month")
    DAY = "day", _("Day of month")
    UNUSED = IGNORED, _("Ignored")


class UnreadEnds(models.TextChoices):
    """What becomes of a row that has words where the others have their end."""

    ONE_DAY = "one_day", _("Read each as one day")


class SameUid(models.TextChoices):
    """How to read iCalendar events that share a UID but differ in their dates."""

    ALL = "all", _("Separate events: read all")
    LATEST = "latest", _("Versions of one event: read the latest")


@dataclass(frozen=True, kw_only=True)
class DayChoices(Choices):
    day_off: tuple[str, ...] = ()  # the flag's values, or the events' descriptions, that mean a day off
    unread_ends: str = ""
    same_uid: str = ""

    def having(self, role: str) -> list[int]:
        """The columns to which the user gave this role."""
        return sorted(column for column, chosen in self.columns.items() if chosen == role)

    def means_day_off(self, value: str) -> bool:
        chosen = {each.casefold() for each in self.day_off}
        return value.casefold() in chosen or (ANY in chosen and value != EMPTY)
