"""Numbers as people write them: 1.234,50, 1,234.50, 1 234,50, (12.00), 12,- €."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

LONGEST = 400  # characters; the largest float has 309 digits
# Other letters could be a code or a unit, as in "INV 12" and "5 MIO".
CURRENCY = re.compile(
    r"(?<![^\W\d])(?:[a-z]{0,2}\$|[¢-¥₠-₿]|eur|usd|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|ron"
    r"|brl|mxn|zar|sgd|hkd|aed|kr\.?|fr\.?|zł|kč)(?![^\W\d])",
    re.IGNORECASE,
)
SIGNED = re.compile(r"(?P<before>[-+]?) *(?P<plain>.*?) *(?P<after>-?)")
EXPONENT = re.compile(r"(\d(?:[.,]\d+)?)(e[-+]?\d{1,3})", re.IGNORECASE)
MARKS = str.maketrans("−–’\N{ARABIC DECIMAL SEPARATOR}\N{ARABIC THOUSANDS SEPARATOR}", "--'.'")
MARKS |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF1A)}  # full-width signs and digits


class DecimalMark(models.TextChoices):
    POINT = "point", gettext_lazy("Point (1,234.50)")
    COMMA = "comma", gettext_lazy("Comma (1.234,50)")


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # India groups by two, but for the last three.
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{thousands} '])(?:(?:\d{{3}}(?P=gap))*|(?:\d\d(?P=gap))+)\d{{3}}"
    return re.compile(rf"(?=[{decimal}]?\d)(?P<whole>\d*|{grouped})(?:[{decimal}](?P<fraction>\d+))?")


PATTERNS = {DecimalMark.POINT.value: _pattern(".", ","), DecimalMark.COMMA.value: _pattern(",", ".")}


class Ambiguous(ValidationError):
    """A number, such as 1.234, whose value depends on the decimal mark."""


@dataclass(frozen=True, slots=True)
class Amount:
    meanings: dict[str, Decimal]  # by decimal mark; empty for text that is no number
    currency: str = ""


def spelled(text: str) -> Amount:
    """What the text means with a decimal point, and with a decimal comma."""
    # Not NFKC, which would make 25 of 2⁵.
    text = "".join(" " if unicodedata.category(each) == "Zs" else each for each in text[: LONGEST + 1])
    currency = CURRENCY.search(text)
    if len(text) > LONGEST or (
        currency and re.search(r"\d", text[: currency.start()]) and re.search(r"\d", text[currency.end() :])
    ):
        return Amount({})
    text = CURRENCY.sub("", text, count=1).translate(MARKS).strip()
    bracketed = text.startswith("(") and text.endswith(")")
    found = SIGNED.fullmatch(
        re.sub(r"(?<=\d)([.,])--?$", r"\g<1>00", text[1:-1].strip() if bracketed else text)
    )
    if not found or bracketed + bool(found["before"]) + bool(found["after"]) > 1:
        return Amount({})
    sign = "-" if bracketed or "-" in (found["before"], found["after"]) else ""
    if power := EXPONENT.fullmatch(found["plain"]):
        value = Decimal(sign + power[0].replace(",", "."))
        # A spreadsheet shortens a long number to 1.23457E+11, and its other digits are then lost.
        is_rounded = "E+" in power[2] and int(value.as_tuple().exponent) > 0
        return Amount({} if is_rounded else dict.fromkeys(PATTERNS, value))
    meanings = {}
    for mark, pattern in PATTERNS.items():
        if parts := pattern.fullmatch(found["plain"]):
            fraction = f".{parts['fraction']}" if parts["fraction"] else ""
            meanings[mark] = Decimal(sign + (re.sub(r"\D", "", parts["whole"]) or "0") + fraction)
    return Amount(meanings, currency[0].casefold() if currency else "")


class Numbers:
    """Reads one column. Its other values can show whether 1.234 is a thousand."""

    def __init__(self, texts: Iterable[str] = (), chosen: str = "") -> None:
        self.amounts = {text: spelled(text) for text in set(texts)}
        shown = {mark for each in self.amounts.values() if len(each.meanings) == 1 for mark in each.meanings}
        self.chosen, self.mark = chosen, chosen or (shown.pop() if len(shown) == 1 else "")
        self.currencies = sorted({each.currency for each in self.amounts.values() if each.meanings} - {""})

    def read(self, text: str) -> int | float | None:
        """None for text that is no number."""
        amount = self.amounts.get(text) or spelled(text)
        meanings = amount.meanings
        if not meanings:
            return None
        if amount.currency and len(self.currencies) > 1:
            message = _(
                "The column has amounts in several currencies (%s). Put the currency in a column of its own."
            )
            raise ValidationError(message % ", ".join(self.currencies[:5]).upper())
        if self.chosen and self.chosen not in meanings:
            raise ValidationError(_("“%.60s” does not have the decimal mark that you chose.") % text)
        if self.mark not in meanings and len(set(meanings.values())) > 1:
            low, high = sorted(meanings.values(), key=abs)
            message = _("“%(text).60s” can be %(low)s or %(high)s. Choose the decimal mark.")
            raise Ambiguous(message % {"text": text, "low": f"{low.normalize():f}", "high": high})
        return _exactly(meanings.get(self.mark, next(iter(meanings.values()))), text)


def _exactly(value: Decimal, text: str) -> int | float:
    if value.as_tuple().exponent == 0:
        return int(value)
    if not math.isfinite(number := float(value)) or Decimal(repr(number)) != value:
        raise ValidationError(_("“%.60s” has more digits than a number can keep.") % text)
    return number
