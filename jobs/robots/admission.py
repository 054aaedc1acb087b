"""Which accounts and hostnames may connect with a machine's key."""

from datetime import timedelta
from fnmatch import fnmatchcase

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from jobs.models import Machine, Robot
from tenants import alerts
from tenants.models import Alert

FORGOTTEN_AFTER = timedelta(days=1)


def require_of(robot: Robot) -> None:
    # Most machines list nobody, and looking at that first spares a query for the robot's account.
    if robot.machine.allowed_accounts or robot.machine.allowed_hostnames:
        require(robot.machine, robot.hostname, robot.account.name)


def require(machine: Machine, hostname: str, account: str) -> None:
    """Refuse an agent that the machine does not list. In a transaction, the alert would be undone."""
    if unlisted := _unlisted(machine, hostname, account):
        message = _(
            "Machine %(machine)s refuses %(account)s on %(hostname)s, because it does not list %(what)s."
        )
        message %= {"machine": machine, "account": account, "hostname": hostname, "what": unlisted}
        # One alert for the machine: whoever has its key could otherwise raise one for each name tried.
        advice = _("List it in the machine's settings or, if you do not know this agent, replace the key.")
        alerts.report(alerts.Kind.ROBOT_REFUSED, machine.pk, machine, f"{message} {advice}")
        raise PermissionDenied(message)


def forget_refusals(machine: Machine) -> None:
    for alert in alerts.unresolved(alerts.Kind.ROBOT_REFUSED).filter(object_id=machine.pk):
        alerts.resolve(alert)


def _unlisted(machine: Machine, hostname: str, account: str) -> str:
    if machine.allowed_accounts and account not in machine.allowed_accounts:
        return _("that account")
    patterns = [each.lower().replace("[", "[[]") for each in machine.allowed_hostnames]
    if patterns and not any(fnmatchcase(hostname.lower(), each) for each in patterns):
        return _("that hostname")
    return ""


@alerts.is_over(alerts.Kind.ROBOT_REFUSED)
def _has_given_up(alert: Alert) -> bool:
    return alerts.quiet_for(alert, FORGOTTEN_AFTER)
