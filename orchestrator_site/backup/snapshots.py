"""A consistent copy of the live database, and the way back."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from django.core.management import CommandError
from django.db import connection

LIBPQ_OPTIONS = ("dbname", "user", "host", "port", "service", "passfile", "connect_timeout")


def dump(file: Path) -> None:
    if connection.vendor == "postgresql":
        _run("pg_dump", "--format=custom", f"--file={file}")
        return
    connection.ensure_connection()
    with connection.wrap_database_errors, closing(sqlite3.connect(file)) as copy:
        connection.connection.backup(copy)


def load(file: Path, first: str) -> None:
    """All or nothing. The data is never there without what the SQL statement `first` makes."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(first)
        _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(file))
        return
    connection.ensure_connection()
    with connection.wrap_database_errors, closing(sqlite3.connect(file)) as copy:
        copy.execute(first)
        copy.backup(connection.connection)


def _run(program: str, *arguments: str) -> None:
    from psycopg.conninfo import make_conninfo  # of the production extra

    given = connection.get_connection_params()
    target = {name: value for name, value in given.items() if name in LIBPQ_OPTIONS or name.startswith("ssl")}
    # Not an argument, which other users could read.
    password = {"PGPASSWORD": given["password"]} if "password" in given else {}
    command = [program, "--no-password", f"--dbname={make_conninfo(**target)}", *arguments]
    try:
        subprocess.run(command, env=os.environ | password, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise CommandError(f"{program} is not on the PATH: install PostgreSQL's client programs.") from None
    except subprocess.CalledProcessError as error:
        raise CommandError(f"{program} failed: {' '.join(error.stderr.split())}") from None
