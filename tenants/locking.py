"""Row locks. Take them in one order, and within a kind by ascending id:

    tenant, folder, calendar, trigger, queue, process, machine, robot, job, item, alert

On SQLite a transaction holds the whole database, and these are plain reads.
"""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet

Rows = TypeVar("Rows", bound=QuerySet[Any])


def locked(rows: Rows, *, skip: bool = False) -> Rows:
    # NO KEY lets others insert rows that point at a locked one.
    return rows.select_for_update(of=("self",), no_key=True, skip_locked=skip)


def lock(obj: Model) -> None:
    """Lock an object's row, and bring the object up to date."""
    obj.refresh_from_db(from_queryset=locked(type(obj)._base_manager.all()))
