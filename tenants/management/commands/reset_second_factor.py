from typing import Any

from django.core.management import CommandParser

from tenants.management.arguments import user_named
from tenants.management.sign_in import SignInCommand
from tenants.sign_on import second_factor


class Command(SignInCommand):
    help = "Remove a user's authenticator app and recovery codes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")

    def handle(self, *, user: str, **options: Any) -> str:
        second_factor.reset(self.actor, user_named(user))
        return f"{user} has no second factor now."
