"""What the commands that read and write configuration have in common."""

from collections.abc import Mapping, Sized
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from orchestrator_site.configuration import deploying
from orchestrator_site.management import options
from tenants.models import DEFAULT_FOLDER

MAX_FILE_BYTES = 50 * 1024 * 1024


class FileCommand(BaseCommand):
    requires_system_checks = []

    def execute(self, *args: Any, **given: Any) -> Any:
        if given.get("url"):  # `orchestrator` handles --url itself, before it loads any settings.
            raise CommandError("Use the `orchestrator` command, and spell --url in full.")
        try:
            return super().execute(*args, **given)
        except ValidationError as error:
            raise CommandError("\n".join(["Nothing was changed.", *error.messages])) from None
        except OSError as error:
            raise CommandError(options.explain(error)) from None

    def read(self, name: str) -> str:
        data = options.read_bytes(name, MAX_FILE_BYTES)
        if len(data) > MAX_FILE_BYTES:
            raise CommandError(f"{name} is larger than the limit of 50 MB.")
        return deploying.text_of(data, name)

    def write(self, text: str, output: str | None) -> None:
        if output:
            options.write_bytes(output, text.encode())
        else:
            if hasattr(self.stdout, "reconfigure"):  # YAML is UTF-8, whatever the console's locale is.
                self.stdout.reconfigure(encoding="utf-8")
            self.stdout.write(text, ending="")

    def note(self, text: str) -> None:
        self.stderr.write(text, self.style.WARNING)


class ImportCommand(FileCommand):
    """Turns another system's files into YAML for `apply`."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--folder", default=DEFAULT_FOLDER, help="where it all goes; default: %(default)s"
        )
        parser.add_argument("--output", "-o", metavar="FILE", help="write the YAML there instead")

    def report(self, notes: list[str], entries: Mapping[str, Sized], advice: str) -> None:
        for note in notes:
            self.note(note)
        counts = ", ".join(f"{section}: {len(listed)}" for section, listed in entries.items())
        self.note(f"Listed {counts}. {advice}")
