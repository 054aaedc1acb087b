"""Signs of life from the web, scheduler and worker processes."""

import logging
import threading
import time
from datetime import timedelta

from django.db import Error, connection, transaction

from core.db import locking
from tenants import clock
from tenants.models import Heartbeat

WEB, SCHEDULER, WORKER = "web", "scheduler", "worker"
BURST = "burst"  # No process: it beats while the schedulers have more due triggers than fit in a batch.
EVERY = 5  # seconds
SILENCE = timedelta(seconds=30)

logger = logging.getLogger(__name__)


@transaction.atomic
def beat(part: str) -> Heartbeat:
    now = clock.now()
    heartbeat, _ = locking.locked(Heartbeat.objects.all()).get_or_create(
        part=part, defaults={"at": now, "up_since": now}
    )
    if now - heartbeat.at > SILENCE:
        heartbeat.was_down_since, heartbeat.up_since = heartbeat.at, now
    heartbeat.at = now
    heartbeat.save()
    return heartbeat


def alive(part: str) -> Heartbeat | None:
    """The part's heartbeat, unless it has gone silent."""
    return Heartbeat.objects.filter(part=part, at__gte=clock.now() - SILENCE).first()


def keep_beating(part: str) -> None:
    threading.Thread(target=_beat_for_ever, args=[part], name="heartbeat", daemon=True).start()


def _beat_for_ever(part: str) -> None:
    while True:
        try:
            _replace_dead_connections()
            beat(part)
        except Error as error:
            logger.warning("The database does not answer: %s", error)
        finally:
            connection.close()
        time.sleep(EVERY)


def _replace_dead_connections() -> None:
    """After PostgreSQL restarts, requests would otherwise try each dead connection in turn, and time out."""
    pool = getattr(connection, "pool", None)
    if pool and not pool.closed:
        pool.check()
