from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from jobs.secrets import encryption
from jobs.secrets.editor import encrypt_all_again


class Command(BaseCommand):
    help = (
        "Make a new encryption key and move every secret to it. "
        "With ORCHESTRATOR_ENCRYPTION_KEYS set, move them to the first key there."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--forget-old-keys",
            action="store_true",
            help="make no new key, and remove all but the newest; older backups then lose their secrets",
        )

    def handle(self, *args: Any, forget_old_keys: bool, **options: Any) -> None:
        own_file = not settings.ENCRYPTION_KEYS
        if forget_old_keys and not own_file:
            raise CommandError("Take the old keys out of ORCHESTRATOR_ENCRYPTION_KEYS yourself.")
        try:
            if own_file and not forget_old_keys:
                encryption.add_key()
            count = encrypt_all_again()
            if forget_old_keys:
                encryption.forget_old_keys()
        except (encryption.Unreadable, OSError) as error:
            raise CommandError(error) from None
        self.stdout.write(f"Secrets encrypted with the newest key: {count}.")
