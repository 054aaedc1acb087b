"""The names of months and weekdays, in the languages that holiday lists come in."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

from django.utils import dates, translation

# Django has the names in each of these.
LANGUAGES = "en de fr es pt-br it nl sv da nb fi pl cs hu ro el tr ru uk id ja ko zh-hans"
FILLERS = re.compile(r"st|nd|rd|th|er|o|of|the|de|del|den|feira|r|г|года|[年月日년월일]")


def folded(text: str) -> str:
    """The text in lower case and without accents, which people leave out."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold().replace("\N{LATIN SMALL LETTER DOTLESS I}", "i"))
    return unicodedata.normalize("NFC", "".join(each for each in letters if not unicodedata.combining(each)))


def words_in(text: str) -> list[str]:
    """The words of folded text, without fillers such as "of" and the "th" of "5th"."""
    return [word for word in re.findall(r"[^\W\d_]+", text) if not FILLERS.fullmatch(word)]


def month_named(word: str) -> int | None:
    meanings = _months().get(word, ())
    return min(meanings) if len(meanings) == 1 else None


def weekdays_named(word: str) -> set[int]:
    """Monday is 0. An abbreviation can mean different days in different languages."""
    return _weekdays().get(word, set())


def is_weekday(text: str) -> bool:
    """Whether the text only names weekdays. With a figure it does not: "26 Mar" is no Spanish Tuesday."""
    words = words_in(folded(text))
    return bool(words) and not re.search(r"\d", text) and all(map(weekdays_named, words))


@cache
def _months() -> dict[str, set[int]]:
    # Finnish begins November with "mar" too, but never shortens it so.
    commoner = {"mar": {3}, "mrz": {3}, "janner": {1}, "setiembre": {9}}
    return _names(dates.MONTHS, dates.MONTHS_ALT, dates.MONTHS_3) | commoner


@cache
def _weekdays() -> dict[str, set[int]]:
    return _names(dates.WEEKDAYS, dates.WEEKDAYS_ABBR, shortest=2) | {"sonnabend": {5}}


def _names(*tables: Mapping[int, Any], shortest: int = 3) -> dict[str, set[int]]:
    """Each name and each of its abbreviations, with all that it can mean."""
    meanings = defaultdict(set)
    for language in LANGUAGES.split():
        with translation.override(language):
            for number, name in (item for table in tables for item in table.items()):
                for word in re.findall(r"[^\W\d_]+", folded(str(name)))[:1]:
                    for length in (shortest, 3, 4, 5, len(word)):
                        meanings[word[:length]].add(number)
    return dict(meanings)
