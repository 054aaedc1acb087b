"""Dates as people and spreadsheets spell them."""

import datetime as dt
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db import models
from django.utils import dates, translation
from django.utils.translation import gettext_lazy as _
from openpyxl.utils.datetime import from_excel

from calendars.formats.entries import FIRST_DATE, LAST_DATE
from tenants.tables import Cell

# Django has the names of months and weekdays in each of these.
LANGUAGES = [
    "en",
    "de",
    "fr",
    "es",
    "pt-br",
    "it",
    "nl",
    "sv",
    "da",
    "nb",
    "pl",
    "ro",
    "tr",
    "ru",
    "ja",
    "ko",
]
FILLERS = {
    "st",
    "nd",
    "rd",
    "th",
    "er",
    "of",
    "the",
    "de",
    "del",
    "den",
    "feira",
    "年",
    "月",
    "日",
    "년",
    "월",
    "일",
}
TIME = re.compile(
    r"(?:t|\s)\s*\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|gmt)?(?:[+-]\d\d:?\d\d)?$"
)
LONGEST_DATE = 60
SERIAL_NUMBERS = range(10_000, 100_000)  # 1927 to 2173


class DateOrder(models.TextChoices):
    DMY = "dmy", _("Day first (31/12/2027)")
    MDY = "mdy", _("Month first (12/31/2027)")
    YMD = "ymd", _("Year first (27/12/31)")


@dataclass(frozen=True, slots=True)
class Spelling:
    """A cell that looks like a date, and what it means in each order. With no meaning, it is a mistake."""

    meanings: Mapping[str, dt.date]
    short_year: bool = False


def spelling(cell: Cell, *, serial_numbers: bool = False) -> Spelling | None:
    """None for a cell that does not look like a date, such as a title or a footnote."""
    if isinstance(cell, dt.date):
        return _certain(cell.year, cell.month, cell.day)
    if len(str(cell)) > LONGEST_DATE:
        return None
    text = TIME.sub("", unicodedata.normalize("NFKC", str(cell)).casefold())
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _serial(int(text[:5])) if serial_numbers else None
    if re.fullmatch(r"\d{8}(t\d{6}z?)?", text):
        return _certain(int(text[:4]), int(text[4:6]), int(text[6:8]))
    numbers = re.findall(r"\d+", text)
    return _from_parts(text, numbers) if numbers else None


def is_weekday(cell: Cell) -> bool:
    words = _words(str(cell).casefold())
    return bool(words) and all(word in _weekdays() or word in FILLERS for word in words)


def _from_parts(text: str, numbers: list[str]) -> Spelling | None:
    words = [word for word in _words(text) if word not in FILLERS]
    months = [_months()[word] for word in words if word in _months()]
    strange = [word for word in words if word not in _months() and word not in _weekdays()]
    if not strange and len(numbers) == 3 and all(word in _weekdays() for word in words):
        return _numeric(*numbers)
    if not strange and len(numbers) == 2 and months:
        return _with_month_name(months[-1], *numbers)  # the last: "mar" is also a Tuesday
    return Spelling({}) if _resembles_a_date(text, numbers, bool(months), strange) else None


def _resembles_a_date(text: str, numbers: list[str], has_month: bool, strange: list[str]) -> bool:
    if has_month and not strange:
        return any(len(number) <= 2 for number in numbers)  # "25 Dec", but not the heading "December 2027"
    if re.fullmatch(r"\d{4}\s*[-–/]\s*\d{4}", text):
        return False
    misspelt = (
        r"\d\w{0,3}[-/.]\w{1,4}[-/.]+\w|\d{1,4}[-/.]+\d+\.?$|\d{1,2}\W+\w+\W+\d{4}$|\w+\W+\d{1,2}\W+\d{4}$"
    )
    return bool(re.match(misspelt, text)) or (len(numbers) > 2 and len(strange) < 2 and text[0].isdigit())


def _numeric(first: str, second: str, third: str) -> Spelling:
    a, b, c = int(first), int(second), int(third)
    if len(first) > 2:
        return _certain(a, b, c)
    readings = {DateOrder.DMY: (_year(third), b, a), DateOrder.MDY: (_year(third), a, b)}
    if len(first) == 2 and len(third) <= 2:
        readings[DateOrder.YMD] = (_year(first), b, c)
    meanings = {order.value: day for order, parts in readings.items() if (day := _date(*parts))}
    return Spelling(meanings, short_year=len(third) <= 2)


def _with_month_name(month: int, first: str, second: str) -> Spelling:
    day, year = (second, first) if len(first) > 2 else (first, second)
    return Spelling(_certain(_year(year), month, int(day)).meanings, short_year=len(year) == 2)


def _serial(number: int) -> Spelling | None:
    return spelling(from_excel(number)) if number in SERIAL_NUMBERS else None


def _certain(year: int, month: int, day: int) -> Spelling:
    date = _date(year, month, day)
    return Spelling(dict.fromkeys(DateOrder.values, date) if date else {})


def _year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) == 2 else 0)


def _date(year: int, month: int, day: int) -> dt.date | None:
    try:
        date = dt.date(year, month, day)
    except (ValueError, OverflowError):
        return None
    return date if FIRST_DATE <= date <= LAST_DATE else None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text)


@cache
def _months() -> dict[str, int]:
    return _names(dates.MONTHS, dates.MONTHS_ALT, dates.MONTHS_3) | {"mrz": 3}


@cache
def _weekdays() -> dict[str, int]:
    return _names(dates.WEEKDAYS, dates.WEEKDAYS_ABBR, shortest=2)


def _names(*tables: Mapping[int, Any], shortest: int = 3) -> dict[str, int]:
    """Each name and abbreviation that means the same in all our languages."""
    meanings = defaultdict(set)
    for language in LANGUAGES:
        with translation.override(language):
            for number, name in (item for table in tables for item in table.items()):
                for word in _words(str(name).casefold())[:1]:
                    for length in (shortest, 3, 4, 5, len(word)):
                        meanings[word[:length]].add(number)
    return {word: min(numbers) for word, numbers in meanings.items() if len(numbers) == 1 or shortest < 3}
