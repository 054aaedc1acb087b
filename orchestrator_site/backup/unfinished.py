"""The mark of a restore that has loaded a database and not yet paused it.

No service starts while the mark is there. It is a table, which is made before or with the restored data,
and dropped in the transaction that pauses the triggers.
"""

from datetime import datetime

from django.core.management import CommandError
from django.db import connection

from orchestrator_site.server import database

TABLE = "unfinished_restore"


def marking(made_at: datetime) -> str:
    """The SQL that sets the mark, for the backup that was made at this time."""
    return f"CREATE TABLE {TABLE} AS SELECT '{made_at.isoformat()}' AS made_at"


def backup_made_at() -> datetime | None:
    """None without the mark."""
    if TABLE not in connection.introspection.table_names():
        return None
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT made_at FROM {TABLE}")
        return datetime.fromisoformat(cursor.fetchone()[0])


def clear() -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {TABLE}")


def refuse() -> None:
    if backup_made_at():
        raise CommandError(
            f"A restore into {database.describe()} did not finish: run `orchestrator restore` again."
        )
