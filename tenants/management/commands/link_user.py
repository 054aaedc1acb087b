from typing import Any

from django.core.management import CommandError, CommandParser

from tenants.management.arguments import user_named
from tenants.management.sign_in import SignInCommand
from tenants.sign_on import identities
from tenants.sign_on.claims import LONGEST_SUBJECT


class Command(SignInCommand):
    help = "Give a user an identity at the single sign-on provider, in place of their password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")
        how = parser.add_mutually_exclusive_group(required=True)
        how.add_argument("--from-user", help="the user whom single sign-on made, who is then deactivated")
        how.add_argument("--subject", help="the provider's `sub` claim")
        how.add_argument("--undo", action="store_true", help="remove the user's identity")

    def handle(
        self, *, user: str, from_user: str | None, subject: str | None, undo: bool, **options: Any
    ) -> str:
        if undo:
            identities.unlink(self.actor, user_named(user))
            return f"{user} has no way in now. `orchestrator changepassword {user}` gives them a password."
        if from_user is not None:
            identities.link(self.actor, user_named(user), holder=user_named(from_user))
        elif subject and len(subject) <= LONGEST_SUBJECT:
            identities.link(self.actor, user_named(user), subject=subject)
        else:
            raise CommandError(f"--subject must have from 1 to {LONGEST_SUBJECT} characters.")
        return f"{user} signs in through the provider now."
