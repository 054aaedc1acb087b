"""What people put in one cell: a date, two dates or a range, perhaps with some words after it."""

import datetime as dt
import re
from dataclasses import dataclass, replace

from calendars.formats.date_text import LONGEST_DATE, DateOrder, Spelling, spelling
from calendars.formats.date_words import folded, month_named, words_in
from calendars.formats.entries import MAX_NAME_LENGTH
from core.tables import Cell

FROM = re.compile(r"^(from|vom|von|du|del|dal|de|van|od) ")
THROUGH = re.compile(
    r"[–—~〜]|\.\.| (?:-|to|till?|until|through|thru|bis|au|al?|ate|tot|t/m) |^[^-]*(-)[^-]*$"
)
AND = re.compile(r"[&+]| (?:and|und|et|en|y|e) |^\D*\d\d?(/)\d\d?,? [^/]*$")
HALF_A_YEAR = 6  # months


@dataclass(frozen=True, slots=True)
class Dates:
    """What one cell holds: a date, or two that are joined as a range or by "and"."""

    start: Spelling
    end: Spelling | None = None
    between: bool = True  # whether the days between the two are meant too
    remark: str = ""


def dates_in(cell: Cell, *, serial_numbers: bool = False, year: int | None = None) -> Dates | None:
    """None for a cell that does not look like a date. `year` is for a date that names none."""
    found = _whole(cell, serial_numbers, year)
    if isinstance(cell, str) and not (found and found.start.meanings):
        return _with_remark(cell, year) or found
    return found


def _whole(cell: Cell, serial_numbers: bool, year: int | None) -> Dates | None:
    """The dates in a cell that holds nothing else."""
    if isinstance(cell, str) and len(cell) <= 2 * LONGEST_DATE and re.search(r"\d", cell):
        text = FROM.sub("", " ".join(folded(cell).split()))
        for joiner in (THROUGH, AND):
            if (joint := joiner.search(text)) and (
                pair := _pair(text, *joint.span(joint.lastindex or 0), year)
            ):
                return Dates(*pair, between=joiner is THROUGH)
    single = spelling(cell, serial_numbers=serial_numbers, year=year)
    return Dates(single) if single else None


def _with_remark(text: str, year: int | None) -> Dates | None:
    """The dates that begin a text, with the words after them as a remark.

    A remark has no digits, so "4 July 2027 (observed on the 5th)" is not read: it could mean either day.
    """
    words = text.split() if len(text) <= MAX_NAME_LENGTH else []
    numbered = [count for count, word in enumerate(words, start=1) if re.search(r"\d", word)]
    last = max(numbered, default=len(words))
    for count in range(last, min(len(words), last + 2)):  # a month's name may follow the last number
        found = _whole(" ".join(words[:count]), False, year)
        if found and found.start.meanings:
            return replace(found, remark=" ".join(words[count:]).strip("-–—:()[] "))
    return None


def _pair(text: str, cut: int, resume: int, year: int | None) -> tuple[Spelling, Spelling] | None:
    """The two dates around a joining word. Each borrows what it lacks, as in "24-26 Dec 2027"."""
    left, right = text[:cut].strip(), text[resume:].strip()
    if not (re.search(r"\d", left) and re.search(r"\d", right)):
        return None
    months = [word for word in words_in(left) if month_named(word)]
    if months and not any(map(month_named, words_in(right))):
        right = f"{months[-1]} {right}"
    for assumed in dict.fromkeys((None, year)):
        spans = {order: span for order in DateOrder.values if (span := _span(left, right, order, assumed))}
        if spans:
            first, last = ({order: span[side] for order, span in spans.items()} for side in (0, 1))
            return Spelling(first, assumed_year=bool(assumed)), Spelling(last)
    return None


def _span(left: str, right: str, order: str, year: int | None) -> tuple[dt.date, dt.date] | None:
    first = _day(left, order, year)
    last = _day(right, order, None if first else year)
    if last and not first:
        first = _near(last, left, order)
    elif first and not last:
        last = _near(first, right, order)
    return (first, last) if first and last else None


def _near(other: dt.date, text: str, order: str) -> dt.date | None:
    """A date with no year, or a bare day, taken to be close to the other end of its range."""
    if day := _day(text, order, other.year):
        turn = 0 if abs(day.month - other.month) <= HALF_A_YEAR else 1 if day < other else -1
        return _day(text, order, other.year + turn)
    bare = re.fullmatch(r"(?:[a-z]+,? )?(\d\d?)(?:\.|st|nd|rd|th|er)?", text)
    if not bare or any(map(month_named, words_in(text))):
        return None
    return _day(f"{other:%Y-%m}-{bare[1]}", order, None)


def _day(text: str, order: str, year: int | None) -> dt.date | None:
    found = spelling(text, year=year)
    return found.meanings.get(order) if found else None
