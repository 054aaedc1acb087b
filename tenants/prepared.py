"""Queries of the hot paths, compiled once. The ORM takes longer to build one than the database to run it."""

from collections.abc import Callable
from copy import copy
from datetime import datetime
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.db import connections
from django.db.models import Expression, Field, QuerySet

Row = TypeVar("Row")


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
        self._compiled = lru_cache(maxsize=256)(self._compile)

    def __call__(self, *constants: Any, **values: int | str | datetime | None) -> list[Row]:
        rows, compiler, sql, parameters = self._compiled(constants, tuple(values))
        bound = [_adapted(values[each.name]) if isinstance(each, _Parameter) else each for each in parameters]
        # Copies, since connections belong to threads. Django goes on to run the SQL and build the rows.
        rows, compiler = _copy_of(rows), copy(compiler)
        compiler.connection, compiler.as_sql = connections["default"], lambda: (sql, bound)
        rows.query.get_compiler = lambda *args, **kwargs: compiler
        return list(rows)

    def first(self, *constants: Any, **values: int | str | datetime | None) -> Row | None:
        return next(iter(self(*constants, **values)), None)

    def _compile(self, constants: tuple[Any, ...], names: tuple[str, ...]) -> tuple[Any, ...]:
        rows = self._build(*constants, **{name: _Parameter(name) for name in names})
        compiler = rows.query.get_compiler("default")
        return rows, compiler, *compiler.as_sql()


def _copy_of(rows: Any) -> Any:
    # copy() would run the query, as pickling does.
    twin = object.__new__(type(rows))
    vars(twin).update(vars(rows), _query=copy(rows.query))
    return twin


def _adapted(value: Any) -> Any:
    return (
        connections["default"].ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value
    )
