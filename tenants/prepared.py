"""Queries of the hot paths, compiled and planned once. Doing either takes longer than running them."""

import hashlib
from collections.abc import Callable, Sequence
from copy import copy
from datetime import datetime
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.db import connections
from django.db.models import Expression, Field, QuerySet

KEPT = 200  # variants of one query in a process; statements in a PostgreSQL session

Row = TypeVar("Row")
Value = int | str | datetime | None


class _Parameter(Expression):
    def __init__(self, name: str) -> None:
        super().__init__(output_field=Field())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class prepared(Generic[Row]):
    """Decorates a function that returns a queryset. Calling it then returns the rows, as a list.

    Keyword arguments are parameters: ids, text or instants, which the function may only put in lookups.
    Positional arguments are constants, and each combination of them is compiled on its own.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self._build = build
        self._query = lru_cache(KEPT)(self._compile)

    def __call__(self, *constants: Any, **values: Value) -> list[Row]:
        return self._query(constants, tuple(values)).run(values)

    def first(self, *constants: Any, **values: Value) -> Row | None:
        return next(iter(self(*constants, **values)), None)

    def _compile(self, constants: tuple[Any, ...], names: tuple[str, ...]) -> "_Query":
        rows = self._build(*constants, **{name: _Parameter(name) for name in names})
        return _Query(self._build.__name__, rows)


class _Query:
    def __init__(self, name: str, rows: Any) -> None:
        self.rows, self.compiler = rows, rows.query.get_compiler("default")
        self.sql, self.parameters = self.compiler.as_sql()
        converters = self.compiler.get_converters([column for column, *_rest in self.compiler.select])
        self.compiler.get_converters = lambda columns: converters
        self.statement = None
        if self.compiler.connection.vendor == "postgresql":
            self.statement = _Statement(name, self.sql, self.parameters)
            self.parameters = [each for each in self.parameters if isinstance(each, _Parameter)]

    def run(self, values: dict[str, Value]) -> list[Any]:
        connection = connections["default"]
        sql = self.statement.sql_for(connection) if self.statement else self.sql
        bound = [values[each.name] if isinstance(each, _Parameter) else each for each in self.parameters]
        adapt = connection.ops.adapt_datetimefield_value
        bound = [adapt(each) if isinstance(each, datetime) else each for each in bound]
        # Copies, since connections belong to threads. Django goes on to run the SQL and build the rows.
        compiler, query = copy(self.compiler), copy(self.rows.query)
        compiler.connection, compiler.as_sql = connection, lambda: (sql, bound)
        query.get_compiler = lambda *args, **kwargs: compiler
        rows = object.__new__(type(self.rows))  # copy() would run the query, as pickling does
        vars(rows).update(vars(self.rows), _query=query)
        return list(rows)


class _Statement:
    """Prepared on PostgreSQL. Constants are written into it, or its plan could use no partial index."""

    def __init__(self, name: str, sql: str, parameters: Sequence[Any]) -> None:
        operations: Any = connections["default"].ops
        places, count = [], 0
        for each in parameters:
            count += isinstance(each, _Parameter)
            places.append(
                f"${count}" if isinstance(each, _Parameter) else operations.compose_sql("%s", [each])
            )
        self.text = sql % tuple(places)
        self.name = f"{name[:30]}_{hashlib.sha256(self.text.encode()).hexdigest()[:24]}"
        self.call = f"EXECUTE {self.name}" + (f"({', '.join(['%s'] * count)})" if count else "")

    def sql_for(self, connection: Any) -> str:
        connection.ensure_connection()
        known = vars(connection.connection).setdefault("orchestrator_statements", set())
        if self.name not in known:
            with connection.cursor() as cursor:
                if len(known) >= KEPT:
                    cursor.execute("DEALLOCATE ALL")
                    known.clear()
                cursor.execute(f"PREPARE {self.name} AS {self.text}")
            known.add(self.name)
        return self.call
