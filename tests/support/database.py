"""Tests commit for real, since evaluation happens after commit. The tables are emptied after each."""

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
    with Postgres() as server:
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


@pytest.fixture
def db(django_db_setup):
    yield
    reset_database()


@pytest.fixture(scope="module")
def module_db(django_db_setup):
    """For a module whose tests share their rows."""
    yield
    reset_database()


@transaction.atomic
def reset_database():
    guarded = [model._meta.db_table for model in apps.get_models() if getattr(model, "append_only", False)]
    with connection.cursor() as cursor:
        for table in guarded:
            if connection.vendor == "postgresql":
                cursor.execute(f"DROP TRIGGER append_only ON {table}")
            else:
                cursor.execute(f"DROP TRIGGER {table}_no_delete")
        # SQLite's text index follows the entries by itself, and deleting items adds to the backlog.
        tables = {each for each in connection.introspection.table_names() if not each.startswith(FTS)}
        for table in [*tables - KEPT, BACKLOG]:
            cursor.execute(f"DELETE FROM {table}")
    append_only.install_guards()
    tenancy.create_tenant(DEFAULT_TENANT)
