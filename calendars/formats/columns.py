"""Finds where a sheet keeps its dates and their names."""

import re
from collections import Counter
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from openpyxl.utils import get_column_letter

from calendars.formats.date_text import is_weekday, spelling
from tenants.tables import SAMPLE_ROWS, Cell, Row

MAX_COLUMNS = 50
MAX_TITLE_ROWS = 20
DATE_TITLE = re.compile(r"(excluded|holiday)?(dates?|datum|data|fecha|dato|day|日付)")
START_TITLE = re.compile(r"(date)?(start|from|begin|beginn|von|début|first)(date|day|datum)?")
END_TITLE = re.compile(r"(date)?(end|to|until|ende|bis|fin|last)(date|day|datum)?")
NAME_TITLE = re.compile(
    r"name|holiday$|^nom|summary|subject|title|event|occasion|feriado|feiertag|bezeichnung|名"
)


@dataclass(frozen=True)
class Layout:
    body: list[Row]
    dates: list[int]
    unused_dates: list[int]
    end: int | None
    end_time: int | None
    name: int | None


def layout_of(rows: list[Row]) -> Layout | None:
    """None for a sheet without dates."""
    titles, body = _split(rows)
    found = _date_columns(titles, body)
    if not found:
        return None
    dates, end = _choose(found, titles)
    unused = [column for column in found if column not in (*dates, end)]
    end_time = next((column for column, title in titles.items() if title == "endtime"), None)
    return Layout(body, dates, unused, end, end_time, _name_column(titles, body, found))


def letters(columns: list[int]) -> str:
    return ", ".join(get_column_letter(column + 1) for column in columns)


def _split(rows: list[Row]) -> tuple[dict[int, str], list[Row]]:
    """The column titles, if there are any, and the rows under them.

    Width does not tell a header here, since many lists have one column or no header. It is the row that
    names a date column, or else the one just above the first date.
    """
    top = rows[:MAX_TITLE_ROWS]
    dated = [index for index, row in enumerate(top) if any(map(spelling, row.cells[:MAX_COLUMNS]))]
    # A date or two above the header say when the list was made; more than that are the list.
    above = top[: dated[2]] if len(dated) > 2 else top[: dated[-1]] if dated else top
    named = [index for index, row in enumerate(above) if index not in dated and _names_a_date(row)]
    start = named[0] + 1 if named else dated[0] if dated else 0
    return (_titles(rows[start - 1]) if start else {}), rows[start:]


def _titles(row: Row) -> dict[int, str]:
    return {column: _title(cell) for column, cell in enumerate(row.cells[:MAX_COLUMNS])}


def _title(cell: Cell) -> str:
    return re.sub(r"\(.*|[\W_]", "", str(cell)[:100].casefold())


def _names_a_date(row: Row) -> bool:
    return any(map(_is_date_title, _titles(row).values()))


def _is_date_title(title: str) -> bool:
    return bool(DATE_TITLE.fullmatch(title) or START_TITLE.fullmatch(title))


def _date_columns(titles: dict[int, str], body: list[Row]) -> list[int]:
    """Columns that hold mostly dates, or mistakes for dates. Bare numbers count only under a date's title."""
    filled: Counter[int] = Counter()
    valid: Counter[int] = Counter()
    for row in body[:SAMPLE_ROWS]:
        for column, cell in enumerate(row.cells[:MAX_COLUMNS]):
            title = titles.get(column, "")
            titled = _is_date_title(title) or bool(END_TITLE.fullmatch(title))
            found = spelling(cell, serial_numbers=titled)
            filled[column] += cell != ""
            valid[column] += bool(found and (found.meanings or titled))
    most = max(valid.values(), default=0)
    return sorted(
        column for column, count in valid.items() if count and (count == most or 2 * count > filled[column])
    )


def _choose(found: list[int], titles: dict[int, str]) -> tuple[list[int], int | None]:
    """The columns to read dates from, and the one that ends their ranges, if any."""

    def titled(pattern: re.Pattern[str]) -> list[int]:
        return [column for column in found if pattern.fullmatch(titles.get(column, ""))]

    if len(found) == 1 or titled(re.compile(r"\d{4}")) == found:  # the latter has a column for each year
        return found, None
    starts, ends = titled(START_TITLE) or titled(DATE_TITLE), titled(END_TITLE)
    if len(starts) == 1:
        return starts, ends[0] if ends else None
    raise ValidationError(
        _("Columns %(columns)s all hold dates. Title the one to import “Date”, or a range “Start” and “End”.")
        % {"columns": letters(found)}
    )


def _name_column(titles: dict[int, str], body: list[Row], dates: list[int]) -> int | None:
    """The column titled as a name, or else the one with the most different words."""
    words: dict[int, set[str]] = {}
    for row in body[:SAMPLE_ROWS]:
        for column, cell in enumerate(row.cells[:MAX_COLUMNS]):
            if column not in dates and isinstance(cell, str) and _is_a_name(cell):
                words.setdefault(column, set()).add(cell)
    return max(
        sorted(words),
        key=lambda column: (bool(NAME_TITLE.search(titles.get(column, ""))), len(words[column])),
        default=None,
    )


def _is_a_name(text: str) -> bool:
    return any(map(str.isalpha, text)) and not is_weekday(text)
