"""A script's calls to the server's REST API, repeated safely through an outage."""

import time
from functools import partial
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

from orchestrator_robot.errors import OrchestratorError, Unavailable
from orchestrator_robot.masking import Masker
from orchestrator_robot.transport import Server, persist

# A fault that one request keeps causing is no outage, and waiting will not mend it.
ATTEMPTS_AFTER_SERVER_ERROR = 8
# By then the server would abandon the script's item, and forget the key that makes a repeat safe.
# It is also what ends a script whose agent and server are both gone.
PATIENCE_HOURS = 24


class Api:
    """/api/v1/ as a script sees it. A patient one waits for the server through an outage of up to a day."""

    def __init__(self, server: Server, patient: bool = False, masker: Masker | None = None) -> None:
        self.masker = masker or Masker([])
        self._server = server
        self._patient = patient

    def post(self, path: str, body: dict[str, Any]) -> Any:
        # Every attempt has the same key, so the server acts once even if an answer is lost.
        return self._call(path, body, {"Idempotency-Key": str(uuid4())})

    def id_of(self, kind: str, name: str) -> int:
        found = self._call(f"{kind}s/?{urlencode({'name': name})}", None, {})["results"]
        if not found:
            raise OrchestratorError(f"There is no {kind} named '{name}' that this token may use.")
        if len(found) > 1:
            ids = ", ".join(str(row["id"]) for row in found)
            raise OrchestratorError(f"Several {kind}s are named '{name}'; use one of their ids: {ids}.")
        return found[0]["id"]

    def _call(self, path: str, body: Any, headers: dict[str, str]) -> Any:
        attempt = partial(self._server.call, f"api/v1/{path}", body, headers=headers)
        return persist(attempt, partial(self._give_up, time.monotonic() + PATIENCE_HOURS * 3600))

    def _give_up(self, deadline: float, error: Unavailable, failures: int) -> bool:
        if time.monotonic() >= deadline:
            raise Unavailable(f"{error} Gave up after {PATIENCE_HOURS} hours.", error.status) from None
        return not self._patient or (error.status == 500 and failures >= ATTEMPTS_AFTER_SERVER_ERROR)
