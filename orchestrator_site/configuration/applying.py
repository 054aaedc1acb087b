"""Making a tenant match a file, through the editors and in one transaction.

Every apply is first rehearsed on a private copy of the configuration, which locks nothing. A dry run ends
there. The real apply leaves unchanged entries alone, and makes what is new before it changes anything, since
a change holds its locks until the commit.
"""

from collections.abc import Callable

from django.db import transaction

from core.db import scratch
from orchestrator_site.configuration import ordering, rehearsal, rights
from orchestrator_site.configuration.apply_pass import ApplyPass
from orchestrator_site.configuration.differences import Change
from orchestrator_site.configuration.document import Document
from orchestrator_site.configuration.sections import FOLDERS
from tenants import clock
from tenants.access.actor import Actor


def apply(
    actor: Actor,
    document: Document,
    *,
    dry_run: bool = False,
    check: bool = False,
    prune: bool = False,
    move_triggers: bool = False,
    keep_enabled: bool = False,
    warn: Callable[[str], object] | None = None,
) -> list[Change]:
    """Before anything is saved, `warn` is told what the list of changes does not show."""
    dry_run = dry_run or check
    rights.require_access(actor, document.folder, may_be_new=FOLDERS in document)
    document = ordering.with_upstreams_first(document)
    try:
        with scratch.copy_of(rehearsal.rows_needed(actor, prune=prune)):
            began = clock.now()
            plan = ApplyPass(actor, document, prune, move_triggers, keep_enabled, check=check)
            plan.make_changes()
            warnings = rehearsal.runs_put_in_the_past(actor, began)
    finally:
        actor.tenant.refresh_from_db()  # The rehearsal may have changed this instance.
    if plan.held and not dry_run:
        rehearsal.ask_for_approval(plan.held)
    for warning in [*document.remarks, *plan.remarks, *warnings, *(str(each.message) for each in plan.held)]:
        if warn:
            warn(warning)
    if dry_run or not plan.changes:
        return plan.changes
    with transaction.atomic():
        real = ApplyPass(actor, document, prune, move_triggers, keep_enabled, plan)
        real.make_changes()
    return real.changes
