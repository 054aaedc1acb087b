"""Writing many rows at once."""

from collections.abc import Sequence
from typing import Any

from django.db import connections
from django.db.models import Model


def insert(rows: Sequence[Model]) -> None:
    """Insert rows of one model, and give each its id."""
    if rows:
        type(rows[0])._base_manager.bulk_create(rows, batch_size=1000)


def update(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Store these fields of each row. Django's bulk_update builds a CASE per field, which is far slower."""
    if not rows:
        return
    connection, meta = connections["default"], rows[0]._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    quote = connection.ops.quote_name
    assignments = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quote(meta.db_table)} SET {assignments} WHERE id = %s",
            [
                [
                    *(field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields),
                    row.pk,
                ]
                for row in rows
            ],
        )
