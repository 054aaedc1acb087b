"""Logging: lines of text or of JSON on stderr, which an outage cannot flood."""

import logging
import re
import threading
import time
from dataclasses import dataclass
from typing import Any

from django.db import InterfaceError, OperationalError

QUIET_SECONDS = 60
MESSAGES_REMEMBERED = 1000
VARYING = re.compile(r"[0-9a-f-]*[0-9][0-9a-f-]*")  # numbers and UUIDs
LINE_BREAKS = re.compile(r"[\r\n]\s*")
# A feed's secret is also known by its prefix, since its address may be mistyped.
SECRET_IN_PATH = re.compile(r"(/api/hooks/[^/\s]+/|/api/feeds/|/orcf_)[^\s]+")
FORMATS = {
    "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s", "datefmt": "%Y-%m-%dT%H:%M:%SZ"},
    "json": {
        "()": "pythonjsonlogger.json.JsonFormatter",
        "fmt": "%(levelname)s %(name)s %(process)d %(message)s",
        "rename_fields": {"levelname": "level", "name": "logger"},
        "timestamp": "time",
    },
}
LEVELS = ("debug", "info", "warning", "error")
# Their INFO has a line for every task or sign-in. The pool and waitress warn of every wait.
CHATTY = {
    "axes": "WARNING",
    "celery": "WARNING",
    "django_celery_beat": "WARNING",
    "kombu": "WARNING",
    "httpx": "WARNING",
    "waitress": "WARNING",
    "django.request": "ERROR",
    "psycopg.pool": "ERROR",
    "waitress.queue": "ERROR",
}


class Outage(ConnectionError):
    """Its message says all there is to know, so it is logged without a traceback."""


def configuration(format_name: str, level: str) -> dict[str, Any]:
    loggers: dict[str, Any] = {name: {"level": floor} for name, floor in CHATTY.items() if level != "debug"}
    loggers["oauthlib"] = {"level": "INFO"}  # Its DEBUG has the tokens that it issues.
    loggers["django"] = {"handlers": [], "level": "INFO"}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": FORMATS[format_name]},
        "filters": {"repeats": {"()": Repeats}},
        "handlers": {
            "stderr": {
                "class": "logging.StreamHandler",
                "formatter": "chosen",
                "filters": [plainly, "repeats"],
                "level": level.upper(),
            }
        },
        "root": {"handlers": ["stderr"], "level": level.upper()},
        "loggers": loggers,
    }


def plainly(record: logging.LogRecord) -> bool:
    """Leave out what libraries attach, which may hold a request's data, and the traceback of an outage."""
    for attached in ("request", "data"):
        vars(record).pop(attached, None)
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, OperationalError | InterfaceError | Outage):
        record.msg, record.args, record.exc_info = f"{record.getMessage()} ({error})", None, None
    # PostgreSQL's messages have several lines, and so may a user's text.
    text = LINE_BREAKS.sub(" ", record.getMessage().strip())
    record.msg, record.args = SECRET_IN_PATH.sub(r"\1…", text), None
    return True


@dataclass
class _Seen:
    at: float
    left_out: int = 0


class Repeats(logging.Filter):
    """Passes a warning or error once a minute, with a count of those like it that were left out."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, str, object], _Seen] = {}
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        message, now = record.getMessage(), time.monotonic()
        key = record.name, VARYING.sub("", message[:500]), record.exc_info and record.exc_info[0]
        with self._lock:
            seen = self._seen.get(key)
            if seen and now - seen.at < QUIET_SECONDS:
                seen.left_out += 1
                return False
            if len(self._seen) >= MESSAGES_REMEMBERED:
                del self._seen[next(iter(self._seen))]
            self._seen[key] = _Seen(now)
        if seen and seen.left_out:
            record.msg, record.args = f"{message} (after {seen.left_out} more like it)", None
        return True
