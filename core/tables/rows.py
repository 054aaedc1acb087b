"""The cells, rows and sheets of a file, and the limits on how many there may be."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from openpyxl.utils import get_column_letter

from core.listing import spell_first

MB = 1024 * 1024
MAX_UNPACKED_BYTES = 100 * MB
MAX_CELLS = 5_000_000
SHEET_COLUMNS = 16_384  # as many as a spreadsheet has
SAMPLE_ROWS = 200  # the first rows, from which a table's layout is guessed
TOO_MANY_ROWS = "too_many_rows"

# A CSV cell is always text. A workbook's cell keeps its type. An empty cell is "".
Cell = str | int | float | bool | dt.datetime | dt.date | dt.time | dt.timedelta


class ErrorValue(str):
    """What a spreadsheet shows when a formula fails, such as #N/A."""


class Uncalculated(str):
    """A formula that was saved without its result."""


@dataclass(frozen=True, slots=True)
class Row:
    """A row that is not empty, without trailing empty cells, numbered as a spreadsheet shows it."""

    number: int
    cells: tuple[Cell, ...]
    hidden: bool = False
    adds_up: bool = False  # whether one of its cells has a formula that sums its own column

    def cell(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[Row]
    hidden_columns: frozenset[int] = frozenset()
    merged: tuple[tuple[int, int, int], ...] = ()  # cells that span rows: the column, the first row, the last


class Budget:
    """Stops the reading as soon as a file has too many rows, cells or characters."""

    def __init__(self, max_rows: int) -> None:
        self.max_rows = max_rows
        self.rows = self.cells = self.characters = 0

    def trimmed(self, record: Sequence[Cell]) -> tuple[Cell, ...]:
        """The cells without spaces around them, and without the empty ones at the end."""
        cells = [cell.strip() if type(cell) is str else cell for cell in record]
        while cells and cells[-1] == "":
            cells.pop()
        self.rows += bool(cells)
        self.cells += len(record) or 1
        if self.rows > self.max_rows:
            message = _("The file has more than %(limit)s rows.") % {"limit": f"{self.max_rows:,}"}
            raise ValidationError(message, code=TOO_MANY_ROWS)
        if self.cells > MAX_CELLS:
            raise too_many_cells()
        return tuple(cells)

    def spend_text(self, text: str) -> str:
        """Count a shared text each time that a cell uses it, since the workbook stores it only once."""
        self.characters += len(text)
        if self.characters > MAX_UNPACKED_BYTES:
            raise unpacks_too_far()
        return text


def too_many_cells() -> ValidationError:
    return ValidationError(_("The file has more than %(limit)s cells.") % {"limit": f"{MAX_CELLS:,}"})


def unpacks_too_far() -> ValidationError:
    return ValidationError(
        _("The workbook unpacks to more than %(limit)d MB.") % {"limit": MAX_UNPACKED_BYTES // MB}
    )


def commonest(widths: Iterable[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def letter(column: int) -> str:
    """A for column 0."""
    return get_column_letter(column + 1) if column < SHEET_COLUMNS else str(column + 1)


def letters(columns: Iterable[int]) -> str:
    return ", ".join(map(letter, columns))


def spell_rows(numbers: Iterable[int], most: int = 12) -> str:
    """As in "2, 5-9". Only the first `most` ranges are named."""
    ranges: list[list[int]] = []
    for number in sorted(numbers):
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    named = [str(first) if first == last else f"{first}-{last}" for first, last in ranges]
    return spell_first(named, most)
