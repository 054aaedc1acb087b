"""Reads the sheets of an xlsx workbook: their values, and what their owner cannot see."""

import datetime as dt
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from core.tables.rows import (
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    SAMPLE_ROWS,
    SHEET_COLUMNS,
    Budget,
    Cell,
    ErrorValue,
    Row,
    Sheet,
    Uncalculated,
    letter,
    too_many_cells,
    unpacks_too_far,
)
from core.tables.workbook_parts import (
    TAGS_PER_VALUE,
    Archive,
    Attributes,
    SharedStrings,
    Text,
    local,
    new_parser,
)

TRUE = ("1", "true")
# A cell or row that is only formatted can be dropped unparsed, when the next one names its own place.
EMPTY_CELL = re.compile(rb"<c r=[^<>]{0,60}/>(?=<c r=|</row>)")
EMPTY_ROW = re.compile(rb"<row r=[^<>]{0,300}+>(?:(?<=/>)|</row>)(?=<row r=)")
RANGE = re.compile(r"([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})")
SUMMED_COLUMN = re.compile(r"\+?(?:SUM\(|SUBTOTAL\(\d+,)\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)")
# What the zip, XML and number parsers raise, and what a missing part or string does.
DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, expat.ExpatError, ValueError, LookupError)


class Workbook:
    def __init__(self, data: bytes) -> None:
        with _refusing_damage():
            file = ZipFile(io.BytesIO(data))
            # zipfile never unpacks more than a member's declared size, so the sum is a true bound.
            if sum(member.file_size for member in file.infolist()) > MAX_UNPACKED_BYTES:
                raise unpacks_too_far()
            self.archive = Archive(file)
            main = dict(self.archive.links("").values())["officeDocument"]
            links = self.archive.links(main)
            elements = self.archive.elements(main, "sheet", "workbookPr", "calcPr")
            sheets = [
                each for tag, each in elements if tag == "sheet" and links[each["id"]][0] == "worksheet"
            ]
            self.paths = {each["name"]: links[each["id"]][1] for each in sheets}
            self.hidden = {each["name"] for each in sheets if each.get("state", "visible") != "visible"}
            settings = {name: value for _tag, each in elements for name, value in each.items()}
            self.epoch = MAC_EPOCH if settings.get("date1904") in TRUE else WINDOWS_EPOCH
            self.awaits_calculation = settings.get("fullCalcOnLoad") in TRUE
            parts = {kind: path for kind, path in links.values() if path in file.NameToInfo}
            self.formats = self.archive.number_formats(parts["styles"]) if "styles" in parts else []
            self.strings = SharedStrings(self.archive, parts.get("sharedStrings"))

    def sheet(self, name: str, budget: Budget) -> Sheet:
        with _refusing_damage():
            # Counting the cells takes a fraction of the time that parsing them would.
            chunks = self.archive.chunks(self.paths[name])
            if sum(chunk.count(tag) for chunk in chunks for tag in (b"<c ", b"<c>", b"<c/")) > MAX_CELLS:
                raise too_many_cells()
            reader = _SheetReader(self, budget)
            parser = new_parser(reader.start, reader.end, reader.text.characters.append)
            for chunk in self.archive.chunks(self.paths[name]):
                self.archive.feed(parser, EMPTY_ROW.sub(b"", EMPTY_CELL.sub(b"", chunk)))
            parser.Parse(b"", True)
            return Sheet(name, reader.finished_rows(), frozenset(reader.hidden_columns), tuple(reader.merged))

    def number(self, text: str, style: int) -> Cell:
        value = int(text) if text.lstrip("-").isdecimal() else float(text)
        code = self.formats[style] if style < len(self.formats) else ""
        if _shows_time(code):
            try:
                return _without_midnight(from_excel(value, self.epoch, timedelta=_shows_duration(code)))
            except (OverflowError, ValueError):
                return ErrorValue("#VALUE!")
        if type(value) is int and 1 < len(code) < 50 and not code.strip("0"):
            return str(value).zfill(len(code))  # a code such as 00420, kept as a padded number
        return value


_shows_time = lru_cache(is_date_format)
_shows_duration = lru_cache(is_timedelta_format)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, StopIteration, OSError) as error:
        raise ValidationError(
            _("The file is damaged, or is not an .xlsx workbook. Save it again as .xlsx or as CSV.")
        ) from error


def _without_midnight(value: Cell) -> Cell:
    return value.date() if isinstance(value, dt.datetime) and value.time() == dt.time.min else value


def _is_hidden(attributes: Attributes, size: str) -> bool:
    return attributes.get("hidden") in TRUE or float(attributes.get(size, 1)) == 0


class _SheetReader:
    """Builds rows from the XML parser's events."""

    def __init__(self, book: Workbook, budget: Budget) -> None:
        self.book, self.budget, self.text = book, budget, Text()
        self.rows: list[Row] = []
        self.hidden_columns: set[int] = set()
        self.merged: list[tuple[int, int, int]] = []
        self.columns_described = 0
        # The row and the cell that are being read.
        self.number, self.hidden, self.adds_up = 0, False, False
        self.cells: list[Cell] = []
        self.column, self.value = -1, ""
        self.attributes: Attributes = {}
        self.formula: str | None = None
        # The formulas whose result is 0, by row and column, and whether any has another result.
        self.zeros: dict[int, dict[int, str]] = {}
        self.calculated = not book.awaits_calculation

    def start(self, tag: str, attributes: Attributes) -> None:
        tag = local(tag)
        if tag == "c":
            place = attributes.get("r")
            self.column = (
                column_index_from_string(place.rstrip("0123456789")) - 1 if place else self.column + 1
            )
            if self.column >= SHEET_COLUMNS:
                raise ValidationError(_("Row %d has more cells than a sheet has columns.") % self.number)
            self.attributes, self.value, self.formula = attributes, "", None
        elif tag == "row":
            self.number = int(float(attributes.get("r", self.number + 1)))
            self.hidden, self.adds_up = _is_hidden(attributes, "ht"), False
            self.cells, self.column = [], -1
        elif tag == "col" and _is_hidden(attributes, "width"):
            # Ranges ascend, so no column is gone through twice.
            first = max(int(attributes["min"]) - 1, self.columns_described)
            self.columns_described = max(first, min(int(attributes["max"]), SHEET_COLUMNS))
            self.hidden_columns.update(range(first, self.columns_described))
        elif tag == "mergeCell":
            span = RANGE.fullmatch(attributes.get("ref", ""))
            if span and span[2] != span[3] and len(self.merged) < SAMPLE_ROWS:
                self.merged.append((column_index_from_string(span[1]) - 1, int(span[2]), int(span[3])))
        else:
            self.text.start(tag, attributes)

    def end(self, tag: str) -> None:
        tag = local(tag)
        if tag == "v":
            self.value = "".join(self.text.characters)
        elif tag == "c":
            self._end_cell()
        elif tag == "f":
            self.formula = "".join(self.text.characters)
            summed = SUMMED_COLUMN.fullmatch(self.formula)
            self.adds_up = self.adds_up or bool(summed and summed[1] == letter(self.column))
        elif tag == "row":
            if cells := self.budget.trimmed(self.cells):
                self.rows.append(Row(self.number, cells, self.hidden, self.adds_up))
        else:
            self.text.end(tag)

    def finished_rows(self) -> list[Row]:
        """The rows, with formulas as Uncalculated if the file asks to be calculated and each result is 0.

        Programs that cannot calculate store 0 for every formula, and leave the rest to Excel.
        """
        if self.calculated:
            return self.rows
        return [self._with_formulas(row) if row.number in self.zeros else row for row in self.rows]

    def _with_formulas(self, row: Row) -> Row:
        formulas = self.zeros[row.number]
        cells = (Uncalculated(formulas[at]) if at in formulas else cell for at, cell in enumerate(row.cells))
        return Row(row.number, tuple(cells), row.hidden, row.adds_up)

    def _end_cell(self) -> None:
        if self.formula is not None and self.value and not self.calculated:
            self.zeros.setdefault(self.number, {})[self.column] = f"={self.formula}"
            self.calculated = self.value != "0"
        cell = self._cell(self.attributes.get("t", "n"))
        if cell != "" or self.formula is not None:
            self.book.archive.tags_left += TAGS_PER_VALUE
        if cell != "":
            self.cells += [""] * (self.column + 1 - len(self.cells))
            self.cells[self.column] = cell

    def _cell(self, kind: str) -> Cell:
        if kind == "inlineStr" and self.text.runs:
            return self.text.take()
        if not self.value:
            # A formula whose result is empty text says that its result is text.
            return "" if self.formula is None or kind == "str" else Uncalculated(f"={self.formula}")
        match kind:
            case "n":
                return self.book.number(self.value.strip(), int(self.attributes.get("s") or 0))
            case "s":
                return self.budget.spend_text(self.book.strings[int(self.value)])
            case "b":
                return self.value in TRUE
            case "e":
                return ErrorValue(self.value)
            case "d":
                return _without_midnight(from_ISO8601(self.value) or "")
        return self.value
