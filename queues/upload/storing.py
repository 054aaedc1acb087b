"""Adds a table's items to a queue, or says what that would do."""

from dataclasses import dataclass

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.errors import Conflict
from queues import adding
from queues.adding import Commit
from queues.models import Queue
from queues.upload.reader import ItemRow
from queues.upload.table import ItemTable
from tenants.access.actor import Actor


@dataclass(frozen=True)
class Plan:
    accepted: list[ItemRow]
    errors: dict[int, str]  # by row number, ascending
    warnings: list[str]


def plan(actor: Actor, queue: Queue, table: ItemTable, commit: str) -> Plan:
    """Every row is checked, whatever `commit` is, so that one look shows all that needs mending."""
    readable = [row for row in table.rows if not row.errors]
    trial = adding.store_items(
        actor, queue, [row.values for row in readable], Commit.INDEPENDENT, dry_run=True
    )
    errors = {row.number: " ".join(row.errors) for row in table.rows if row.errors}
    errors |= {readable[at].number: adding.describe(error) for at, error in trial.failed.items()}
    held = [readable[at].number for at, error in trial.failed.items() if isinstance(error, Conflict)]
    if table.is_export:
        advice = _("To add it anew, delete that item first, or give this row another reference.")
        errors |= {number: f"{errors[number]} {advice}" for number in held}
    accepted = [row for row in readable if row.number not in errors]
    if errors and commit != Commit.INDEPENDENT:
        stop = min(errors) if commit == Commit.STOP_ON_FIRST_FAILURE else 0
        accepted = [row for row in accepted if row.number < stop]
    return Plan(accepted, dict(sorted(errors.items())), _warnings(queue, accepted))


@transaction.atomic
def store(actor: Actor, queue: Queue, table: ItemTable, commit: str) -> Plan:
    planned = plan(actor, queue, table, commit)
    adding.store_items(actor, queue, [row.values for row in planned.accepted])
    return planned


def _warnings(queue: Queue, rows: list[ItemRow]) -> list[str]:
    count = sum(not row.values.get("reference") for row in rows)
    if not count or not queue.unique_reference:
        return []
    message = ngettext(
        "%d item has no reference, so this queue cannot tell whether it was added before.",
        "%d items have no reference, so this queue cannot tell whether they were added before.",
        count,
    )
    return [message % count]
