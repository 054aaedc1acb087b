"""The roles, and the rights that each gives."""

from enum import Enum, auto

from django.db import models
from django.utils.translation import gettext_lazy as _


class Right(Enum):
    READ = auto()  # configuration and history
    READ_DATA = auto()  # item content, job arguments and logs
    AUDIT = auto()
    OPERATE = auto()  # triggers, jobs, queue items, calendars
    ADMINISTER = auto()


FOR_CHANGES = (Right.OPERATE, Right.ADMINISTER)


class Role(models.TextChoices):
    ADMINISTRATOR = "administrator", _("Administrator")
    OPERATOR = "operator", _("Operator")
    AUDITOR = "auditor", _("Auditor")


RIGHTS: dict[str, frozenset[Right]] = {
    Role.ADMINISTRATOR: frozenset(Right),
    Role.OPERATOR: frozenset({Right.READ, Right.READ_DATA, Right.OPERATE}),
    Role.AUDITOR: frozenset({Right.READ, Right.AUDIT}),
}
