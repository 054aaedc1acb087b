"""Finds the row of column titles by the table's structure, so that it works in any language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.tables.rows import SAMPLE_ROWS, Cell, Row, commonest

MAX_COLUMNS_COMPARED = 50
YEAR = re.compile(r"(19|20)\d\d")
NUMBER = re.compile(r"[-+(]?\d[\d.,' ]*\)?")


@dataclass(frozen=True)
class Guess:
    row: Row
    rivals: tuple[int, ...] = ()  # the numbers of other rows that may be the header; 0 stands for none


class Shapes:
    """How the values look in each column that holds codes, numbers or dates. Words have no telling shape."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.columns: dict[int, set[str]] = {}
        for column in range(min(max((len(row.cells) for row in rows), default=0), MAX_COLUMNS_COMPARED)):
            values = [row.cell(column) for row in rows if row.cell(column) != ""]
            coded = [shape(value) for value in values if has_figures(value)]
            if 2 * len(coded) > len(values):
                self.columns[column] = set(coded)

    def likeness(self, row: Row) -> int:
        """Above 0 for a row that looks like the others, below 0 for one that looks like their titles."""
        return sum(
            1 if shape(row.cell(column)) in shapes else -1
            for column, shapes in self.columns.items()
            if row.cell(column) != ""
        )


def has_figures(cell: Cell) -> bool:
    return bool(re.search(r"[\d@]", str(cell)[:100]))


def shape(cell: Cell) -> str:
    """INV-9 has the shape of INV-10, and 5 that of 1,250.50. A year has its own, as it often is a title."""
    text = str(cell)[:100]
    if NUMBER.fullmatch(text):
        return "year" if YEAR.fullmatch(text) else "9"
    return "@" if "@" in text else re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", text))


def find_header(rows: Sequence[Row]) -> Guess:
    """The likeliest row of titles, with the other rows that it could be.

    Headings above the table are narrower than the table, but so is a header with an untitled column.
    """
    sample = rows[:SAMPLE_ROWS]
    if _has_an_index(sample):
        return Guess(sample[0])
    widths = [row.filled for row in sample if row.filled > 1]
    usual = commonest(widths) if widths else 1
    if widths:
        index = next(index for index, row in enumerate(sample) if row.filled >= usual)
    else:
        index = _first_after_title(sample)
    first, below = sample[index], sample[index + 1 :]
    shapes = Shapes(below)
    likeness = shapes.likeness(first)
    if likeness > 0 and not _counts_up(first) and (index or not _numbers_its_titles(first, below)):
        return _above_data(sample[: index + 1], shapes, usual)
    if likeness == 0 and index and _may_lack_titles(sample[index - 1], first):
        return Guess(first, (sample[index - 1].number,))
    if len(below) > 1 and below[0].number > first.number + 1 and below[0].filled >= usual:
        # A heading can be as wide as a narrow table. Then the titles follow it, after an empty row.
        further = Shapes(below[1:])
        if further.columns and further.likeness(below[0]) == -len(further.columns):
            return Guess(below[0], (first.number,))
    return Guess(first)


def _above_data(rows: Sequence[Row], shapes: Shapes, usual: int) -> Guess:
    """The last of `rows` is the first of full width, and looks like data."""
    titles = [row for row in rows[:-1] if shapes.likeness(row) <= 0]
    if not titles:
        return Guess(rows[0], (0,))
    header = max(reversed(titles), key=lambda row: row.filled)
    sure = header.filled > 1 and 2 * header.filled >= usual and shapes.likeness(header) < 0
    return Guess(header, () if sure else (rows[-1].number, 0))


def _has_an_index(rows: Sequence[Row]) -> bool:
    """Whether only the first column lacks a title, and numbers the rows from 0, as pandas saves a table."""
    first, *below = rows
    titles_the_rest = first.cell(0) == "" and all(len(row.cells) <= first.filled + 1 for row in below)
    return titles_the_rest and bool(below) and all(str(row.cell(0)) == str(n) for n, row in enumerate(below))


def _counts_up(row: Row) -> bool:
    """Whether a row ends as "Name, 1, 2, 3" does, whose numbers are titles such as the days of a month."""
    ends = [str(cell) for cell in row.cells[-3:]]
    if len(row.cells) < 4 or not all(re.fullmatch(r"[0-9]{1,4}", text) for text in ends):
        return False
    return int(ends[0]) + 2 == int(ends[1]) + 1 == int(ends[2])


def _numbers_its_titles(row: Row, below: Sequence[Row]) -> bool:
    """Whether its only figures are as in "Address 2", after a word that no value under it begins with."""
    for column, cell in enumerate(row.cells[:MAX_COLUMNS_COMPARED]):
        if has_figures(cell):
            title = re.fullmatch(r"(\D+ )\d", str(cell))
            if not title or any(str(other.cell(column)).startswith(title[1]) for other in below):
                return False
    return True


def _may_lack_titles(above: Row, row: Row) -> bool:
    """Whether `above` may be a header with untitled columns. Among words alone, it looks like a heading."""
    reaches_the_end = len(above.cells) >= len(row.cells)
    return above.number == row.number - 1 and (2 * above.filled > row.filled or reaches_the_end)


def _first_after_title(rows: Sequence[Row]) -> int:
    """In a single column, a title is known by its words and by the empty row under it."""
    gaps = (
        index for index in range(1, min(4, len(rows) - 1)) if rows[index].number > rows[index - 1].number + 1
    )
    return next(gaps, 0) if len(str(rows[0].cells[-1]).split()) > 2 else 0
