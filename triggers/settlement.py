"""What becomes of a time trigger's due occurrences: run, skipped, paused or missed."""

from dataclasses import dataclass
from datetime import datetime

from triggers.progress import Cursor, Progress
from triggers.schedule import Run, Schedule, Span, runs_in

LATE_AFTER = 60  # seconds
CATCH_UP = {"skip": 0, "run_once": 1, "run_all": 100}


@dataclass(frozen=True)
class Terms:
    horizon: datetime  # what is due by then is settled
    late_before: float
    catch_up: int  # how many of the latest missed runs are made
    paused: bool


@dataclass(frozen=True)
class Settlement:
    cursor: Cursor
    skipped: list[Span]
    paused: list[Span]
    missed: list[Span]
    caught_up: list[Run]
    on_time: list[Run]


def settle(schedule: Schedule, progress: Progress, terms: Terms) -> Settlement:
    due, progress = progress.settle(schedule, terms.horizon)
    live = [span for span in due if not span.skipped]
    late, timely = _cut([] if terms.paused else live, terms.late_before)
    missed, caught_up = _cut(late, _start_of_latest(late, terms.catch_up))
    return Settlement(
        progress.cursor(schedule),
        skipped=[span for span in due if span.skipped],
        paused=live if terms.paused else [],
        missed=missed,
        caught_up=list(runs_in(caught_up)),
        on_time=list(runs_in(timely)),
    )


def _cut(spans: list[Span], limit: float) -> tuple[list[Span], list[Span]]:
    """What is due before `limit`, and the rest."""
    halves = [span.split(limit - 1e-3) for span in spans]
    return [early for early, _ in halves if early], [rest for _, rest in halves if rest]


def _start_of_latest(spans: list[Span], count: int) -> float:
    instants = {span[-back].at for span in spans for back in range(1, min(count, len(span)) + 1)}
    return min(sorted(instants)[-count:], default=float("inf"))
