"""A trigger's last runs, as a strip of links."""

from collections.abc import Sequence
from html import escape
from typing import Any
from zoneinfo import ZoneInfo

from django import template
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from core.zones import spell
from tenants.admin.display import addresses_of, tone_of
from triggers.models import Run, RunState

register = template.Library()

SIGNS: dict[str, str] = {RunState.SUCCEEDED: "✓", RunState.FAILED: "✕"}


class Strips:
    """Draws the strips of one page. A list has hundreds of these links, which a template draws too slowly."""

    def __init__(self) -> None:
        self.title, self.address = escape(_("Last runs")), addresses_of("triggers_run_change")
        self.states = {state.value: (str(state.label), tone_of(state)) for state in RunState}

    def of(self, runs: Sequence[Any], zone: ZoneInfo) -> str:
        """It reads only `pk`, `state` and `due_at` of each run."""
        if not runs:
            return ""
        links = "".join(self._link(run, zone) for run in runs)
        return mark_safe(f'<div class="strip" role="group" aria-label="{self.title}">{links}</div>')

    def _link(self, run: Any, zone: ZoneInfo) -> str:
        state, tone = self.states[run.state]
        label, url = escape(f"{state}: {spell(run.due_at, zone)}"), escape(self.address(run.pk))
        sign = SIGNS.get(run.state, "…")
        return f'<a class="{tone}" href="{url}" title="{label}" aria-label="{label}">{sign}</a>'


@register.simple_tag
def run_strip(runs: Sequence[Run], zone: ZoneInfo) -> str:
    return Strips().of(runs, zone)
