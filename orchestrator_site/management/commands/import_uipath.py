from typing import Any

from django.core.management import CommandParser

from orchestrator_site.management.files import ImportCommand
from orchestrator_site.uipath.importer import answers, importing


class Command(ImportCommand):
    help = "Turn saved JSON answers of UiPath Orchestrator into YAML for `apply`. It changes nothing itself."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", metavar="FILE", nargs="+", help=", ".join(answers.TELLTALES))
        super().add_arguments(parser)

    def handle(self, *, files: list[str], folder: str, output: str | None, **options: Any) -> None:
        draft = importing.draft_from(answers.read((name, self.read(name)) for name in files), folder)
        self.write(draft.as_yaml(), output)
        lost = f"Left out altogether: {draft.left_out}; see above. " if draft.left_out else ""
        self.report(draft.notes, draft.entries, f"{lost}Replace each TODO with a command, then run `apply`.")
