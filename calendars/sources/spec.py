"""What `Calendar.source` holds. It is one of these, without the names that are empty:

    {"country": "JP", "region": …, "categories": ["bank", "public"], "language": "ja", "leave_out": […]}
    {"url": "https://…", "encoding": …, "day_off": […], "same_uid": …, "leave_out": […]}

`leave_out` lists the ISO dates that the source leaves as they are.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from calendars.formats import countries
from calendars.formats.choices import SameUid
from calendars.formats.entries import MAX_DATES
from calendars.sources import fetching
from core.listing import spell_first_and_count
from core.tables.choices import parse_encoding

Source = dict[str, Any]

OF_A_COUNTRY = ("country", "region", "categories", "language")
FEED_CHOICES = ("encoding", "day_off", "same_uid")
LISTS = ("categories", "day_off", "leave_out")
LONGEST_TEXT = 10_000
DATES_NAMED = 10


def clean(value: Any) -> Source | None:
    """The source in the one form in which it is stored. Nothing is fetched."""
    try:
        return None if value is None or value == {} else _cleaned(value)
    except ValidationError as refusal:
        raise ValidationError({"source": refusal.messages}) from None


def describe(source: Source | None) -> str:
    """The source in words, for anyone who may read the calendar. A URL can be secret, and is left out."""
    if not source:
        return ""
    if not (dates := source.get("leave_out")):
        return title(source)
    named = spell_first_and_count(dates, DATES_NAMED)
    return _("%(source)s, leaving out %(dates)s") % {"source": title(source), "dates": named}


def title(source: Source) -> str:
    if "url" in source:
        mark = digest({name: source.get(name) for name in ("url", *FEED_CHOICES)})[:6]
        host = urlsplit(source["url"]).hostname
        return _("iCalendar feed %(mark)s at %(host)s") % {"mark": mark, "host": host}
    try:
        return str(holiday_list(source))
    except ValidationError:  # A later version of the package may lack it.
        return str(source["country"])


def digest(source: Source | None) -> str:
    """A checksum of the source. It is keyed, so that a URL cannot be guessed from it."""
    return salted_hmac("calendar source", json.dumps(source, sort_keys=True), algorithm="sha256").hexdigest()


def holiday_list(source: Source) -> countries.HolidayList:
    return countries.find(**{name: source[name] for name in OF_A_COUNTRY if name in source})


def left_out(source: Source) -> set[date]:
    return set(map(date.fromisoformat, source.get("leave_out", ())))


def _cleaned(value: Any) -> Source:
    if not isinstance(value, Mapping) or ("url" in value) == ("country" in value):
        raise ValidationError(_("A source has either a “country” or a “url”."))
    known = (*(("url", *FEED_CHOICES) if "url" in value else OF_A_COUNTRY), "leave_out")
    if unknown := [str(name)[:100] for name in value if name not in known]:
        message = _("This source takes no “%(name)s”. It takes: %(known)s.")
        raise ValidationError(message % {"name": unknown[0], "known": ", ".join(known)})
    given = {name: _as_text(name, value.get(name)) for name in known}
    leave_out = sorted(set(map(_iso_date, given.pop("leave_out"))))
    source = _feed(**given) if "url" in value else asdict(countries.find(**given))
    source["leave_out"] = leave_out
    return {name: list(each) if name in LISTS else each for name, each in source.items() if each}


def _feed(url: str, encoding: str, day_off: list[str], same_uid: str) -> Source:
    fetching.checked_url(url := url.strip())
    if same_uid not in ("", *SameUid.values):
        raise ValidationError(_("“same_uid” is one of: %s.") % ", ".join(SameUid.values))
    choices = {"encoding": parse_encoding(encoding), "day_off": sorted(set(day_off)), "same_uid": same_uid}
    return {"url": url, **choices}


def _as_text(name: str, value: Any) -> Any:
    if name not in LISTS:
        return "" if value is None else _text(name, value)
    if not isinstance(value, list | tuple | None) or len(value or ()) > MAX_DATES:
        raise ValidationError(_("“%s” of a source is a list, of at most 20,000 values.") % name)
    return [_text(name, each) for each in value or ()]


def _text(name: str, value: Any) -> str:
    text = str(value)  # YAML makes a date of 2027-12-24, and a number of the region 57.
    if type(value) not in (str, int, date) or len(text) > LONGEST_TEXT or "\0" in text:
        raise ValidationError(_("“%s” of a source takes a short text. In YAML, put it in quotes.") % name)
    return text


def _iso_date(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValidationError(_("“%s” is not a date such as 2027-12-24.") % text[:40]) from None
