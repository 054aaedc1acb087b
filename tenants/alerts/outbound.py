"""One HTTP request to an address that a user gave: a webhook's, or that of a calendar's feed."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

import httpx
from django.utils.translation import gettext as _

from tenants.alerts import addresses
from tenants.alerts.errors import Undelivered

TIMEOUT_SECONDS = 10
ADDRESSES_TRIED = 3


@contextmanager
def exchange(
    method: str, url: httpx.URL, headers: dict[str, str], body: bytes = b"", *, until: float | None = None
) -> Iterator[httpx.Response]:
    """One request to an address that the rules allow. The answer's body is not read yet.

    The connection is cut at `until`, a time of `time.monotonic`. Any failure is raised as Undelivered.
    """
    for address in addresses.resolve(url.raw_host.decode())[:ADDRESSES_TRIED]:
        end = until or time.monotonic() + 2 * TIMEOUT_SECONDS
        patience = max(min(TIMEOUT_SECONDS, end - time.monotonic()), 0.001)
        # No proxy from the environment: it would look the name up again.
        with httpx.Client(verify=_tls(), timeout=patience, trust_env=False) as client, _cut_at(end) as trace:
            request = client.build_request(
                method,
                url.copy_with(host=str(address)),
                content=body,
                headers={"Host": url.netloc.decode(), **headers},
                extensions={"sni_hostname": url.raw_host.decode(), "trace": trace},
            )
            try:
                yield client.send(request, stream=True)
                return
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                problem = _("Could not connect to %(host)s: %(error)s") % {"host": url.host, "error": error}
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise Undelivered(_("No answer came: %s") % error) from None
    raise Undelivered(problem)


@contextmanager
def _cut_at(end: float) -> Iterator[Callable[[str, Any], None]]:
    """A `trace` for httpx, whose timeout is for each read and would not end an answer that trickles in."""

    def cut(line: socket.socket) -> None:
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    def trace(event: str, details: Any) -> None:
        if event == "connection.connect_tcp.complete":
            # A copy, since TLS takes the socket itself over.
            line = cleanup.enter_context(details["return_value"].get_extra_info("socket").dup())
            timer = threading.Timer(end - time.monotonic(), cut, [line])
            cleanup.callback(timer.cancel)
            timer.start()

    with ExitStack() as cleanup:
        yield trace


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()  # honours SSL_CERT_FILE, for a private authority
