"""Writing a backup, and putting one back into an empty installation."""

import json
import os
import tempfile
import zlib
from datetime import datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from orchestrator_site import environment
from orchestrator_site.backup import snapshots, stored_files, unfinished
from orchestrator_site.home import stored_key
from orchestrator_site.server import database
from tenants import clock

FORMAT = 1
MANIFEST, SNAPSHOT = "manifest.json", "database"
KEYS = ("secret-key", "encryption-keys")


def write(file: Path) -> list[str]:
    """The file appears whole or not at all, and only its owner can read it.

    Returns the packages and job files that the database names and storage lacks.
    """
    wanted = stored_files.names_in_use()
    manifest = {"format": FORMAT, "database": connection.vendor, "made_at": clock.now().isoformat()}
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        snapshot, draft = Path(scratch, SNAPSHOT), Path(scratch, "draft")
        snapshots.dump(snapshot)  # first: a file is stored before any row names it
        draft.touch(0o600)
        with draft.open("wb") as stream:
            with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(MANIFEST, json.dumps(manifest))
                archive.write(snapshot, SNAPSHOT)
                _add_keys(archive)
                missing = wanted - stored_files.add_to(archive)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    return sorted(missing and missing & stored_files.names_in_use())


def restore(file: Path) -> datetime:
    """Returns when the backup was made. Data that an interrupted restore of it has loaded is kept."""
    loaded = set(connection.introspection.table_names()) - {unfinished.TABLE}
    with tempfile.TemporaryDirectory(dir=settings.ORCHESTRATOR_HOME) as scratch:
        made_at, keys = _unpack(file, Path(scratch))
        if loaded and unfinished.backup_made_at() != made_at:
            advice = "restore into a new database or data folder"
            raise CommandError(f"The database {database.describe()} is not empty: {advice}.")
        # These come first, so that no database is left without its files or its keys.
        with ZipFile(file) as archive:
            stored_files.restore_from(archive)
        for name in keys:
            _move_home(Path(scratch, name), name)
        _use_restored_key()
        if not loaded:
            unfinished.clear()
            snapshots.load(Path(scratch, SNAPSHOT), first=unfinished.marking(made_at))
    return made_at


def _add_keys(archive: ZipFile) -> None:
    for name in KEYS:
        if (path := settings.ORCHESTRATOR_HOME / name).exists():
            archive.write(path, name, ZIP_STORED)


def _unpack(file: Path, folder: Path) -> tuple[datetime, list[str]]:
    """Every checksum is tested here, before anything is changed."""
    try:
        with ZipFile(file) as archive:
            made_at = _read_manifest(archive)
            keys = [name for name in archive.namelist() if name in KEYS]
            archive.extractall(folder, [SNAPSHOT, *keys])
            if damaged := archive.testzip():
                raise BadZipFile(damaged)
    except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
        raise CommandError(f"{file} is damaged, or was not made by `orchestrator backup`.") from None
    return made_at, keys


def _read_manifest(archive: ZipFile) -> datetime:
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format"] > FORMAT:
        raise CommandError("This backup was made by a later release: upgrade first.")
    if (kind := manifest["database"]) != connection.vendor:
        raise CommandError(f"This is a backup of {kind}, but the configured database is {connection.vendor}.")
    return datetime.fromisoformat(manifest["made_at"])


def _move_home(unpacked: Path, name: str) -> None:
    target = settings.ORCHESTRATOR_HOME / name
    unpacked.chmod(0o600)
    if target.exists():
        _keep_aside(target, unpacked.read_bytes())
    unpacked.replace(target)


def _use_restored_key() -> None:
    """This process began with the folder's earlier key, and has yet to sign audit entries."""
    if not environment.text("ORCHESTRATOR_SECRET_KEY"):
        settings.SECRET_KEY = stored_key(settings.ORCHESTRATOR_HOME / "secret-key")


def _keep_aside(key: Path, replacement: bytes) -> None:
    """The folder may have served another database, whose secrets only this key opens."""
    if key.read_bytes() != replacement:
        key.rename(key.with_name(f"{key.name}.replaced-{clock.now():%Y%m%dT%H%M%S}"))
