"""Finding plain text in the lines of a log, in any letter case."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice

# Of a long line, this many characters are shown, of which `LEAD` come before its first match.
WIDTH, LEAD = 500, 100


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    matches: list[tuple[int, int]]  # the start and end of each, in `text`

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """The text in order, and whether each piece is a match."""
        position = 0
        for start, end in self.matches:
            yield self.text[position:start], False
            yield self.text[start:end], True
            position = end
        yield self.text[position:], False


def fold(text: str) -> str:
    """Each character folds by itself, to one or more. `casefold` alone keeps the Turkish i's apart."""
    return text.replace("\u0130", "i").casefold().replace("\u0131", "i")


class Matcher:
    def __init__(self, wanted: str) -> None:
        # File names from a Mac have their accents as characters of their own.
        forms = (wanted, unicodedata.normalize("NFC", wanted), unicodedata.normalize("NFD", wanted))
        self._spellings = {fold(form) for form in forms}

    def lines(self, text: str, first_number: int, most: int) -> list[Line]:
        """The first lines that match."""
        folded = fold(text)
        places = [place for each in self._spellings for place in islice(_places(folded, each), most)]
        columns = dict(sorted(places, reverse=True))  # which leaves each line its first match
        indexes = sorted(columns)[:most]
        lines = text.split("\n", indexes[-1] + 1) if indexes else []
        return [self._line(first_number + index, lines[index], columns[index]) for index in indexes]

    def _line(self, number: int, whole: str, folded_column: int) -> Line:
        whole = whole.rstrip("\r")
        start = max(0, _unfolded(whole, folded_column) - LEAD) if len(whole) > WIDTH else 0
        before, after = "…" * (start > 0), "…" * (start + WIDTH < len(whole))
        text = whole[start : start + WIDTH]
        matches = [(begin + len(before), end + len(before)) for begin, end in self._spans(text)]
        return Line(number, before + text + after, matches)

    def _spans(self, text: str) -> list[tuple[int, int]]:
        folded = fold(text)
        offsets = list(accumulate((len(fold(character)) for character in text), initial=0))
        found = [(at, at + len(each)) for each in self._spellings for at in _occurrences(folded, each)]
        spans: list[tuple[int, int]] = []
        for folded_start, folded_end in sorted(found):
            start, end = bisect_right(offsets, folded_start) - 1, bisect_left(offsets, folded_end)
            if spans and start < spans[-1][1]:
                start, earlier_end = spans.pop()
                end = max(end, earlier_end)
            spans.append((start, end))
        return spans


def _occurrences(text: str, wanted: str) -> Iterator[int]:
    position = 0
    while (found := text.find(wanted, position)) >= 0:
        yield found
        position = found + len(wanted)


def _places(text: str, wanted: str) -> Iterator[tuple[int, int]]:
    """The index of each line that has it, and the column of its first occurrence there."""
    index = position = 0
    while (found := text.find(wanted, position)) >= 0:
        index += text.count("\n", position, found)
        yield index, found - text.rfind("\n", 0, found) - 1
        if (position := text.find("\n", found)) < 0:
            return


def _unfolded(text: str, folded_column: int) -> int:
    """The column of the character that folds to this one. Halving folds the text only once in all."""
    low, high = 0, len(text)
    while high - low > 1:
        middle = (low + high) // 2
        if (length := len(fold(text[low:middle]))) > folded_column:
            high = middle
        else:
            low, folded_column = middle, folded_column - length
    return low
