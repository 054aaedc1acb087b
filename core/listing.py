"""Long lists, shortened to fit into a message."""

from collections.abc import Sequence

from django.utils.translation import gettext as _


def spell_first(names: Sequence[str], most: int) -> str:
    """As in "a, b, …"."""
    return ", ".join([*names[:most], "…"] if len(names) > most else names)


def spell_first_and_count(names: Sequence[str], most: int) -> str:
    """As in "a, b, and 3 more"."""
    rest = len(names) - most
    return ", ".join([*names[:most], _("and %d more") % rest] if rest > 0 else names)
