"""Writing many rows at once, without the ORM's cost per value.

PostgreSQL gets the rows as JSON, which it unpacks into the table's own row type.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import islice, repeat
from operator import attrgetter, is_
from typing import Any, TypeVar

from django.db import connections
from django.db.backends.utils import CursorWrapper
from django.db.models import DEFERRED, Model

from core.db.statements import Statement

ROWS_PER_STATEMENT = 1000

Instance = TypeVar("Instance", bound=Model)

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def new(model: type[Instance], **columns: Any) -> Instance:
    """As `model(**columns)`, in a third of the time. A foreign key is given by its id."""
    fixed, fresh = _defaults(model)
    values = fixed | {name: make() for name, make in fresh.items() if name not in columns} | columns
    if len(values) > len(fixed):
        raise TypeError(f"{model.__name__} has no column {min(values.keys() - fixed.keys())}.")
    return model(*values.values())


def insert(rows: Sequence[Model]) -> None:
    """Insert rows of one model, and give each its id. No signal is sent."""
    if not rows:
        return
    model, connection = type(rows[0]), connections["default"]
    if connection.vendor != "postgresql":
        model._base_manager.bulk_create(rows)
        return
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        some = rows[start : start + ROWS_PER_STATEMENT]
        with connection.cursor() as cursor:
            _inserting(model).execute(cursor, _packed(some, _stored_columns(model)))
            mark_stored(some, [pk for (pk,) in cursor.fetchall()])


def mark_stored(rows: Sequence[Model], ids: Sequence[int]) -> None:
    """As `save` would. Django documents both attributes of `_state`."""
    for row, pk in zip(rows, ids, strict=False):
        row.pk, row._state.adding, row._state.db = pk, False, "default"


def insert_values(model: type[Model], shared: dict[str, Any], rows: Iterable[dict[str, Any]]) -> list[int]:
    """As `insert`, for a caller that needs only the ids. Columns that are not given get their defaults.

    A default that is made anew for each row, such as a key, must be among each row's own values.
    While PostgreSQL stores some rows, the next ones are drawn from `rows`.
    """
    connection = connections["default"]
    if connection.vendor != "postgresql":
        instances = [new(model, **shared | row) for row in rows]
        insert(instances)
        return [each.pk for each in instances]
    common, rest, cursors = _packed([new(model, **shared)], _stored_columns(model))[0], iter(rows), []
    _inserting(model).prepare(connection.cursor())  # In a pipeline, a failure to prepare would show too late.
    with connection.wrap_database_errors, connection.connection.pipeline():
        while some := list(islice(rest, ROWS_PER_STATEMENT)):
            cursors.append(connection.cursor())
            _inserting(model).execute(cursors[-1], [common, _encode(some)])
    return [pk for cursor in cursors for (pk,) in cursor.fetchall()]


def save(row: Model) -> None:
    """Store every column that was read of an existing row. No signal is sent."""
    update([row], [column for column in _stored_columns(type(row)) if column in vars(row)])


def update(rows: Sequence[Model], columns: Sequence[str]) -> None:
    """Store these columns of each row. Django's bulk_update builds a CASE for each, which is far slower."""
    if not rows:
        return
    connection, meta = connections["default"], rows[0]._meta
    table = meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            _update_on_postgresql(cursor, rows, tuple(columns))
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


@cache
def _inserting(model: type[Model]) -> Statement:
    table, names = model._meta.db_table, ", ".join(f'"{column}"' for column in _stored_columns(model))
    sql = f"INSERT INTO {table} ({names}) SELECT {names} FROM {_unpacked(table, '$1', '$2')} RETURNING id"
    return Statement(f"insert_{table}", sql, 2)


def _update_on_postgresql(cursor: CursorWrapper, rows: Sequence[Model], columns: tuple[str, ...]) -> None:
    table, packed = rows[0]._meta.db_table, _packed(rows, ("id", *columns))
    if len(rows) == 1:
        _updating_one(table, columns).execute(cursor, [*packed, rows[0].pk])
    else:
        # The list of ids keeps the planner on the primary key: it cannot tell how many rows JSON holds.
        sql = f"{_updating(table, columns, '%s', '%s')} WHERE old.id = new.id AND old.id = ANY(%s::bigint[])"
        cursor.execute(sql, [*packed, f"{{{','.join(str(row.pk) for row in rows)}}}"])


@cache
def _updating_one(table: str, columns: tuple[str, ...]) -> Statement:
    return Statement(f"update_{table}", f"{_updating(table, columns, '$1', '$2')} WHERE old.id = $3", 3)


def _updating(table: str, columns: Sequence[str], *parameters: str) -> str:
    assignments = ", ".join(f'"{column}" = new."{column}"' for column in columns)
    return f"UPDATE {table} old SET {assignments} FROM {_unpacked(table, *parameters)} new"


def _unpacked(table: str, shared: str, own: str) -> str:
    return f"json_populate_recordset(json_populate_record(NULL::{table}, {shared}), {own})"


def _packed(rows: Sequence[Model], columns: Sequence[str]) -> list[str]:
    """Two JSON texts: the values that all the rows share, and each row's others."""
    shared, own = {}, {}
    for name, values in zip(columns, zip(*map(attrgetter(*columns), rows), strict=True), strict=True):
        if len(values) > 1 and not _all_the_same(values):
            own[name] = values
        elif values[0] is not None:
            shared[name] = values[0]
    others = [dict(zip(own, each, strict=True)) for each in zip(*own.values(), strict=True)]
    return [_encode(shared), _encode(others or [{}] * len(rows))]


def _all_the_same(values: tuple[Any, ...]) -> bool:
    # Being equal is enough only for empty values: Python takes {"a": 1} and {"a": True} for equal.
    first = values[0]
    return all(map(is_, values, repeat(first))) if first else values.count(first) == len(values)


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], dict[str, Callable[[], Any]]]:
    """Every column in the model's order, and the functions that make a new default for each row."""
    fields = model._meta.concrete_fields
    fixed = {each.attname: DEFERRED if each.generated else each.get_default() for each in fields}
    return fixed, {
        each.attname: each.default for each in fields if each.has_default() and callable(each.default)
    }


@cache
def _stored_columns(model: type[Model]) -> tuple[str, ...]:
    return tuple(
        each.attname for each in model._meta.concrete_fields if not (each.primary_key or each.generated)
    )
