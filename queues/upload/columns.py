"""Which row of an item table is its header, and what each column is for."""

import re
from collections.abc import Callable

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.tables import Row, Sheet
from core.tables.choices import IGNORED, Choices
from core.tables.header import find_header
from core.tables.reading import Answer, FileReading, Question, Table, giving_roles
from core.tables.rows import letter
from core.tables.selection import chosen_header, filled_columns, without_hidden

MAX_COLUMNS = 200


class Role(models.TextChoices):
    CONTENT = "content", gettext_lazy("Content")
    REFERENCE = "reference", gettext_lazy("Reference")
    PRIORITY = "priority", gettext_lazy("Priority")
    DEFER_UNTIL = "defer_until", gettext_lazy("Defer until")
    DEADLINE = "deadline", gettext_lazy("Deadline")
    UNUSED = IGNORED, gettext_lazy("Ignored")


# Titles, in lower case and letters only, of the columns that are not content.
FIELDS = {
    "reference": "reference",
    "priority": "priority",
    "deferuntil": "defer_until",
    "deferdate": "defer_until",
    "postpone": "defer_until",
    "deadline": "deadline",
}


def header_of(sheet: Sheet, choices: Choices, reading: FileReading) -> Row | None:
    if choices.header_row is not None:
        return chosen_header(sheet, choices.header_row)
    guess = find_header(sheet.rows)
    if guess.rivals:
        answers = [
            Answer(_("Row %d") % number if number else _("There are no titles"), {"header_row": str(number)})
            for number in (guess.row.number, *guess.rivals)
        ]
        text = _("Row %d may not be the column titles. Which row holds them?") % guess.row.number
        reading.questions.append(Question("header_row", text, answers))
    return guess.row


def assign_roles(
    table: Table,
    body: list[Row],
    choices: Choices,
    reading: FileReading,
    settled: Callable[[str], str | None],
) -> list[int]:
    """Sets the table's columns. Returns the untitled ones whose values have not been accounted for.

    `settled` gives the role of a title that does not mean what it usually does.
    """
    header = table.header
    filled = filled_columns([header, *body] if header else body)
    if (header.filled if header else len(filled)) > MAX_COLUMNS or len(filled) > 2 * MAX_COLUMNS:
        raise ValidationError(_("The file has more than %d columns.") % MAX_COLUMNS)
    titles = {column: str(header.cell(column)) if header else "" for column in filled}
    guessed = {column: settled(title) or _role_of(title, choices) for column, title in titles.items()}
    used = set(filled_columns(body)) if table.sheet.hidden_columns else set(filled)
    roles = guessed | without_hidden({at: guessed[at] for at in used}, table.sheet, choices, reading)
    untitled = [
        column
        for column in filled
        if header and header.cell(column) == "" and column not in choices.columns and roles[column] != IGNORED
    ]
    table.set_columns(roles | dict.fromkeys(untitled, IGNORED) | dict(choices.columns))
    numbering = [
        column for column in untitled[:1] if column == filled[0] and _numbers_the_rows(column, table)
    ]
    for column in numbering:
        reading.notes.append(
            _("Column %s has no title and only numbers the rows. It is ignored.") % letter(column)
        )
    unexplained = untitled[len(numbering) :]
    reading.questions += [_about_untitled(column, body) for column in unexplained[:10]]
    return unexplained


def bare(title: str) -> str:
    """The title reduced to its letters and digits, so that "Due date", "due_date" and "dueDate" are equal."""
    return re.sub(r"[\W_]", "", title[:200].casefold())


def _role_of(title: str, choices: Choices) -> str:
    """A field that the user gave to one column is not guessed for another."""
    field = FIELDS.get(bare(title))
    return field if field and field not in choices.columns.values() else Role.CONTENT.value


def _numbers_the_rows(column: int, table: Table) -> bool:
    """Whether the column counts the rows from 0 or from 1, as the index that pandas and R write does."""
    values = [str(row.cell(column)) for row in table.sheet.rows if row.number > table.header_row]
    return any(values == [str(first + n) for n in range(len(values))] for first in (0, 1))


def _about_untitled(column: int, body: list[Row]) -> Question:
    values = [row.cell(column) for row in body if row.cell(column) != ""]
    name = letter(column)
    text = _("Column %(column)s has no title, and holds values such as “%(value).40s”. Is it content?")
    answers = [
        Answer(_("Keep it, under the name “%s”") % name, giving_roles({column: Role.CONTENT})),
        Answer(_("Ignore it"), giving_roles({column: IGNORED})),
    ]
    # A value in a few rows is more likely a separator that slipped in, which spoils those rows alone.
    stops = 2 * len(values) > len(body)
    return Question("columns", text % {"column": name, "value": values[0]}, answers, stops)
