"""Reads CSV files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import chardet
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.tables.rows import MAX_UNPACKED_BYTES, MB, SAMPLE_ROWS, Budget, ErrorValue, Row, commonest

# Offered every code page, the detector takes short Western files for Baltic or Hebrew ones.
DETECTED_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1256", "cp874", "cp932", "cp949", "gb18030"),
]
# In order of preference: a comma is the likeliest to be part of a value.
SEPARATORS = "\t;|,"
# Put after the last row: a quotation mark left open swallows it, and so shows itself.
END = "\0"
# Spreadsheets translate their errors, and keep their form: #REF!, #BEZUG!, #NAME?, #N/A, #N/D, #NV, ####.
# LibreOffice numbers some of its own: Err:502.
ERROR_VALUE = re.compile(r"#[¡¿]?[^\W\d][\w/]{1,12}[!?]|#\w[/.]\w|#NV|#{4,}|Err:5\d\d")
# Some languages have a bare word, as in #YOK. It could be a tag, except in a column of numbers or dates.
ERROR_AMONG_FIGURES = re.compile(r"#[^\W\d][^\d\s]{1,25}|[^\W\d]{3,12}:5\d\d")

# A cell may be as long as its file, whose size the caller limits.
csv.field_size_limit(MAX_UNPACKED_BYTES)


def encoding_of(data: bytes) -> str:
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=DETECTED_ENCODINGS)
    return (found["encoding"] or "utf-8").lower()


def decode(data: bytes, encoding: str = "") -> str:
    try:
        text = data.decode(encoding or encoding_of(data))
    except UnicodeError:
        raise _not_text() from None
    if END in text:
        raise _not_text()
    return text.removeprefix("\ufeff")


def read_csv(text: str, separator: str, budget: Budget) -> tuple[list[Row], str]:
    """The rows, and the separator that they were split at. Without `separator`, it is worked out."""
    first_line = io.StringIO(text[:8], newline=None).readline().rstrip("\n")
    # Excel reads a first line such as "sep=;" as a hint.
    if len(first_line) == 5 and first_line[:4].lower() == "sep=" and first_line[4] in SEPARATORS:
        separator, text = separator or first_line[4], text[5:]
    separator, rows = separator or _separator(text), []
    may_have_errors = "#" in text or "Err:" in text
    for number, record in enumerate(_reader(text, separator), start=1):
        if record == [END]:
            break
        if record and record[-1].endswith(END):
            raise ValidationError(
                _("Row %(row)d opens a quotation mark that is never closed.") % {"row": number}
            )
        if cells := budget.trimmed([_marked(cell) for cell in record] if may_have_errors else record):
            rows.append(Row(number, cells))
    return (_marked_among_figures(rows) if "#" in text or ":5" in text else rows), separator


def _marked(cell: str) -> str:
    """The cell, as an ErrorValue if it spells a spreadsheet's error."""
    cell = cell.strip()
    is_error = ERROR_VALUE.fullmatch(cell) and (cell == cell.upper() or cell.startswith("Err:"))
    return ErrorValue(cell) if is_error else cell


def _marked_among_figures(rows: list[Row]) -> list[Row]:
    """The rows, with words such as #YOK as ErrorValues in columns that mostly hold numbers or dates."""
    votes: Counter[int] = Counter()
    for row in rows[1:SAMPLE_ROWS]:
        for column, cell in enumerate(map(str, row.cells)):
            if cell and not ERROR_AMONG_FIGURES.fullmatch(cell):
                votes[column] += 1 if cell.lstrip("-")[:1].isdecimal() else -1
    columns = set(+votes)

    def marked(row: Row) -> Row:
        cells = tuple(
            ErrorValue(cell) if at in columns and ERROR_AMONG_FIGURES.fullmatch(str(cell)) else cell
            for at, cell in enumerate(row.cells)
        )
        return replace(row, cells=cells)

    # The first row may be titles, such as "#items".
    return [*rows[:1], *map(marked, rows[1:])] if columns else rows


def _not_text() -> ValidationError:
    return ValidationError(
        _("The file is not text that can be read. Choose its encoding, or save it as UTF-8 or as .xlsx.")
    )


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(f"{text}\n{END}", newline=""), delimiter=separator, skipinitialspace=True)


def _separator(text: str) -> str:
    """The separator that splits the most rows into the same number of cells."""
    sample = text[:MB]

    def evenness(separator: str) -> tuple[int, int]:
        records = islice(filter(None, _reader(sample, separator)), SAMPLE_ROWS)
        widths = [len(record) for record in records if record != [END]]
        split = [width for width in widths if width > 1]
        if not split or (len(split) == 1 and len(widths) > 1 and widths[0] == 1):
            return (separator == ",", 0)
        return split.count(commonest(split)) + 1, commonest(split)

    return max(SEPARATORS, key=evenness)
