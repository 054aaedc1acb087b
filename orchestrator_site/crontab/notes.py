"""What the report says of a line that is carried over, where the result may surprise."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext as _

from orchestrator_site.crontab import passwords
from triggers import cron
from triggers.cron import unix

LATEST_CLOCK_CHANGE = 3  # the hour


def on_setting(name: str, value: str) -> Iterator[str]:
    if name == "MAILTO" and value:
        yield (
            _(
                "Output is kept in the job's log, and not mailed. "
                "To tell %s of faults, add an alert destination."
            )
            % value
        )
    elif name == "CRON_TZ" and value:
        yield (
            _("The jobs below follow %s. Debian's and Ubuntu's cron ignore CRON_TZ: if yours did, remove it.")
            % value
        )
    elif name == "TZ":
        yield _("TZ is given to the commands. As in cron, it does not move their schedules.")
    elif name == "RANDOM_DELAY":
        yield _("RANDOM_DELAY is not carried over. The jobs start on time.")
    if re.search(r"\$[\w{(]|(?:^|:)~/", value):
        yield (
            _("Cron expands neither $ nor ~ in the value of %s, so it is carried over as it is written.")
            % name
        )
    if " #" in value:
        yield _("Cron takes what follows # as part of the value of %s, so it is carried over too.") % name


def on_command(text: str, given: str) -> Iterator[str]:
    if given:
        yield _(
            "As in cron, its command ends at the first “%”, and the rest is input. "
            "For a percent sign, write “\\%”."
        )
    if "\\\\" in text:
        yield _("Its “\\\\” is kept as two backslashes. Some crons make one of them, so check the command.")
    if passwords.seem_to_be_in(text):
        yield _(
            "Its command seems to hold a password, which every role in the folder could read. "
            "Move it into a secret before you apply the file."
        )
    if "anacron" in text:
        yield _(
            "It mentions anacron, whose own jobs are not imported. "
            "It may do nothing where anacron is installed."
        )


def on_parts(parts: list[unix.Part]) -> Iterator[str]:
    if len(parts) > 1:
        yield _(
            "Cron runs it when either day field matches, which takes two triggers. "
            "A calendar keeps the first from the weekdays of the second. Enable both."
        )
    elif parts[0].except_on:
        yield _(
            "One day field starts with “*”, so cron runs it only when both match. "
            "A calendar keeps it from the other weekdays."
        )
    quartz = cron.parse(parts[0].cron)
    if quartz.fixed_time and len(quartz.times.minutes) > 1 and min(quartz.times.hours) <= LATEST_CLOCK_CHANGE:
        yield _("If a change of the clocks skips several of its times, it runs once for them all.")
