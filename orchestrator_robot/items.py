"""Queues and their items, for job scripts."""

import sys
import traceback
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from types import TracebackType
from typing import Any, Literal, Self

from orchestrator_robot.api import Api
from orchestrator_robot.errors import BusinessError, Refused, Suspended

Priority = Literal["high", "normal", "low"]
LONGEST_REASON = 2000


class Item:
    """A claimed item. `with item:` reports its result, from how the block ends."""

    def __init__(self, api: Api, fields: dict[str, Any]) -> None:
        self.id: int = fields["id"]
        self.key: str = fields["key"]
        self.content: dict[str, Any] = fields["content"]
        self.reference: str = fields["reference"]
        self.priority: Priority = fields["priority"]
        self.retry_number: int = fields["retry_number"]
        self.created_at = datetime.fromisoformat(fields["created_at"])
        self.defer_until = parse_instant(fields["defer_until"])
        self.deadline = parse_instant(fields["deadline"])
        self.output: dict[str, Any] = {}
        self.outcome: Literal["successful", "failed", "postponed"] | None = None
        self._api = api

    def succeed(self) -> None:
        self._post("result", status="successful", output=self.output)
        self.outcome = "successful"

    def fail(self, reason: str, *, business: bool = False) -> None:
        """An application failure is retried, if the queue allows; a business failure never is."""
        readable = self._api.masker.mask(reason).replace("\0", "").encode(errors="replace").decode()
        error_type = "business" if business else "application"
        self._post("result", status="failed", error_type=error_type, reason=readable[:LONGEST_REASON])
        self.outcome = "failed"

    def postpone(self, until: datetime | timedelta, *, deadline: datetime | None = None) -> None:
        """Put the item back in its queue, to be claimed no sooner than `until`."""
        moment = datetime.now(UTC) + until if isinstance(until, timedelta) else until
        self._post("postpone", **_given(defer_until=moment, deadline=deadline))
        self.outcome = "postponed"

    def report_progress(self, progress: str) -> None:
        self._post("progress", progress=self._api.masker.mask(progress))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if self.outcome is not None or isinstance(error, Suspended):
            return False
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self._succeed_or_fail()
        elif isinstance(error, Exception):
            self._fail_with(error)
        return isinstance(error, Exception)

    def _succeed_or_fail(self) -> None:
        try:
            self.succeed()
        except (TypeError, ValueError, Refused) as error:
            if isinstance(error, Refused) and error.status not in (400, 413):
                raise
            # The work is done, so a retry would do it twice.
            self._fail_with(BusinessError(f"The item was handled, but its output was refused: {error}"))

    def _fail_with(self, error: Exception) -> None:
        business = isinstance(error, BusinessError)
        reason = str(error) if business else f"{type(error).__name__}: {error}"
        print(f"Item {self.reference or self.id} failed: {reason}", file=sys.stderr)
        if not business:
            traceback.print_exception(error)
        self.fail(reason, business=business)

    def _post(self, action: str, **body: Any) -> None:
        self._api.post(f"queue-items/{self.id}/{action}/", body)


class Queue:
    def __init__(self, api: Api, queue_id: int) -> None:
        self.id = queue_id
        self._api = api

    def add(
        self,
        content: Mapping[str, Any],
        *,
        reference: str | None = None,
        priority: Priority | None = None,
        defer_until: datetime | None = None,
        deadline: datetime | None = None,
    ) -> int:
        """Add one item, and return its id."""
        options = _given(reference=reference, priority=priority, defer_until=defer_until, deadline=deadline)
        return self._api.post(f"queues/{self.id}/items/", {"content": dict(content), **options})["id"]

    def add_many(self, items: Iterable[Mapping[str, Any]]) -> None:
        """Add all of the items or none. Each has `content`, and may have the other options of `add`."""
        if rows := [_given(**item) for item in items]:
            self._api.post(f"queues/{self.id}/items/bulk/", {"items": rows})

    def claim(self) -> Item | None:
        fields = self._api.post(f"queues/{self.id}/claim/", {})
        return Item(self._api, fields) if fields else None


def parse_instant(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _given(**options: Any) -> dict[str, Any]:
    """The options that were set. A time without a zone is the robot's local time, not the server's."""
    return {
        name: value.astimezone(UTC) if isinstance(value, datetime) else value
        for name, value in options.items()
        if value is not None
    }
