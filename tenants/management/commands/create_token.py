from argparse import ArgumentTypeError
from datetime import UTC, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser

from core.limits import YEARS
from tenants import clock
from tenants.access import tokens
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.management.arguments import add_tenant_option, tenant_named, user_named
from tenants.models import Channel

MOST_DAYS = 36_500
FLAGS = {"name": "--name", "scopes": "--scope", "expires_at": "--expires"}


def expiry(text: str) -> datetime:
    days = text.removesuffix("d")
    try:
        if text.endswith("d") and 1 <= int(days) <= MOST_DAYS:
            return clock.now() + timedelta(days=int(days))
        if (instant := datetime.fromisoformat(text)).year in YEARS:
            return instant.replace(tzinfo=instant.tzinfo or UTC).astimezone(UTC)
    except ValueError:
        pass
    raise ArgumentTypeError("give a number of days, such as 90d, or a time, such as 2030-01-31T09:00Z")


class Command(BaseCommand):
    help = "Print a new API token for a user."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")
        add_tenant_option(parser)
        parser.add_argument("--name", default="command line", help="what the list of tokens calls it")
        parser.add_argument(
            "--scope",
            action="append",
            help="read, queue:ID:add, queue:ID:work or trigger:ID:start; repeat it for several. "
            "Default: all that the user may do",
        )
        parser.add_argument(
            "--expires",
            type=expiry,
            metavar="WHEN",
            help="in so many days, such as 90d, or at an ISO 8601 date or time, in UTC unless it has an "
            "offset. Default: never",
        )

    def handle(self, *, user: str, tenant: str, name: str, **options: Any) -> None:
        owner, place = user_named(user), tenant_named(tenant)
        if not Actor.for_user(owner, place, Channel.COMMAND).has_anywhere(Right.READ):
            raise CommandError(f"{user} has no role in tenant {tenant}, so a token could do nothing.")
        limits: dict[str, Any] = {"scopes": options.get("scope") or (), "expires_at": options.get("expires")}
        try:
            self.stdout.write(tokens.create_token(Actor.for_command(place), owner, name, **limits)[1])
        except ValidationError as error:
            causes = (f"{FLAGS[field]}: {' '.join(texts)}" for field, texts in error.message_dict.items())
            raise CommandError(" ".join(causes)) from error
