"""One date, as people and spreadsheets spell it."""

import datetime as dt
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from django.db import models
from django.utils.translation import gettext_lazy as _
from openpyxl.utils.datetime import from_excel

from calendars.formats.date_words import folded, month_named, weekdays_named, words_in
from calendars.formats.entries import FIRST_DATE, LAST_DATE
from core.tables import Cell
from core.tables.reading import Question, answers_for

TIME = re.compile(
    r"(?:t|\s)\s*\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|gmt)?(?:[+-]\d\d:?\d\d)?$"
)
LONGEST_DATE = 60
LEAP_YEAR = 2028  # in which every day and month is a date
# The year before each era's first, in Japan and in Taiwan. Japanese forms shorten the names to a letter.
ERAS = {"令和": 2018, "r": 2018, "平成": 1988, "h": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
ERA_YEAR = re.compile(rf"^({'|'.join(ERAS)}) ?(\d{{1,3}}|元)(?= ?年|[./]\d+[./]\d)")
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
    assumed_year: bool = False


def spelling(cell: Cell, *, serial_numbers: bool = False, year: int | None = None) -> Spelling | None:
    """The dates that a cell can mean. None if it does not look like a date, as a title does not.

    `year` is assumed for a date that names none.
    """
    if isinstance(cell, dt.date):
        return _certain(cell.year, cell.month, cell.day)
    if len(str(cell)) > LONGEST_DATE:
        return None
    text = ERA_YEAR.sub(_common_year, TIME.sub("", folded(str(cell))))
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _serial(int(text[:5])) if serial_numbers else None
    if re.fullmatch(r"\d{8}(t\d{6}z?)?", text):
        return _certain(int(text[:4]), int(text[4:6]), int(text[6:8]))
    numbers = re.findall(r"\d+", text)
    # A workbook has turned 3.10 into the number 3.1, so only text can do without its year.
    return _from_parts(text, numbers, year if isinstance(cell, str) else None) if numbers else None


def order_question(text: str, orders: Iterable[str]) -> Question:
    return Question("date_order", text, answers_for("date_order", map(DateOrder, orders)))


def _common_year(era: re.Match[str]) -> str:
    return str(ERAS[era[1]] + (1 if era[2] == "元" else int(era[2])))


def _from_parts(text: str, numbers: list[str], year: int | None) -> Spelling | None:
    words = words_in(text)
    months = [month for word in words if (month := month_named(word))]
    strange = [word for word in words if not month_named(word) and not weekdays_named(word)]
    if not strange:
        if year and (found := _without_year(text, numbers, months, year)):
            return replace(found, assumed_year=True)
        if _joins_two_days(text, numbers):
            return Spelling({})
        if len(numbers) == 3 and all(map(weekdays_named, words)):
            return _numeric(*numbers)
        if len(numbers) == 2 and months:
            return _with_month_name(months[-1], *numbers)  # the last: "mar" is also a Tuesday
    return Spelling({}) if _resembles_a_date(text, numbers, bool(months), strange) else None


def _without_year(text: str, numbers: list[str], months: list[int], year: int) -> Spelling | None:
    if any(len(number) > 2 for number in numbers) or re.fullmatch(r"\D+-\d\d", text):  # Excel's "Dec-27"
        return None
    if months and len(numbers) == 1:
        return _certain(year, months[-1], int(numbers[0]))
    if not months and len(numbers) == 2 and re.search(r"\d[月월]\s*\d", text):
        return _certain(year, int(numbers[0]), int(numbers[1]))
    if not months and len(numbers) == 2 and re.search(r"\d([/-]|\. ?)\d", text):
        return _numeric(numbers[0], numbers[1], str(year))
    return None


def _joins_two_days(text: str, numbers: list[str]) -> bool:
    """As in "25-26 Dec" and "10-11.12.", where no number is a year."""
    tight = re.sub(r"\s*([^\w\s])\s*", r"\1", text)
    joined = re.search(r"\d\.?[-–—/&+]\d", tight) and not re.search(r"\w([-/.])\w+\1\w", tight)
    return bool(joined) and all(len(number) <= 2 for number in numbers)


def _resembles_a_date(text: str, numbers: list[str], has_month: bool, strange: list[str]) -> bool:
    """Whether text that gave no date was probably meant as one, and so is a mistake to report."""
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
    """A date that means the same in every order."""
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
