"""After triggers, as the rest of the app sees them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from tenants import deletion
from triggers import validation
from triggers.after import joins
from triggers.after.models import AfterSettings, AfterTrigger, When
from triggers.after.validation import check_upstreams
from triggers.chains.graph import name_for
from triggers.deadlines.rules import is_due_by_the_clock
from triggers.engine import inbox
from triggers.findings import Finding, Level
from triggers.kinds import TARGET_FIELDS
from triggers.models import Cause, Event, Kind, Run, RunState, Trigger
from triggers.runs.latest import latest_runs
from triggers.runs.settling import runs_ended

UPSTREAMS_NAMED, DATES_TOLD = 3, 3


class AfterKind(inbox.InboxKind):
    model = AfterTrigger
    label, add_label, icon = Kind.AFTER.label, gettext_lazy("Add after trigger"), "account_tree"
    fields = ("after", "when", *TARGET_FIELDS)
    stored_elsewhere = {"when": AfterSettings._meta.get_field("when")}
    related = ("after_settings", "after__folder", "robots__machine", "robots__account")
    checks = (check_upstreams, validation.check_target)
    cause = Cause.UPSTREAM

    def start_waiting(self, triggers: Sequence[Trigger], now: datetime) -> None:
        joins.match_new_arrivals(triggers, now)
        super().start_waiting(triggers, now)

    def terms_of(self, waiting: Sequence[Event]) -> dict[int, dict[str, Any]]:
        return joins.inherited_by(waiting)

    def describe(self, trigger: Any) -> str:
        sentences: dict[str, str] = {
            When.SUCCEEDED: _("After %s"),
            When.FAILED: _("After a failure of %s"),
            When.ENDED: _("After the end of %s"),
        }
        return sentences[trigger.after_settings.when] % _names(trigger, list(trigger.after.all()))

    def diagnose(self, trigger: Trigger, now: datetime) -> Iterator[Finding]:
        yield from self.kept_events(trigger, now)
        upstreams = list(trigger.after.all())
        yield from _trouble_upstream(trigger, upstreams)
        partly_there = list(joins.Join(trigger).incomplete(DATES_TOLD)) if len(upstreams) > 1 else []
        for runs in partly_there:
            come = {run.trigger_id for run in runs}
            words = {
                "date": trigger.local_date(runs[0].due_at),
                "come": _names(trigger, [each for each in upstreams if each.pk in come]),
                "missing": _names(trigger, [each for each in upstreams if each.pk not in come]),
            }
            message = _("For %(date)s it has %(come)s, and waits for %(missing)s.") % words
            yield Finding("waits_for_upstream", Level.WAITING, message)
        if not partly_there:
            message = _("It waits for the next run of %s.") % _names(trigger, upstreams)
            yield Finding("waits_for_upstream", Level.FINE, message)

    def warnings(self, trigger: Trigger) -> list[str]:
        if trigger.finish_by is None or is_due_by_the_clock(trigger):
            return []
        return [
            _(
                "Its chain starts with an event, so it is due only once that comes. To be told when none "
                "comes, give the chain's API or file trigger a time by which it must have succeeded."
            )
        ]


def _trouble_upstream(trigger: Any, upstreams: list[Trigger]) -> Iterator[Finding]:
    latest = latest_runs([each.pk for each in upstreams], 1)
    for upstream in upstreams:
        name = name_for(trigger, upstream)
        if not upstream.enabled:
            yield Finding("upstream_disabled", Level.WAITING, _("It follows %s, which is disabled.") % name)
        for run in latest[upstream.pk]:
            if run.state == RunState.FAILED and trigger.after_settings.when == When.SUCCEEDED:
                message = (
                    _("Run #%(run)d of %(name)s has failed. Restart it, or mark it done, to go on.")
                    if upstream.folder_id == trigger.folder_id
                    else _("It is blocked by the failure of %(name)s.")
                )
                yield Finding("upstream_failed", Level.PROBLEM, message % {"run": run.pk, "name": name})


def _names(trigger: Trigger, upstreams: list[Trigger]) -> str:
    names = [name_for(trigger, each) for each in upstreams[:UPSTREAMS_NAMED]]
    if more := len(upstreams) - len(names):
        names.append(_("%d more") % more)
    *others, last = names or [_("nothing")]
    return _("%(others)s and %(last)s") % {"others": ", ".join(others), "last": last} if others else last


kind = AfterKind()


@receiver(runs_ended)
def tell_followers(runs: Sequence[Run], **kwargs: Any) -> None:
    inbox.announce(kind, joins.pass_on(runs))


deletion.protect(
    Trigger, "after", gettext_lazy("These follow %(name)s. Change or delete them first: %(names)s.")
)
