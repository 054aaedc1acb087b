"""Tests commit for real, since evaluation happens after commit. The tables are emptied after each."""

from functools import cache

import pytest
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction

from core.db import append_only
from queues.search.sql import BACKLOG, FTS
from tenants import tenancy
from tenants.models import DEFAULT_TENANT
from tests.support import migrated
from tests.support.programs import Postgres

KEPT = {"django_migrations", "django_content_type", "auth_permission"}


@pytest.fixture(scope="session")
def postgres():
    with Postgres(jit=False) as server:
        yield server


@pytest.fixture(scope="session")
def django_db_setup(request, django_test_environment, django_db_blocker):
    if settings.TEST_DATABASE == "postgresql":
        server = request.getfixturevalue("postgres")
        connection.settings_dict["PORT"] = server.port
        migrated.load_postgresql(server, server.url("postgres"))
    else:
        migrated.copy_sqlite(connection.settings_dict["NAME"])
    django_db_blocker.unblock()
    call_command("migrate", verbosity=0, skip_checks=True)
    yield
    connection.close()
    if settings.TEST_DATABASE == "postgresql":
        connection.close_pool()


@pytest.fixture(scope="session")
def first_rows(django_db_setup):
    """By table, the columns and rows of a new tenant. Putting them back is far quicker than making one."""
    with transaction.atomic():
        _empty_tables()
        tenancy.create_tenant(DEFAULT_TENANT)
    found = {}
    with connection.cursor() as cursor:
        for table in _tables():
            cursor.execute(f"SELECT * FROM {table}")
            if rows := cursor.fetchall():
                found[table] = [column[0] for column in cursor.description], rows
    return found


@pytest.fixture
def db(first_rows):
    yield
    _reset_to(first_rows)


@pytest.fixture(scope="module")
def module_db(first_rows):
    """For a module whose tests share their rows."""
    yield
    _reset_to(first_rows)


@transaction.atomic
def _reset_to(first_rows):
    _empty_tables()
    with connection.cursor() as cursor:
        for table, (columns, rows) in first_rows.items():
            names, places = (
                ", ".join(map(connection.ops.quote_name, columns)),
                ", ".join(["%s"] * len(columns)),
            )
            for row in rows:
                cursor.execute(f"INSERT INTO {table} ({names}) VALUES ({places})", row)


def _empty_tables():
    """Call it in a transaction. It gets past the guards of the audit log, and leaves them in place."""
    # Deleting items adds to the backlog of SQLite's text index, so that comes last.
    deletions = [f"DELETE FROM {table}" for table in [*_tables(), BACKLOG]]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # No trigger fires for a replica. Dropping the guards would make every session plan anew.
            role = "SET LOCAL session_replication_role"
            cursor.execute("; ".join([f"{role} = replica", *deletions, f"{role} = origin"]))
            return
        for model in apps.get_models():
            if getattr(model, "append_only", False):
                cursor.execute(f"DROP TRIGGER {model._meta.db_table}_no_delete")
        for deletion in deletions:
            cursor.execute(deletion)
    append_only.install_guards()


@cache
def _tables():
    """SQLite's text index follows its entries by itself."""
    return [
        name
        for name in connection.introspection.table_names()
        if name not in KEPT and not name.startswith(FTS)
    ]
