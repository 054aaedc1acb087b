"""What each column of a holiday list is for: as the user chose, or else as its content suggests."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from calendars.formats import date_columns
from calendars.formats.choices import DayChoices, Role
from calendars.formats.date_words import is_weekday
from calendars.formats.flags import FEW_VALUES, FlagFinder, Flags
from calendars.formats.titles import (
    DESCRIPTION_TITLE,
    MAX_COLUMNS,
    NAME_TITLE,
    PLACE_TITLE,
    PLAIN_NAME_TITLE,
    YEAR_TITLE,
    Titles,
    date_parts,
    find_header,
    has_a_date,
    titled,
    titles_in,
)
from core.tables import SAMPLE_ROWS, Row, Sheet
from core.tables.choices import Hidden
from core.tables.reading import FileReading, Table
from core.tables.selection import chosen_header, filled_columns, rows_to_read, without_hidden

PARTS = (Role.YEAR, Role.MONTH, Role.DAY)


@dataclass(frozen=True)
class Layout:
    """Where a sheet has its dates, and which other columns describe them."""

    table: Table
    titles: Titles
    body: list[Row]  # without the cells of ignored columns
    names: dict[int, int | None]  # each column to read dates from, with the column that names them
    ends: dict[int, int]  # likewise with the column that ends their ranges
    years: list[int]
    flags: Flags
    unused_dates: list[int]


def layout_of(sheet: Sheet, choices: DayChoices, reading: FileReading) -> Layout:
    """Work out the sheet's layout, and add its table and any questions to `reading`.

    For a sheet without dates, the layout's `names` is empty.
    """
    number = choices.header_row
    table = Table(sheet, find_header(sheet.rows) if number is None else chosen_header(sheet, number))
    reading.tables.append(table)
    ignored = {*choices.having(Role.UNUSED)}
    if choices.hidden == Hidden.LEAVE_OUT:
        ignored |= sheet.hidden_columns - choices.columns.keys()
    titles = {column: title for column, title in titles_in(table.header).items() if column not in ignored}
    body = _without(rows_to_read(table, choices, reading, matters=has_a_date), ignored)
    parts = _parts(titles, body, choices)
    if parts:
        body, titles = [_joined(row, *parts) for row in body], titles | {parts[2]: "date"}

    def open_to(*roles: str) -> list[Row]:
        return _without(body, {column for column, role in choices.columns.items() if role not in roles})

    chosen_dates = choices.having(Role.DATE) or parts[2:]
    found = date_columns.find(
        titles, open_to(Role.DATE, Role.END, Role.DAY), chosen_dates, choices.having(Role.END)
    )
    reading.questions += filter(None, [found.question])
    years = choices.having(Role.YEAR) or [
        at for at in titled(titles, YEAR_TITLE) if at not in choices.columns
    ]
    taken = [*found.dates, *found.ends, *found.unused, *parts]
    names = choices.having(Role.NAME) or _name_columns(titles, _without(open_to(), taken), len(found.dates))
    flags = Flags()
    if found.dates:
        finder = FlagFinder(titles, open_to(Role.DATE, Role.DAY, Role.FLAG), found.dates[0], taken)
        flags = finder.find(choices, names, reading)
    if marks := [
        at for at in names if at in flags.days_off and len({r.cell(at) for r in body}) <= FEW_VALUES
    ]:
        names = _name_columns(titles, _without(open_to(), [*taken, *marks]), len(found.dates))

    roles: dict[int, str] = dict.fromkeys(filled_columns(sheet.rows)[:MAX_COLUMNS], Role.UNUSED)
    having = [years, names, flags.days_off, found.ends, found.dates]
    for role, columns in zip((Role.YEAR, Role.NAME, Role.FLAG, Role.END, Role.DATE), having, strict=True):
        roles |= dict.fromkeys(columns, role)
    roles |= dict(zip(parts, PARTS, strict=False))
    roles = (
        without_hidden(roles, sheet, choices, reading) if found.dates else dict.fromkeys(roles, Role.UNUSED)
    )
    table.set_columns(roles | dict(choices.columns))
    _refuse_roles_without_effect(choices, len(found.dates), parts)
    paired_names = dict.fromkeys(found.dates) | _paired(found.dates, names)
    return Layout(
        table, titles, body, paired_names, _paired(found.dates, found.ends), years, flags, found.unused
    )


def _refuse_roles_without_effect(choices: DayChoices, lists: int, parts: list[int]) -> None:
    if not parts and (choices.having(Role.MONTH) or choices.having(Role.DAY)):
        message = _("A date in parts needs a column for each of year, month and day. Choose all three.")
        raise ValidationError({"columns": message})
    if lists and any(len(choices.having(role)) not in (0, 1, lists) for role in (Role.NAME, Role.END)):
        raise ValidationError({"columns": _("Choose one name and one end, or one for each date column.")})
    if max(choices.columns, default=0) >= MAX_COLUMNS:
        raise ValidationError({"columns": _("Only the first %d columns are read.") % MAX_COLUMNS})


def _without(rows: list[Row], columns: Collection[int]) -> list[Row]:
    """The rows with the cells of these columns emptied."""
    if not columns:
        return rows
    return [
        replace(
            row, cells=tuple("" if at in columns else cell for at, cell in enumerate(row.cells[:MAX_COLUMNS]))
        )
        for row in rows
    ]


def _parts(titles: Titles, body: list[Row], choices: DayChoices) -> list[int]:
    """The columns of the year, the month and the day, where a date has one for each."""
    titled_parts = date_parts(titles)
    if choices.having(Role.MONTH) or choices.having(Role.DAY):
        guessed = titled_parts or [[], [], []]
        parts = [choices.having(role) or guess for role, guess in zip(PARTS, guessed, strict=True)]
        return [columns[0] for columns in parts] if all(parts) else []
    if not titled_parts or not body or has_a_date(body[0]) or choices.having(Role.DATE):
        return []
    years, months, days = titled_parts
    return [years[0], months[0], next((day for day in days if str(body[0].cell(day)).isdecimal()), days[0])]


def _joined(row: Row, year: int, month: int, day: int) -> Row:
    """The row with the whole date, as year-month-day, in the cell of the day."""
    if not str(row.cell(day)).isdecimal():
        return row
    date = f"{row.cell(year)}-{row.cell(month)}-{row.cell(day)}"
    return replace(row, cells=(*row.cells[:day], date, *row.cells[day + 1 :]))


def _name_columns(titles: Titles, body: list[Row], lists: int) -> list[int]:
    """The columns of the holidays' names: those with many different words, or else with the best title."""
    words: dict[int, set[str]] = {}
    for row in body[:SAMPLE_ROWS]:
        for column, cell in enumerate(row.cells[:MAX_COLUMNS]):
            if isinstance(cell, str) and _is_a_name(cell):
                words.setdefault(column, set()).add(cell)
    most = max(map(len, words.values()), default=0)

    def rank(column: int) -> tuple[int, ...]:
        title, count = titles.get(column, ""), len(words[column])
        plain, like = bool(PLAIN_NAME_TITLE.fullmatch(title)), bool(NAME_TITLE.search(title))
        place, describes = bool(PLACE_TITLE.fullmatch(title)), bool(DESCRIPTION_TITLE.match(title))
        return plain, not place, like and 2 * count > most > 1, count, describes, like

    best = max(sorted(words), key=rank, default=None)
    if best is None:
        return []
    # Lists that stand side by side each have a name column of their own.
    alike = [column for column, title in titles.items() if title == titles.get(best)]
    return alike if len(alike) == lists else [best]


def _is_a_name(text: str) -> bool:
    return any(map(str.isalpha, text)) and not is_weekday(text[:100]) and not date_columns.is_a_time(text)


def _paired(dates: list[int], others: list[int]) -> dict[int, int]:
    """For each date column, its column among `others`. Unless there is one for each, all share the first."""
    if len(others) == len(dates):
        return dict(zip(dates, others, strict=True))
    return dict.fromkeys(dates, others[0]) if others else {}
