"""Gunicorn, with threads for the robots' long polls."""

import gc
import logging
import resource
import signal
import socket
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.urls import reverse
from gunicorn.app.base import BaseApplication
from gunicorn.http import message

from jobs.robots.long_poll import room
from orchestrator_site.server import storage

KEPT_ALIVE = 1000
LONGEST_REQUEST_LINE = 256 * 1024  # as in waitress; it holds the longest $filter, percent-encoded

logger = logging.getLogger(__name__)


class Gunicorn(BaseApplication):
    def __init__(self, listener: socket.socket, workers: int) -> None:
        storage.check()
        threads = room.open(settings.MAX_WAITING_ROBOTS["gunicorn"])
        # Every waiting robot is an open file, and the usual soft limit is 1,024.
        _soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS refuses its own "unlimited"
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
        # Gunicorn's own setting offers at most 8,190 bytes, or else no limit at all.
        message.MAX_REQUEST_LINE = LONGEST_REQUEST_LINE
        self.options = {
            "bind": f"fd://{listener.detach()}",
            "workers": workers,
            "worker_class": "gthread",
            "threads": threads,
            "worker_connections": threads + KEPT_ALIVE,
            "limit_request_line": LONGEST_REQUEST_LINE,
            "logconfig_dict": _logging(),
            "control_socket_disable": True,
            "post_worker_init": _worker_started,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from orchestrator_site.wsgi import application  # in each worker: it starts the web heartbeat

        reverse("admin:index")  # imports every view now, not during the first request
        gc.freeze()  # or each full collection would walk all of that, while every request waits
        return application


def _logging() -> dict[str, Any]:
    own = {"gunicorn.error": {"propagate": True}, "gunicorn.access": {"level": "WARNING"}}
    return {**settings.LOGGING, "loggers": settings.LOGGING["loggers"] | own}


def _worker_started(worker: Any) -> None:
    def on_sigterm(*arguments: Any) -> None:
        worker.handle_exit(*arguments)
        room.close()  # or the stop would wait for every long poll

    signal.signal(signal.SIGTERM, on_sigterm)
    logger.info("A web process is serving.")
