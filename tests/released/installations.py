"""Opens a release's database and data folder in the process of the tests."""

import shutil
import uuid
from contextlib import contextmanager
from zipfile import ZipFile

from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.test import override_settings


class Installation:
    """A database and a data folder of its own, which this process can use in place of the suite's."""

    def __init__(self, request, home):
        self.request, self.home = request, home
        self.postgres = request.getfixturevalue("postgres") if connection.vendor == "postgresql" else None
        self.name = f"released_{uuid.uuid4().hex}" if self.postgres else str(home / "orchestrator.sqlite3")

    def create(self, *options):
        if self.postgres:
            self.postgres.run(
                "createdb", "--maintenance-db", self.postgres.url("postgres"), *options, self.name
            )
        return self

    def unpack(self, backup):
        """Without today's `restore`, so that the database is just as the release left it."""
        with ZipFile(backup) as archive:
            archive.extractall(self.home)
        if self.postgres:
            dump = (self.home / "database").read_bytes()
            self.postgres.run(
                "pg_restore", "--no-owner", "--dbname", self.postgres.url(self.name), input=dump
            )
        else:
            (self.home / "database").rename(self.name)
        return self

    @contextmanager
    def copy_in_use(self, home):
        shutil.copytree(self.home, home, dirs_exist_ok=True)
        copy = Installation(self.request, home).create("--template", self.name)
        with copy.in_use():
            yield
        if self.postgres:
            self.postgres.drop_database(copy.name)

    @contextmanager
    def in_use(self):
        key = self.home / "secret-key"
        keys = {"SECRET_KEY": key.read_text().strip()} if key.exists() else {}
        files = {"ORCHESTRATOR_HOME": self.home, "ENCRYPTION_KEY_FILE": self.home / "encryption-keys"}
        usual = connection.settings_dict["NAME"]
        _connect_to(self.name)
        try:
            with override_settings(**keys, **files):
                yield
        finally:
            _connect_to(usual)


def _connect_to(name):
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()
    connection.settings_dict["NAME"] = name
    ContentType.objects.clear_cache()


def all_rows():
    """By table and primary key, each row as the database gives it."""
    found = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            keys = connection.introspection.get_primary_key_columns(cursor, table)
            cursor.execute(f"SELECT * FROM {table}")
            columns = [column[0] for column in cursor.description]
            rows = [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
            found[table] = {tuple(row[key] for key in keys): row for row in rows}
    return found
