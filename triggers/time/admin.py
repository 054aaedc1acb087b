"""The add and edit page of a time trigger, with its schedule builder."""

from contextlib import suppress
from copy import copy
from dataclasses import asdict
from functools import cache
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.dates import MONTHS_3, WEEKDAYS_ABBR
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from tenants import clock
from tenants.access.rights import Right
from tenants.admin.routes import FORM, route
from triggers.admin import backfills
from triggers.admin.fields import number_checkboxes, number_choice, time_field
from triggers.admin.form_pages import KindAdmin
from triggers.admin.forms import FILLED
from triggers.admin.target_form import TargetForm
from triggers.cron import builder
from triggers.cron.builder import Frequency, Recipe
from triggers.models import TimeTrigger, Trigger
from triggers.models.trigger import SCHEDULE_FIELDS
from triggers.reports.upcoming import upcoming
from triggers.schedule import describe
from triggers.time import past_runs
from triggers.time.kind import kind

PARTS = list(dict.fromkeys(part for parts in builder.PARTS.values() for part in parts))
BUILDER_FIELDS = ("frequency", *PARTS, "working_day", "working_day_of_month")
WEEK = [((day + 1) % 7 + 1, name) for day, name in WEEKDAYS_ABBR.items()]  # in Quartz's numbers


def _frequencies_with(part: str) -> dict[str, str]:
    return {"frequency": "|".join(frequency for frequency, parts in builder.PARTS.items() if part in parts)}


@cache  # spelling them out takes a quarter of the form's time, and the site has one language
def _month_days() -> list[tuple[str, Any]]:
    by_date = [(day, capfirst(describe.month_day_name(day, "?"))) for day in builder.DAYS_OF_MONTH]
    by_weekday = [(day, capfirst(describe.month_day_name("?", day))) for day in builder.WEEKDAYS_OF_MONTH]
    return by_date + by_weekday


@cache
def _working_days() -> list[tuple[int, Any]]:
    numbers = (1, -1, *range(2, 32), *range(-2, -32, -1))
    return [(number, capfirst(describe.working_day_name(number))) for number in numbers]


class TimeTriggerForm(TargetForm):
    PREVIEW_FIELDS = SCHEDULE_FIELDS
    PREVIEW_ALSO_NEEDS = BUILDER_FIELDS
    APPLIES_WHEN = {
        **TargetForm.APPLIES_WHEN,
        **{part: _frequencies_with(part) for part in PARTS},
        "working_day": {"frequency": Frequency.WORKING_DAY},
        "working_day_of_month": {"frequency": Frequency.ADVANCED},
        "on_non_working_day": {"calendar": FILLED, "frequency": f"(?!{Frequency.WORKING_DAY}).*"},
    }

    defaulted = ("overlap",)
    past_runs_warning = ""
    data: QueryDict

    frequency = forms.ChoiceField(
        label=_("Repeat"), choices=Frequency, widget=forms.RadioSelect(attrs={"class": "chips"})
    )
    every_minutes = number_choice(_("Minutes between runs"), ((n, n) for n in builder.MINUTE_STEPS))
    every_hours = number_choice(_("Hours between runs"), ((n, n) for n in builder.HOUR_STEPS))
    minute = forms.IntegerField(label=_("Minutes past the hour"), min_value=0, max_value=59)
    first_hour = number_choice(_("From"), ((hour, f"{hour:02}:00") for hour in range(24)))
    last_hour = number_choice(_("Through"), ((hour, f"{hour:02}:59") for hour in range(24)))
    active_days = number_checkboxes(_("Days"), WEEK)
    at = time_field(_("Time of day"))
    weekdays = number_checkboxes(_("Days of the week"), WEEK)
    month_day = forms.ChoiceField(label=_("Day of the month"), choices=_month_days)
    months = number_checkboxes(_("Months"), ((n, capfirst(name)) for n, name in MONTHS_3.items()))
    working_day = forms.TypedChoiceField(label=_("Which working day"), coerce=int, choices=_working_days)
    cron = forms.CharField(
        label=_("Cron expression"),
        widget=forms.TextInput(attrs={"spellcheck": "false", "autocomplete": "off"}),
        help_text=_("Quartz: second, minute, hour, day of month, month, day of week (1 is Sunday), year."),
    )

    class Meta(TargetForm.Meta):
        model = TimeTrigger
        fields = (*TargetForm.Meta.fields, *kind.fields)
        help_texts = {
            **TargetForm.Meta.help_texts,
            "count_jobs_by": _("Pending jobs that are counted are not made again, so runs do not pile up."),
            "overlap": _(
                "Only one run waits, unless no jobs are counted. A job that is replaced is asked to stop, "
                "and killed if it has not after 30 seconds."
            ),
            "missed_runs": _("For runs over a minute late because the scheduler was down."),
        }

    def show_stored_values(self) -> None:
        super().show_stored_values()
        text, nth = self.initial.get("cron") or self.instance.cron, self.initial.get("working_day_of_month")
        try:
            recipe = builder.recipe_for(text, by_working_day=bool(nth)) if text else Recipe()
        except ValidationError:  # a damaged one is shown as it is stored, to be mended
            recipe = Recipe(Frequency.ADVANCED, cron=text)
        self.initial.update(asdict(recipe), at=f"{recipe.at:%H:%M}", working_day=nth or 1)

    def preview(self, draft: Trigger) -> dict[str, Any]:
        draft.fill_in_zone(self.actor.tenant)
        return {"entries": upcoming(draft, clock.now())}

    def clean_at(self) -> Any:
        if self.cleaned_data["at"].second:
            raise ValidationError(_("Give hours and minutes. For seconds, use an advanced schedule."))
        return self.cleaned_data["at"]

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if not self.errors.keys() & set(BUILDER_FIELDS):
            frequency = data["frequency"]
            recipe = Recipe(frequency, **{part: data[part] for part in builder.PARTS[frequency]})
            data["cron"] = recipe.expression()
            data["working_day_of_month"] = data["working_day"] or data["working_day_of_month"]
        return data

    def _post_clean(self) -> None:
        super()._post_clean()
        # A built schedule has no expression on show, so its refusal stands beside the builder.
        if not self.applies("cron") and "cron" in self.errors:
            self.add_error("frequency", ValidationError(self.errors.pop("cron").as_data()))
        if self.instance.pk and self.cleaned_data.get("enabled"):
            self._warn_of_past_runs()

    def _warn_of_past_runs(self) -> None:
        """The side panel shows the warning, and sends it back. Unless it has, the first Save only warns."""
        if self.errors.keys() & {*self.PREVIEW_FIELDS, *BUILDER_FIELDS}:
            return
        draft = copy(self.instance)
        for name in self.PREVIEW_FIELDS:
            setattr(draft, name, self.cleaned_data.get(name))
        draft.fill_in_zone(self.actor.tenant)
        with suppress(ValidationError):  # The editor says what is wrong with a schedule.
            if lost := past_runs.find(self.instance, draft.schedule, clock.now()):
                self.past_runs_warning = past_runs.warning(lost, draft)
        if self.past_runs_warning and self.past_runs_warning not in self.data.getlist("warned"):
            self.add_error(None, _("%s Nothing was saved. Save again to go ahead.") % self.past_runs_warning)


@admin.register(TimeTrigger)
class TimeTriggerAdmin(KindAdmin):
    form = TimeTriggerForm
    change_form_template = "triggers/time/form.html"
    live_template = "triggers/time/form_live.html"

    @route(Right.OPERATE, methods=FORM)
    def backfill(self, request: HttpRequest, trigger: Trigger) -> HttpResponse:
        return backfills.start_page(self, request, trigger)
