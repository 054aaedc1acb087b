"""Rows of a table that may be units, a total or a note, and not items."""

import re
from collections import Counter
from collections.abc import Iterator

from django.utils.translation import gettext as _

from core.tables import SAMPLE_ROWS, Row
from core.tables.header import Shapes, has_figures
from queues.upload.sums import Sums

TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
# A whole number, or one word with a letter and a digit or @ in it: 1004, INV-001, ann@example.com.
CODE = re.compile(r"\d+|(?=.*[^\W\d_])(?=.*[\d@])\S+")
MAX_CODE = 200  # characters


def doubts(body: list[Row], header: Row | None, columns: list[int], key: int) -> dict[int, str]:
    """Why each such row is doubted, by its number. Column `key` names the items."""
    if len(body) < 2:
        return {}
    sums, codes = Sums(body, columns), _Codes(body, key)
    totals, beyond_chance = sums.totals(), sums.group_totals()
    found = {}
    for row in body:
        if header and row.cells == header.cells:
            found[row.number] = _("It repeats the column titles")
        elif row.number in beyond_chance or (
            (row.adds_up or row.number in totals) and (key in sums.numeric or not codes.is_own(row))
        ):
            found[row.number] = _("Its numbers are the sums of other rows")
    rest = [row for row in body if row.number not in found]
    odd = {
        *_odd_ends(body, key),
        *_odd_rows(rest, [row for row in body if row.number in found], sums, codes),
    }
    return dict(sorted((dict.fromkeys(odd, _("It looks like a total or a note")) | found).items()))


def _odd_ends(body: list[Row], key: int) -> list[int]:
    """The first and the last row, where they stand out from those between."""
    ends = (body[0], body[-1]) if len(body) > 1 else ()
    between = body[1:-1]
    return [row.number for row in ends if _stands_out(row, between, key) and not _has_code(row, between, key)]


class _Codes:
    """The codes in the column that names the items."""

    def __init__(self, body: list[Row], key: int) -> None:
        self.key = key
        self.uses = Counter(code for row in body if (code := _code(row, key)))
        self.patterns = Counter(map(_pattern, self.uses.elements()))
        self.are_usual = 2 * self.uses.total() > len(body)

    def is_own(self, row: Row) -> bool:
        """Whether the row has a code like the others', which no other has. A row number is none."""
        code = _code(row, self.key)
        counts_rows = code.isdecimal() and len(code) <= len(str(len(self.uses)))
        return self.uses[code] == 1 and self.patterns[_pattern(code)] > 1 and not counts_rows


def _odd_rows(rows: list[Row], totals: list[Row], sums: Sums, codes: _Codes) -> Iterator[int]:
    """Headings, units, and totals whose numbers do not add up, anywhere in the table."""
    forms = {_form(row) for row in totals}
    shapes = Shapes(rows[1:SAMPLE_ROWS])
    for at, row in enumerate(rows):
        if not sums.lacks_something(row) or codes.is_own(row):
            continue
        uncoded = codes.are_usual and not _code(row, codes.key)
        # A lone value further right is an item's, if its column holds such values.
        leads = row.cell(min(sums.usual, default=0)) != "" or shapes.likeness(row) < 0
        is_heading = row.filled == 1 and leads and (uncoded or (len(sums.usual) > 2 and bool(sums.numeric)))
        is_like_a_total = _says_total(row) or (uncoded and _form(row) in forms)
        has_only_words = not any(has_figures(row.cell(column)) for column in shapes.columns)
        has_titles = has_only_words and shapes.likeness(row) <= -2 and (at == 0 or uncoded)
        if (is_heading and len(rows) > 3) or is_like_a_total or has_titles:
            yield row.number


def _form(row: Row) -> tuple[bool, ...]:
    return tuple(cell == "" for cell in row.cells)


def _stands_out(row: Row, between: list[Row], key: int) -> bool:
    if _says_total(row):
        return not any(map(_says_total, between))
    # Where an item may have one value only, a note is known by that value not being a code.
    if (
        row.filled == 1
        and len(between) > 1
        and not _code(row, key)
        and all(_code(other, key) for other in between)
    ):
        return True
    # An item may well lack an optional value, but hardly its first or half of them.
    sparsest = min((other.filled for other in between), default=0)
    unlabelled = row.cell(0) == "" and all(other.cell(0) != "" for other in between)
    return row.filled < sparsest and (unlabelled or 2 * row.filled <= sparsest)


def _has_code(row: Row, between: list[Row], key: int) -> bool:
    """Whether the row has a code of the kind that the items have. A total or a note has none."""
    code = _code(row, key)
    if not code or (code.isdecimal() and _says_total(row)):
        return False
    pattern = _pattern(code)
    return any(_pattern(str(other.cell(key))) == pattern for other in between)


def _code(row: Row, key: int) -> str:
    text = str(row.cell(key))
    return text if len(text) <= MAX_CODE and CODE.fullmatch(text) else ""


def _pattern(code: str) -> str:
    """INV-9 is like INV-10, but a bare number is only like one as long: a shorter one may be a count."""
    return re.sub(r"\d" if code.isdecimal() else r"\d+", "9", re.sub(r"[^\W\d_]+", "a", code))


def _says_total(row: Row) -> bool:
    return any(TOTAL.fullmatch(str(cell)) for cell in row.cells)
