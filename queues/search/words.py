"""What counts as a match. It is decided here, because a database's idea of a letter depends on its locale.

Text is folded and cut into pieces: words, signs, and single characters of the scripts that use no spaces. A
term matches where its pieces stand in a row. The text index only says which items are worth that check.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]")
# Unicode does not take these apart into a letter and an accent. The capital of a dotless i is I.
PLAIN_LETTERS = str.maketrans(
    {"\u0131": "i", "ł": "l", "ø": "o", "đ": "d", "ħ": "h", "ŧ": "t", "æ": "ae", "œ": "oe"}
)
# Thai and Lao, Myanmar, Khmer, kana and Han, Hangul, and the rarer Han.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
PIECE = re.compile(rf"[^\W_{UNSPACED}]+|\S")
BETWEEN_VALUES = "\x01"  # so that a phrase cannot run from one value into the next
PART = 4  # The index has the part of a reference that begins at each character, up to this length.
MOST_TOKENS = 50_000  # PostgreSQL's limit for one row is 1 MB.
TOO_MANY = "any"  # The token of an item with more words than that. Every search checks such an item.


def fold(text: str) -> str:
    """The text without letter case and accents: É is e, Ł is l, and ß is ss."""
    if text.isascii():
        return text.lower()
    bare = ACCENTS_AND_INVISIBLES.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return unicodedata.normalize("NFC", bare).translate(PLAIN_LETTERS)


def folded_data(content: Any, reason: str) -> str:
    return fold(BETWEEN_VALUES.join([*texts_in(content), reason]))


def spaced(folded: str) -> str:
    """With a space before and after each piece."""
    return f" {' '.join(PIECE.findall(folded))} "


def tokens(reference: str, text: str) -> str:
    """What the index holds for a folded reference and a spaced text."""
    pieces = set(text.split()) - {BETWEEN_VALUES}
    words = map(_word_token, pieces) if len(pieces) <= MOST_TOKENS else [TOO_MANY]
    parts = {_part_token(reference[start : start + PART]) for start in range(len(reference))}
    return " ".join([*words, *parts])


@dataclass(frozen=True)
class Term:
    """A word or a quoted phrase of a search."""

    folded: str  # to look for in a reference
    spaced: str  # to look for in content and reason
    number: int | None  # the id that it also stands for

    @classmethod
    def of(cls, typed: str, number: int | None) -> Self:
        return cls(folded := fold(typed), spaced(folded), number)

    def word_tokens(self) -> list[str]:
        return [_word_token(piece) for piece in self.spaced.split() if piece != BETWEEN_VALUES]

    def part_tokens(self) -> list[str]:
        starts = range(max(1, len(self.folded) - PART + 1))
        return [_part_token(self.folded[start : start + PART]) for start in starts]

    @property
    def is_short(self) -> bool:
        """Whether its one part token is only the beginning of those in the index."""
        return len(self.folded) < PART

    def is_in(self, folded: str) -> bool:
        # The first test spares most texts the cutting.
        return all(piece in folded for piece in self.spaced.split()) and self.spaced in spaced(folded)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield name
            yield from texts_in(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from texts_in(inner)
    elif value is not None:
        yield str(value)


def _word_token(piece: str) -> str:
    # A checksum, because an index keeps deleted tokens until it is next tidied, and items can be erased.
    return f"w{zlib.crc32(piece.encode()):x}"


def _part_token(part: str) -> str:
    return f"r{part.encode().hex()}"
