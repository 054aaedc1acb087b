import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median


@dataclass(frozen=True)
class Figure:
    """A row of the results. The target bounds ours divided by the baseline."""

    work: str
    ours: float
    baseline: float
    against: str
    at_most: float | None = None
    at_least: float | None = None
    unit: str = "ms"

    def __str__(self) -> str:
        ratio = self.ours / self.baseline
        target = verdict = ""
        if self.at_most:
            target, verdict = f"at most {self.at_most:.3g}", "met" if ratio <= self.at_most else "**missed**"
        elif self.at_least:
            target, verdict = (
                f"at least {self.at_least:.3g}",
                "met" if ratio >= self.at_least else "**missed**",
            )
        ours, baseline = (
            f"{value:,.{int(value < 100)}f} {self.unit}" for value in (self.ours, self.baseline)
        )
        return f"| {self.work} | {ours} | {baseline} ({self.against}) | {ratio:.3g} | {target} | {verdict} |"


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """Each one's median. They take turns, so that noise falls on all alike; the first round only warms up."""
    results = [[measure() for measure in measures] for _round in range(rounds + 1)]
    return [median(column) for column in zip(*results[1:], strict=True)]


def median_times(rounds: int, *actions: Callable[[], object]) -> list[float]:
    return medians(rounds, *(partial(milliseconds, action) for action in actions))
