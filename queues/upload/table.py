"""Turns each row of a table into an item's values. Content is text, unless a schema or an export types it."""

import datetime as dt
from dataclasses import dataclass, field, replace
from typing import IO, TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.limits import MAX_BULK
from core.tables import MB, Row, Sheet
from core.tables.books import only_table, open_sheets
from core.tables.choices import IGNORED, Choices
from core.tables.reading import FileReading, Question, Table, answers_for
from core.tables.rows import TOO_MANY_ROWS, letter, spell_rows
from core.tables.selection import check_choices, rows_to_read
from queues.upload import exported, summary_rows
from queues.upload.cells import text_of
from queues.upload.columns import Role, assign_roles, header_of
from queues.upload.fields import Fields
from queues.upload.reader import Column, ItemRow, Reader

if TYPE_CHECKING:
    from queues.schemas.compiled import Schema

MAX_BYTES = 50 * MB
# Rows that are no items, such as titles, totals and hidden rows, may be as many again.
ROWS_PER_ITEM = 2


class Doubtful(models.TextChoices):
    """What becomes of a row that may be units, a total or a note."""

    ADD = "add", gettext_lazy("Add them as items")
    LEAVE_OUT = "leave_out", gettext_lazy("Leave them out")


class ErrorValues(models.TextChoices):
    """What becomes of a cell such as #N/A."""

    KEEP = "keep", gettext_lazy("Keep them as text")


@dataclass(frozen=True, kw_only=True)
class ItemChoices(Choices):
    doubtful: str = ""
    error_values: str = ""
    decimal_mark: str = ""


@dataclass(frozen=True)
class ItemTable:
    header_number: int
    columns: list[Column]
    rows: list[ItemRow]
    doubtful: list[int]  # the numbers of such rows
    reading: FileReading
    is_export: bool = False
    exported_ids: dict[int, int] = field(default_factory=dict)  # by row number

    def reading_with(self, errors: dict[int, str]) -> FileReading:
        """The reading, with the errors that the queue then found."""
        tables = [replace(table, errors=errors) for table in self.reading.tables]
        return replace(self.reading, tables=tables)


def read_items(
    file: IO[bytes], *, zone: dt.tzinfo, schema: "Schema | None" = None, **options: Any
) -> ItemTable:
    """`options` are those of ItemChoices. Times without an offset are read in `zone`."""
    choices, reading = ItemChoices(**options), FileReading()
    with reading.explaining():
        table = Table(_sheet(file, choices, reading))
        reading.tables.append(table)
        titles, fields = exported.header_in(table.sheet, choices), Fields(schema)
        table.header = titles or header_of(table.sheet, choices, reading)
        body = rows_to_read(table, choices, reading)
        untitled = assign_roles(table, body, choices, reading, exported.role_of if titles else fields.role_of)
        check_choices(choices, [table.sheet])
        columns = _columns(table, fields, reading, is_export=bool(titles))
        reader = Reader(columns, untitled, zone, keep_errors=bool(choices.error_values))
        ids = exported.item_ids(titles, body)
        doubted = _doubts(table, body, columns, choices, reading, set(ids))
        body = [row for row in body if row.number not in table.left_out]
        reading.notes += _merged_cells(table.sheet, body, reader.columns)
        if titles:
            reading.notes += exported.check(table, body)
        reader.order = choices.date_order or reader.order_of(body, reading)
        reading.date_order = reader.order if reader.dated else ""
        reading.stop_if_asking()
        _check_size(body, reader.columns)
        reading.notes += reader.date_notes(body)
        reader.settle_numbers(body, choices.decimal_mark)
        items = [reader.read(row) for row in body]
    for item in items:
        if item.number in table.errors:
            item.errors = [table.errors[item.number]]
    if reader.first_error:
        text = _("Some cells show a spreadsheet's error, such as “%s”. Mend them, or keep them as text.")
        answers = answers_for("error_values", ErrorValues)
        reading.questions.append(Question("error_values", text % reader.first_error, answers, stops=False))
    reading.questions += reader.number_questions()
    return ItemTable(
        table.header_row, columns, items, doubted, reading, is_export=bool(titles), exported_ids=ids
    )


def _sheet(file: IO[bytes], choices: ItemChoices, reading: FileReading) -> Sheet:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValidationError({"file": _("The file is larger than the limit of 50 MB.")})
    try:
        return only_table(open_sheets(data, choices, reading, max_rows=ROWS_PER_ITEM * MAX_BULK), reading)
    except ValidationError as error:
        raise (_too_many() if getattr(error, "code", "") == TOO_MANY_ROWS else error) from None


def _too_many() -> ValidationError:
    return ValidationError(_("The file has more than %s items. Split it.") % f"{MAX_BULK:,}")


def _check_size(body: list[Row], columns: list[Column]) -> None:
    if len(body) > MAX_BULK:
        raise _too_many()
    if not body or not columns:
        raise ValidationError(_("The file has no items: it needs a row of column titles, and rows under it."))
    # Each item repeats the titles, so a small file could otherwise make gigabytes of items.
    if len(body) * sum(len(column.title) for column in columns) > MAX_BYTES:
        raise ValidationError(_("The items would be larger than 50 MB in all. Shorten the column titles."))


def _columns(table: Table, fields: Fields, reading: FileReading, is_export: bool) -> list[Column]:
    """The columns that are read. One without a title is called by its letter."""
    columns: dict[tuple[str, str | None], Column] = {}
    titles = set(map(str, table.header.cells)) if table.header else set()
    for each in table.columns:
        if each.role == IGNORED:
            continue
        cell = table.header.cell(each.index) if table.header else ""
        title = text_of(cell, f"{each.letter}{table.header_row}") or each.letter
        item_field = None if each.role == Role.CONTENT else each.role
        column = Column(each.index, title, item_field, is_exported=is_export and item_field == Role.REFERENCE)
        if is_export and not item_field and (found := exported.content_in(title)):
            column = replace(
                column, key=found[0], kind=found[1], is_exported=True, rule=fields.rule(found[0])
            )
        elif not item_field or (item_field == Role.REFERENCE and not is_export and fields.named(title)):
            key = named if (named := fields.named(title)) and named not in titles else title
            column = replace(column, key=key, rule=fields.rule(key))
            if key != title:
                message = _("Column “%(title).100s” is read as the schema's field “%(key).100s”.")
                reading.notes.append(message % {"title": title, "key": key})
        name = (each.role, None if item_field else column.key)
        if twin := columns.get(name):
            message = _("Columns %(one)s and %(other)s are both “%(title)s”. Rename one, or ignore it.")
            shown = Role(item_field).label if item_field else title[:100]
            raise ValidationError(message % {"one": letter(twin.index), "other": each.letter, "title": shown})
        columns[name] = column
    return list(columns.values())


def _merged_cells(sheet: Sheet, body: list[Row], columns: list[Column]) -> list[str]:
    """A note about merged cells. We do not repeat their value: a merged amount would be paid for each row."""
    rows, read = {row.number: row for row in body}, {column.index for column in columns}
    places = [
        f"{letter(column)}{first}:{letter(column)}{last}"
        for column, first, last in sheet.merged
        if column in read and first in rows and rows[first].cell(column) != ""
    ]
    message = _("Merged cells, such as %s, give their value to their first row only.")
    return [message % ", ".join(places[:3])] if places else []


def _doubts(
    table: Table,
    body: list[Row],
    columns: list[Column],
    choices: ItemChoices,
    reading: FileReading,
    certain: set[int],
) -> list[int]:
    """The rows that may be no items. Until the user settles them, they are errors."""
    if not columns or len(certain) == len(body):
        return []
    indexes = [column.index for column in columns]
    key = next((column.index for column in columns if column.item_field == Role.REFERENCE), indexes[0])
    found = summary_rows.doubts(body, table.header, indexes, key)
    whole = [row for row in table.sheet.rows if row.number > table.header_row]
    if len(whole) > len(body):  # a total may count rows that are hidden or left out
        found = summary_rows.doubts(whole, table.header, indexes, key) | found
    found = {
        row.number: found[row.number] for row in body if row.number in found and row.number not in certain
    }
    unsettled = {number: why for number, why in found.items() if number not in choices.keep_rows}
    table.doubted.update(found if choices.doubtful != Doubtful.ADD else ())
    if choices.doubtful == Doubtful.LEAVE_OUT:
        table.left_out |= unsettled
    elif unsettled and choices.doubtful:
        message = _("These rows look like totals or notes, and are added as items: %s.")
        reading.notes.append(message % spell_rows(unsettled))
    elif unsettled:
        error = _("This looks like a total or a note. Choose to add doubtful rows or leave them out.")
        table.errors = dict.fromkeys(unsettled, error)
        text = _("These rows look like totals or notes: %s. Are they items?") % spell_rows(unsettled)
        answers = answers_for("doubtful", reversed(Doubtful))
        reading.questions.append(Question("doubtful", text, answers, stops=False))
    return list(found)
