"""Which triggers follow which."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from graphlib import TopologicalSorter
from typing import Self

from django.db.models import Q
from django.utils.translation import gettext as _

from core.db.subqueries import Among
from triggers.models import Trigger

Link = Trigger.after.through  # `from_trigger` follows `to_trigger`


class Graph:
    def __init__(self, ids: Iterable[int], links: Iterable[tuple[int, int]]) -> None:
        """Each link is a trigger and one of its upstreams."""
        self.upstreams: dict[int, set[int]] = defaultdict(set, {each: set() for each in ids})
        self.followers: dict[int, set[int]] = defaultdict(set)
        for follower, upstream in links:
            self.upstreams[follower].add(upstream)
            self.upstreams.setdefault(upstream, set())
            self.followers[upstream].add(follower)

    @classmethod
    def around(cls, ids: Collection[int], *, without_upstreams_of: int = 0) -> Self:
        """The whole chains of these triggers."""
        seen, edge = set(ids), set(ids)
        links: set[tuple[int, int]] = set()
        while edge:
            touching = Link.objects.filter(Q(Among("from_trigger", edge)) | Q(Among("to_trigger", edge)))
            found = set(
                touching.exclude(from_trigger=without_upstreams_of).values_list("from_trigger", "to_trigger")
            )
            edge = {each for link in found for each in link} - seen
            seen |= edge
            links |= found
        return cls(ids, links)

    def in_order(self) -> list[int]:
        """Each step after its upstreams."""
        steps = {step: sorted(upstreams) for step, upstreams in sorted(self.upstreams.items())}
        return list(TopologicalSorter(steps).static_order())

    def before(self, step: int) -> set[int]:
        """The steps that this one follows, directly or through others."""
        return _reached(step, self.upstreams)

    def behind(self, step: int) -> set[int]:
        """The steps that follow this one, directly or through others."""
        return _reached(step, self.followers)

    def starts_of(self, step: int) -> list[int]:
        return sorted(each for each in {step, *self.before(step)} if not self.upstreams[each])

    def way_up(self, start: int, goal: int) -> list[int]:
        """The steps from `start` through its upstreams to `goal`. Empty if there is no such way."""
        ways, waiting = {start: [start]}, [start]
        for step in waiting:
            for upstream in sorted(self.upstreams[step] - ways.keys()):
                ways[upstream] = [*ways[step], upstream]
                waiting.append(upstream)
        return ways.get(goal, [])


def name_for(reader: Trigger, other: Trigger) -> str:
    """The name of `other` for a message on the page of `reader`. Names in other folders are hidden."""
    return other.name if other.folder_id == reader.folder_id else _("a trigger in another folder")


def _reached(start: int, links: Mapping[int, set[int]]) -> set[int]:
    found: set[int] = set()
    waiting = [start]
    while waiting:
        new = links.get(waiting.pop(), set()) - found
        found |= new
        waiting += new
    return found
