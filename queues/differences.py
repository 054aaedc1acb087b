"""What a correction changed in an item's content."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

ABSENT = object()


class Difference(NamedTuple):
    """The values are JSON, so that 12 and "12" look different. A field that is absent has no text."""

    field: str  # such as lines[0].amount
    before: str
    after: str


def between(before: Any, after: Any, path: str = "") -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            inner = f"{path}.{name}" if path else name
            yield from between(before.get(name, ABSENT), after.get(name, ABSENT), inner)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for at, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from between(old, new, f"{path}[{at}]")
    elif (old := _spelled(before)) != (new := _spelled(after)):  # To Python, 1 and True are equal.
        yield Difference(path, old, new)


def _spelled(value: Any) -> str:
    return "" if value is ABSENT else json.dumps(value, ensure_ascii=False)
