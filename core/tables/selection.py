"""Applies the user's choices to a sheet: which row is the header, and which rows and columns are read."""

from collections.abc import Callable, Mapping

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.tables.choices import IGNORED, Choices, Hidden
from core.tables.reading import FileReading, Question, Table, answers_for
from core.tables.rows import Row, Sheet, letters, spell_rows


def chosen_header(sheet: Sheet, number: int) -> Row | None:
    header = next((row for row in sheet.rows if row.number == number), None)
    if number and not header:
        raise ValidationError({"header_row": _("Row %d is empty, so it cannot be the header.") % number})
    return header


def filled_columns(rows: list[Row]) -> list[int]:
    filled: set[int] = set()
    for row in rows:
        if not filled.issuperset(range(len(row.cells))):
            filled.update(at for at, cell in enumerate(row.cells) if cell != "")
    return sorted(filled)


def check_choices(choices: Choices, sheets: list[Sheet]) -> None:
    """Refuse a choice of columns or rows that the file lacks. It was meant for another file."""
    width = max(len(row.cells) for sheet in sheets for row in sheet.rows)
    if beyond := [column for column in choices.columns if column >= width]:
        raise ValidationError({"columns": _("The file has no column %s.") % letters(beyond[:10])})
    last = max(sheet.rows[-1].number for sheet in sheets)
    for name, numbers in (("leave_out_rows", choices.leave_out_rows), ("keep_rows", choices.keep_rows)):
        if max(numbers, default=0) > last:
            raise ValidationError({name: _("The file ends with row %d.") % last})


def rows_to_read(
    table: Table, choices: Choices, reading: FileReading, matters: Callable[[Row], bool] = bool
) -> list[Row]:
    """The rows under the header that are not left out. Asks about hidden ones that would give a result."""
    body, hidden = [], []
    for row in table.sheet.rows:
        if row.number < table.header_row:
            table.left_out[row.number] = _("Above the column titles")
        elif row.number == table.header_row:
            continue
        elif row.number in choices.leave_out_rows:
            table.left_out[row.number] = _("You left it out")
        elif row.hidden and choices.hidden != Hidden.INCLUDE and row.number not in choices.keep_rows:
            table.left_out[row.number] = _("Hidden in the sheet")
            table.doubted.add(row.number)
            if matters(row):
                hidden.append(row.number)
        else:
            body.append(row)
    if hidden and not choices.hidden:
        text = _("The sheet hides rows %(rows)s. Read only the %(visible)d visible rows, or all %(all)d?")
        facts = {"rows": spell_rows(hidden), "visible": len(body), "all": len(body) + len(hidden)}
        reading.questions.append(_about_hidden(text % facts))
    return body


def without_hidden(
    roles: Mapping[int, str], sheet: Sheet, choices: Choices, reading: FileReading
) -> dict[int, str]:
    """The roles, with hidden columns ignored unless the user wants them. Asks about those with a role."""
    unchosen = sheet.hidden_columns - choices.columns.keys()
    hidden = [column for column, role in roles.items() if column in unchosen and role != IGNORED]
    if choices.hidden == Hidden.LEAVE_OUT:
        return {**roles, **dict.fromkeys(hidden, IGNORED)}
    if hidden and not choices.hidden:
        text = _("The sheet hides column %s. Read only the visible columns, or all?")
        reading.questions.append(_about_hidden(text % letters(hidden[:20])))
    return dict(roles)


def _about_hidden(text: str) -> Question:
    return Question("hidden", text, answers_for("hidden", Hidden))
