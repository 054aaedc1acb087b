"""HTTP for the agent and for job scripts. It uses urllib so that scripts gain no dependency."""

import ipaddress
import itertools
import json
import logging
import random
import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from decimal import Decimal
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from pathlib import PurePath
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import UUID

from orchestrator_robot.errors import OrchestratorError, Refused, Unavailable

logger = logging.getLogger(__name__)
T = TypeVar("T")
GiveUp = Callable[[Unavailable, int], bool]  # takes the error, and the number of failures so far

TIMEOUT_SECONDS = 60
HANDSHAKE_SECONDS = 8
LONGEST_PAUSE_SECONDS = 10
NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")  # by OpenSSL's version
# People copy the address from their browser, or from a call to the API.
PAGE = re.compile(r"/(admin|api/v1|api/docs)(/.*)?$")


def to_json(value: Any) -> str:
    return json.dumps(value, default=_as_text, allow_nan=False)


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | PurePath | UUID):
        return str(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop a POST's body, and show the credential to another host."""

    def redirect_request(self, *args: Any) -> None:
        return None


class _TlsConnection(HTTPSConnection):
    """A plain HTTP server answers a handshake in HTTP, or takes it for half a request and stays silent."""

    def connect(self) -> None:
        usual, self.timeout = self.timeout, min(self.timeout or HANDSHAKE_SECONDS, HANDSHAKE_SECONDS)
        try:
            super().connect()
        except OSError as error:
            silent = isinstance(error, TimeoutError) and self.sock is not None
            if silent or (isinstance(error, ssl.SSLError) and error.reason in NOT_TLS):
                raise OSError(
                    "it does not answer in TLS. If it serves plain HTTP, use http:// instead"
                ) from None
            raise
        self.sock.settimeout(usual)


class _Tls(urllib.request.HTTPSHandler):
    def https_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self.do_open(_TlsConnection, request)


class Server:
    def __init__(self, url: str, credential: str) -> None:
        self.url = _checked_url(url)
        self._credential = credential.strip()
        if not (self._credential.isascii() and self._credential.isprintable()):
            raise OrchestratorError("The key or token has characters that none has; copy it again.")
        proxies = urllib.request.ProxyHandler({} if _in_no_proxy_range(self.url) else None)
        self._opener = urllib.request.build_opener(proxies, _NoRedirects, _Tls)

    def call(self, path: str, body: Any = None, **options: Any) -> Any:
        """POST `body` as JSON, or GET when there is none. An empty answer is None."""
        return self.send(path, None if body is None else to_json(body).encode(), **options)

    def send(self, path: str, data: Iterable[bytes] | bytes | None, **options: Any) -> Any:
        with self.open(path, data, **options) as response:
            answer = response.read()
        try:
            return json.loads(answer) if answer else None
        except ValueError:
            raise Unavailable(f"{self.url} did not answer as an Orchestrator does.") from None

    @contextmanager
    def open(
        self,
        path: str,
        data: Iterable[bytes] | bytes | None = None,
        headers: dict[str, str] | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> Iterator[HTTPResponse]:
        standard = {"Authorization": f"Bearer {self._credential}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/{path}", data, standard | (headers or {}))
        try:
            with self._opener.open(request, timeout=timeout) as response:
                yield response
        except urllib.error.HTTPError as answer:
            with answer:
                raise _failure(answer) from None
        except (OSError, HTTPException) as error:
            raise Unavailable(f"Cannot reach {self.url}: {getattr(error, 'reason', error)}.") from None


def persist(attempt: Callable[[], T], give_up: GiveUp | None = None) -> T:
    """Repeat `attempt` through an outage, until `give_up(error, failures so far)` says otherwise."""
    told = set()
    for failures in itertools.count(1):
        try:
            result = attempt()
            break
        except Unavailable as error:
            if give_up and give_up(error, failures):
                raise
            if str(error) not in told:
                told.add(str(error))
                logger.warning("%s Trying again until it answers.", error)
            time.sleep(max(error.retry_after, _pause(failures)))
    if failures > 1:
        logger.warning("The server answers again.")
    return result


def _pause(failures: int) -> float:
    # The random part keeps a fleet from coming back all in one instant.
    return min(0.25 * 1.5 ** min(failures, 20), LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1)


def _in_no_proxy_range(url: str) -> bool:
    """urllib reads only names in NO_PROXY. As in curl, a range covers an address, but never a name."""
    for entry in urllib.request.getproxies().get("no", "").replace(",", " ").split():
        with suppress(ValueError):
            if ipaddress.ip_address(urlsplit(url).hostname or "") in ipaddress.ip_network(
                entry, strict=False
            ):
                return True
    return False


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}{PAGE.sub('', parts.path).rstrip('/')}"
    except ValueError:
        pass
    raise OrchestratorError(f"'{url}' is not a server's address, such as http://127.0.0.1:8000.")


def _failure(answer: urllib.error.HTTPError) -> OrchestratorError:
    try:
        body = json.load(answer)
    except (ValueError, OSError, HTTPException):
        body = None
    details = body if isinstance(body, dict) else {}
    message = str(details.get("detail") or _sentences(body) or _status_line(answer))
    code = str(details.get("code", ""))
    if answer.code >= 500 or answer.code in (408, 429):
        wait = answer.headers.get("Retry-After", "")
        return Unavailable(message, answer.code, int(wait) if wait.isdecimal() else 0, code)
    return Refused(message, answer.code, code)


def _status_line(answer: urllib.error.HTTPError) -> str:
    if location := answer.headers.get("Location"):
        return f"{answer.url} redirects to {location}; use the server's own address."
    return f"{answer.url} answered {answer.code} {answer.reason}."


def _sentences(errors: Any) -> str:
    """Errors keyed by field, as one line."""
    if isinstance(errors, dict):
        return " ".join(f"{field}: {_sentences(value)}" for field, value in errors.items() if field != "code")
    if isinstance(errors, list):
        return " ".join(_sentences(error) for error in errors if error)
    return str(errors or "")
