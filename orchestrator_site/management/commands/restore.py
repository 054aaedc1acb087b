from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser, call_command

from core.storage import StorageUnavailable
from orchestrator_site.backup import aftermath, archive
from orchestrator_site.server import database


class Command(BaseCommand):
    help = "Put a backup into an empty database and its data folder. Triggers are paused and robots drained."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument(
            "--resume", action="store_true", help="neither pause nor drain: nothing has run since the backup"
        )

    def handle(self, *, file: Path, resume: bool, **options: Any) -> None:
        database.require_reachable()
        try:
            made_at = archive.restore(file)
        except StorageUnavailable as error:
            raise CommandError(f"{error} Mend that, and run this command again.") from error
        except OSError as error:
            raise CommandError(f"Cannot restore {file} ({error.strerror}).") from error
        try:
            call_command("migrate", verbosity=0, skip_checks=True)
        except database.NewerRelease:
            raise CommandError(
                "This backup was made by a newer release: install that release, and run this command again."
            ) from None
        aftermath.settle(made_at, hold=not resume)
        self.stdout.write(f"Restored the backup of {made_at:%Y-%m-%d %H:%M:%S %Z}.")
        if not resume:
            self.stdout.write("Triggers are paused and robots are drained, so that nothing runs twice.")
