"""Removing stored files that no row names."""

import io
import logging
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.translation import gettext as _

from core import storage
from core.storage import Place, StorageUnavailable
from tenants import alerts
from tenants.models import Tenant

GRACE = timedelta(hours=1)  # A file is stored before its row is committed.
BATCH = 500
OWNER = "owner"

UsedAmong = Callable[[Collection[str]], Collection[str]]

logger = logging.getLogger(__name__)


def remove_unused(folder: str, pattern: str, used_among: UsedAmong) -> None:
    """Remove the folder's unused files that match `pattern`. Someone may keep other things there too."""
    for place in storage.places():
        try:
            trouble = why_not_ours(place) if place is storage.bucket() else ""
            trouble = trouble or _sweep(place, folder, re.compile(f"{folder}/({pattern})"), used_among)
        except StorageUnavailable as error:
            trouble = str(error)
        if trouble:
            _alert(trouble)


def why_not_ours(bucket: Place) -> str:
    """Why this bucket must not be swept, or "" if it may. An unmarked one is marked as this database's.

    If two installations shared a bucket, each would take the other's files for unused, and remove them.
    """
    # No two databases were made in the same microsecond, and a backup carries the time along.
    made = MigrationRecorder.Migration.objects.earliest("pk").applied
    ours = f"The Orchestrator database that was made at {made.timestamp():.6f}\n".encode()
    try:
        with bucket.read(OWNER) as mark:
            if mark.read(len(ours) + 1) == ours:
                return ""
    except FileNotFoundError:
        storage.save(OWNER, io.BytesIO(ours))
        return ""
    return _(
        "Another installation uses %(place)s. Give each a bucket or prefix of its own. If the other is "
        "gone and its files may go too, delete the object “%(mark)s” there."
    ) % {"place": bucket.label, "mark": OWNER}


def _sweep(place: Place, folder: str, pattern: re.Pattern[str], used_among: UsedAmong) -> str:
    """Goes on past a file that cannot be removed, and returns why not."""
    names, trouble = filter(pattern.fullmatch, place.names(folder)), ""
    while batch := set(islice(names, BATCH)):
        for name in batch.difference(used_among(batch)):
            try:
                with suppress(FileNotFoundError):  # Its upload has just ended, or another worker was quicker.
                    if place.stored_at(name) < timezone.now() - GRACE:
                        place.remove(name)
            except StorageUnavailable as error:
                if place is storage.bucket() and not error.refused:
                    raise  # Every further file would wait for the same timeout.
                trouble = str(error)
    return trouble


def _alert(trouble: str) -> None:
    message = _("Housekeeping could not remove unused files, and keeps trying. %s") % trouble
    logger.error("%s", message)
    # Storage is the whole installation's, so its first tenant is told.
    alerts.report(alerts.Kind.HOUSEKEEPING, "storage", Tenant.objects.earliest("pk"), message)
