"""Reads one row of an item table, once its columns are known."""

import datetime as dt
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.tables import Cell, Row
from core.tables.reading import FileReading, Question, answers_for
from core.tables.rows import ErrorValue, letter
from queues.export import notation
from queues.export.notation import Kind
from queues.schemas import RFC_3339
from queues.upload import instants
from queues.upload.amounts import Ambiguous, DecimalMark, Numbers
from queues.upload.cells import text_of, typed
from queues.upload.columns import Role
from queues.upload.fields import ANYTHING, EVERY_TYPE, Rule

INSTANTS = (Role.DEFER_UNTIL, Role.DEADLINE)
PRIORITY_NUMBERS = {"1": "low", "2": "normal", "3": "high"}  # as in UiPath Orchestrator's upload
TYPES_OF_KIND = {
    Kind.TEXT: frozenset({"string"}),
    Kind.NUMBER: frozenset({"number", "integer"}),
    Kind.BOOLEAN: frozenset({"boolean"}),
    Kind.JSON: EVERY_TYPE,
}


@dataclass(frozen=True)
class Column:
    index: int
    title: str
    item_field: str | None  # None for content
    key: str | None = None  # in the content. An export's column without one holds several fields.
    rule: Rule = ANYTHING  # by the queue's schema
    kind: Kind = Kind.TEXT  # by an export's title
    is_exported: bool = False  # whether it is in an export's notation

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types that its cells are read as.

        Where an export and the schema differ, the schema wins.
        """
        if self.key is None and not self.item_field:
            return frozenset({"object"})
        if self.is_exported or self.rule.types == EVERY_TYPE:
            return (TYPES_OF_KIND[self.kind] & self.rule.types) - {"null"} or self.rule.types
        return self.rule.types

    @property
    def shown_type(self) -> str:
        types = self.types - {"null"} - ({"integer"} if "number" in self.types else set())
        return self.rule.format or ("JSON" if len(types) > 1 else "".join(types - {"string"}))


@dataclass
class ItemRow:
    number: int
    values: dict[str, Any] = field(default_factory=lambda: {"content": {}})
    errors: list[str] = field(default_factory=list)


class Reader:
    def __init__(
        self, columns: list[Column], untitled: list[int], zone: dt.tzinfo, keep_errors: bool
    ) -> None:
        self.columns, self.untitled, self.zone, self.keep_errors = columns, untitled, zone, keep_errors
        self.dated = [column for column in columns if column.item_field in INSTANTS or column.rule.format]
        self.order = self.first_error = self.first_ambiguous = ""
        self.numbers: dict[int, Numbers] = {}
        self.readings = cache(instants.readings)

    def order_of(self, body: list[Row], reading: FileReading) -> str:
        cells = (self.readings(_cell(row, column)) for row in body for column in self.dated)
        return instants.date_order(cells, reading)

    def date_notes(self, body: list[Row]) -> list[str]:
        cells = (_cell(row, column) for row in body for column in self.dated)
        dates = {cell: instant for cell in cells if (instant := self.readings(cell).get(self.order))}
        return instants.notes_on_short_years(dates)

    def settle_numbers(self, body: list[Row], chosen_mark: str) -> None:
        for column in self.columns:
            cells = (_cell(row, column) for row in body) if "integer" in column.types else ()
            self.numbers[column.index] = Numbers(
                (each for each in cells if isinstance(each, str)), chosen_mark
            )

    def number_questions(self) -> list[Question]:
        if not self.first_ambiguous:
            return []
        text = _("Numbers such as “%s” can be read in two ways. Which is the decimal mark?")
        answers = answers_for("decimal_mark", DecimalMark)
        return [Question("decimal_mark", text % self.first_ambiguous, answers, stops=False)]

    def read(self, row: Row) -> ItemRow:
        item = ItemRow(row.number)
        for column in self.columns:
            try:
                self._put(item.values, column, row)
            except ValidationError as error:
                item.errors.append(f"{column.title}: {error.message}")
                if isinstance(error, Ambiguous) and not self.first_ambiguous:
                    self.first_ambiguous = str(_cell(row, column))
        stray = next((column for column in self.untitled if row.cell(column) != ""), None)
        if stray is not None:
            item.errors.append(_("Column %s has a value but no title.") % letter(stray))
        return item

    def _put(self, values: dict[str, Any], column: Column, row: Row) -> None:
        cell = _cell(row, column)
        if column.is_exported:
            _refuse_gap(cell)
        if isinstance(cell, ErrorValue) and not self.keep_errors:
            self.first_error = self.first_error or cell[:20]
            message = _("Cell %(place)s shows the error “%(error).20s”.")
            raise ValidationError(message % {"place": f"{letter(column.index)}{row.number}", "error": cell})
        text = cell if type(cell) is str else text_of(cell, f"{letter(column.index)}{row.number}")
        if column.key is not None:
            values["content"] |= self._content(column, column.key, cell, text)
        if cell == "" or (column.key is not None and not column.item_field):
            return
        if column.item_field is None:
            values["content"] = typed(cell, text, column.types, Numbers()) | values["content"]
        elif column.item_field in INSTANTS:
            values[column.item_field] = self._instant(cell)
        elif column.item_field == Role.PRIORITY:
            values[column.item_field] = PRIORITY_NUMBERS.get(text.removesuffix(".0"), text.lower())
        else:
            values[column.item_field] = notation.unquoted(text) if column.is_exported else text

    def _content(self, column: Column, key: str, cell: Cell, text: str) -> dict[str, Any]:
        """The cell as {key: value}.

        An empty cell may give {}, so that it does not pass for a required value.
        """
        if column.is_exported:
            if text in ("", "null"):
                return {key: None} if text else {}
            if (inner := notation.unquoted(text)) != text:
                if "string" in column.rule.types and not column.rule.format:
                    return {key: inner}
                cell = text = inner
        elif column.rule == ANYTHING:
            return {key: text}
        if text == "":
            return {key: None} if column.rule.is_nullable else {}
        value = typed(cell, text, column.types, self.numbers[column.index])
        return {key: self._date(cell, column) if column.rule.format and isinstance(value, str) else value}

    def _date(self, cell: Cell, column: Column) -> str:
        if column.rule.format == "date-time":
            is_spelled_out = isinstance(cell, str) and RFC_3339.fullmatch(cell)
            return str(cell) if is_spelled_out else self._instant(cell).isoformat()
        instant = self.readings(cell).get(self.order)
        if instant is None or instant.time() != dt.time.min:
            raise ValidationError(_("“%.60s” is not a date such as 2027-01-31.") % cell)
        return instant.date().isoformat()

    def _instant(self, cell: Cell) -> dt.datetime:
        instant = self.readings(cell).get(self.order)
        if instant is None:
            raise ValidationError(_("“%.60s” is not a date such as 2027-01-31 09:00.") % cell)
        return instant.replace(tzinfo=instant.tzinfo or self.zone)


def _cell(row: Row, column: Column) -> Cell:
    """Without the apostrophe that kept an export's text from being converted."""
    cell = row.cell(column.index)
    return cell.removeprefix("'") if column.is_exported and type(cell) is str else cell


def _refuse_gap(cell: Cell) -> None:
    if cell == notation.WITHHELD:
        raise ValidationError(
            _("Whoever exported this item could not read its content, so the file lacks it.")
        )
    if cell == notation.ERASED:
        raise ValidationError(_("This item was erased, so it has no content to add. Leave the row out."))
    if cell == notation.TOO_LONG:
        raise ValidationError(_("The value was too long for a workbook's cell. Export the item as CSV."))
