import sys
from typing import Any

from django.core.management import CommandError, CommandParser

from orchestrator_site.configuration import deploying
from orchestrator_site.management import options
from orchestrator_site.management.files import FileCommand
from tenants.access.actor import Actor
from tenants.management.arguments import add_tenant_option, tenant_named


class Command(FileCommand):
    help = "Make a tenant's configuration, or one folder's, match a YAML file: all of it, or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        options.add_for_apply(parser)
        add_tenant_option(parser)

    def execute(self, *args: Any, **given: Any) -> Any:
        try:
            return super().execute(*args, **given)
        except CommandError as error:
            if given["check"]:
                error.returncode = options.CHECK_FAILED
            raise

    def handle(self, *, file: str, values: str | None, tenant: str, **given: Any) -> None:
        actor = Actor.for_command(tenant_named(tenant))
        chosen = deploying.Options(**{name: given[name] for name in (*options.FLAGS, "folder", "reason")})
        texts = self.read(file), None if values is None else self.read(values)
        changes = deploying.deploy(actor, options.shown_name(file), *texts, chosen, self.stdout.write)
        if chosen.check and changes:
            sys.exit(options.DRIFT)
