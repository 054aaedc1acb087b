from typing import Any

from django.core.management import CommandParser

from orchestrator_site.configuration import exporting
from orchestrator_site.management import options
from orchestrator_site.management.files import FileCommand
from tenants.access.actor import Actor
from tenants.management.arguments import add_tenant_option, tenant_named


class Command(FileCommand):
    help = "Print a tenant's configuration as YAML. It holds no keys and no values of secrets."

    def add_arguments(self, parser: CommandParser) -> None:
        options.add_for_export(parser)
        add_tenant_option(parser)

    def handle(self, *, tenant: str, folder: str | None, packages: bool, **given: Any) -> None:
        actor = Actor.for_command(tenant_named(tenant))
        export = exporting.export_with_notes(actor, folder=folder, packages=packages)
        self.write(export.text, given["output"])
        for note in export.notes:
            self.note(note)
