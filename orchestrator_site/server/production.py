"""What the production commands `web`, `worker` and `beat` share."""

import logging
import os
import signal
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.db import DatabaseError, OperationalError, connection
from django.db.backends.signals import connection_created

from orchestrator_site import environment
from orchestrator_site.backup import unfinished
from orchestrator_site.server import database

logger = logging.getLogger(__name__)


def require_broker() -> None:
    if settings.CELERY_BROKER_URL == environment.MEMORY_BROKER:
        raise ImproperlyConfigured(
            "A separate worker or beat needs a broker: set CELERY_BROKER_URL, such as redis://HOST:6379/0."
        )


def check_database() -> None:
    """A database that is down or not migrated gets only a warning, so that hosts may boot in any order."""
    try:
        database.require_ready()
    except database.NewerRelease:
        raise
    except (ImproperlyConfigured, DatabaseError) as error:
        logger.warning("%s", error)
        _check_once_reachable()
    else:
        unfinished.refuse()
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()  # type: ignore[attr-defined]  # its threads would not survive a fork


def _check_once_reachable() -> None:
    """Ends the service if the database that it has waited for turns out to be newer, or half restored."""
    service = os.getpid()  # under gunicorn, the processes that connect are its children

    def check(**kwargs: Any) -> None:
        try:
            database.refuse_if_newer()
            unfinished.refuse()
        except (database.NewerRelease, CommandError) as refusal:
            logger.error("%s", refusal)
            connection.close()
            os.kill(service, signal.SIGTERM)
            # Until the service has stopped, every part of it takes the database for unavailable.
            raise OperationalError(str(refusal)) from None
        connection_created.disconnect(check)

    connection_created.connect(check, weak=False)
