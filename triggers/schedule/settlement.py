"""What becomes of a time trigger's due occurrences: run, skipped, paused or missed."""

import math
from dataclasses import dataclass
from datetime import datetime

from triggers.schedule import Run, Schedule, Span, runs_in
from triggers.schedule.progress import Cursor, Progress

LATE_AFTER = 60  # seconds
CATCH_UP = {"skip": 0, "run_once": 1, "run_all": 100}


@dataclass(frozen=True)
class Terms:
    """The time, and the trigger's policies, by which due occurrences are sorted."""

    horizon: datetime  # what is due by then is settled
    late_before: float  # a Unix time; what was due before it is late
    catch_up: int  # how many of the latest missed runs are made
    paused: bool
    most_late: int | None = None  # how many late runs, and how many timely ones, fit in one transaction
    most_timely: int | None = None
    pause_ends: float = math.inf  # what is due from then on is not paused


@dataclass(frozen=True)
class Settlement:
    cursor: Cursor
    skipped: list[Span]
    paused: list[Span]
    missed: list[Span]
    crowded_out: list[Span]  # missed, because their jobs were too many to make at once
    caught_up: list[Run]
    on_time: list[Run]


def settle(schedule: Schedule, progress: Progress, terms: Terms) -> Settlement:
    due, progress = progress.settle(schedule, terms.horizon)
    live = [span for span in due if not span.skipped]
    paused, live = _cut(live, terms.pause_ends) if terms.paused else ([], live)
    late, timely = _cut(live, terms.late_before)
    missed, wanted = _keep_latest(late, terms.catch_up)
    late_left, caught_up = _keep_latest(wanted, terms.most_late)
    timely_left, timely = _keep_latest(timely, terms.most_timely)
    return Settlement(
        progress.cursor(schedule),
        skipped=[span for span in due if span.skipped],
        paused=paused,
        missed=missed,
        crowded_out=late_left + timely_left,
        caught_up=list(runs_in(caught_up)) if caught_up else [],
        on_time=list(runs_in(timely)),
    )


def _cut(spans: list[Span], limit: float) -> tuple[list[Span], list[Span]]:
    """What is due before `limit`, and the rest."""
    if all(span[0].at >= limit for span in spans):  # as when nothing is late
        return [], spans
    halves = [span.split(limit - 1e-3) for span in spans]
    return [early for early, _ in halves if early], [rest for _, rest in halves if rest]


def _keep_latest(spans: list[Span], count: int | None) -> tuple[list[Span], list[Span]]:
    """What is due before the latest `count` runs, and those."""
    if count is None or not spans:
        return [], spans
    instants = {span[-back].at for span in spans for back in range(1, min(count, len(span)) + 1)}
    return _cut(spans, min(sorted(instants)[-count:], default=float("inf")))
