"""The import page, and the routes that its script calls."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext_lazy as _

from calendars import importing
from calendars.admin import import_preview
from calendars.admin.import_preview import ImportForm
from calendars.admin.review import review_context
from calendars.formats import countries
from calendars.models import Calendar
from tenants.access.rights import Right
from tenants.admin.routes import PAGE, route
from tenants.admin.saving import EditorAdmin


def _listed_country(request: HttpRequest) -> str:
    country = request.GET.get("country", "")
    return country if country in countries.country_names() | countries.market_names() else ""


class ImportPages(EditorAdmin):
    @route(Right.OPERATE, methods=PAGE)
    def import_days(self, request: HttpRequest, calendar: Calendar) -> HttpResponse:
        year = calendar.today.year
        form = ImportForm(initial={"first_year": year, "last_year": year + importing.YEARS_BY_DEFAULT - 1})
        return self.render(
            request, "calendars/import.html", title=_("Import"), form=form, **review_context(calendar)
        )

    @route(Right.OPERATE)
    def import_preview(self, request: HttpRequest, calendar: Calendar) -> HttpResponse:
        return import_preview.respond(request, calendar)

    @route(Right.OPERATE, detail=False, methods=PAGE)
    def regions(self, request: HttpRequest) -> HttpResponse:
        country = _listed_country(request)
        return JsonResponse(countries.region_names(country) if country else {})

    @route(Right.OPERATE, detail=False, methods=PAGE)
    def list_options(self, request: HttpRequest) -> HttpResponse:
        country = _listed_country(request)
        options = {"categories": countries.category_names, "languages": countries.language_names}
        return JsonResponse(
            {name: names_of(country) if country else {} for name, names_of in options.items()}
        )
