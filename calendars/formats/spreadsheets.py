"""Reads dates and their names from CSV and xlsx files."""

from itertools import islice, pairwise

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from calendars.formats.choices import DayChoices, Role, UnreadEnds
from calendars.formats.columns import Layout, layout_of
from calendars.formats.date_cells import HALF_A_YEAR
from calendars.formats.date_text import LEAP_YEAR, DateOrder, order_question, spelling
from calendars.formats.entries import MAX_ENTRIES, Entry, Kind, merged, too_many_dates
from calendars.formats.lines import Line, lines_of, place_of
from calendars.formats.sheet_notes import first_few, notes_on
from core.tables import SAMPLE_ROWS, Sheet
from core.tables.books import open_sheets
from core.tables.reading import Answer, FileReading, Question, answers_for, giving_roles
from core.tables.rows import Uncalculated, letter, spell_rows
from core.tables.selection import check_choices

LONGEST_RANGE_IN_A_CELL = 92  # days; a longer one is the period that the list covers


def read_spreadsheet(data: bytes, choices: DayChoices, reading: FileReading) -> list[Entry]:
    """Every visible sheet is read, unless the user chose one."""
    sheets = open_sheets(data, choices, reading, max_rows=MAX_ENTRIES)
    lists: list[tuple[Layout, list[Line]]] = []
    lines: list[Line] = []
    for sheet in sheets:
        layout = layout_of(sheet, choices, reading)
        found = list(islice(lines_of(sheet, layout), MAX_ENTRIES + 1))
        _account_for_rows(layout, found, undecided="day_off" in reading.asked)
        _settle_unread_ends(found, choices, reading)
        if found:
            lists.append((layout, found))
        lines += found
        if len(lines) > MAX_ENTRIES:
            raise too_many_dates()
    check_choices(choices, sheets)
    if len(lists) > 1 and (choices.leave_out_rows or choices.keep_rows):
        raise ValidationError({"sheet": _("Several sheets have dates. Name the one whose rows you mean.")})
    reading.date_order = order = choices.date_order or _order_of(lines, reading)
    reading.stop_if_asking()
    if not lines:
        _refuse_bare_numbers(sheets)
    if faults := _faults(lines, order) or _doubtful_spans(lines, order):
        for line, fault in faults:
            line.layout.table.errors[line.row.number] = fault
            line.layout.table.left_out.pop(line.row.number, None)
        raise ValidationError(first_few([fault for _line, fault in faults]))
    if len(sheets) > 1:
        names = ", ".join(layout.table.sheet.name for layout, _lines in lists)
        reading.notes.insert(0, _("Sheets read: %(names)s. To import only one, name it.") % {"names": names})
    for layout, found in lists:
        reading.notes += notes_on(layout.table.sheet, layout, found, order)
    return merged(entry for line in lines for entry in line.entries(order))


def _account_for_rows(layout: Layout, lines: list[Line], *, undecided: bool) -> None:
    """Record why each row that gives no day off is left out.

    While it is `undecided` which values mean a day off, no row with a date is shown as left out.
    """
    reasons = {Kind.WORKING_DAY: _("Not a day off"), Kind.OBSERVANCE: _("Marked as an observance")}
    left_out = dict.fromkeys((row.number for row in layout.body), _("No date"))
    for line in lines:
        if undecided or line.kind == Kind.DAY_OFF:
            left_out.pop(line.row.number, None)
        elif line.row.number in left_out:
            left_out[line.row.number] = reasons[line.kind]
    layout.table.left_out |= left_out


def _settle_unread_ends(lines: list[Line], choices: DayChoices, reading: FileReading) -> None:
    """Ask about rows with words in the end column. They may be "same day", or "until further notice"."""
    unread = [line for line in lines if line.unread_end]
    if not unread:
        return
    column = unread[0].layout.ends[unread[0].column]
    facts = {
        "column": letter(column),
        "rows": spell_rows({line.row.number for line in unread}),
        "text": unread[0].row.cell(column),
    }
    text = _("Column %(column)s gives the ends, but has words such as “%(text).40s” in these rows: %(rows)s.")
    if choices.unread_ends:
        reading.notes.append(text % facts + " " + _("Each was read as one day."))
        return
    answers = [
        *answers_for("unread_ends", UnreadEnds),
        Answer(_("Ignore the whole column"), giving_roles({column: Role.UNUSED})),
    ]
    reading.questions.append(Question("unread_ends", text % facts + " " + _("Is each one day?"), answers))


def _refuse_bare_numbers(sheets: list[Sheet]) -> None:
    """A spreadsheet's serial number and a postcode look alike, so only a title tells them apart."""
    for name, row in ((sheet.name, row) for sheet in sheets for row in sheet.rows[:SAMPLE_ROWS]):
        for cell in row.cells:
            if (found := spelling(cell, serial_numbers=True)) and found.meanings:
                message = _(
                    "No dates were found. %(place)s: if “%(text)s” means %(date)s, title its column “Date”."
                )
                date = found.meanings[DateOrder.DMY]
                raise ValidationError(message % {"place": place_of(name, row), "text": cell, "date": date})


def _order_of(lines: list[Line], reading: FileReading) -> str:
    """The order that fits the most rows. If several fit all rows and disagree, only the user knows."""
    faults = {order: sum(line.fault(order) is not None for line in lines) for order in DateOrder.values}
    best, *rivals = (order for order, count in faults.items() if count == min(faults.values()))
    if not faults[best]:
        for line in lines:
            for rival in rivals:
                if line.span(best) != line.span(rival):
                    reading.questions.append(order_question(_ambiguity(line, best, rival), [best, *rivals]))
                    return best
    return best


def _ambiguity(line: Line, one: str, other: str) -> str:
    side = 0 if line.span(one)[0] != line.span(other)[0] else 1
    return _("%(place)s: “%(text)s” could be %(one)s or %(other)s, so choose the date order.") % {
        "place": line.place,
        "text": line.row.cell(line.end_column if side else line.column),
        "one": f"{line.span(one)[side]:%d %B %Y} ({one})",
        "other": f"{line.span(other)[side]:%d %B %Y} ({other})",
    }


def _faults(lines: list[Line], order: str) -> list[tuple[Line, str]]:
    return [
        (line, _fault(line, column, order)) for line in lines if (column := line.fault(order)) is not None
    ]


def _fault(line: Line, column: int, order: str) -> str:
    cell = line.row.cell(column)
    found = line.dates.end if order in line.dates.start.meanings else line.dates.start
    if isinstance(cell, Uncalculated):
        message = _(
            "%(place)s: the formula “%(text)s” has no stored value. Save the file from a spreadsheet."
        )
    elif column in line.layout.flags.days_off:
        message = _("%(place)s: “%(text)s” does not say whether the date is a day off.")
    elif found and order in found.meanings:
        message = _("%(place)s: the end, “%(text)s”, is before the start.")
    elif found and found.meanings:
        message = _("%(place)s: “%(text)s” does not fit the file's date order: %(order)s.")
    elif (yearless := spelling(cell, year=LEAP_YEAR)) and yearless.meanings:
        message = _(
            "%(place)s: “%(text)s” is not a date without its year. Add it, or put it in a heading above."
        )
    else:
        message = _("%(place)s: “%(text)s” is not a date. Write it as year-month-day, such as 2027-12-25.")
    return message % {"place": line.place, "text": str(cell)[:80], "order": DateOrder(order).label}


def _doubtful_spans(lines: list[Line], order: str) -> list[tuple[Line, str]]:
    """Readings that are valid dates, and are more likely wrong than right."""
    doubts = []
    for line in lines:
        first, last = line.span(order)
        if line.end_column == line.column and (last - first).days > LONGEST_RANGE_IN_A_CELL:
            doubts.append(
                (line, _("%(place)s: “%(text)s” is over three months. Use “Start” and “End” columns."))
            )
    yearless = (line for line in lines if line.dates.start.assumed_year)
    for above, line in pairwise(sorted(yearless, key=lambda line: (line.sheet, line.column))):
        before, day = above.span(order)[0], line.span(order)[0]
        if before.year == day.year and before.month - day.month > HALF_A_YEAR and above.sheet == line.sheet:
            doubts.append((line, _("%(place)s: “%(text)s” may belong to the next year. Write its year.")))
    return [(line, text % {"place": line.place, "text": line.row.cell(line.column)}) for line, text in doubts]
