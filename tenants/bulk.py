"""Writing many rows at once, without the ORM's cost per value.

PostgreSQL gets all the rows as one JSON array, which it unpacks into the table's own row type.
"""

import json
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from django.db import connections
from django.db.models import Model

ROWS_PER_STATEMENT = 1000

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def insert(rows: Sequence[Model]) -> None:
    """Insert rows of one model, and give each its id. No signal is sent."""
    if not rows:
        return
    model, connection = type(rows[0]), connections["default"]
    if connection.vendor != "postgresql":
        model._base_manager.bulk_create(rows)
        return
    table, columns = model._meta.db_table, _stored_columns(model)
    names = ", ".join(f'"{column}"' for column in columns)
    statement = f"INSERT INTO {table} ({names}) SELECT {names} FROM {_unpacked(table)} RETURNING id"
    with connection.cursor() as cursor:
        for start in range(0, len(rows), ROWS_PER_STATEMENT):
            some = rows[start : start + ROWS_PER_STATEMENT]
            cursor.execute(statement, [_packed(some, columns)])
            for row, (pk,) in zip(some, cursor.fetchall(), strict=True):
                row.pk, row._state.adding, row._state.db = pk, False, connection.alias


def update(rows: Sequence[Model], columns: Sequence[str]) -> None:
    """Store these columns of each row. Django's bulk_update builds a CASE for each, which is far slower."""
    if not rows:
        return
    connection, meta = connections["default"], rows[0]._meta
    table = meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            assignments = ", ".join(f'"{column}" = new."{column}"' for column in columns)
            # The list of ids keeps the planner on the primary key: it cannot tell how many rows JSON holds.
            cursor.execute(
                f"UPDATE {table} old SET {assignments} FROM {_unpacked(table)} new "
                "WHERE old.id = new.id AND old.id = ANY(%s)",
                [_packed(rows, ("id", *columns)), [row.pk for row in rows]],
            )
        else:
            fields: list[Any] = [meta.get_field(column) for column in (*columns, "id")]
            assignments = ", ".join(f'"{column}" = %s' for column in columns)
            cursor.executemany(
                f"UPDATE {table} SET {assignments} WHERE id = %s",
                [
                    [each.get_db_prep_save(getattr(row, each.attname), connection) for each in fields]
                    for row in rows
                ],
            )


def delete(rows: Sequence[Model]) -> None:
    """Delete rows that nothing points at. No signal is sent."""
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        ids = [row.pk for row in rows[start : start + ROWS_PER_STATEMENT]]
        with connections["default"].cursor() as cursor:
            cursor.execute(
                f"DELETE FROM {rows[0]._meta.db_table} WHERE id IN ({', '.join(['%s'] * len(ids))})", ids
            )


def _unpacked(table: str) -> str:
    return f"json_populate_recordset(NULL::{table}, %s)"


def _packed(rows: Sequence[Model], columns: Sequence[str]) -> str:
    values = attrgetter(*columns)
    return _encode(
        [
            {name: value for name, value in zip(columns, values(row), strict=True) if value is not None}
            for row in rows
        ]
    )


@cache
def _stored_columns(model: type[Model]) -> tuple[str, ...]:
    return tuple(
        each.attname for each in model._meta.concrete_fields if not (each.primary_key or each.generated)
    )
