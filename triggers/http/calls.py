"""Accepting an authenticated call to an API trigger, and telling the caller what became of it."""

import hashlib
import json
import logging
import threading
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DatabaseError, connection, transaction
from django.utils.translation import gettext as _

from core.db import bulk, locking
from core.errors import Conflict
from core.limits import validate_json_object
from jobs import targets
from jobs.eligibility import open_jobs
from jobs.models import JobState
from queues import content_schema
from queues.models import MAX_REFERENCE
from tenants import clock
from triggers.engine import inbox
from triggers.http.kind import kind
from triggers.http.models import ApiSettings, ApiTrigger, Auth, Call
from triggers.models import Event, Run, RunState
from triggers.runs import outputs

MOST_WAITING = 10_000
CALLS_KEPT = 100
LONGEST_WAIT = 30  # seconds
LOOK_EVERY = 0.1
# Each caller that waits holds a thread, so more of them would starve the pages. The others get their 202.
_waiting_callers = threading.BoundedSemaphore(8)

DELIVERY_HEADERS: dict[str, str] = {Auth.GITHUB: "X-GitHub-Delivery", Auth.STANDARD_WEBHOOKS: "webhook-id"}

logger = logging.getLogger(__name__)


class TooMany(Exception):
    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Taken:
    event: Event
    is_repeat: bool
    note: str


def parse(body: bytes) -> dict[str, Any]:
    """An empty body means no arguments."""
    try:
        values = json.loads(body) if body.strip() else {}
    except RecursionError:
        raise ValidationError(_("The body is nested deeper than the limit of 32 levels.")) from None
    except ValueError:  # Its message would quote the caller's text into the list of calls.
        raise ValidationError(_('The body is not JSON. Send an object, such as {"name": "value"}.')) from None
    validate_json_object(values)
    return values


@transaction.atomic
def take(trigger: ApiTrigger, headers: Mapping[str, str], values: dict[str, Any]) -> Taken:
    # Calls to one trigger take turns, so that its limits hold and two repeats cannot both be the first.
    list(locking.locked(ApiSettings.objects.filter(trigger=trigger)).values_list("pk"))
    mark = _repeat_mark(trigger, headers, values)
    key = hashlib.sha256(mark.encode()).hexdigest() if mark else uuid.uuid4().hex
    if mark and (first := trigger.events.filter(key=key).defer("arguments").first()):
        return Taken(first, True, _("A repeat of an earlier call, so it got the same answer."))
    if not trigger.enabled:
        raise Conflict(_("This trigger is disabled, so it takes no calls."), code="disabled")
    if trigger.starts_jobs:
        targets.check_arguments(
            values | trigger.input_arguments, trigger.process.input_arguments, trigger.job_count
        )
    else:
        validate_json_object(values | trigger.input_arguments)
        # The item is added after the answer, which would be too late to tell the caller.
        assert trigger.api_settings.queue
        content_schema.check(trigger.api_settings.queue, values | trigger.input_arguments)
    _check_limits(trigger)
    reference = mark if len(mark) <= MAX_REFERENCE else key
    event = Event(trigger=trigger, key=key, arguments=values, reference=reference, created_at=clock.now())
    bulk.insert([event])
    inbox.announce(kind, [trigger.pk])
    unmarked = not mark and (trigger.repeat_header or trigger.repeat_field)
    return Taken(
        event, False, _("It lacked %s, so a repeat of it cannot be told.") % unmarked if unmarked else ""
    )


def log(trigger: ApiTrigger, status: int, note: str, event: Event | None = None) -> None:
    """Add to the list of calls. A failure here is only logged, or the caller would repeat a taken call."""
    try:
        with transaction.atomic():
            Call.objects.create(trigger=trigger, at=clock.now(), status=status, note=note[:500], event=event)
            if newest_old := list(
                trigger.calls.order_by("-pk").values_list("pk", flat=True)[CALLS_KEPT:][:1]
            ):
                old = locking.locked(trigger.calls.filter(pk__lte=newest_old[0]), skip=True)
                Call.objects.filter(pk__in=list(old.values_list("pk", flat=True))).delete()
    except DatabaseError:
        logger.warning("A call to trigger %s is missing from its list of calls.", trigger.pk, exc_info=True)


def result_of(event: Event) -> dict[str, Any]:
    """`state` is waiting, running, succeeded or failed; or added, for a trigger that adds items."""
    event.refresh_from_db(fields=["handled_at", "run_id", "item_id", "refusal"])
    result: dict[str, Any] = {"id": event.public_id, "run": event.run_id, "item": event.item_id, "info": ""}
    if event.handled_at is None:
        return result | {"state": "waiting"}
    if event.run_id is None:
        return result | {"state": "failed" if event.refusal else "added", "info": event.refusal}
    run = Run.objects.filter(pk=event.run_id).first()
    if run is None:
        return result | {"state": "expired", "info": _("Its run is past its retention.")}
    result |= {"state": run.state, "info": run.info}
    if run.state == RunState.RUNNING:
        return result
    try:
        every = outputs.outputs_of(run.pk)
    except outputs.TooMuch:
        return result | {"info": _("The outputs of its jobs are larger than the limit of 20 MB.")}
    return result | {"output_arguments": every[0] if every else {}, "outputs": every}


def is_over(result: Mapping[str, Any]) -> bool:
    return result["state"] not in ("waiting", RunState.RUNNING)


def wait_for(event: Event, seconds: float) -> dict[str, Any]:
    """Its result once it is over, or else when the time is up."""
    if not (seconds and _waiting_callers.acquire(timeout=min(seconds, 1))):
        return result_of(event)
    try:
        stop = time.monotonic() + seconds
        while not is_over(result := result_of(event)) and time.monotonic() < stop:
            if not connection.in_atomic_block:
                connection.close()  # which hands it back to the pool meanwhile
            time.sleep(LOOK_EVERY)
        return result
    finally:
        _waiting_callers.release()


def _repeat_mark(trigger: ApiTrigger, headers: Mapping[str, str], values: dict[str, Any]) -> str:
    """The text by which a repeat of this call is recognised. Empty if the call carries none."""
    found = values.get(trigger.repeat_field) if trigger.repeat_field else None
    if found is None and trigger.repeat_field:
        found = values
        for name in trigger.repeat_field.split("."):
            found = found.get(name) if isinstance(found, dict) else None
    in_body = found if isinstance(found, str) else "" if found is None else json.dumps(found, sort_keys=True)
    usual = (headers.get(name, "") for name in ("Idempotency-Key", DELIVERY_HEADERS.get(trigger.auth, "")))
    marks = (headers.get(trigger.repeat_header, ""), in_body, *usual)
    return next(filter(None, marks), "").replace("\0", "")


def _check_limits(trigger: ApiTrigger) -> None:
    now, most = clock.now(), trigger.calls_per_minute
    recent = trigger.events.filter(created_at__gt=now - timedelta(minutes=1)).order_by("-created_at")
    if oldest := list(recent.values_list("created_at", flat=True)[most - 1 : most]):
        message = _("This trigger takes at most %d calls a minute.") % most
        raise TooMany(message, 61 - int((now - oldest[0]).total_seconds()))
    pending = (
        open_jobs().filter(trigger_id=trigger.pk, state=JobState.PENDING).values("trigger_run_id").distinct()
    )
    if trigger.events.filter(handled_at=None).count() + pending.count() >= MOST_WAITING:
        raise TooMany(_("10,000 calls to this trigger are waiting, which is the limit."), 60)
