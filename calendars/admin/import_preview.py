"""The import page's form and preview. The browser keeps the file, and sends it with each choice."""

import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from calendars import changes, importing
from calendars.api.serializers import DayChoicesSerializer
from calendars.formats import countries
from calendars.formats.entries import Reading
from calendars.models import Calendar
from calendars.sources import spec
from tenants.admin.tables import ReadingStep

MISSING = {"file": _("Choose a file."), "country": _("Choose a country."), "url": _("Give a URL.")}


def _lists() -> dict[Any, Any]:
    return {"": "", _("Countries"): countries.country_names(), _("Markets"): countries.market_names()}


class Categories(forms.MultipleChoiceField):
    """Accepts any value. The choices depend on the country, and `countries.find` checks them."""

    def valid_value(self, value: str) -> bool:
        return True


class ImportForm(forms.Form):
    source = forms.ChoiceField(
        label=_("From"),
        choices={
            "file": _("A file"),
            "country": _("A country's public holidays, or a market's"),
            "url": _("An iCalendar URL"),
        },
        initial="file",
        widget=forms.RadioSelect,
    )
    file = forms.FileField(
        label=_("File"), required=False, help_text=_("iCalendar, CSV or xlsx, up to 5 MB.")
    )
    url = forms.CharField(
        label=_("URL"),
        required=False,
        help_text=_("It begins with https://, http:// or webcal://."),
        widget=forms.TextInput({"data-secret": "", "inputmode": "url", "spellcheck": "false"}),
    )
    country = forms.ChoiceField(label=_("Country or market"), choices=_lists, required=False)
    region = forms.CharField(
        label=_("Region"), required=False, widget=forms.Select(choices=[("", _("Whole country"))])
    )
    first_year = forms.IntegerField(label=_("First year"), required=False)
    last_year = forms.IntegerField(label=_("Last year"), required=False)
    categories = Categories(label=_("Categories"), required=False, widget=forms.CheckboxSelectMultiple)
    language = forms.CharField(
        label=_("Language of the names"), required=False, widget=forms.Select(choices=[("", _("English"))])
    )
    follow = forms.BooleanField(
        label=_("Keep it up to date"),
        required=False,
        help_text=_("The calendar follows this source, and reads it each day."),
    )
    mode = forms.ChoiceField(
        label=_("How"), choices=importing.Mode.choices, initial="add", widget=forms.RadioSelect
    )

    def read(self, calendar: Calendar, step: ReadingStep) -> tuple[Reading, spec.Source | None]:
        """The dates of the chosen file, country or URL, and the source to store if it is to be followed."""
        if not self.is_valid():
            raise ValidationError(
                [f"{self[name].label}: {errors[0]}" for name, errors in self.errors.items()]
            )
        values, kind = self.cleaned_data, self.cleaned_data["source"]
        if not values[kind]:
            raise ValidationError(MISSING[kind])
        if kind == "file":
            return importing.read_upload(calendar, values["file"], **step.choices()), None
        if kind == "url":
            choices = step.choices()
            source = {"url": values["url"]} | {
                name: choices[name] for name in choices.keys() & spec.FEED_CHOICES
            }
            reading = importing.read_url(calendar, **source)
        else:
            source = {name: values[name] for name in spec.OF_A_COUNTRY}
            years = {name: values[name] for name in ("first_year", "last_year")}
            reading = importing.read_country(calendar, **source, **years)
        return reading, spec.clean(source) if values["follow"] else None


def respond(request: HttpRequest, calendar: Calendar) -> HttpResponse:
    """The preview: what the import would change, or why the source cannot be read."""
    form, step = ImportForm(request.POST, request.FILES), ReadingStep(DayChoicesSerializer, request.POST)
    context: dict[str, Any] = {"seen": changes.version(calendar)}
    try:
        reading, follow = form.read(calendar, step)
        step.reading = reading.file or step.reading
        plan = importing.plan(calendar, reading, form.cleaned_data["mode"], follow=follow)
        context |= {"plan": plan, "groups": {effect: plan.having(effect) for effect in importing.Effect}}
        if follow:
            context |= {"follow": json.dumps(follow), "follows": spec.title(follow)}
    except ValidationError as refusal:
        context["refusals"] = step.refused(refusal)
    kind = request.POST.get("source")
    if kind == "url" or (kind == "file" and "file" in request.FILES):
        context["step"] = step
    return TemplateResponse(request, "calendars/plan.html", context)
