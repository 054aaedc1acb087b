"""Adds a table's items to a queue, or says what that would do."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.db.subqueries import Among
from core.errors import Conflict
from core.tables.rows import spell_rows
from queues import adding
from queues.adding import Commit
from queues.models import Queue, has_later_attempt
from queues.upload.reader import ItemRow
from queues.upload.table import ItemTable
from tenants.access.actor import Actor


@dataclass(frozen=True)
class Plan:
    accepted: list[ItemRow]
    errors: dict[int, str]  # by row number, ascending
    warnings: list[str]


def plan(actor: Actor, queue: Queue, table: ItemTable, commit: str) -> Plan:
    """What storing would do. Every row is checked, whatever `commit` is, so one look shows all the errors."""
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
    warnings = [*_missing_references(queue, accepted), *_changed_since_export(actor, queue, table, accepted)]
    return Plan(accepted, dict(sorted(errors.items())), warnings)


@transaction.atomic
def store(actor: Actor, queue: Queue, table: ItemTable, commit: str) -> Plan:
    planned = plan(actor, queue, table, commit)
    adding.store_items(actor, queue, [row.values for row in planned.accepted])
    return planned


def _missing_references(queue: Queue, rows: list[ItemRow]) -> list[str]:
    count = sum(not row.values.get("reference") for row in rows)
    if not count or not queue.unique_reference:
        return []
    message = ngettext(
        "%d item has no reference, so this queue cannot tell whether it was added before.",
        "%d items have no reference, so this queue cannot tell whether they were added before.",
        count,
    )
    advice = _("Give a column the role Reference to have repeats refused.")
    return [f"{message % count} {advice}"]


def _changed_since_export(actor: Actor, queue: Queue, table: ItemTable, rows: list[ItemRow]) -> list[str]:
    """Warnings about exported items that have been retried or erased since the file was written."""
    if not table.exported_ids or actor.scopes:  # A token that may only add learns nothing of other items.
        return []
    items = queue.items.filter(Among("pk", table.exported_ids.values()))
    texts = [
        (
            Q(has_later_attempt(), erased_at=None),
            _("The items of these rows have a later attempt by now, so their work may be done twice: %s."),
        ),
        (
            Q(erased_at__isnull=False),
            _("The items of these rows have been erased, and this adds their content again: %s."),
        ),
    ]
    warnings = []
    for condition, text in texts:
        ids = set(items.filter(condition).values_list("pk", flat=True))
        if numbers := [row.number for row in rows if table.exported_ids.get(row.number) in ids]:
            warnings.append(text % spell_rows(numbers))
    return warnings
