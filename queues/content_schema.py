"""A queue's JSON Schema for the content of its items. `queues.schemas` is imported only where one is used."""

import json
from collections.abc import Callable
from functools import lru_cache
from time import thread_time
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.limits import encoded_size, validate_json_object
from queues.models import Queue

if TYPE_CHECKING:
    from queues.schemas.compiled import Schema

MAX_BYTES = 64 * 1024
# The processor time that checking may take. PostgreSQL ends a transaction that has been idle for 20 seconds.
SECONDS_PER_ITEM, SECONDS_PER_ADD = 2, 10


class TooSlow(ValidationError):
    """The check ran out of time. That refuses a whole add, as each further item could take as long."""


def check(queue: Queue, content: Any) -> None:
    """Refuses content that breaks the queue's schema. The error names fields, and quotes no value."""
    checker(queue)(content)


def checker(queue: Queue) -> Callable[[Any], None]:
    """A function that does what `check` does. All the items of one add share its allowance of time."""
    schema = schema_of(queue)
    if schema is None:
        return lambda content: None
    end = thread_time() + SECONDS_PER_ADD

    def check_one(content: Any) -> None:
        try:
            faults = schema.faults(content, until=min(end, thread_time() + SECONDS_PER_ITEM))
        except (TimeoutError, RecursionError):
            message = _(
                "Checking against the queue's schema took too long. "
                "Add fewer or smaller items at a time, or simplify the schema."
            )
            raise TooSlow({"content": message}) from None
        if faults:
            raise ValidationError({"content": [ValidationError(each, code="schema") for each in faults]})

    return check_one


def schema_of(queue: Queue) -> "Schema | None":
    return _compiled(json.dumps(queue.content_schema)) if queue.content_schema else None


def validate_schema(document: Any) -> None:
    """Refuses what a queue cannot have as its schema."""
    if document is None:
        return
    from queues.schemas.vetting import vet

    try:
        if not isinstance(document, dict):
            raise ValidationError(_('A schema is a JSON object, such as {"required": ["amount"]}.'))
        validate_json_object(document)
        if encoded_size(document) > MAX_BYTES:
            raise ValidationError(_("The schema is larger than the limit of 64 KB."))
        vet(document)
    except ValidationError as error:
        raise ValidationError({"content_schema": error}) from None


@lru_cache(maxsize=64)
def _compiled(text: str) -> "Schema":
    from queues.schemas.compiled import Schema

    return Schema(json.loads(text))
