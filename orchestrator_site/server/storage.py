"""Trying the bucket as a web server starts."""

import io
import logging
from contextlib import suppress
from typing import cast
from uuid import uuid4

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import storages

from core.storage import Place, StorageUnavailable
from jobs.packages.storage import FOLDER

logger = logging.getLogger(__name__)


def check() -> None:
    """Refuses wrong settings. A bucket that is down gets only a warning, so hosts may boot in any order."""
    if "bucket" not in storages.backends:
        return
    # Not Django's shared storage object, whose connections would not survive a fork.
    bucket = cast(Place, storages.create_storage(settings.STORAGES["bucket"]))
    probe = f"{FOLDER}/{uuid4().hex}.draft"
    try:
        with bucket.staged(probe, io.BytesIO(b"probe")) as keep:
            keep()
        bucket.read(probe).close()
        bucket.remove(probe)
        with suppress(FileNotFoundError):  # This takes the right to list.
            bucket.read(probe).close()
    except StorageUnavailable as error:
        if error.refused:
            raise ImproperlyConfigured(f"{error} Check the ORCHESTRATOR_S3_ settings.") from None
        logger.warning("Packages and job files must wait until the bucket answers.")
