from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection

from core.storage import StorageUnavailable
from orchestrator_site import environment
from orchestrator_site.backup import archive, unfinished
from orchestrator_site.server import database


class Command(BaseCommand):
    help = "Write the database, keys, packages and job files to one file. The server may keep running."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        database.require_reachable()
        unfinished.refuse()
        # Not `require_ready`: the time to back up is before migrating.
        if not connection.introspection.table_names():
            raise CommandError(f"The database {database.describe()} is empty: there is nothing to back up.")
        if file.exists():
            raise CommandError(f"{file} exists already: name a new file.")
        try:
            missing = archive.write(file)
        except StorageUnavailable as error:
            raise CommandError(f"{error} No backup was written.") from error
        except OSError as error:
            raise CommandError(f"Cannot write {file} ({error.strerror}).") from error
        self.stdout.write(f"Wrote {file}. It holds keys: keep it private.")
        if missing:
            self.stderr.write(
                f"It lacks packages or job files that are not in storage: {len(missing)}, such as "
                f"{missing[0]}. If the server uses a bucket, set the same ORCHESTRATOR_S3_ variables here."
            )
        if settings.ENCRYPTION_KEYS:
            self.stdout.write("ORCHESTRATOR_ENCRYPTION_KEYS is not in it: back that up too.")
        if environment.text("ORCHESTRATOR_SECRET_KEY"):
            self.stdout.write(
                "ORCHESTRATOR_SECRET_KEY is not in it: the audit log verifies only with that key."
            )
