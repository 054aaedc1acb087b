"""The dates and times in an item table."""

import datetime as dt
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from django.utils.translation import gettext as _
from openpyxl.utils.datetime import from_excel

from calendars.formats.date_text import LONGEST_DATE, DateOrder, order_question, spelling
from core.tables import Cell
from core.tables.reading import FileReading

CLOCK = re.compile(
    r"(?:t|,?\s)\s*(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(?P<half>[ap]m)?"
    r"\s*(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d:?\d\d)?$"
)
SERIAL_NUMBER = re.compile(r"[0-9]{5}([.,][0-9]+)?")  # a spreadsheet's date that lost its format

Readings = dict[str, dt.datetime]  # what a cell means in each order of day and month


def readings(cell: Cell) -> Readings:
    """The instant that a cell means in each date order. Empty for a cell that is no date."""
    if SERIAL_NUMBER.fullmatch(str(cell)):
        cell = from_excel(float(str(cell).replace(",", ".")))
    if isinstance(cell, str):
        with suppress(ValueError):
            cell = dt.datetime.fromisoformat(cell)
    if isinstance(cell, dt.datetime):
        return dict.fromkeys(DateOrder.values, cell)
    try:
        date_text, time = _split(str(cell)[: LONGEST_DATE + 1].casefold())
    except ValueError:
        return {}
    found = spelling(date_text)
    return {order: dt.datetime.combine(day, time) for order, day in found.meanings.items()} if found else {}


def date_order(cells: Iterable[Readings], reading: FileReading) -> str:
    """The order that reads the most cells. Where two do, and disagree, the user must say."""
    dated = [each for each in cells if each]
    fits = {order: sum(order in each for each in dated) for order in DateOrder.values}
    best = [order for order, count in fits.items() if count == max(fits.values())]
    for each in dated:
        meanings = {each.get(order) for order in best}
        if len(meanings) > 1:
            dates = sorted(meaning.date().isoformat() for meaning in meanings if meaning)
            message = _("The dates can be read in more than one way (%s). Choose their order.")
            reading.questions.append(order_question(message % _(" or ").join(dates), best))
            break
    return best[0]


def notes_on_short_years(dates: Mapping[Cell, dt.datetime]) -> list[str]:
    """`dates` is what each cell was read as. A date of birth such as 15/03/85 lands in the wrong century."""
    short = [
        (instant.date().isoformat(), cell)
        for cell, instant in dates.items()
        if isinstance(cell, str) and str(instant.year) not in cell
        if (found := spelling(cell)) and found.short_year
    ]
    if not short:
        return []
    date, text = max(short)
    message = _("Two-digit years were read as 2000 to 2099, so “%(text)s” is %(date)s.")
    return [message % {"text": text, "date": date}]


def _split(text: str) -> tuple[str, dt.time]:
    clock = CLOCK.search(text)
    if clock is None:
        if ":" in text:
            raise ValueError(text)
        return text, dt.time.min
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    offset = clock["offset"] or ("Z" if clock["utc"] else "")
    return text[: clock.start()], dt.time.fromisoformat(f"{hour:02}{clock['rest']}{offset}")
