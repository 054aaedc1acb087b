"""What a job's environment can hold. Secrets are environment variables too, so they share these rules."""

import re
from collections.abc import Iterable, Sequence

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from jobs.models import Secret, Variable

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
RESERVED = re.compile(r"(ORCHESTRATOR|UIPATH)_.*|PATH|VIRTUAL_ENV", re.IGNORECASE)
LONGEST_VALUE = 32_000  # bytes; Windows allows an environment variable little more
# Some systems start no program whose environment and command exceed 256 KB together.
MOST_FOR_A_PROCESS = 128_000  # bytes


def check_name(name: str, example: str) -> None:
    if not NAME.fullmatch(name):
        message = _("This names an environment variable: use letters, digits and _, as in %s.")
        raise ValidationError({"name": message % example})
    if RESERVED.fullmatch(name):
        raise ValidationError({"name": _("The robot sets this variable itself. Choose another name.")})


def fits(value: str) -> bool:
    try:
        return "\0" not in value and len(value.encode()) <= LONGEST_VALUE
    except UnicodeEncodeError:  # half of a surrogate pair
        return False


def check_names_differ(
    process: object, variables: Sequence[Variable], secrets: Iterable[Secret], field: str
) -> None:
    """Refuse two names that differ at most in letter case, which Windows ignores. One would silently win."""
    taken: dict[str, Secret | Variable] = {secret.name.upper(): secret for secret in secrets}
    for variable in variables:
        if (other := taken.setdefault(variable.name.upper(), variable)) is not variable:
            message = _(
                "Process %(process)s would have the variable %(name)s and the %(kind)s %(other)s. "
                "A job can get only one of them, so their names must differ by more than letter case."
            )
            names = {"process": process, "name": variable, "kind": other._meta.verbose_name, "other": other}
            raise ValidationError({field: message % names})


def check_size(process: object, variables: Sequence[Variable], field: str) -> None:
    size = sum(len(f"{variable.name}={variable.value}".encode()) for variable in variables)
    if size > MOST_FOR_A_PROCESS:
        message = _(
            "The variables of process %(process)s would take %(size)s bytes, and may take %(most)s. "
            "Put long texts into its package or its arguments."
        )
        sizes = {"size": f"{size:,}", "most": f"{MOST_FOR_A_PROCESS:,}"}
        raise ValidationError({field: message % {"process": process, **sizes}})
