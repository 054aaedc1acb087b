"""Plain SQL, for the paths on which building a queryset takes longer than running it.

One text serves both databases. The few phrases in which they differ come from the functions below.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.backends.utils import CursorWrapper

from core.db.statements import Statement

Row = TypeVar("Row")
Instance = TypeVar("Instance", bound=models.Model)
Value = int | str | UUID | datetime | Collection[int] | None

POSTGRESQL = connection.vendor == "postgresql"
PARAMETER = re.compile(r"(?<!:):([a-z_]+)")

only_value = itemgetter(0)
every_query: list["Query[Any]"] = []  # so that a test can try each on both databases


def locking(*aliases: str, skip: bool = False) -> str:
    """The clause of `core.db.locking.locked`. Tables are locked in the order given."""
    clauses = (f"FOR NO KEY UPDATE OF {alias}{' SKIP LOCKED' * skip}" for alias in aliases)
    return " ".join(clauses) if POSTGRESQL else ""


def among(ids: str) -> str:
    """Follows a column, as IN does. `ids` is a parameter that holds any number of ids, or a SELECT of a few.

    Given a plain IN, PostgreSQL may read every row that passes the other filters. This makes the ids lead.
    """
    select = each_of(ids) if ids.startswith(":") else ids
    return f"= ANY(ARRAY({select}))" if POSTGRESQL else f"IN ({select})"


def each_of(parameter: str) -> str:
    """A SELECT of the ids in a parameter, as the column `value`."""
    # The inner SELECT hides the list's length from the planner, so that one plan serves every list.
    source = f"unnest((SELECT {parameter}::bigint[])) AS value" if POSTGRESQL else f"json_each({parameter})"
    return f"SELECT value FROM {source}"


def listed(choices: Iterable[models.TextChoices]) -> str:
    """Follows IN."""
    return f"({', '.join(repr(each.value) for each in choices)})"


def instant(value: datetime | str | None) -> datetime | None:
    """A stored instant. SQLite gives it without its zone, or as text."""
    if POSTGRESQL or value is None:
        return value  # type: ignore[return-value]
    return (datetime.fromisoformat(value) if isinstance(value, str) else value).replace(tzinfo=UTC)


class Query(Generic[Row]):
    """Calling it returns its rows, each made by `row` from a tuple. `:name` in the text is a parameter."""

    def __init__(self, name: str, text: str, row: Callable[[Any], Row] = tuple) -> None:  # type: ignore[assignment]
        self.name, self._row = name, row
        self.parameters = PARAMETER.findall(text)
        if POSTGRESQL:
            self.parameters = names = list(dict.fromkeys(self.parameters))
            numbered = PARAMETER.sub(lambda match: f"${names.index(match[1]) + 1}", text)
            self._statement = Statement(name, numbered, len(names))
        else:
            self._text = PARAMETER.sub("%s", text)
        every_query.append(self)

    def __call__(self, **values: Value) -> list[Row]:
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            self._execute(cursor, values)
            return list(map(self._row, cursor.fetchall()))

    def first(self, **values: Value) -> Row | None:
        return next(iter(self(**values)), None)

    def run(self, **values: Value) -> None:
        """For a statement that returns no rows."""
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            self._execute(cursor, values)

    def _execute(self, cursor: CursorWrapper, values: dict[str, Value]) -> None:
        bound = [_bound(values[name]) for name in self.parameters]
        if POSTGRESQL:
            self._statement.execute(cursor, bound)
        else:
            cursor.execute(self._text, bound)


class Columns(Generic[Instance]):
    """Columns of a model's table. In a query's text it lists them; as its `row` it makes an instance.

    Fields that are left out are deferred, as with the ORM's `only` and `defer`. Each further keyword names a
    foreign key, and gives the columns of the table that the query joins for it.
    """

    def __init__(
        self,
        model: type[Instance],
        alias: str,
        *,
        only: Collection[str] = (),
        defer: Collection[str] = (),
        **joined: "Columns[Any]",
    ) -> None:
        named: dict[str, Any] = {name: model._meta.get_field(name) for name in (*only, *defer, *joined)}
        self._model, self._alias, self._joined = model, alias, joined
        self._every_name = [field.attname for field in model._meta.concrete_fields]
        self._fields = [
            field
            for field in model._meta.concrete_fields
            if field.primary_key or (field.name not in defer and (not only or field.name in named))
        ]
        self._names = [field.attname for field in self._fields]
        self._readers = [(field.attname, read) for field in self._fields if (read := _reader_of(field))]
        self._deferred = dict.fromkeys(self._every_name, models.DEFERRED)
        self._width: int = len(self._fields) + sum(each._width for each in joined.values())

    def __str__(self) -> str:
        own = (f'{self._alias}."{field.column}"' for field in self._fields)
        return ", ".join([*own, *map(str, self._joined.values())])

    def __call__(self, row: Sequence[Any]) -> Instance:
        values = self._deferred | self.values(row)
        instance = self._model.from_db(DEFAULT_DB_ALIAS, self._every_name, [*values.values()])
        start = len(self._names)
        for name, columns in self._joined.items():
            part, start = row[start : start + columns._width], start + columns._width
            if part[0] is not None:  # The id comes first, and is null where an outer join found no row.
                setattr(instance, name, columns(part))
        return instance

    def values(self, row: Iterable[Any]) -> dict[str, Any]:
        """The model's own columns, by attribute."""
        values = dict(zip(self._names, row, strict=False))
        for name, read in self._readers:
            if (value := values[name]) is not None:
                values[name] = read(value)
        return values


def locker(model: type[Instance]) -> Callable[[Instance], None]:
    """As `core.db.locking.lock` for one model, except that the instance keeps its related rows."""
    columns, table = Columns(model, "own"), model._meta.db_table
    text = f"SELECT {columns} FROM {table} own WHERE id = :pk {locking('own')}"
    query = Query(f"lock_{table}", text, columns.values)

    def lock(instance: Instance) -> None:
        if (values := query.first(pk=instance.pk)) is None:
            raise model.DoesNotExist(f"{model.__name__} {instance.pk} has been deleted.")  # type: ignore[attr-defined]
        for name, value in values.items():
            setattr(instance, name, value)

    return lock


def _bound(value: Value) -> Any:
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, datetime):
        return value if POSTGRESQL else str(value.astimezone(UTC).replace(tzinfo=None))
    if isinstance(value, UUID):
        return value.hex
    ids = ",".join(map(int.__repr__, value))
    return f"{{{ids}}}" if POSTGRESQL else f"[{ids}]"


def _reader_of(field: Any) -> Callable[[Any], Any] | None:
    """What turns the database's value into the attribute's, where they differ."""
    if isinstance(field, models.JSONField):
        return lambda text: json.loads(text) if isinstance(text, str) else text
    if hasattr(field, "from_db_value"):
        return lambda value: field.from_db_value(value, None, connection)
    if POSTGRESQL:
        return None
    if isinstance(field, models.DateTimeField):
        return instant
    kinds = models.BooleanField | models.DateField | models.TimeField | models.UUIDField
    return field.to_python if isinstance(field, kinds) else None
