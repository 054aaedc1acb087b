"""Turning the ends of upstream runs into events. With several upstreams, their runs are matched first."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet

from core.db import sql
from tenants import clock
from triggers.after.models import AfterSettings, Arrival, is_met
from triggers.chains.graph import Link
from triggers.chains.matching import one_of_each, partner
from triggers.models import Event, Run, Trigger

NEARBY = timedelta(days=2)  # Runs that belong together are due no further apart, whatever their zones.


def pass_on(runs: Sequence[Run]) -> list[int]:
    """Store what these locked runs' ends mean for their followers, and return those followers' ids."""
    followers = defaultdict(list)
    for upstream_id, *follower in _followers(ids=[run.trigger_id for run in runs]):
        followers[upstream_id].append(follower)
    events, arrivals, now = [], [], clock.now()
    for run in runs:
        for trigger_id, when, upstream_count in followers[run.trigger_id]:
            if is_met(when, run.state) and upstream_count == 1:
                events.append(_event(trigger_id, [run], now))
            elif is_met(when, run.state):
                arrivals.append(Arrival(trigger_id=trigger_id, run=run, due_at=run.due_at))
    # A run that is restarted ends a second time. It makes no second event, but a join may have waited for it.
    Event.objects.bulk_create(events, ignore_conflicts=True)
    Arrival.objects.bulk_create(
        arrivals, update_conflicts=True, unique_fields=["trigger", "run"], update_fields=["examined"]
    )
    return sorted({event.trigger_id for event in events} | {arrival.trigger_id for arrival in arrivals})


def match_new_arrivals(triggers: Sequence[Trigger], now: datetime) -> None:
    """The caller holds the triggers' locks."""
    by_id = {trigger.pk: trigger for trigger in triggers}
    for arrival in _locked_new_arrivals(ids=by_id):
        Arrival.objects.filter(pk=arrival.pk).update(examined=True)
        if fresh := Arrival.objects.filter(pk=arrival.pk, used=False).select_related("run").first():
            Join(by_id[arrival.trigger_id]).complete(fresh, now)


class Join:
    """A trigger with several upstreams, which runs once it has a matching run of each.

    A *repeat* is a run made by "Run again from here". It shares its `origin` with the run that it repeats.
    """

    def __init__(self, trigger: Trigger) -> None:
        self._trigger = trigger
        self.upstream_ids = sorted(
            Link.objects.filter(from_trigger=trigger).values_list("to_trigger", flat=True)
        )
        self._when = AfterSettings.objects.get(trigger=trigger).when

    def complete(self, arrival: Arrival, now: datetime) -> None:
        """Store an event, if each of the other upstreams has a run that belongs with this one."""
        if not self._counts(arrival.run):
            return
        match = self._earlier_match(arrival.run)
        if not (
            runs := one_of_each(arrival.run, self._candidates(arrival.run, match), self._trigger.timezone)
        ):
            return
        # The runs that these repeat have been overtaken, and must not go on waiting for partners.
        alike = (Q(run__trigger_id=run.trigger_id, run__lte=run.pk) & _versions_of(run) for run in runs)
        unused = self._near(arrival.run).filter(reduce(or_, alike), used=False)
        unused.update(used=True, match=match or arrival.pk)
        Event.objects.bulk_create([_event(self._trigger.pk, runs, now)], ignore_conflicts=True)

    def partners(self, run: Run) -> list[Run]:
        """This run, with the matching runs of other upstreams that have arrived so far."""
        if not self._counts(run):
            return []
        chosen = [run]
        for candidates in self._candidates(run, self._earlier_match(run)):
            if found := partner(chosen, candidates, self._trigger.timezone):
                chosen.append(found)
        return chosen

    def incomplete(self, most: int) -> Iterator[list[Run]]:
        """The latest sets of runs that wait for their partners."""
        told: set[Run] = set()
        unused = self._trigger.arrivals.filter(used=False).select_related("run")
        for arrival in unused.order_by("-due_at")[: most * len(self.upstream_ids)]:
            if most and arrival.run not in told and (found := self.partners(arrival.run)):
                told.update(found)
                most -= 1
                yield found

    def _counts(self, run: Run) -> bool:
        return run.trigger_id in self.upstream_ids and is_met(self._when, run.state)

    def _near(self, run: Run) -> QuerySet[Arrival]:
        return self._trigger.arrivals.filter(due_at__range=(run.due_at - NEARBY, run.due_at + NEARBY))

    def _earlier_match(self, run: Run) -> int | None:
        """The `Arrival.match` in which this run, or a run that it repeats, has already been used."""
        same_time = self._trigger.arrivals.filter(
            used=True, due_at=run.due_at, run__trigger_id=run.trigger_id
        )
        return same_time.filter(_versions_of(run)).values_list("match", flat=True).first()

    def _candidates(self, run: Run, match: int | None) -> list[list[Run]]:
        """For each other upstream, the best first: the pass that has waited longest, in its latest version.

        A repeat goes with the partners that it had before, or with their repeats.
        """
        near = self._near(run).exclude(run__trigger_id=run.trigger_id).select_related("run")
        waiting = [each.run for each in near.filter(used=False).order_by("pk")]
        used = [each.run for each in near.filter(used=True, match=match)] if match else []
        before = {each.trigger_id: each.origin for each in used}
        found: dict[int, list[Run]] = {pk: [] for pk in self.upstream_ids if pk != run.trigger_id}
        turns: dict[tuple[int, int], int] = {}
        for each in (*used, *waiting):
            turns.setdefault((each.trigger_id, each.origin), len(turns))
        for each in sorted(
            (*used, *waiting), key=lambda each: (turns[each.trigger_id, each.origin], -each.pk)
        ):
            is_free = before.get(each.trigger_id, each.origin) == each.origin
            if is_free and self._counts(each) and (each.trigger_id in before or not self._is_taken(each)):
                found[each.trigger_id].append(each)
        return list(found.values())

    def _is_taken(self, run: Run) -> bool:
        """A repeat that waits for the repeats of its own partners is not free for another pass."""
        return run.again and self._earlier_match(run) is not None


def _versions_of(run: Run) -> Q:
    return Q(run=run.origin) | Q(run__origin_id=run.origin)


def inherited_by(events: Collection[Event]) -> dict[int, dict[str, Any]]:
    """What the run of each event, by id, takes over from the runs that it follows."""
    wanted = {pk for event in events for pk in event.upstream_ids}
    runs = {run.pk: run for run in _runs(ids=wanted)}
    terms = {}
    for event in events:
        if upstream := [runs[pk] for pk in event.upstream_ids if pk in runs]:
            lead = min(upstream, key=lambda run: (run.scheduled_for is None, run.due_at, run.origin))
            columns = {
                "origin_id": lead.origin,
                "due_at": lead.due_at,
                "upstream_ids": event.upstream_ids,
                "ancestors": {str(key): pk for run in upstream for key, pk in run.lineage.items()},
                "again": any(run.again for run in upstream),
            }
            terms[event.pk] = {"scheduled_for": lead.scheduled_for, "run_columns": columns}
    return terms


def _event(trigger_id: int, runs: Sequence[Run], now: datetime) -> Event:
    ids = sorted(run.pk for run in runs)
    key = hashlib.sha256(repr(ids).encode()).hexdigest()
    return Event(trigger_id=trigger_id, key=key, upstream_ids=ids, created_at=now)


_ARRIVAL, _RUN = sql.Columns(Arrival, "arrival"), sql.Columns(Run, "run")
_followers: sql.Query[Any] = sql.Query(
    "followers",
    f"""SELECT link.to_trigger_id, follower.id, settings."when",
        (SELECT COUNT(*) FROM triggers_trigger_after WHERE from_trigger_id = follower.id)
    FROM triggers_trigger_after link
    JOIN triggers_trigger follower ON follower.id = link.from_trigger_id
    LEFT JOIN triggers_aftersettings settings ON settings.trigger_id = follower.id
    WHERE link.to_trigger_id {sql.among(":ids")} AND follower.enabled""",
)
# An arrival that is being renewed is left out. Its own reminder brings it back.
_locked_new_arrivals = sql.Query(
    "new_arrivals",
    f"""SELECT {_ARRIVAL} FROM triggers_arrival arrival WHERE trigger_id {sql.among(":ids")} AND NOT examined
    ORDER BY id {sql.locking("arrival", skip=True)}""",
    _ARRIVAL,
)
_runs = sql.Query("runs", f"SELECT {_RUN} FROM triggers_run run WHERE id {sql.among(':ids')}", _RUN)
