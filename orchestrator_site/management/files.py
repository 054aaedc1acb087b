"""What the commands that read and write configuration have in common."""

from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from orchestrator_site.configuration import deploying
from orchestrator_site.management import options

MAX_FILE_BYTES = 50 * 1024 * 1024


class FileCommand(BaseCommand):
    requires_system_checks = []

    def execute(self, *args: Any, **given: Any) -> Any:
        if given.get("url"):  # `orchestrator` takes that way before it loads any settings.
            raise CommandError("Use the `orchestrator` command, and spell --url in full.")
        try:
            return super().execute(*args, **given)
        except ValidationError as error:
            raise CommandError("\n".join(["Nothing was changed.", *error.messages])) from None
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}.") from None

    def read(self, name: str) -> str:
        data = options.read_bytes(name, MAX_FILE_BYTES)
        if len(data) > MAX_FILE_BYTES:
            raise CommandError(f"{name} is larger than the limit of 50 MB.")
        return deploying.text_of(data, name)

    def write(self, text: str, output: str | None) -> None:
        if output:
            Path(output).write_text(text, encoding="utf-8")
        else:
            if hasattr(self.stdout, "reconfigure"):  # YAML is UTF-8, whatever the console's locale is.
                self.stdout.reconfigure(encoding="utf-8")
            self.stdout.write(text, ending="")

    def note(self, text: str) -> None:
        self.stderr.write(text, self.style.WARNING)
