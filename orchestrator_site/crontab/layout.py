"""Whether a crontab is the system's, in which each job names its user."""

import re
from collections.abc import Sequence
from pathlib import Path

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from orchestrator_site.crontab.reading import Job

# A user, and then what could begin a command.
USER_AND_COMMAND = re.compile(r"(?P<user>[A-Za-z_][\w.-]*\$?)\s+(?P<command>[^\s|&;<>-].*)")
USUAL_USERS = frozenset({"root", "www-data", "nobody", "daemon", "postgres"})
USUAL_PROGRAMS = re.compile(
    r"cd|echo|env|test|date|touch|cat|cp|mv|rm|find|tar|curl|wget|rsync|flock|nice|timeout|run-parts|docker|make"
    r"|(?:ba|z)?sh|(?:python|php|perl|ruby|node)[\d.]*|\w+\.(?:sh|py)"
)


def names_users(name: str, jobs: Sequence[Job]) -> bool:
    """Judged by where the file is, or else by its lines. If they could be read both ways, it refuses."""
    path = Path(name).absolute()
    if path.parent.name == "cron.d" or path.parts[-2:] == ("etc", "crontab"):
        return True
    users = [match["user"] for job in jobs if (match := USER_AND_COMMAND.fullmatch(job.rest))]
    if USUAL_USERS.intersection(users):
        return True
    if not jobs or len(users) < len(jobs) or any(map(USUAL_PROGRAMS.fullmatch, users)):
        return False
    message = _(
        "%(file)s, line %(line)d: “%(word)s” may be a user or a program. "
        "Add --format system if it is a user, or --format user if it is a program."
    )
    raise ValidationError(message % {"file": name, "line": jobs[0].number, "word": users[0]})
