"""Public holidays by country and region, from the `holidays` package."""

import re
from collections.abc import Iterator
from functools import cache

import holidays
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from holidays.registry import COUNTRIES

from calendars.formats.entries import Entry, Kind, Reading, merged


@cache
def country_names() -> dict[str, str]:
    """Names by ISO code, in the order of the names."""
    names = {code: re.sub(r"(?<=.)(?=[A-Z][a-z])", " ", name) for name, code, *_rest in COUNTRIES.values()}
    return dict(sorted(names.items(), key=lambda item: item[1]))


def region_names(country: str) -> dict[str, str]:
    listing = holidays.country_holidays(_country_code(country))
    aliases = listing.get_subdivision_aliases()
    return {code: max(aliases.get(code) or [code], key=len) for code in listing.subdivisions}


def read_country(country: str, region: str, years: range) -> Reading:
    """`country` and `region` are codes or names, in any letter case."""
    code = _country_code(country)
    known = holidays.country_holidays(code)
    if not years or years[0] < known.start_year or years[-1] > known.end_year:
        raise ValidationError(
            _("Choose a first and a last year from %(first)d to %(last)d for %(country)s.")
            % {"first": known.start_year, "last": known.end_year, "country": country_names()[code]},
            code="first_year",
        )
    listing = holidays.country_holidays(code, _region_code(code, region), years, language="en_US")
    notes = [_("Governments add and move holidays. Check these dates against the official list.")]
    if not region and known.subdivisions:
        notes.append(_("No region was chosen, so only the holidays of the whole country are listed."))
    return Reading(merged(_entries(listing, years)), notes)


def _entries(listing: holidays.HolidayBase, years: range) -> Iterator[Entry]:
    yield from (Entry(date, name) for date, name in listing.items())
    yield from (Entry(date, kind=Kind.WORKING_DAY) for date in listing.weekend_workdays if date.year in years)


def _country_code(country: str) -> str:
    by_any_code = {other: code for _name, code, *others in COUNTRIES.values() for other in others}
    if code := _code_of(country, country_names()) or by_any_code.get(country.strip().upper()):
        return code
    raise ValidationError(
        _("There is no holiday list for “%(country)s”. Give a two-letter code, such as DE.")
        % {"country": country}
    )


def _region_code(country: str, region: str) -> str | None:
    regions = region_names(country)
    code = _code_of(region, regions)
    if region and not code:
        raise ValidationError(
            _("%(country)s has no region “%(region)s”. Its regions: %(regions)s.")
            % {
                "country": country_names()[country],
                "region": region,
                "regions": ", ".join(regions) or _("none"),
            },
            code="region",
        )
    return code


def _code_of(text: str, names: dict[str, str]) -> str | None:
    wanted = text.strip().casefold()
    return next((code for code, name in names.items() if wanted in (code.casefold(), name.casefold())), None)
