"""Saying in one sentence why the database cannot be used."""

import os
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader


class NewerRelease(ImproperlyConfigured):
    """This release would misread the data, or write rows that the newer one does not expect."""


def require_reachable() -> None:
    try:
        with connection.wrap_database_errors:
            _try_sqlite() if connection.vendor == "sqlite" else _try_postgresql()
    except DatabaseError as error:
        cause = str(error).splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .")
        raise ImproperlyConfigured(f"Cannot use the database {describe()}: {cause}.") from error


def require_ready() -> None:
    require_reachable()
    refuse_if_newer()
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise ImproperlyConfigured(
            f"The database {describe()} is not set up for this release: run `orchestrator migrate` first."
        )


def refuse_if_newer() -> None:
    """Raises NewerRelease if the database has had a migration that this release does not know."""
    loader = MigrationLoader(connection)
    squashed = {key for migration in loader.disk_migrations.values() for key in migration.replaces}
    if unknown := loader.applied_migrations.keys() - loader.disk_migrations.keys() - squashed:
        raise NewerRelease(
            f"A newer release has migrated the database {describe()} ({'.'.join(min(unknown))} is unknown "
            "here): install that release, or restore a backup from before the upgrade into an empty database."
        )


def describe() -> str:
    """Which database it is, without its password."""
    given = connection.settings_dict
    if connection.vendor == "sqlite":
        return str(given["NAME"])
    return f"{given['NAME']} at {given['HOST'] or 'localhost'}:{given['PORT'] or 5432}"


def _try_sqlite() -> None:
    file = Path(connection.settings_dict["NAME"])
    if not all(os.access(path, os.W_OK) for path in (file, file.parent) if path.exists()):
        raise DatabaseError("it or its folder is not writable")
    connection.close()
    connection.introspection.table_names()


def _try_postgresql() -> None:
    # Without the pool, which would only say that it timed out.
    connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
