from typing import Any

from django.core.management import CommandError, CommandParser

from core import zones
from orchestrator_site.crontab import importing
from orchestrator_site.management.files import ImportCommand

NAMES_USERS = {"user": False, "system": True}


class Command(ImportCommand):
    help = "Turn crontabs into YAML for `apply`. It changes nothing itself."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", metavar="FILE", nargs="+", help="or - for standard input")
        parser.add_argument(
            "--format",
            choices=NAMES_USERS,
            help="system if each line names a user; default: tell by the file",
        )
        parser.add_argument("--timezone", metavar="ZONE", help="that of cron's host; default: this host's")
        parser.add_argument(
            "--machine", default="", help="run the jobs only on this machine, which must exist"
        )
        super().add_arguments(parser)

    def handle(self, *, files: list[str], timezone: str | None, output: str | None, **options: Any) -> None:
        zone = zones.find_zone(timezone) if timezone else zones.host_zone()
        if zone is None:
            raise CommandError(f"{timezone} is not a time zone such as Europe/Berlin.")
        choices = importing.Choices(
            options["folder"], zone, options["machine"], NAMES_USERS.get(options["format"])
        )
        draft = importing.draft_from(((name, self.read(name)) for name in dict.fromkeys(files)), choices)
        self.write(draft.as_yaml(), output)
        lost = f"Lines left out: {draft.left_out}; see above. " if draft.left_out else ""
        self.report(draft.notes, draft.entries, f"{lost}Run `apply`, then enable the triggers.")
