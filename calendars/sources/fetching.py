"""Downloads an iCalendar feed, under the address rules of webhooks.

A URL can be a secret, so no refusal names more of it than its host.
"""

import re
import time
import zlib
from http import HTTPStatus

import httpx
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from calendars.formats.files import MAX_FILE_BYTES
from core.tables import MB
from tenants.alerts import addresses, outbound
from tenants.alerts.errors import Undelivered

MAX_SECONDS = 20  # for the whole download, with its redirects
MAX_REDIRECTS = 5
MAX_URL_LENGTH = 2000
HEADERS = {"Accept": "text/calendar, */*", "Accept-Encoding": "gzip"}
GZIP = b"\x1f\x8b"


def checked_url(text: str) -> httpx.URL:
    if len(text) > MAX_URL_LENGTH:
        raise ValidationError(_("A URL can have at most 2,000 characters."))
    url = addresses.checked_url(re.sub(r"(?i)^webcals?://", "https://", text))
    if url.userinfo:
        raise ValidationError(_("A feed's URL cannot have a user and password."))
    return url


def fetch(text: str) -> bytes:
    """Download the feed at a URL. That waits for another server, so call it outside any transaction."""
    until = time.monotonic() + MAX_SECONDS
    try:
        data = _download(checked_url(text), until)
    except Undelivered as problem:
        _stop_at(until)
        raise ValidationError(str(problem)) from None
    _stop_at(until)  # An answer that gives no length looks whole when it is cut off.
    return _unpacked(data) if data.startswith(GZIP) else data


def _download(url: httpx.URL, until: float) -> bytes:
    for _hop in range(MAX_REDIRECTS + 1):
        with outbound.exchange("GET", url, HEADERS, until=until) as answer:
            if not answer.has_redirect_location:
                return _body(answer, url.host)
            url = _redirected(url, answer.headers["Location"])
    raise ValidationError(_("The feed redirects more than %d times.") % MAX_REDIRECTS)


def _redirected(url: httpx.URL, location: str) -> httpx.URL:
    try:
        target = checked_url(str(url.join(location)))
    except (ValidationError, ValueError) as refusal:
        why = " ".join(getattr(refusal, "messages", ()))
        message = _("%(host)s redirects to a URL that is refused. %(why)s") % {"host": url.host, "why": why}
        raise ValidationError(message.strip()) from None
    if (url.scheme, target.scheme) == ("https", "http"):
        raise ValidationError(_("%s redirects from https to http, which is not followed.") % url.host)
    return target


def _body(answer: httpx.Response, host: str) -> bytes:
    if answer.status_code != HTTPStatus.OK:
        message = _("%(host)s answered HTTP %(status)d.")
        raise ValidationError(message % {"host": host, "status": answer.status_code})
    _check_size(int(answer.headers.get("Content-Length", 0)))
    data = bytearray()
    for chunk in answer.iter_raw():  # Raw, since httpx would unpack it without a limit.
        data += chunk
        _check_size(len(data))
    return bytes(data)


def _unpacked(data: bytes) -> bytes:
    unpacker = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
    try:
        data = unpacker.decompress(data, MAX_FILE_BYTES + 1)
    except zlib.error:
        data = b""
    _check_size(len(data))
    if not unpacker.eof:
        raise ValidationError(_("The feed is compressed, and damaged or cut short."))
    return data


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValidationError(_("A feed can be at most %d MB.") % (MAX_FILE_BYTES // MB))


def _stop_at(until: float) -> None:
    if time.monotonic() >= until:
        raise ValidationError(_("The feed did not arrive within %d seconds.") % MAX_SECONDS) from None
