"""Subqueries and filters that the ORM lacks."""

import json
from collections.abc import Collection
from typing import Any

from django.db.models import (
    BooleanField,
    Expression,
    F,
    Func,
    IntegerField,
    JSONField,
    Lookup,
    QuerySet,
    Subquery,
)


class RowCount(Subquery):
    template = "(SELECT COUNT(*) FROM (%(subquery)s) counted)"
    output_field = IntegerField()


class IdsOf(Subquery):
    """The ids that a subquery selects as `pk`, in one list."""

    output_field = JSONField()
    template = "(SELECT json_group_array(pk) FROM (%(subquery)s) ids)"

    def as_postgresql(self, compiler: Any, connection: Any, **context: Any) -> Any:
        context["template"] = "to_jsonb(ARRAY(%(subquery)s))"
        return self.as_sql(compiler, connection, **context)


class IdFrom(Func):
    """A filter like `pk__in`, for subqueries that give few ids. The rows are then fetched by those ids.

    Given a plain IN, PostgreSQL may choose to read every row that passes the other filters instead.
    """

    output_field = BooleanField()

    def __init__(self, *sources: QuerySet[Any] | Expression) -> None:
        ids = [Subquery(each.values("pk")) if isinstance(each, QuerySet) else each for each in sources]
        super().__init__(F("pk"), *ids)

    def as_postgresql(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self._compile(compiler, "{} = ANY(ARRAY({}))")

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self._compile(compiler, "{} IN ({})")

    def _compile(self, compiler: Any, form: str) -> tuple[str, list[Any]]:
        (column, _none), *sources = map(compiler.compile, self.get_source_expressions())
        ids = " UNION ALL ".join(f"SELECT * FROM {sql} ids" for sql, _parameters in sources)
        return form.format(column, ids), [each for _sql, parameters in sources for each in parameters]


class Among(Lookup):
    """A filter like `column__in=ids`, which sends the ids as one value."""

    prepare_rhs = False

    def __init__(self, column: str, ids: Collection[int]) -> None:
        super().__init__(F(column), json.dumps(list(ids)))

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::bigint[])", [*parameters, f"{{{self.rhs[1:-1]}}}"]

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} IN (SELECT value FROM json_each(%s))", [*parameters, self.rhs]
