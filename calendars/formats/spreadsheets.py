"""Reads dates and their names from CSV and xlsx files."""

import datetime as dt
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from calendars.formats.columns import Layout, layout_of, letters
from calendars.formats.date_text import DateOrder, Spelling, spelling
from calendars.formats.entries import MAX_ENTRIES, Kind, Reading, merged, spanning, too_many_dates
from tenants.tables import Row, Sheet, read_sheets

AMBIGUOUS_ORDER = "ambiguous_date_order"
MAX_REPORTED = 10
MARKS = {
    "observance": Kind.OBSERVANCE,
    "not a public holiday": Kind.OBSERVANCE,
    "working day": Kind.WORKING_DAY,
    "workday": Kind.WORKING_DAY,
}
MIDNIGHT = {"0:00", "00:00", "0:00:00", "00:00:00", "12:00 am", "12:00:00 am"}


@dataclass(frozen=True, slots=True)
class _Line:
    """A date, or a range of dates, whose day-month order is not settled yet."""

    sheet: str
    row: Row
    layout: Layout
    column: int
    start: Spelling
    end: Spelling | None

    def fault(self, order: str) -> int | None:
        """The column that holds no date when read in this order."""
        if order not in self.start.meanings:
            return self.column
        first = self.start.meanings[order]
        return self.layout.end if self.end and self.end.meanings.get(order, dt.date.min) < first else None

    def span(self, order: str) -> tuple[dt.date, dt.date]:
        first, last = self.start.meanings[order], (self.end or self.start).meanings[order]
        # Outlook ends a whole day at the next midnight.
        if self.layout.end_time is not None and str(self.row.cell(self.layout.end_time)).lower() in MIDNIGHT:
            last = max(first, last - dt.timedelta(1))
        return first, last


def read_spreadsheet(data: bytes, *, date_order: str = "") -> Reading:
    lines: list[_Line] = []
    notes: list[str] = []
    for sheet in read_sheets(data, max_rows=MAX_ENTRIES):
        if layout := layout_of(sheet.rows):
            found = list(_lines(sheet, layout, allowed=MAX_ENTRIES - len(lines)))
            lines += found
            notes += _notes(sheet, layout, found)
    order = date_order or _order_of(lines)
    _refuse_faults(lines, order)
    entries = (entry for line in lines for entry in spanning(*line.span(order), _name(line), _kind(line.row)))
    return Reading(merged(entries), notes)


def _lines(sheet: Sheet, layout: Layout, allowed: int) -> Iterator[_Line]:
    for row in layout.body:
        for column in layout.dates:
            if start := spelling(row.cell(column), serial_numbers=True):
                if (allowed := allowed - 1) < 0:
                    raise too_many_dates()
                yield _Line(sheet.name, row, layout, column, start, _end(row, layout))


def _end(row: Row, layout: Layout) -> Spelling | None:
    if layout.end is None or row.cell(layout.end) in ("", "-"):
        return None
    return spelling(row.cell(layout.end), serial_numbers=True) or Spelling({})


def _order_of(lines: list[_Line]) -> str:
    """The order that fits the most rows. If several fit all rows and disagree, only the user knows."""
    faults = {order: sum(line.fault(order) is not None for line in lines) for order in DateOrder.values}
    best, *rivals = (order for order, count in faults.items() if count == min(faults.values()))
    if not faults[best]:
        for line in lines:
            for rival in rivals:
                if line.span(best) != line.span(rival):
                    raise _ambiguous(line, best, rival)
    return best


def _ambiguous(line: _Line, one: str, other: str) -> ValidationError:
    side = 0 if line.span(one)[0] != line.span(other)[0] else 1
    return ValidationError(
        _("%(place)s: “%(text)s” could be %(one)s or %(other)s, so choose the date order.")
        % {
            "place": _place(line.sheet, line.row),
            "text": line.row.cell(line.layout.end or 0 if side else line.column),
            "one": f"{line.span(one)[side]:%d %B %Y} ({one})",
            "other": f"{line.span(other)[side]:%d %B %Y} ({other})",
        },
        code=AMBIGUOUS_ORDER,
    )


def _refuse_faults(lines: list[_Line], order: str) -> None:
    faults = [(line, column) for line in lines if (column := line.fault(order)) is not None]
    messages = [_fault_message(line, column, order) for line, column in faults[:MAX_REPORTED]]
    if len(faults) > MAX_REPORTED:
        messages.append(_("%(count)d more rows have such mistakes.") % {"count": len(faults) - MAX_REPORTED})
    if messages:
        raise ValidationError(messages)


def _fault_message(line: _Line, column: int, order: str) -> str:
    found = line.start if column == line.column else line.end
    if not found or not found.meanings:
        message = _("%(place)s: “%(text)s” is not a date. Write it as year-month-day, such as 2027-12-25.")
    elif order in found.meanings:
        message = _("%(place)s: the end, “%(text)s”, is before the start.")
    else:
        message = _("%(place)s: “%(text)s” does not fit the file's date order: %(order)s.")
    place = _place(line.sheet, line.row)
    return message % {"place": place, "text": line.row.cell(column), "order": DateOrder(order).label}


def _place(sheet: str, row: Row) -> str:
    text = _("Sheet %(sheet)s, row %(row)d") if sheet else _("Row %(row)d")
    return text % {"sheet": sheet, "row": row.number}


def _name(line: _Line) -> str:
    name = "" if line.layout.name is None else str(line.row.cell(line.layout.name))
    return unicodedata.normalize("NFC", name)


def _kind(row: Row) -> Kind:
    marks = (MARKS.get(cell.casefold()) for cell in row.cells if isinstance(cell, str))
    return next(filter(None, marks), Kind.DAY_OFF)


def _notes(sheet: Sheet, layout: Layout, lines: list[_Line]) -> Iterator[str]:
    read = {line.row.number for line in lines}
    above = sheet.rows[: len(sheet.rows) - len(layout.body)]
    unread = [row for row in above if any(map(spelling, row.cells))]
    unread += [row for row in layout.body if row.number not in read]
    for row in unread[:MAX_REPORTED]:
        text = " ".join(map(str, row.cells)).strip()[:60]
        yield _("%(place)s was not read as a date: “%(text)s”.") % {
            "place": _place(sheet.name, row),
            "text": text,
        }
    if len(unread) > MAX_REPORTED:
        yield _("%(count)d more rows were not read as dates.") % {"count": len(unread) - MAX_REPORTED}
    if layout.unused_dates:
        yield _("Dates were read from column %(used)s, and not from %(unused)s.") % {
            "used": letters(layout.dates),
            "unused": letters(layout.unused_dates),
        }
    if any(line.start.short_year for line in lines):
        yield _("Two-digit years were read as 2000 to 2099.")
