"""Packages and job files, between storage and a backup."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from zipfile import ZipFile, ZipInfo

from django.db import connection

from core import storage
from jobs.files import stored
from jobs.models import JobFile, Package
from jobs.packages import storage as packages

NAME = re.compile(rf"{packages.FOLDER}/[0-9a-f]+\.zip|{stored.FOLDER}/{stored.NAME}")


def names_in_use() -> set[str]:
    """A backup may be made before migrating, so a table may not be there yet."""
    tables = connection.introspection.table_names()
    sources = {Package: packages.names_in_use, JobFile: stored.names_in_use}
    return {name for model, names in sources.items() if model._meta.db_table in tables for name in names()}


def add_to(archive: ZipFile) -> set[str]:
    """Returns the names that it added."""
    added = set()
    for name in _stored_names():
        if name not in added:
            # A file that nothing uses may just have been removed.
            with suppress(FileNotFoundError), storage.read(name) as file:
                with archive.open(ZipInfo(name, time.localtime()[:6]), "w") as copy:
                    shutil.copyfileobj(file, copy)
                added.add(name)
    return added


def restore_from(archive: ZipFile) -> None:
    for name in filter(NAME.fullmatch, archive.namelist()):
        with archive.open(name) as file:
            storage.save(name, file)


def _stored_names() -> Iterator[str]:
    for place in storage.places():
        for folder in (packages.FOLDER, stored.FOLDER):
            yield from filter(NAME.fullmatch, place.names(folder))
