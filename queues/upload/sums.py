"""Finds the rows whose numbers are the sums of other rows, whatever they are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from core.tables import SAMPLE_ROWS, Cell, Row
from core.tables.header import has_figures, shape

MAX_SUMMED_COLUMNS = 20
MAX_COMPARED_COLUMNS = 50
TELLING_DIGITS = 3
LEAST_TELLING = 10_000_000  # ten; smaller numbers are quantities, which add up all the time
HALF_A_CENT = 5_000
# Most letters before a bare number make a code, as in L12 and Rm 101, and no amount.
CURRENCY = (
    r"(?:[A-Z]{3}|[a-z]{2}\.?)\s|[^\W\d_]{1,3}\.?\s?(?=\d[\d\s'’]{0,20}[.,][\d-])|[A-Z]{0,2}[^\w\s#(+-]\s?"
)
# A number, perhaps with a currency or a unit beside it: -1,250.50, 1.250,50 €, (12), kr 1 250, 12 euros.
AMOUNT = re.compile(
    rf"([-−(])?(?:{CURRENCY})?([-−+])?(\d[\d.,'’\s]{{0,24}})(-?)(?:[^\d-]{{0,4}}|[^\W\d_]{{5,10}}\.?)"
)
ARABIC_MARKS = str.maketrans("\N{ARABIC DECIMAL SEPARATOR}\N{ARABIC THOUSANDS SEPARATOR}", ".'")

Amounts = dict[int, int]  # by column, in millionths, so that sums are exact


def amount(cell: Cell, decimal_mark: str = "") -> int | None:
    """The cell's number in millionths, or None. It is lenient, as it only helps to find totals."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return round(cell * 1_000_000) if abs(cell) < 1e15 else None
    found = AMOUNT.fullmatch(cell.translate(ARABIC_MARKS)) if isinstance(cell, str) else None
    if not found:
        return None
    *groups, last = re.split(r"[.,]", re.sub(r"['’\s]", "", found[3]))
    # Three digits after the last mark are thousands, unless the column shows that mark to be decimal.
    has_fraction = groups and (len(last) != 3 or (decimal_mark and decimal_mark + last in found[3]))
    whole, fraction = ("".join(groups), last) if has_fraction else ("".join([*groups, last]), "")
    value = int(whole + fraction[:6].ljust(6, "0"))
    return -value if found[1] or found[2] in ("-", "−") or found[4] else value


class Sums:
    """Finds a table's totals. Small numbers add up by chance, so a total must also look unlike an item."""

    def __init__(self, body: Sequence[Row], columns: Sequence[int]) -> None:
        self.body = body
        sample = body[:SAMPLE_ROWS]
        self.numeric: list[int] = []
        self.usual: list[int] = []  # the columns that most rows fill
        self.coded: dict[int, set[str]] = {}  # the shapes in columns of codes or dates, which a total has not
        self.decimal_marks: dict[int, str] = {}
        for column in columns[:MAX_COMPARED_COLUMNS]:
            values = [row.cell(column) for row in sample if row.cell(column) != ""]
            self.decimal_marks[column] = _decimal_mark(values)
            numbers = [number for value in values if (number := amount(value)) is not None]
            self.usual += [column] * (2 * len(values) >= len(sample))
            if 2 * len(numbers) > len(values) and not _counts_rows(numbers):
                self.numeric.append(column)
            elif 2 * sum(map(has_figures, values)) > len(values):
                shapes = Counter(shape(value) for value in values if has_figures(value))
                self.coded[column] = {each for each, n in shapes.items() if 2 * n > max(shapes.values())}
        self.summed: dict[int, list[int]] = {}  # by row, those of its numbers that are sums
        self.amounts = {row.number: self._amounts(row) for row in body}

    def totals(self) -> set[int]:
        """The numbers of the rows that are totals: under their rows or, as in a pivot table, above them."""
        numbered = [row for row in self.body if self.amounts[row.number]]
        found = self._find(numbered, full_rows=True)
        if not self._close_the_table(found, numbered) and not self._are_no_accident(found):
            found = self._find_among_gaps(numbered)
        return found or self._find_among_gaps(numbered[::-1])

    def group_totals(self) -> set[int]:
        """Rows that cut a whole column into groups and their sums. That is no chance, even among codes."""
        for column in self.numeric[-MAX_SUMMED_COLUMNS:]:
            numbers = [(row, each[column]) for row, each in self.amounts.items() if column in each]
            found: dict[int, int] = {}
            running = count = 0
            for row, number in numbers:
                closes_all = not count and len(found) > 1 and number == sum(found.values())
                if closes_all or (count > 1 and number == running):
                    found[row], running, count = number, 0, 0
                else:
                    running, count = running + number, count + 1
            telling = {n for n in found.values() if len(str(abs(n)).strip("0")) >= TELLING_DIGITS}
            if len(telling) > 1 and not count:
                return set(found)
        return set()

    def lacks_something(self, row: Row) -> bool:
        """Whether the row lacks a value, a number or a code where most rows have one."""
        return any(self._lacks(row, column) for column in self.usual)

    def _lacks(self, row: Row, column: int) -> bool:
        cell = row.cell(column)
        return (
            cell == ""
            or (column in self.numeric and amount(cell) is None)
            or (column in self.coded and shape(cell) not in self.coded[column])
        )

    def _close_the_table(self, found: set[int], rows: list[Row]) -> bool:
        """Whether the last row is among them, and a label or a gap sets it apart."""
        if not rows or rows[-1].number not in found:
            return False
        if self.lacks_something(rows[-1]):
            return self._are_telling(found, rows)
        return any(amount(cell) is None for cell in rows[-1].cells if cell != "")

    def _find_among_gaps(self, rows: list[Row]) -> set[int]:
        """The totals among the rows that lack something."""
        found = self._find(rows, full_rows=False)
        return found if self._are_telling(found, rows) else set()

    def _are_telling(self, found: set[int], rows: list[Row]) -> bool:
        """Whether these totals are more than chance. An empty cell is no sign where items have them too."""
        items = [row for row in rows if row.number not in found][:SAMPLE_ROWS]
        optional = {
            column for column in self.usual if 10 * sum(r.cell(column) == "" for r in items) > len(items)
        }
        return self._are_no_accident(found) or any(
            self._lacks(row, column) and (column not in optional or row.cell(column) != "")
            for row in rows
            if row.number in found
            for column in self.usual
        )

    def _are_no_accident(self, totals: set[int]) -> bool:
        """Whether the sums have too many digits for chance. Round numbers and equal prices often add up."""
        counts = Counter(number for amounts in self.amounts.values() for number in amounts.values())
        sums = {number for row in totals for number in self.summed[row] if abs(number) >= LEAST_TELLING}
        digits = sum(len(str(abs(number)).strip("0")) for number in sums if counts[number // 2] < 2)
        return digits >= TELLING_DIGITS

    def _amounts(self, row: Row) -> Amounts:
        numbers = (
            (column, amount(row.cell(column), self.decimal_marks[column]))
            for column in self.numeric[-MAX_SUMMED_COLUMNS:]
        )
        return {column: number for column, number in numbers if number is not None}

    def _find(self, rows: list[Row], *, full_rows: bool) -> set[int]:
        """The rows whose number is what a running sum has gained since the first row or an earlier total.

        With `full_rows`, a row that is filled like an item can be one too.
        """
        running: Counter[int] = Counter()
        # For each column, the running sum at each of those places, with the count of items before it.
        starts: dict[int, dict[int, int]] = {column: {0: 0} for column in self.numeric}
        items: list[Row] = []
        found: dict[int, int] = {}  # how many items each total covers
        for row in rows:
            amounts = self.amounts[row.number]
            covered = {
                column: len(items) - starts[column][running[column] - number]
                for column, number in amounts.items()
                if number and running[column] - number in starts[column]
            }
            if not covered and len(items) > 1 and self._lacks_a_code(row):
                covered = _covered_when_rounded(amounts, running, starts, len(items))
            if covered and (
                self.lacks_something(row) or (full_rows and self._only_sums(row, covered, items))
            ):
                found[row.number] = max(covered.values())
                self.summed[row.number] = [amounts[column] for column, n in covered.items() if n > 1]
                for column in self.numeric:
                    starts[column][running[column]] = len(items)
            else:
                items.append(row)
                running.update(amounts)
        # A row that repeats the one above is no total, unless true ones follow, or all items have one.
        return set(found) if max(found.values(), default=0) > 1 or len(found) >= len(items) > 1 else set()

    def _lacks_a_code(self, row: Row) -> bool:
        return any(
            column in self.usual and shape(row.cell(column)) not in shapes
            for column, shapes in self.coded.items()
        )

    def _only_sums(self, row: Row, covered: dict[int, int], items: list[Row]) -> bool:
        """For a row that is filled like an item: it has no code, and each of its numbers is a sum."""
        amounts = self.amounts[row.number]
        if self.coded or any(number and column not in covered for column, number in amounts.items()):
            return False
        if len(items) == 2:  # 10, 20, 30 is a series
            first, second = (self.amounts[item.number] for item in items)
            if all(second.get(column) == 2 * first.get(column, 0) for column in covered):
                return False
        return min(covered.values()) > 1


def _covered_when_rounded(
    amounts: Amounts, running: Counter[int], starts: dict[int, dict[int, int]], count: int
) -> dict[int, int]:
    """By column, how many rows the amounts sum up, allowing half a cent a row for a CSV file's rounding."""
    covered = {}
    for column, number in amounts.items():
        for start, before in ((0, 0), next(reversed(starts[column].items()))):
            rows = count - before
            if number and rows > 1 and abs(running[column] - start - number) <= (rows + 1) * HALF_A_CENT:
                covered[column] = rows
    return covered


def _decimal_mark(values: list[Cell]) -> str:
    """The mark that some value has before one or two last digits, which are no thousands."""
    endings = (re.search(r"\d([.,])\d\d?\D*$", str(value)[:50]) for value in values)
    return next((found[1] for found in endings if found), "")


def _counts_rows(numbers: list[int]) -> bool:
    return len(numbers) > 2 and all(b - a == 1_000_000 for a, b in pairwise(numbers))
