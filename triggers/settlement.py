"""What becomes of a time trigger's due occurrences: run, skipped, paused or missed."""

from dataclasses import dataclass, field

from triggers.schedule import Run, Span, runs_in

LATE_AFTER = 60  # seconds
CATCH_UP = {"skip": 0, "run_once": 1, "run_all": 100}  # how many of the latest missed runs are made


@dataclass
class Settlement:
    skipped: list[Span] = field(default_factory=list)
    paused: list[Span] = field(default_factory=list)
    missed: list[Span] = field(default_factory=list)
    caught_up: list[Run] = field(default_factory=list)
    on_time: list[Run] = field(default_factory=list)


def sort_out(due: list[Span], late_before: float, catch_up: int, *, paused: bool) -> Settlement:
    settlement = Settlement(skipped=[span for span in due if span.skipped])
    live = [span for span in due if not span.skipped]
    if paused:
        settlement.paused, live = live, []
    late, timely = _cut(live, late_before)
    settlement.missed, caught_up = _cut(late, _start_of_latest(late, catch_up))
    settlement.caught_up, settlement.on_time = list(runs_in(caught_up)), list(runs_in(timely))
    return settlement


def _cut(spans: list[Span], limit: float) -> tuple[list[Span], list[Span]]:
    """What is due before `limit`, and the rest."""
    halves = [span.split(limit - 1e-3) for span in spans]
    return [early for early, _ in halves if early], [rest for _, rest in halves if rest]


def _start_of_latest(spans: list[Span], count: int) -> float:
    instants = {span[-back].at for span in spans for back in range(1, min(count, len(span)) + 1)}
    return min(sorted(instants)[-count:], default=float("inf"))
