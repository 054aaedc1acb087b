from datetime import timedelta
from typing import Any

from django.core.management import CommandError, CommandParser
from django.urls import reverse

from tenants.links import whole_url
from tenants.management.arguments import user_named
from tenants.management.sign_in import SignInCommand
from tenants.sign_on import passwords

LONGEST = 24 * 60


class Command(SignInCommand):
    help = "While password sign-in is off, let one user sign in with their password for a while."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("--minutes", type=int, default=60, help="0 ends it now; default: %(default)s")

    def handle(self, *, user: str, minutes: int, **options: Any) -> str:
        if not 0 <= minutes <= LONGEST:
            raise CommandError(f"--minutes must be from 0 to {LONGEST}.")
        until = passwords.allow(self.actor, user_named(user), timedelta(minutes=minutes))
        if not minutes:
            return f"{user} can no longer sign in with a password."
        page = whole_url(reverse("admin:login"))
        return f"Until {until:%Y-%m-%d %H:%M} UTC, {user} can sign in at {page}?password"
