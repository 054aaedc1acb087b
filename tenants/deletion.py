"""What stands in the way of a deletion, and what goes with it. Refusals and delete pages both ask here.

Most of it is read off the models: a PROTECT key blocks, a CASCADE key goes too, and a SET_NULL key or a
many-to-many field loses its link. An app declares any further obstacle with `protect` or `block`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Model, QuerySet

from core.db.history_links import HistoryLink
from core.errors import IN_USE, NAMES_SHOWN, Conflict, in_use, spell_names
from tenants.access.actor import Actor
from tenants.models import Scoped

Rows = QuerySet[Any]
Finder = Callable[[Actor, Rows], Rows]


@dataclass(frozen=True)
class Obstacle:
    rows: Rows
    sentence: Any  # It may hold %(name)s for what is to be deleted, and %(names)s for the rows.
    code: str | None = None

    def spell(self, actor: Actor, obj: Model) -> str:
        dependents = readable(actor, self.rows)[:NAMES_SHOWN]
        if self.sentence is IN_USE:
            return str(in_use(obj, dependents).message)
        return str(self.sentence) % {"name": obj, "names": spell_names(dependents)}


_rules: dict[type[Model], list[tuple[Finder, Any, str | None]]] = defaultdict(list)
_protected: dict[Any, Any] = {}


def block(model: type[Model], find: Finder, sentence: Any, code: str | None = None) -> None:
    """Rows of `model` cannot be deleted while `find(actor, rows)` finds anything."""
    _rules[model].append((find, sentence, code))


def protect(model: type[Model], many_to_many: str, sentence: Any = IN_USE) -> None:
    """What this field of `model` names cannot be deleted, as if the field were a PROTECT key."""
    _protected[model._meta.get_field(many_to_many)] = sentence


def rows_of(obj: Model) -> Rows:
    return type(obj)._base_manager.filter(pk=obj.pk)


def readable(actor: Actor, rows: Rows) -> Rows:
    """The rows whose names the actor may be shown."""
    return actor.visible(rows) if issubclass(rows.model, Scoped) else rows.none()


def obstacles(actor: Actor, rows: Rows) -> list[Obstacle]:
    """Everything that keeps these rows, or any row that would go with them, from being deleted."""
    found: dict[tuple[Any, ...], list[Rows]] = defaultdict(list)
    for doomed in [rows, *_cascade(rows)]:
        for relation, dependents in _pointing_at(doomed):
            if _protects(relation):
                dependents = _owners(dependents)
                found[dependents.model, _protected.get(relation.field, IN_USE), None].append(dependents)
        for find, sentence, code in _rules[doomed.model._meta.concrete_model]:
            dependents = find(actor, doomed)
            found[dependents.model, sentence, code].append(dependents)
    candidates = [
        Obstacle(_union(parts), sentence, code) for (_model, sentence, code), parts in found.items()
    ]
    return [each for each in candidates if each.rows.exists()]


def refuse_if_blocked(actor: Actor, obj: Model) -> None:
    """Raise Conflict, naming each obstacle, if the object cannot be deleted. The caller holds its lock."""
    if found := obstacles(actor, rows_of(obj)):
        code = next((each.code for each in found if each.code), None)
        raise Conflict(" ".join(dict.fromkeys(each.spell(actor, obj) for each in found)), code=code)


def deleted_with(rows: Rows) -> list[Rows]:
    return _by_model(_cascade(rows))


def unlinked_from(rows: Rows) -> list[Rows]:
    """What stays, and loses its link to these rows."""
    return _by_model(
        dependents
        for doomed in [rows, *_cascade(rows)]
        for relation, dependents in _pointing_at(doomed)
        if (relation.many_to_many or _on_delete(relation) is models.SET_NULL) and not _protects(relation)
    )


def _owners(rows: Rows) -> Rows:
    """For rows that only extend others one to one, as a trigger's settings do, those other rows."""
    owner: Any = rows.model._meta.pk.related_model
    return owner._base_manager.filter(pk__in=rows.values("pk")) if owner else rows


def _on_delete(relation: Any) -> Any:
    if isinstance(relation.field, HistoryLink):
        return models.SET_NULL if relation.field.null else models.CASCADE
    return relation.on_delete


def _protects(relation: Any) -> bool:
    return _on_delete(relation) is models.PROTECT or relation.field in _protected


def _cascade(rows: Rows) -> Iterator[Rows]:
    for relation, dependents in _pointing_at(rows):
        if _on_delete(relation) is models.CASCADE and dependents.model is not rows.model._meta.concrete_model:
            yield dependents
            yield from _cascade(dependents)


def _pointing_at(rows: Rows) -> Iterator[tuple[Any, Rows]]:
    for relation in rows.model._meta.concrete_model._meta.get_fields(include_hidden=True):
        if isinstance(relation, models.ForeignObjectRel) and not relation.field.model._meta.auto_created:
            everything = relation.field.model._base_manager.all()
            dependents = everything.filter(**{f"{relation.field.name}__in": rows.values("pk")})
            yield (
                relation,
                everything.filter(pk__in=dependents.values("pk")) if relation.many_to_many else dependents,
            )


def _by_model(groups: Iterator[Rows]) -> list[Rows]:
    """One group for each kind of thing that users know. A job's log, for one, is simply part of the job."""
    parts = defaultdict(list)
    for rows in groups:
        if issubclass(rows.model, Scoped):
            parts[rows.model].append(rows)
    return [rows for rows in map(_union, parts.values()) if rows.exists()]


def _union(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    # Given an OR of subqueries, PostgreSQL reads the whole table. In a UNION each part uses its own index.
    first, *others = (part.order_by().values("pk") for part in parts)
    return parts[0].model._base_manager.filter(pk__in=first.union(*others, all=True))
