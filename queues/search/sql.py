"""The part of searching that differs between SQLite, with FTS5, and PostgreSQL, with a GIN index."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import Q
from django.db.models.expressions import RawSQL

from queues.search.words import TOO_MANY, Term

ITEMS, ENTRIES, BACKLOG = "queues_queueitem", "queues_searchentry", "queues_searchbacklog"
FTS = "queues_searchindex"
NOTE = f"INSERT INTO {BACKLOG} (first_id, last_id)"
RANGE = 250  # the most ids in one row of the backlog
SEARCHED = ("content", "reason", "reference")
INDEXING_LOCK = 0x71756575  # any number that nothing else locks


@transaction.atomic
def install_triggers() -> bool:
    """Create the database triggers that are missing, and return whether there were any.

    Changes may have gone unnoted without them, so all items then join the backlog.
    """
    on_postgresql = connection.vendor == "postgresql"
    wanted = _postgresql_triggers() if on_postgresql else _sqlite_triggers()
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT tgname FROM pg_trigger WHERE tgrelid = '{ITEMS}'::regclass"
            if on_postgresql
            else "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        )
        if not (missing := wanted.keys() - {name for (name,) in cursor.fetchall()}):
            return False
        for function in _postgresql_functions() if on_postgresql else ():
            cursor.execute(function)
        for name in sorted(missing):
            cursor.execute(f"CREATE TRIGGER {name} {wanted[name]}")
        if not on_postgresql:
            cursor.execute(f"INSERT INTO {FTS} ({FTS}) VALUES ('rebuild')")
        known = f"SELECT id FROM {ITEMS} UNION ALL SELECT id FROM {ENTRIES}"
        cursor.execute(f"{NOTE} SELECT min(id), max(id) FROM ({known}) known GROUP BY id / {RANGE}")
    return True


def lock_index() -> None:
    """Lock the index until the commit, so that a slow writer cannot put back what a later one erased."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [INDEXING_LOCK])


class IndexQuery:
    """Asks the text index for candidates: all the items that match, and perhaps a few more."""

    def __init__(self, terms: Sequence[Term], *, in_data: bool) -> None:
        on_postgresql = connection.vendor == "postgresql"
        both, either, prefix = (" & ", " | ", ":*") if on_postgresql else (" AND ", " OR ", "*")

        def ways(term: Term) -> str:
            found = [both.join(term.part_tokens()) + prefix * term.is_short]
            if in_data:
                found += filter(None, [both.join(term.word_tokens()), TOO_MANY])
            return either.join(f"({each})" for each in found)

        self.text = both.join(f"({ways(term)})" for term in terms)
        self.sql = (
            f"SELECT id FROM {ENTRIES} WHERE tokens @@ %s::tsquery AND id >= %s AND id < %s"
            if on_postgresql
            else f"SELECT rowid FROM {FTS} WHERE {FTS} MATCH %s AND rowid >= %s AND rowid < %s"
        )

    def between(self, low: int, high: int) -> Q:
        return Q(pk__gte=low, pk__lt=high, pk__in=RawSQL(self.sql, [self.text, low, high]))

    def all_below(self, high: int, *, at_most: int) -> list[int] | None:
        """The candidates' ids below `high`. None if there are more than `at_most`."""
        sql = f"{self.sql} LIMIT %s"
        if connection.vendor == "postgresql":
            # MATERIALIZED hides the limit, or the planner may read the whole table hoping for early hits.
            sql = f"WITH hits AS MATERIALIZED ({self.sql}) SELECT id FROM hits LIMIT %s"
        parameters: list[Any] = [self.text, 0, high, at_most + 1]
        with connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            ids = [pk for (pk,) in cursor.fetchall()]
        return ids if len(ids) <= at_most else None


def _sqlite_triggers() -> dict[str, str]:
    def noting(row: str) -> str:
        return f"BEGIN {NOTE} VALUES ({row}.id, {row}.id); END"

    changed = " OR ".join(f"OLD.{column} <> NEW.{column}" for column in SEARCHED)
    return {
        "search_added": f"AFTER INSERT ON {ITEMS} {noting('NEW')}",
        "search_removed": f"AFTER DELETE ON {ITEMS} {noting('OLD')}",
        "search_changed": f"AFTER UPDATE OF {', '.join(SEARCHED)} ON {ITEMS} WHEN {changed} {noting('NEW')}",
        # An entry is replaced, and never updated.
        "search_entry_added": f"AFTER INSERT ON {ENTRIES} BEGIN "
        f"INSERT INTO {FTS} (rowid, tokens) VALUES (NEW.id, NEW.tokens); END",
        "search_entry_removed": f"AFTER DELETE ON {ENTRIES} BEGIN "
        f"INSERT INTO {FTS} ({FTS}, rowid, tokens) VALUES ('delete', OLD.id, OLD.tokens); END",
    }


def _postgresql_triggers() -> dict[str, str]:
    once = "TABLE AS items FOR EACH STATEMENT EXECUTE FUNCTION"
    return {
        "search_added": f"AFTER INSERT ON {ITEMS} REFERENCING NEW {once} search_note_added()",
        "search_removed": f"AFTER DELETE ON {ITEMS} REFERENCING OLD {once} search_note_removed()",
        # One for each column, so that a result does not have its item's content compared.
        **{
            f"search_changed_{column}": f"AFTER UPDATE OF {column} ON {ITEMS} FOR EACH ROW "
            f"WHEN (OLD.{column} <> NEW.{column}) EXECUTE FUNCTION search_note_changed()"
            for column in SEARCHED
        },
    }


def _postgresql_functions() -> list[str]:
    # Removed ids may be scattered, and the items between them need no new entry.
    in_runs = "SELECT id, id - row_number() OVER (ORDER BY id) AS run FROM items"
    noted = {
        "added": f"SELECT min(id), max(id) FROM items GROUP BY id / {RANGE}",
        "removed": f"SELECT min(id), max(id) FROM ({in_runs}) runs GROUP BY run, id / {RANGE}",
        "changed": "VALUES (NEW.id, NEW.id)",
    }
    return [
        f"CREATE OR REPLACE FUNCTION search_note_{name}() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN {NOTE} {rows}; RETURN NULL; END $$"
        for name, rows in noted.items()
    ]
