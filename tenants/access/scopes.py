"""Scopes: the uses to which a token is narrowed. A token without any can do all that its user can.

This module knows what scopes say. `tenants.api.gate` holds each request to them.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from operator import or_
from typing import Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from tenants.access import uipath_scopes
from tenants.models import Folder

READ = "read"
MAX_SCOPES = 100
ON_ONE_THING = re.compile(r"(\w+):([1-9][0-9]{0,17}):(\w+)")


@dataclass(frozen=True, eq=False)
class Subject:
    """A kind of thing that a scope can name: queues, or triggers.

    Its models are given by label, because this app may not import theirs.
    """

    name: str
    label: str
    parts: Mapping[str, str]  # the models whose rows go with it, each with the column that holds its id
    folders: tuple[str, ...]  # the lookups from a folder to those that it shows

    @property
    def rows(self) -> QuerySet[Any]:
        return apps.get_model(self.label).objects.all()

    def column_in(self, model: Any) -> str | None:
        label = model._meta.concrete_model._meta.label
        return "pk" if label == self.label else self.parts.get(label)


QUEUE = Subject("queue", "queues.Queue", {"queues.QueueItem": "queue_id"}, ("queue", "shared_queues"))
TRIGGER = Subject("trigger", "triggers.Trigger", {}, ("trigger",))


class Use(Enum):
    ADD = QUEUE, "add", gettext_lazy("Add to queue %s")
    WORK = QUEUE, "work", gettext_lazy("Work queue %s")
    START = TRIGGER, "start", gettext_lazy("Start trigger %s")

    def __init__(self, subject: Subject, verb: str, words: Any) -> None:
        self.subject, self.verb, self.words = subject, verb, words

    def of(self, pk: int) -> str:
        return f"{self.subject.name}:{pk}:{self.verb}"

    def ids_in(self, scopes: Iterable[str]) -> frozenset[int]:
        return frozenset(pk for use, pk in filter(None, map(parse, scopes)) if use is self)


USES = {(use.subject.name, use.verb): use for use in Use}
Names = Mapping[tuple[Subject, int], str]


@dataclass(frozen=True)
class Reach:
    """The queues or triggers that a token's scopes name. During its request, the actor sees no others."""

    subject: Subject
    ids: frozenset[int]

    def covers(self, obj: Model) -> bool:
        column = self.subject.column_in(type(obj))
        return column is not None and getattr(obj, column) in self.ids

    def within(self, rows: Any) -> Any:
        if rows.model is Folder:  # An OData request names one.
            showing = reduce(or_, (Q((f"{path}__in", self.ids)) for path in self.subject.folders))
            return rows.filter(pk__in=Folder.objects.filter(showing).values("pk"))
        column = self.subject.column_in(rows.model)
        return rows.filter(**{f"{column}__in": self.ids}) if column else rows.none()


def parse(scope: str) -> tuple[Use, int] | None:
    found = ON_ONE_THING.fullmatch(scope)
    return (USES[found[1], found[3]], int(found[2])) if found and (found[1], found[3]) in USES else None


def checked(actor: Any, scopes: Iterable[str]) -> list[str]:
    """Validate a new token's scopes, and drop repeats. The actor must be able to see what they name."""
    scopes = list(dict.fromkeys(scopes))
    if len(scopes) > MAX_SCOPES:
        raise ValidationError({"scopes": _("A token has at most 100 scopes.")})
    names = names_in(actor, scopes)
    for scope in scopes:
        if scope == READ:
            continue
        if (named := parse(scope)) is None:
            message = _("“%s” is not a scope. Give read, queue:ID:add, queue:ID:work or trigger:ID:start.")
            raise ValidationError({"scopes": message % scope[:100]})
        use, pk = named
        if (use.subject, pk) not in names:
            message = _("You can see no %(subject)s with the id %(id)s.")
            raise ValidationError({"scopes": message % {"subject": use.subject.name, "id": pk}})
    return scopes


def names_in(actor: Any, scopes: Iterable[str]) -> Names:
    """The names of the queues and triggers in these scopes, as far as the actor can see them."""
    named = set(filter(None, map(parse, scopes)))
    return {
        (subject, pk): name
        for subject in {use.subject for use, _pk in named}
        for pk, name in actor.visible(subject.rows)
        .filter(pk__in={pk for use, pk in named if use.subject is subject})
        .values_list("pk", "name")
    }


def describe(scopes: Iterable[str], names: Names | None = None) -> str:
    """In plain words. A queue or a trigger that is not among `names` is given by its id."""
    if (scopes := list(scopes)) == [READ]:
        return _("Read only")
    return "; ".join(_in_words(scope, names or {}) for scope in scopes) or _("All that its user may do")


def _in_words(scope: str, names: Names) -> str:
    if named := parse(scope):
        use, pk = named
        return str(use.words) % names.get((use.subject, pk), pk)
    return _("Read") if scope == READ else uipath_scopes.in_words(scope)
