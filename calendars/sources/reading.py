"""What a source says today."""

import hashlib
import json
import re
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from calendars.formats import countries, files
from calendars.formats.entries import Reading
from calendars.formats.ical import is_ical
from calendars.models import Calendar
from calendars.sources import fetching, spec
from calendars.sources.spec import Source

YEARS_AHEAD = 5  # this one and the next four


def download(source: Source) -> bytes:
    """The step that waits for another server, if the source has one. It uses no database."""
    return fetching.fetch(source["url"]) if "url" in source else b""


def read(calendar: Calendar, source: Source, downloaded: bytes) -> Reading:
    if "url" in source:
        choices = {name: source[name] for name in spec.FEED_CHOICES if name in source}
        return read_feed(calendar, downloaded, **choices)
    listed, year = spec.holiday_list(source), calendar.today.year
    if year > listed.years[-1]:
        message = _("%(list)s has no holidays after %(year)d. A later version of the package may have them.")
        raise ValidationError(message % {"list": listed, "year": listed.years[-1]})
    # An import may have gone further ahead. Those years are kept right too.
    last = calendar.days.filter(from_source=True).order_by("date").last()
    last_year = max(year + YEARS_AHEAD - 1, last.date.year if last else year)
    return listed.read(range(year, min(last_year, listed.years[-1]) + 1))


def read_feed(calendar: Calendar, data: bytes, **choices: Any) -> Reading:
    if data.strip() and not is_ical(data):
        raise ValidationError(_("The answer is not iCalendar. The URL may lead to a page, or to a sign-in."))
    if b"BEGIN:VEVENT" not in data.replace(b"\0", b"").upper():
        raise ValidationError(_("The feed is empty: it has no events."))
    return files.read_file(data, today=calendar.today, zone=calendar.zone, **choices)


def version_of(source: Source, reading: Reading) -> str:
    """The version of the holidays package, or a checksum of a feed's entries.

    A feed's bytes would not do, since many feeds stamp each download with its time.
    """
    if "url" not in source:
        return countries.VERSION
    entries = [(entry.date.isoformat(), entry.name, entry.kind.value) for entry in reading.entries]
    return f"sha256:{hashlib.sha256(json.dumps(entries).encode()).hexdigest()[:12]}"


def without_urls(refusal: ValidationError) -> str:
    """The refusal's text with URLs cut out. A parser quotes a bad line, which may hold the secret URL."""
    return re.sub(r"(?i)\b(https?|webcals?)://[^\s.]\S*", "…", " ".join(refusal.messages)).replace("\0", "")
