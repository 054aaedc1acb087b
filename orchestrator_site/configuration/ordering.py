"""The order in which a file's entries are applied. Calendars and after triggers refer to their own kind."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from graphlib import CycleError, TopologicalSorter

from django.core.exceptions import ValidationError

from calendars import includes
from orchestrator_site.configuration import entries, scalars
from orchestrator_site.configuration.document import Document, Item, Problems
from orchestrator_site.configuration.sections import (
    ANY_TRIGGER,
    BY_NAME,
    CALENDARS,
    PROCESSES,
    QUEUES,
    SECTIONS,
    Identity,
    Section,
)
from triggers.after.validation import cycle_message

AFTER = BY_NAME["after_triggers"]
# Queues come before processes, since a process's new version may declare a trigger on a new queue.
_SWAPPED = {PROCESSES: QUEUES, QUEUES: PROCESSES}
IN_ORDER: tuple[Section, ...] = (*(_SWAPPED.get(each, each) for each in SECTIONS if each is not AFTER), AFTER)


def with_upstreams_first(document: Document) -> Document:
    document = _sorted(document, AFTER, "after", ANY_TRIGGER, cycle_message)
    return _sorted(
        document, CALENDARS, "includes", CALENDARS, lambda path: includes.cycle_message(path[::-1])
    )


def _sorted(
    document: Document, section: Section, field: str, named: Section, explain: Callable[[list[str]], str]
) -> Document:
    """Each entry of the section comes after those that its `field` names."""
    if not (items := document.get(section)):
        return document
    problems, order = Problems(), []
    try:
        graph = {each: _named_by(item, field, named) for each, item in items.items()}
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle: list[Identity] = error.args[1]
        with problems.about(section.label(items[cycle[0]].key), items[cycle[0]].node):
            raise ValidationError({field: explain(["/".join(each) for each in cycle])}) from None
    problems.refuse_if_any()
    result = copy(document)
    result[section] = {identity: items[identity] for identity in order if identity in items}
    return result


def _named_by(item: Item, field: str, section: Section) -> list[Identity]:
    with suppress(ValidationError):  # Applying the entry says what is wrong with it.
        named = (entries.fields_of(node, section.key) for node in scalars.many(item.fields.get(field)))
        return [section.identity(entries.key_of(section, each, item.key.get("folder", ""))) for each in named]
    return []
