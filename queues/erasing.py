"""Erasing what an item holds, on request. The item stays, so that counts and unique references hold."""

import re
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from core.db import locking
from core.errors import Conflict
from queues import endings
from queues.models import ItemStatus, QueueItem
from queues.search import indexing, words
from tenants import audit, clock
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.api import idempotency
from tenants.models import Tenant

BLANK: dict[str, Any] = {"content": {}, "output": {}, "progress": "", "reason": "", "retry_reason": None}
QUOTED = re.compile("“(.+?)…?”", re.DOTALL)


@transaction.atomic
def erase_item(actor: Actor, item: QueueItem) -> None:
    """Erase the data of every attempt at the item. Erasing it again does nothing.

    An attempt that is still New is deleted, since no job could work on it.
    """
    actor.require(Right.OPERATE, item)
    attempts = _locked_attempts(item)
    if any(each.status == ItemStatus.IN_PROGRESS for each in attempts):
        raise Conflict(_("A job or a program is working on this item. Erase it when that has ended."))
    if not all(each.erased_at for each in attempts):
        now, rows = clock.now(), endings.attempts_at(item)
        blank = {name: BLANK[name] for name in QueueItem.DATA_FIELDS}
        _unquote_in_answers(actor.tenant, rows.values_list("content", flat=True))
        _overwrite_in_answers(actor.tenant, str(item.key), blank | {"erased_at": now})
        rows.update(**blank, erased_at=now)
        rows.filter(status=ItemStatus.NEW).update(
            status=ItemStatus.DELETED, ended_at=now, note=_("It was erased before it was worked on.")
        )
        indexing.forget([each.pk for each in attempts])
        audit.record(actor.because(""), "erase", item)  # A reason could name whom the item was about.
    item.refresh_from_db()


def _locked_attempts(item: QueueItem) -> list[QueueItem]:
    """Lock all the attempts. While we wait for a lock, its holder may add one, so we look again."""
    attempts = endings.attempts_at(item).only("status", "erased_at")
    while True:
        held = list(locking.locked(attempts))
        if len(held) == attempts.count():
            return held


def _overwrite_in_answers(tenant: Tenant, key: str, values: dict[str, Any]) -> None:
    """Blank the item in the answers to adds and claims that are kept for idempotency keys."""

    def overwritten(answer: Any) -> Any:
        return answer | values if isinstance(answer, dict) and answer.get("key") == key else answer

    idempotency.rewrite_answers(tenant, key, overwritten)


def _unquote_in_answers(tenant: Tenant, contents: Iterable[Any]) -> None:
    """Blank the item's values in the kept answers to uploads, which quote cells of refused rows."""
    held = "\n".join(text for content in contents for text in words.texts_in(list(content.values())))

    def unquoted(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: unquoted(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [unquoted(inner) for inner in value]
        if isinstance(value, str):
            return QUOTED.sub(lambda quote: "“…”" if quote[1] in held else quote[0], value)
        return value

    idempotency.rewrite_answers(
        tenant, '"title_row"', lambda answer: unquoted(answer) if "title_row" in answer else answer
    )
