"""Web server, worker and scheduler as threads of one process."""

import ctypes
import gc
import platform
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery.beat import EmbeddedService
from django.conf import settings
from waitress.server import create_server

from jobs.robots.long_poll import room
from orchestrator_robot.signals import on_request_to_end
from orchestrator_site.celery import app
from orchestrator_site.server import storage
from orchestrator_site.server.request_threads import ThreadsOnDemand
from tenants import heartbeats

STOP_SECONDS = 5
M_ARENA_MAX = -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """Otherwise glibc gives the many threads heaps of their own, and each keeps what it has freed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def give_back_free_memory() -> None:
    """glibc keeps what migrations and the rest of the start-up have freed, which is some 20 MB."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def stop_on_signal() -> threading.Event:
    stop = threading.Event()
    on_request_to_end(lambda *_: stop.set())
    return stop


def wait_for(stop: threading.Event) -> None:
    while not stop.is_set():
        time.sleep(0.2)  # a signal that another thread catches would not end `stop.wait()`


@contextmanager
def web(listener: socket.socket) -> Iterator[None]:
    from orchestrator_site.wsgi import application  # importing it starts the web heartbeat

    storage.check()
    server = create_server(
        application,
        sockets=[listener],
        threads=0,
        connection_limit=1000,
        asyncore_use_poll=True,
        clear_untrusted_proxy_headers=False,  # the settings decide which of them to believe
    )
    server.task_dispatcher = ThreadsOnDemand(room.open(settings.MAX_WAITING_ROBOTS["waitress"]))
    threading.Thread(target=server.run, name="web", daemon=True).start()
    try:
        yield
    finally:
        room.close()
        server.task_dispatcher.shutdown(timeout=STOP_SECONDS)


@contextmanager
def worker() -> Iterator[None]:
    controller = app.WorkController(without_heartbeat=True, without_mingle=True, without_gossip=True)
    heartbeats.beat(heartbeats.WORKER)  # so that /healthz need not wait for its first task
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
