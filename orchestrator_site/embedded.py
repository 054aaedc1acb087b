"""Web server, worker and scheduler as threads of one process."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import waitress
from celery.beat import EmbeddedService
from django.conf import settings
from django.core.management import CommandError

from jobs.waiting_room import room
from orchestrator_site.celery import app

STOP_SECONDS = 5


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host, port, family)[0][4]
        return socket.create_server(address, family=family, backlog=1024)
    except OSError as error:
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise CommandError(
            f"Cannot listen on {host}:{port} ({cause}): choose another with --host or --port."
        ) from error


@contextmanager
def web(listener: socket.socket) -> Iterator[None]:
    from orchestrator_site.wsgi import application  # importing it starts the web heartbeat

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that waits
    server = waitress.create_server(
        application,
        sockets=[listener],
        threads=settings.WEB_THREADS,
        connection_limit=1000,
        asyncore_use_poll=True,
        clear_untrusted_proxy_headers=False,  # the settings decide which of them to believe
    )
    threading.Thread(target=server.run, name="web", daemon=True).start()
    try:
        yield
    finally:
        room.close()
        server.task_dispatcher.shutdown(timeout=STOP_SECONDS)


@contextmanager
def worker() -> Iterator[None]:
    controller = app.WorkController(without_heartbeat=True, without_mingle=True, without_gossip=True)
    threading.Thread(target=controller.start, name="worker", daemon=True).start()
    try:
        yield
    finally:
        controller.pool.executor.shutdown(cancel_futures=True)


@contextmanager
def scheduler() -> Iterator[None]:
    beat = EmbeddedService(app, thread=True, scheduler_cls=settings.CELERY_BEAT_SCHEDULER)
    beat.start()
    try:
        yield
    finally:
        beat.service.stop()
        beat.join(STOP_SECONDS)
