"""In a burst, more triggers are due than can fire at once. Waiting behind it makes no run missed.

It is noted in the database, so that a second scheduler, a restarted one and an edit all judge alike.
"""

import threading
from datetime import datetime, timedelta

from tenants import heartbeats

# Shorter bursts are not noted, which spares them the write.
NOTED_AFTER = timedelta(seconds=heartbeats.EVERY)

# Set when this process has locked a full batch, so that its second firing thread takes the next one.
batch_was_full = threading.Event()


def note() -> None:
    """A batch has been fired, and triggers that were due with it still wait."""
    heartbeats.beat(heartbeats.BURST)


def began_at() -> datetime | None:
    """When the burst began that the schedulers are working through. A stall of theirs ends it."""
    burst = heartbeats.alive(heartbeats.BURST)
    return burst.up_since - NOTED_AFTER if burst else None
