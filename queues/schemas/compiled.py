"""A schema that is ready to judge content."""

import datetime as dt
from itertools import islice
from typing import Any

from jsonschema import FormatChecker, validators
from referencing import Registry

from queues.schemas import RFC_3339
from queues.schemas.describing import describe
from queues.schemas.keywords import Fault, Faults, Keywords, deadline, watch_clock
from queues.schemas.parts import Part, Parts

FAULTS_NAMED = 5

# Named, so that what is checked does not depend on which other packages are installed.
FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])


@FORMATS.checks("date-time", raises=ValueError)
def _is_instant(value: Any) -> bool:
    return not isinstance(value, str) or bool(
        RFC_3339.fullmatch(value) and dt.datetime.fromisoformat(value.upper())
    )


class Schema:
    def __init__(self, document: Part) -> None:
        self.parts = Parts(document)
        self.keywords = Keywords(self.parts)
        draft: Any = validators.extend(self.parts.draft, self.keywords.by_name())
        made: dict[int, Any] = {}

        # The library makes a validator anew for each value, and of its own class if the part has `$schema`.
        # That would be slow, and would lose our keywords. Every step of a check passes through here.
        def evolve(validator: Any, schema: Any) -> Any:
            watch_clock()
            if id(schema) not in made:
                made[id(schema)] = draft(schema, format_checker=FORMATS, registry=Registry())
            return made[id(schema)]

        draft.evolve, draft.descend = evolve, _descend
        self.validator = draft(document, format_checker=FORMATS, registry=Registry())

    def matches(self, pattern: str, name: str) -> bool:
        """Whether a field's name matches one of this schema's patterns.

        There is no time limit: keep it short.
        """
        return self.parts.patterns[pattern].search(name.encode(errors="replace")) is not None

    def faults(self, content: Any, until: float) -> list[str]:
        """The content's first few faults, in words. Raises TimeoutError once `thread_time` passes `until`."""
        deadline.set(until)
        found = islice(self.validator.iter_errors(content), FAULTS_NAMED)
        return list(dict.fromkeys(map(describe, found)))


def _descend(validator: Any, instance: Any, schema: Any, path: Any = None, schema_path: Any = None) -> Faults:
    if isinstance(schema, bool):
        watch_clock()
        keyword: Any = None  # A schema that is false has none.
        faults = [] if schema else [Fault("", validator=keyword, validator_value=None)]
    else:
        faults = validator.evolve(schema=schema).iter_errors(instance)
    for fault in faults:
        if path is not None:
            fault.path.appendleft(path)
        yield fault
