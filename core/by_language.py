"""Caching translated text, since a call of `gettext` costs more than what a page does with its answer."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

from django.utils.translation import get_language

REMEMBERED = 2048  # answers of each function

Function = TypeVar("Function", bound=Callable[..., Any])


def cached_by_language(function: Function) -> Function:
    """For a function whose answer depends on nothing but its arguments and the active language."""

    @lru_cache(maxsize=REMEMBERED)
    def in_language(language: str | None, /, *args: Hashable, **kwargs: Hashable) -> Any:
        return function(*args, **kwargs)

    @wraps(function)
    def cached(*args: Hashable, **kwargs: Hashable) -> Any:
        return in_language(get_language(), *args, **kwargs)

    return cast(Function, cached)
