"""Which run of each step belongs to one pass through a chain."""

from datetime import datetime

from core.db.subqueries import Among
from triggers.chains.graph import Graph
from triggers.chains.matching import share_a_start
from triggers.models import Run

LOOKED_AT = 50  # runs of one step, where its date is all that is known


def latest_run(graph: Graph, step: int, day: tuple[datetime, datetime] | None) -> Run | None:
    """The run from which to draw the step's latest pass: one of a start of its chain, or else its own."""
    runs = Run.objects.filter(due_at__gte=day[0], due_at__lt=day[1]) if day else Run.objects.all()
    by_due = runs.order_by("-due_at", "-pk")
    latest = (by_due.filter(trigger_id=each).first() for each in (*graph.starts_of(step), step))
    return max(filter(None, latest), key=lambda run: run.due_at, default=None)


class Pass:
    """The runs of one pass, found from one run: its ancestors, its followers, then the other starts."""

    def __init__(self, graph: Graph, run: Run | None, day: tuple[datetime, datetime]) -> None:
        self._graph, self._order = graph, graph.in_order()
        self._of_day = Run.objects.filter(due_at__gte=day[0], due_at__lt=day[1])
        self.runs: dict[int, Run] = {}
        if run:
            self._add(run)
            self._follow()
        for step in self._order:
            if not graph.upstreams[step] and step not in self.runs and (found := self._other_start(step)):
                self._add(found)
                self._follow()

    def _add(self, run: Run) -> None:
        missing = [pk for trigger, pk in run.lineage.items() if trigger not in self.runs and pk != run.pk]
        for each in (run, *Run.objects.filter(pk__in=missing)):
            if each.trigger_id in self._graph.upstreams:
                self.runs[each.trigger_id] = each

    def _follow(self) -> None:
        """A join can bring in another start, whose followers then need another round."""
        asked: set[datetime] = set()
        while dues := {run.due_at for run in self.runs.values()} - asked:
            asked |= dues
            open_steps = [step for step in self._order if step not in self.runs]
            found = list(
                Run.objects.filter(Among("trigger_id", open_steps), due_at__in=asked).order_by("-pk")
            )
            for step in open_steps:
                upstreams = self._graph.upstreams[step]
                before = [self.runs[each] for each in upstreams if each in self.runs]
                if step in self.runs or not before:
                    continue
                candidates = [run for run in found if run.trigger_id == step]
                if not self._add_first(candidates, before) and len(self._graph.starts_of(step)) > 1:
                    # It may have taken its date from another start.
                    later = self._of_day.filter(trigger_id=step, pk__gt=max(run.pk for run in before))
                    self._add_first(list(later.order_by("pk")[:LOOKED_AT])[::-1], before)

    def _add_first(self, candidates: list[Run], before: list[Run]) -> bool:
        for run in candidates:
            if all(each.pk in run.upstream_ids for each in before) and self._fits(run):
                self._add(run)
                return True
        return False

    def _fits(self, run: Run) -> bool:
        return all(self.runs[step].pk == pk for step, pk in run.lineage.items() if step in self.runs)

    def _other_start(self, step: int) -> Run | None:
        """The run that this pass had before it was repeated, or else the latest that no other pass took."""
        origins, taken = {run.origin for run in self.runs.values()}, set()
        for join in self._graph.behind(step):
            if len(self._graph.upstreams[join]) < 2:
                continue
            for run in self._of_day.filter(trigger_id=join).order_by("-pk")[:LOOKED_AT]:
                if step in run.lineage and any(share_a_start(run, each) for each in self.runs.values()):
                    if not origins.isdisjoint(run.lineage.values()):
                        return Run.objects.filter(pk=run.lineage[step]).first()
                    taken.add(run.lineage[step])
        latest = self._of_day.filter(trigger_id=step).order_by("-due_at", "-pk")[:LOOKED_AT]
        return next((run for run in latest if run.pk not in taken), None)
