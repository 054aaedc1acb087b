"""The holidays of countries and financial markets, from the `holidays` package."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import holidays
from django.conf.locale import LANG_INFO
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from holidays.registry import COUNTRIES, FINANCIAL

from calendars.formats.entries import Entry, Kind, Reading, merged

VERSION = f"holidays {holidays.__version__}"
PUBLIC, HALF_DAY = "public", "half_day"
ENGLISH = "en_US"


@dataclass(frozen=True)
class HolidayList:
    """One list of the package, by its codes. Make it with `find`."""

    country: str  # or a market
    region: str = ""
    categories: tuple[str, ...] = ()  # none means the public holidays
    language: str = ""  # none means English

    def __str__(self) -> str:
        region = region_names(self.country)[self.region] if self.region else ""
        details = "; ".join(filter(None, [", ".join(self.categories), self.language]))
        return ", ".join(filter(None, [_name_of(self.country), region])) + f" ({details})" * bool(details)

    @property
    def years(self) -> range:
        known = _listing(self.country)
        return range(known.start_year, known.end_year + 1)

    def read(self, years: range) -> Reading:
        if not years or years[0] not in self.years or years[-1] not in self.years:
            raise ValidationError(
                _("Choose a first and a last year from %(first)d to %(last)d for %(country)s.")
                % {"first": self.years[0], "last": self.years[-1], "country": _name_of(self.country)},
                code="first_year",
            )
        listing = _listing(
            self.country,
            subdiv=self.region or None,
            years=years,
            categories=self.categories or None,
            language=self.language or ENGLISH,
        )
        if not listing:
            message = _("%(list)s has no holidays from %(first)d to %(last)d.")
            raise ValidationError(
                message % {"list": self, "first": years[0], "last": years[-1]},
                code="categories" if self.categories else "country",
            )
        return Reading(merged(_entries(listing, years)), list(self._notes()))

    def _notes(self) -> Iterator[str]:
        if self.country in market_names():
            yield _("Markets add and move holidays. Check these dates against the official list.")
        else:
            yield _("Governments add and move holidays. Check these dates against the official list.")
            if not self.region and region_names(self.country):
                yield _("No region was chosen, so only the holidays of the whole country are listed.")
        if self.categories and PUBLIC not in self.categories:
            yield _("The category “public” was not chosen, so public holidays may be missing.")
        if HALF_DAY in self.categories:
            yield _("A calendar has only whole days, so each half day becomes a day off.")


def find(country: str, region: str = "", categories: Sequence[str] = (), language: str = "") -> HolidayList:
    """Look a list up by codes or names, in any letter case. A refusal's code names the parameter at fault."""
    code = _country_code(country)
    chosen = sorted({_category_code(code, category) for category in categories})
    return HolidayList(
        code,
        region and _region_code(code, region),
        () if chosen == [PUBLIC] else tuple(chosen),
        language and _language_code(code, language),
    )


@cache
def country_names() -> dict[str, str]:
    """Names by ISO code, in the order of the names."""
    return _names_in(COUNTRIES)


@cache
def market_names() -> dict[str, str]:
    return _names_in(FINANCIAL)


def region_names(country: str) -> dict[str, str]:
    listing = _listing(_country_code(country))
    aliases = listing.get_subdivision_aliases()
    return {code: max(aliases.get(code) or [code], key=len) for code in listing.subdivisions}


def category_names(country: str) -> dict[str, str]:
    """The public holidays come first."""
    codes = sorted(_listing(country).supported_categories, key=lambda code: (code != PUBLIC, code))
    return {code: code.replace("_", " ").capitalize() for code in codes}


def language_names(country: str) -> dict[str, str]:
    names = {}
    for code in _listing(country).supported_languages:
        language, _bar, place = code.partition("_")
        known: Any = LANG_INFO.get(language, {})
        names[code] = known["name"] + f" ({place})" * bool(place) if "name" in known else code
    return names


def _listing(code: str, **options: Any) -> holidays.HolidayBase:
    return getattr(holidays, code)(**options)


def _names_in(registry: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    names = {code: re.sub(r"(?<=.)(?=[A-Z][a-z])", " ", name) for name, code, *_rest in registry.values()}
    return dict(sorted(names.items(), key=lambda item: item[1]))


def _name_of(code: str) -> str:
    return country_names().get(code) or market_names()[code]


def _entries(listing: holidays.HolidayBase, years: range) -> Iterator[Entry]:
    yield from (Entry(date, name) for date, name in listing.items())
    yield from (Entry(date, kind=Kind.WORKING_DAY) for date in listing.weekend_workdays if date.year in years)


def _country_code(country: str) -> str:
    for registry, names in ((COUNTRIES, country_names()), (FINANCIAL, market_names())):
        by_any_code = {other.upper(): code for _name, code, *others in registry.values() for other in others}
        if code := _code_of(country, names) or by_any_code.get(country.strip().upper()):
            return code
    if country.strip().upper() == "TARGET":  # the name by which banks know the ECB's days
        return _country_code("ECB")
    message = _(
        "There is no holiday list for “%(country)s”. "
        "Give a two-letter code, such as DE, or a market, such as NYSE or ECB."
    )
    raise ValidationError(message % {"country": country}, code="country")


def _region_code(country: str, region: str) -> str:
    message = _("%(country)s has no region “%(given)s”. Its regions: %(known)s.")
    return _one_of(region_names(country), region, country, message, "region")


def _category_code(country: str, category: str) -> str:
    message = _("%(country)s has no category “%(given)s”. Its categories: %(known)s.")
    return _one_of(category_names(country), category, country, message, "categories")


def _language_code(country: str, language: str) -> str:
    """`pt-BR` and `pt` both find pt_BR, and `en` finds en_US."""
    names, language = language_names(country), language.strip().replace("-", "_")
    variants = [code for code in (ENGLISH, *names) if code.startswith(f"{language.lower()}_")]
    if variants and not _code_of(language, names):
        return variants[0]
    if language == ENGLISH:  # A list without translations is in English.
        return ENGLISH
    message = _("%(country)s has no names in “%(given)s”. Its languages: %(known)s.")
    return _one_of(names, language, country, message, "language")


def _one_of(names: dict[str, str], given: str, country: str, refusal: str, parameter: str) -> str:
    if code := _code_of(given, names):
        return code
    details = {"country": _name_of(country), "given": given, "known": ", ".join(names) or _("none")}
    raise ValidationError(refusal % details, code=parameter)


def _code_of(text: str, names: dict[str, str]) -> str | None:
    wanted = text.strip().casefold()
    return next((code for code, name in names.items() if wanted in (code.casefold(), name.casefold())), None)
