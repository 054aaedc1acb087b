"""Finds the columns that hold a list's dates, and the ends of its ranges."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice, pairwise
from statistics import median_low

from django.utils.translation import gettext as _

from calendars.formats.choices import Role
from calendars.formats.date_cells import dates_in
from calendars.formats.date_text import LEAP_YEAR, Spelling, spelling
from calendars.formats.titles import (
    DATE_TITLE,
    END_TITLE,
    MAX_COLUMNS,
    OBSERVED_TITLE,
    START_TITLE,
    Titles,
    titled,
)
from core.tables import SAMPLE_ROWS, Cell, Row
from core.tables.reading import Answer, Question, giving_roles
from core.tables.rows import letter, letters

CLOCK = re.compile(r"(?:[^\W\d]{1,4}\.? ?)?\d\d?(?::\d\d(?::\d\d)?|\.\d\d\.00)(?:\s?[^\d]{1,5})?")
FRACTION = re.compile(r"\d+[.,/]\d+")  # 7.5 and 1/2 are likelier to be hours and half days than dates
LONGEST_CLOSURE = dt.timedelta(92)
A_YEAR = dt.timedelta(366)


@dataclass(frozen=True)
class DateColumns:
    dates: list[int]
    ends: list[int] = field(default_factory=list)
    unused: list[int] = field(default_factory=list)
    question: Question | None = None


def find(titles: Titles, body: list[Row], dates: list[int], ends: list[int]) -> DateColumns:
    """`dates` and `ends` are the columns that the user chose. Those with other roles are empty in `body`."""
    found = _holding_dates(titles, body, None) or _holding_dates(titles, body, LEAP_YEAR)
    found = [column for column in found if column not in ends and not _is_copy(column, found, titles, body)]
    if not dates:
        chosen = _choose(found, titles, body)
        if chosen is None:
            return DateColumns(found[:1], ends, question=_which_dates(found))
        dates, ends = chosen[0], ends or chosen[1]
    question = None
    if len(dates) == 1 and not ends:
        later = _holding_later_dates(dates[0], body)
        ends = [column for column in later if END_TITLE.fullmatch(titles.get(column, ""))][:1]
        ends = ends or _ends_in_words(titles, body)
        doubted = [
            column
            for column, length in later.items()
            if column > dates[0] and length <= (A_YEAR if _has_words(column, body) else LONGEST_CLOSURE)
        ]
        if not ends and doubted:
            question = _whether_an_end(doubted[0])
    return DateColumns(dates, ends, [column for column in found if column not in (*dates, *ends)], question)


def is_blank(cell: Cell) -> bool:
    return str(cell).casefold() in ("", "-", "–", "—", "n/a")


def is_a_time(cell: Cell) -> bool:
    return isinstance(cell, dt.time) or bool(CLOCK.fullmatch(str(cell)))


def _holding_dates(titles: Titles, body: list[Row], year: int | None) -> list[int]:
    """Columns that hold mostly dates, or mistakes for dates. Bare numbers count only under a date's title."""
    expected = set(titled(titles, DATE_TITLE, START_TITLE, END_TITLE, OBSERVED_TITLE))
    filled: Counter[int] = Counter()
    valid: Counter[int] = Counter()
    for row in body[:SAMPLE_ROWS]:
        for column, cell in enumerate(row.cells[:MAX_COLUMNS]):
            found = dates_in(cell, serial_numbers=column in expected, year=year)
            filled[column] += not is_blank(cell)
            valid[column] += bool(
                found and (found.start.meanings or (column in expected and not is_a_time(cell)))
            )
    most = max(valid.values(), default=0)
    return sorted(
        column for column, count in valid.items() if count and (count == most or 2 * count > filled[column])
    )


def _is_copy(column: int, found: list[int], titles: Titles, body: list[Row]) -> bool:
    """Whether the column repeats an earlier one. A weekday column is often the date in another format."""
    if column in titled(titles, END_TITLE, OBSERVED_TITLE):
        return False
    earlier = found[: found.index(column)]
    return any(all(row.cell(column) in ("", row.cell(other)) for row in body) for other in earlier)


def _choose(found: list[int], titles: Titles, body: list[Row]) -> tuple[list[int], list[int]] | None:
    """The columns to read dates from, and those that end their ranges. None if only the user can tell."""
    titles = {column: titles.get(column, "") for column in found}
    if len(found) < 2 or titled(titles, re.compile(r"\d{4}")) == found:  # the latter has a column a year
        return found, []
    starts, ends = titled(titles, START_TITLE) or titled(titles, DATE_TITLE), titled(titles, END_TITLE)
    starts = [column for column in starts if titles[column] != "day"] or starts
    if ends and len(starts) in (1, len(ends)):
        return starts, ends[: len(starts)]
    if _are_appointments(found[0], found[1], body):
        return found[:1], found[1:2]
    if len({titles[column] for column in starts}) == 1 and not ends:  # one list, or several side by side
        return starts + titled(titles, OBSERVED_TITLE), []
    apart = all(right > left + 1 for left, right in pairwise(found))
    return (found, []) if apart and len(set(titles.values())) == 1 and titles[found[0]] else None


def _are_appointments(start: int, end: int, body: list[Row]) -> bool:
    """Whether the columns are Outlook's: a date, a time, a date that is not earlier, and a time."""
    rows = [row for row in body[:SAMPLE_ROWS] if spelling(row.cell(start))]
    timed = all(is_a_time(row.cell(start + 1)) and is_a_time(row.cell(end + 1)) for row in rows)
    return (
        end == start + 2 and bool(rows) and timed and None not in (_length(row, start, end) for row in rows)
    )


def _holding_later_dates(start: int, body: list[Row]) -> dict[int, dt.timedelta]:
    """The columns whose dates seldom precede the start's, each with the median length of the range."""
    later = {}
    for column in range(min(max((len(row.cells) for row in body), default=0), MAX_COLUMNS)):
        figures = (row for row in body if column != start and re.search(r"\d", str(row.cell(column))))
        rows = [row for row in islice(figures, SAMPLE_ROWS) if all(_both(row, start, column))]
        lengths = [_length(row, start, column) for row in rows]
        # Right beside the start, one mistyped end must not hide the others.
        slips = len(rows) // 2 if column == start + 1 else 0
        if any(lengths) and lengths.count(None) <= slips:
            later[column] = median_low(filter(None, lengths))
    return later


def _has_words(column: int, body: list[Row]) -> bool:
    cells = (row.cell(column) for row in body[:SAMPLE_ROWS])
    return any(not is_blank(cell) and not re.search(r"\d", str(cell)) for cell in cells)


def _ends_in_words(titles: Titles, body: list[Row]) -> list[int]:
    """A column titled as the end, which has no date. Its words matter only if they differ between rows."""
    for column in titled(titles, END_TITLE):
        cells = {row.cell(column) for row in body if not is_blank(row.cell(column))}
        if len(cells) > 1 and not any(re.search(r"\d", str(cell)) for cell in cells):
            return [column]
    return []


def _both(row: Row, start: int, end: int) -> tuple[Mapping[str, dt.date], Mapping[str, dt.date]]:
    """What the two cells can mean, by date order. An end without a year takes its start's."""
    firsts = (spelling(row.cell(start)) or Spelling({})).meanings
    year = max(firsts.values()).year if firsts and not FRACTION.fullmatch(str(row.cell(end))) else None
    return firsts, (spelling(row.cell(end), year=year) or Spelling({})).meanings


def _length(row: Row, start: int, end: int) -> dt.timedelta | None:
    """The shortest range that two cells can mean. None if they can mean none."""
    firsts, lasts = _both(row, start, end)
    lengths = (lasts[order] - first for order, first in firsts.items() if order in lasts)
    return min((length for length in lengths if length.days >= 0), default=None)


def _which_dates(found: list[int]) -> Question:
    first, second = found[:2]
    ignored: dict[int, str] = dict.fromkeys(found, Role.UNUSED)
    as_range = _("From %(start)s to %(end)s") % {"start": letter(first), "end": letter(second)}
    answers = [
        Answer(as_range, giving_roles(ignored | {first: Role.DATE, second: Role.END})),
        *(Answer(_("Only %s") % letter(one), giving_roles(ignored | {one: Role.DATE})) for one in found[:4]),
        Answer(_("All of them"), giving_roles(dict.fromkeys(found, Role.DATE))),
    ]
    text = _("Columns %s all hold dates. Which are the days off?") % letters(found)
    return Question("columns", text, answers)


def _whether_an_end(column: int) -> Question:
    answers = [
        Answer(_("Yes, they are the last days off"), giving_roles({column: Role.END})),
        Answer(_("No, ignore it"), giving_roles({column: Role.UNUSED})),
    ]
    text = _("Column %s holds dates that come soon after their rows' dates. Do they end a range?")
    return Question("columns", text % letter(column), answers)
