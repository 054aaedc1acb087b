"""SQL that PostgreSQL parses and plans once in each session."""

import hashlib
from collections.abc import Sequence
from typing import Any

from django.db.backends.utils import CursorWrapper

KEPT = 200  # statements in a session


class Statement:
    def __init__(self, name: str, sql: str, parameters: int) -> None:
        """`sql` calls its parameters $1, $2 and so on."""
        self._sql = sql
        self._name = f"{name[:30]}_{hashlib.sha256(sql.encode()).hexdigest()[:24]}"
        self._call = f"EXECUTE {self._name}" + (f"({', '.join(['%s'] * parameters)})" if parameters else "")

    def execute(self, cursor: CursorWrapper, values: Sequence[Any]) -> None:
        self.prepare(cursor)
        cursor.execute(self._call, values)

    def prepare(self, cursor: CursorWrapper) -> None:
        known = vars(cursor.db.connection).setdefault("orchestrator_statements", set())
        if self._name not in known:
            if len(known) >= KEPT:
                cursor.execute("DEALLOCATE ALL")
                known.clear()
            cursor.execute(f"PREPARE {self._name} AS {self._sql}")
            known.add(self._name)
