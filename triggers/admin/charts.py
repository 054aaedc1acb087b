"""Counts over time, laid out for an inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from tenants.admin.display import NOTHING

# The plot's edges within the 500 by 220 view box of the template.
LEFT, RIGHT, TOP, BOTTOM = 52, 480, 10, 196
TICKS = 5
TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)


@dataclass(frozen=True)
class Chart:
    title: Any
    lines: list[str]  # the points of a polyline each
    x_ticks: list[tuple[int, str]]
    y_ticks: list[tuple[int, str]]


def chart(title: Any, seconds: Sequence[float], series: Sequence[Sequence[int]]) -> Chart:
    highest = max(1, *map(max, series))
    step, end = _round_step(highest / TICKS), seconds[-1]
    ceiling = math.ceil(highest / step) * step

    def x(second: float) -> float:
        return LEFT + (RIGHT - LEFT) * second / end

    def y(count: int) -> float:
        return BOTTOM - (BOTTOM - TOP) * count / ceiling

    return Chart(
        title,
        [
            " ".join(f"{x(at):.1f},{y(n):.1f}" for at, n in zip(seconds, counts, strict=True))
            for counts in series
        ],
        [(round(x(at)), duration(at)) for at in range(0, int(end) + 1, time_step(end / TICKS))],
        [(round(y(count)), f"{count:,}") for count in range(0, ceiling + 1, step)],
    )


def duration(seconds: float | None) -> str:
    """A duration in words, in its two largest units."""
    if seconds is None:
        return NOTHING
    if seconds < 60:
        return _("%g s") % round(seconds, 2)
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return (_("%(min)d min %(s)d s") if rest else _("%(min)d min")) % {"min": minutes, "s": rest}
    hours, rest = divmod(minutes, 60)
    return (_("%(h)d h %(min)d min") if rest else _("%(h)d h")) % {"h": hours, "min": rest}


def _round_step(least: float) -> int:
    """1, 2 or 5 times a power of ten."""
    power = 10 ** max(0, math.floor(math.log10(least)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def time_step(least: float) -> int:
    return next((step for step in TIME_STEPS if step >= least), 3600 * _round_step(least / 3600))
