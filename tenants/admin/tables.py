"""The step that shows how a file was read, and lets the user correct it: tenants/table_reading.html.

The page keeps no state. Its controls are the API's parameters, and are drawn again from what was posted.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework import serializers

from core.tables.reading import FileReading, Table
from core.tables.rows import spell_rows
from tenants.api.tables import ChoicesSerializer

FIRST_ROWS, NOTABLE_ROWS = 8, 12
FLAG_VALUES_SHOWN = 60
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": gettext_lazy("Western European (Windows-1252)"),
    "cp1250": gettext_lazy("Central European (Windows-1250)"),
    "cp1251": gettext_lazy("Cyrillic (Windows-1251)"),
    "cp1253": gettext_lazy("Greek (Windows-1253)"),
    "cp1254": gettext_lazy("Turkish (Windows-1254)"),
    "cp1255": gettext_lazy("Hebrew (Windows-1255)"),
    "cp1256": gettext_lazy("Arabic (Windows-1256)"),
    "cp1257": gettext_lazy("Baltic (Windows-1257)"),
    "cp1258": gettext_lazy("Vietnamese (Windows-1258)"),
    "cp874": gettext_lazy("Thai (Windows-874)"),
    "cp932": gettext_lazy("Japanese (Shift_JIS)"),
    "gb18030": gettext_lazy("Simplified Chinese (GB18030)"),
    "cp950": gettext_lazy("Traditional Chinese (Big5)"),
    "cp949": gettext_lazy("Korean (EUC-KR)"),
    "mac-roman": "Mac Roman",
    "cp850": "DOS (850)",
}


@dataclass(frozen=True)
class Select:
    name: str
    label: str
    options: dict[str, Any]
    chosen: str


class ReadingStep:
    """Read the file with `choices()`, set `reading`, and hand this to the template as `step`."""

    def __init__(self, kind: type[ChoicesSerializer], posted: QueryDict) -> None:
        self.posted, self.reading = QueryDict(mutable=True), FileReading()
        for name in kind().fields.keys() & posted.keys():
            self.posted.setlist(name, posted.getlist(name))
        self.serializer = kind(data=self.posted)

    def choices(self) -> dict[str, Any]:
        if not self.serializer.is_valid():
            fields, errors = self.serializer.fields, self.serializer.errors
            raise ValidationError([f"{fields[name].label}: {_first(errors[name])}" for name in errors])
        return dict(self.serializer.validated_data)

    def refused(self, refusal: ValidationError) -> list[str]:
        """Takes the reading that came with a refusal. Returns the messages that are not its questions."""
        self.reading = getattr(refusal, "reading", self.reading)
        asked = {question.text for question in self.reading.questions}
        return [message for message in refusal.messages if message not in asked]

    @property
    def is_changed(self) -> bool:
        return any(value for _name, values in self.posted.lists() for value in values)

    @property
    def is_asking(self) -> bool:
        return any(question.stops for question in self.reading.questions)

    @property
    def questions(self) -> list[tuple[str, list[tuple[str, str]]]]:
        """Each question once, though several sheets may raise it."""
        return list(
            {
                question.text: [(answer.label, json.dumps(answer.parameters)) for answer in question.answers]
                for question in self.reading.questions
            }.items()
        )

    @property
    def selects(self) -> Iterator[Select]:
        """The drop-down lists that apply to this file."""
        reading, fields = self.reading, self.serializer.fields
        options: dict[str, dict[Any, Any]] = {
            "encoding": ENCODINGS,
            "sheet": {name: name for name in reading.sheets},
        }
        options |= {
            name: each.choices for name, each in fields.items() if isinstance(each, serializers.ChoiceField)
        }
        found = {name: getattr(reading, name) for name in ("encoding", "separator", "date_order")}
        if len(reading.sheets) > 1:
            found["sheet"] = ", ".join(table.sheet.name for table in reading.tables) or _("Choose")
        asked = {question.parameter for question in reading.questions}
        for name, offered in options.items():
            chosen = self.posted.get(name, "")
            if chosen or name in asked or found.get(name):
                unchosen = _("Choose") if name in asked else _("Work it out")
                if not chosen and name not in asked:
                    unchosen = _("Found: %s") % offered.get(found[name], found[name])
                yield Select(name, str(fields[name].label), {"": unchosen, **offered}, chosen)

    @property
    def flag_values(self) -> list[tuple[str, bool]]:
        """The values of a calendar's flag column, and whether each means a day off. Empty if too many."""
        values = self.reading.flag_values
        return list(values.items()) if len(values) <= FLAG_VALUES_SHOWN else []

    @property
    def days_off_posted(self) -> list[str]:
        return self.posted.getlist("day_off")

    @property
    def row_lists(self) -> Iterator[tuple[str, str, str]]:
        """The name, label and text of the fields for rows that have no box in the grid."""
        for name in ("leave_out_rows", "keep_rows"):
            text = ", ".join(filter(None, self.posted.getlist(name)))
            if self.grid:
                numbers = self.serializer.validated_data.get(name, ())
                text = spell_rows((n for n in numbers if not self.grid.has_box(n, name)), most=len(numbers))
            if text or (self.grid and (name == "leave_out_rows" or self.grid.table.doubted)):
                yield name, str(self.serializer.fields[name].label), text

    @property
    def accounts(self) -> Iterator[tuple[Table, list[tuple[str, int, str]]]]:
        """Each table, with the reason, the count and the numbers of the rows that it leaves out."""
        for table in self.reading.tables:
            omissions = table.omissions.items()
            yield table, [(reason, len(rows), spell_rows(rows, most=40)) for reason, rows in omissions]

    @cached_property
    def grid(self) -> "Grid | None":
        """The grid of rows to show. Of several sheets, it shows the first that has a column in use."""
        tables = self.reading.tables
        useful = [table for table in tables if table.is_used]
        return Grid(self, (useful or tables)[0], len(useful) > 1) if tables else None


class Grid:
    """A table's first rows, with those around its header, its last, and some that need a look."""

    def __init__(self, step: ReadingStep, table: Table, one_of_several: bool) -> None:
        self.table, self.one_of_several = table, one_of_several
        chosen = step.serializer.validated_data
        roles = {role.value: role.label for role in step.serializer.roles}
        self.columns = [
            (column, roles[column.role], column.index in chosen.get("columns", ()))
            for column in table.columns
        ]
        self.roles = roles.items()
        self.leave_out, self.keep = chosen.get("leave_out_rows", set()), chosen.get("keep_rows", set())
        numbers = [row.number for row in table.sheet.rows]
        from_header = [number for number in numbers if number >= table.header_row][:FIRST_ROWS]
        doubted = (row.number for row in table.sheet.rows if row.number in table.doubted and not row.hidden)
        notable = (islice(each, NOTABLE_ROWS) for each in (doubted, table.errors))
        omitted = (number for rows in table.omissions.values() for number in rows[:3])
        self.shown = {*numbers[:FIRST_ROWS], *from_header, numbers[-1], *omitted}.union(*notable)

    @property
    def rows(self) -> Iterator[dict[str, Any]]:
        table, skipped = self.table, 0
        for row in table.sheet.rows:
            if row.number not in self.shown:
                skipped += 1
                continue
            yield {
                "number": row.number,
                "skipped": skipped,
                "cells": [(str(row.cell(column.index))[:100], column.role) for column in table.columns],
                "is_header": row is table.header,
                "left_out": table.left_out.get(row.number),
                "error": table.errors.get(row.number),
                "box": self._box(row.number),
                "ticked": row.number in self.keep or row.number in self.leave_out,
            }
            skipped = 0

    def has_box(self, number: int, name: str) -> bool:
        return number in self.shown and self._box(number) == name

    def _box(self, number: int) -> str:
        """The parameter that the row's checkbox sets, if it has one."""
        table = self.table
        if self.one_of_several or number <= table.header_row:
            return ""
        if number in self.leave_out:
            return "leave_out_rows"
        if number in self.keep or number in table.doubted:
            return "keep_rows"
        return "" if number in table.left_out else "leave_out_rows"


def _first(errors: Any) -> str:
    """A list's errors are keyed by position."""
    return _first(next(iter(errors.values()))) if isinstance(errors, dict) else str(errors[0])
