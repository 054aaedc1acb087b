"""The rows of a sheet that give dates, before it is settled whether the day or the month comes first."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from django.utils.translation import gettext as _

from calendars.formats import marks
from calendars.formats.columns import Layout
from calendars.formats.date_cells import Dates, dates_in
from calendars.formats.date_columns import is_blank
from calendars.formats.date_text import Spelling, spelling
from calendars.formats.entries import Entry, Kind, spanning
from calendars.formats.flags import value_in
from calendars.formats.titles import MAX_COLUMNS
from core.tables import Cell, Row, Sheet
from core.tables.rows import ErrorValue, Uncalculated

MIDNIGHT = re.compile(
    r"\D{0,6}00?[:.]00([:.]00)?\D{0,6}|12:00(:00)?\s?a\.? ?m\.?|(上午|午前|오전) ?12:00(:00)?"
)
TWELVE = re.compile(r"\D{1,6}12[:.]00([:.]00)?|12[:.]00([:.]00)?\s?[^\W\d]\D{0,5}")
NOON = re.compile(r"p\.? ?m|下午|午後|오후|uhr|uur|\bh\b")
MISTAKE = Spelling({})
MAX_MISTAKES = 1000


@dataclass(frozen=True)
class Line:
    """A date or a range in one row. Where lists stand side by side, a row gives several lines."""

    sheet: str
    row: Row
    layout: Layout
    column: int
    dates: Dates
    end_column: int
    unread_end: bool = False  # whether words stand where other rows have their end

    @property
    def place(self) -> str:
        return place_of(self.sheet, self.row)

    def fault(self, order: str) -> int | None:
        """The column that holds no date when read in this order, or a flag that has no value."""
        for column in self._flags():
            if has_no_value(self.row.cell(column)):
                return column
        start, end = self.dates.start, self.dates.end
        if order not in start.meanings:
            return self.column
        return (
            self.end_column if end and end.meanings.get(order, dt.date.min) < start.meanings[order] else None
        )

    def span(self, order: str) -> tuple[dt.date, dt.date]:
        first, last = self.dates.start.meanings[order], (self.dates.end or self.dates.start).meanings[order]
        # Outlook ends a whole day at the next midnight.
        if self.dates.end and (self._ends_at_midnight() or self.runs_from_twelve_to_twelve):
            last = max(first, last - dt.timedelta(1))
        return first, last

    def texts(self) -> list[tuple[str, str]]:
        """Each cell of the row, after its column's title."""
        cells = enumerate(self.row.cells[:MAX_COLUMNS])
        return [(self.layout.titles.get(column, ""), str(cell)) for column, cell in cells]

    def entries(self, order: str) -> Iterator[Entry]:
        name, kind, (first, last) = self._name(), self.kind, self.span(order)
        if self.dates.between:
            return spanning(first, last, name, kind)
        return (Entry(day, name, kind) for day in (first, last))

    @cached_property
    def kind(self) -> Kind:
        flags = self.layout.flags
        if any(value_in(self.row, column) not in flags.days_off[column] for column in self._flags()):
            return Kind.WORKING_DAY
        return Kind.DAY_OFF if flags.chosen else marks.kind_labelled(text for _title, text in self.texts())

    @property
    def runs_from_twelve_to_twelve(self) -> bool:
        """Whether the row starts and ends at the same "12:00", beside a word for a.m. that we do not know."""
        first, last = (str(self.row.cell(column + 1)).lower() for column in (self.column, self.end_column))
        is_twelve = self.end_column != self.column and first == last and TWELVE.fullmatch(last)
        return bool(is_twelve) and not NOON.search(last) and not MIDNIGHT.fullmatch(last)

    def _name(self) -> str:
        column = self.layout.names[self.column]
        cell = self.dates.remark if column is None else self.row.cell(column)
        return "" if has_no_value(cell) else unicodedata.normalize("NFC", str(cell))

    def _flags(self) -> list[int]:
        """The flag columns for this line. Lists that stand side by side each have their own."""
        flags, dates = list(self.layout.flags.days_off), list(self.layout.names)
        return [flags[dates.index(self.column)]] if len(flags) == len(dates) else flags

    def _ends_at_midnight(self) -> bool:
        """The end's time stands right after the end, or under its own title."""
        after = [str(self.row.cell(self.end_column + 1))] * (self.end_column != self.column)
        times = after + [text for title, text in self.texts() if title == "endtime"]
        return any(MIDNIGHT.fullmatch(text.lower()) for text in times)


def has_no_value(cell: Cell) -> bool:
    return isinstance(cell, ErrorValue | Uncalculated)


def place_of(sheet: str, row: Row) -> str:
    text = _("Sheet %(sheet)s, row %(row)d") if sheet else _("Row %(row)d")
    return text % {"sheet": sheet, "row": row.number}


def lines_of(sheet: Sheet, layout: Layout) -> Iterator[Line]:
    """The lines of a sheet.

    A date without a year takes one from its column's title, or else from its row, from a heading above it,
    or from the sheet's name.
    """
    heading = _year_in(sheet.name)
    above = [row for row in sheet.rows if row.number <= layout.table.header_row]
    for row in reversed(above):  # the topmost is the title
        heading = _year_in(*row.cells) or heading
    years = {column: _year_in(layout.titles.get(column, "")) for column in layout.names}
    mistakes = 0
    for row in layout.body:
        year = _year_in(*map(row.cell, layout.years)) or heading
        found = [
            line for column in years if (line := _line(sheet, layout, row, column, years[column] or year))
        ]
        if not found and row.filled == 1:
            heading = _year_in(*row.cells) or heading
        yield from found
        mistakes += sum(not line.dates.start.meanings for line in found)
        if mistakes >= MAX_MISTAKES:
            return  # the file will be refused whatever follows


def _year_in(*cells: Cell) -> int | None:
    """The text's only number, if it is a year: "2027/28" and "Issued 2 Nov 2026" say no such thing."""
    numbers = set(re.findall(r"\d+", " ".join(map(str, cells))[:500]))
    return int(year) if re.fullmatch(r"(19|20|21)\d\d", year := " ".join(numbers)) else None


def _line(sheet: Sheet, layout: Layout, row: Row, column: int, year: int | None) -> Line | None:
    cell, name = row.cell(column), layout.names[column]
    named = name is not None and row.cell(name) != ""
    dates = dates_in(cell, serial_numbers=True, year=year)
    if dates and dates.remark and name is not None and row.filled == 1:
        return None  # a footnote that begins with a date
    garbled = dates is None and named and re.search(r"^#[#A-Z]|\d\D+\d", str(cell)[:200])
    if garbled or has_no_value(cell):
        dates = Dates(MISTAKE)
    if dates is None:
        return None
    end_column = layout.ends.get(column)
    if end_column is None or is_blank(last := row.cell(end_column)):
        return Line(sheet.name, row, layout, column, dates, column)
    year = year or max((start.year for start in dates.start.meanings.values()), default=None)
    end = spelling(last, serial_numbers=True, year=year)
    if end is None and not has_no_value(last) and len(re.findall(r"\d", str(last))) < 2:  # such as "1 day"
        return Line(sheet.name, row, layout, column, dates, column, unread_end=True)
    dates = replace(dates, end=end or MISTAKE, between=True)
    return Line(sheet.name, row, layout, column, dates, end_column)
