"""What the preview tells the user to check about a sheet."""

import re
from collections import Counter
from collections.abc import Iterator

from django.utils.formats import date_format
from django.utils.translation import gettext as _

from calendars.formats.columns import Layout
from calendars.formats.date_text import spelling
from calendars.formats.date_words import folded, is_weekday, month_named, weekdays_named, words_in
from calendars.formats.lines import Line, has_no_value, place_of
from calendars.formats.titles import MAX_COLUMNS
from core.tables import SAMPLE_ROWS, Sheet
from core.tables.rows import letters

MAX_REPORTED = 10
LENGTH_TITLE = re.compile(r"(noof|numberof|total)?days|duration|length|tage|jours|dias")
EVENING_IN_UTC = re.compile(r"T(1[2-9]|2\d):\d\d(:[\d.]+)?(Z|\+00:?00)$")


def notes_on(sheet: Sheet, layout: Layout, lines: list[Line], order: str) -> Iterator[str]:
    yield from first_few(list(_unread(sheet, layout, lines)))
    weekdays = _weekday_columns(layout, lines)
    yield from first_few([doubt for line in lines for doubt in _doubts(line, order, weekdays)])
    if layout.unused_dates:
        yield _("Dates were read from column %(used)s, and not from %(unused)s.") % {
            "used": letters(list(layout.names)),
            "unused": letters(layout.unused_dates),
        }
    if twelve := next((line for line in lines if line.runs_from_twelve_to_twelve), None):
        message = _("“%s” was read as midnight, so the day on which such a row ends is not a day off.")
        yield message % twelve.row.cell(twelve.end_column + 1)
    if any(line.dates.start.short_year for line in lines):
        yield _("Two-digit years were read as 2000 to 2099.")
    if years := {str(line.span(order)[1].year) for line in lines if line.dates.start.assumed_year}:
        yield _("Dates without a year were taken to be in %(years)s.") % {"years": ", ".join(sorted(years))}


def first_few(messages: list[str]) -> list[str]:
    rest = len(messages) - MAX_REPORTED
    if rest <= 0:
        return messages
    return [*messages[:MAX_REPORTED], _("And at least %(count)d more like these.") % {"count": rest}]


def _unread(sheet: Sheet, layout: Layout, lines: list[Line]) -> Iterator[str]:
    """A note for each row that gave no date and may have been meant to."""
    read, body = {line.row.number for line in lines}, {row.number for row in layout.body}
    for row in sheet.rows:
        if row.number in read or (row.number not in body and row.number > layout.table.header_row):
            continue
        cells = [cell for cell in row.cells if cell != ""][:MAX_COLUMNS]
        text = " ".join(map(str, cells))[:60]
        holds_a_date = re.search(r"\b\d\d?\b.*\b\d{4}\b", text) or any(map(spelling, cells))
        if holds_a_date or row.number in body:
            place = place_of(sheet.name, row)
            yield _("%(place)s was not read as a date: “%(text)s”.") % {"place": place, "text": text}


def _weekday_columns(layout: Layout, lines: list[Line]) -> set[int]:
    """The columns that mostly name weekdays. One cell is no proof: Polish "nie" is "no" and "Sunday"."""
    votes: Counter[int] = Counter()
    for line in lines[:SAMPLE_ROWS]:
        for column, (_title, text) in enumerate(line.texts()):
            if text and column not in layout.flags.days_off:
                votes[column] += 1 if is_weekday(text[:100]) else -2
    return set(+votes)


def _doubts(line: Line, order: str, weekdays: set[int]) -> Iterator[str]:
    """Where the rest of a row disagrees with its date, or says more than was read."""
    if line.dates.remark and line.layout.names[line.column] is not None:
        message = _("%(place)s was read as whole days, without its remark “%(text)s”.")
        yield message % {"place": line.place, "text": line.dates.remark}
    name = line.layout.names[line.column]
    if name is not None and has_no_value(line.row.cell(name)):
        yield _("%(place)s has no name: its cell has an error, or no stored value.") % {"place": line.place}
    if line.dates.end or len(line.layout.names) > 1:
        return
    day = line.span(order)[0]
    for column, (title, text) in enumerate(line.texts()):
        facts = {"place": line.place, "text": text, "date": day}
        disagrees = column in weekdays and _names_another_weekday(text, day.weekday())
        if disagrees and month_named(folded(text[:30])) != day.month:
            facts["weekday"] = date_format(day, "l")
            yield _("%(place)s says “%(text)s”, but %(date)s is a %(weekday)s.") % facts
        elif LENGTH_TITLE.fullmatch(title) and re.match(r"[2-9]|1\d", text):
            yield (
                _("%(place)s gives a length of %(text)s, but only %(date)s was read. Add an “End” column.")
                % facts
            )
        elif EVENING_IN_UTC.search(text) and text == line.row.cell(line.column):
            yield (
                _("%(place)s: “%(text)s” was read as %(date)s. East of UTC it may mean the next day.") % facts
            )


def _names_another_weekday(text: str, weekday: int) -> bool:
    # Two letters are as likely to be a country's code.
    if not 2 < len(text) < 30 or not is_weekday(text):
        return False
    return not any(weekday in weekdays_named(word) for word in words_in(folded(text)))
