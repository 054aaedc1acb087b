"""The side menu. An entry shows to those who may open its page; a section opens its first such entry."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from django.http import HttpRequest
from django.urls import get_script_prefix, resolve, reverse
from django.utils.translation import gettext_lazy as _

SECTIONS: list[tuple[Any, str, dict[str, Any]]] = [
    (_("Today"), "today", {"index": _("Today")}),
    (
        _("Triggers"),
        "bolt",
        {
            "triggers_trigger_changelist": _("All triggers"),
            "triggers_run_changelist": _("Runs"),
            "triggers_trigger_forecast": _("Forecast"),
            "triggers_maintenancewindow_changelist": _("Maintenance windows"),
        },
    ),
    (
        _("Jobs"),
        "play_circle",
        {
            "jobs_job_changelist": _("All jobs"),
            "jobs_process_changelist": _("Processes"),
            "jobs_package_changelist": _("Packages"),
            "jobs_variable_changelist": _("Variables"),
            "jobs_secret_changelist": _("Secrets"),
            "jobs_lock_changelist": _("Locks"),
        },
    ),
    (
        _("Queues"),
        "stacks",
        {
            "queues_queue_changelist": _("All queues"),
            "queues_queueitem_changelist": _("Items"),
        },
    ),
    (
        _("Calendars"),
        "calendar_month",
        {
            "calendars_calendar_changelist": _("All calendars"),
            "calendars_calendarrequest_changelist": _("Requests"),
            "triggers_dayrecord_changelist": _("Runs by date"),
        },
    ),
    (
        _("Robots"),
        "smart_toy",
        {
            "jobs_robot_changelist": _("All robots"),
            "jobs_machine_changelist": _("Machines"),
            "jobs_account_changelist": _("Accounts"),
            "jobs_environment_changelist": _("Environments"),
        },
    ),
    (
        _("Alerts"),
        "notifications",
        {
            "tenants_alert_changelist": _("All alerts"),
            "tenants_alertdestination_changelist": _("Destinations"),
            "tenants_alertdelivery_changelist": _("Delivery log"),
        },
    ),
    (
        _("Audit"),
        "fact_check",
        {
            "tenants_auditentry_changelist": _("Audit log"),
            "calendars_calendarchange_changelist": _("Non-working day changes"),
            "calendars_calendarchange_past": _("Calendar history"),
            "tenants_revieweduser_changelist": _("Access review"),
        },
    ),
    (
        _("Settings"),
        "settings",
        {
            "tenants_tenant_settings": _("Tenant settings"),
            "tenants_folder_changelist": _("Folders"),
            "tenants_user_changelist": _("Users"),
            "tenants_roleassignment_changelist": _("Roles"),
            "tenants_grouprole_changelist": _("Group roles"),
            "tenants_apitoken_changelist": _("API tokens"),
            "tenants_client_changelist": _("UiPath clients"),
            "tenants_tenant_changelist": _("Tenants"),
        },
    ),
]
# On these pages no entry of the side menu is lit.
IN_THE_USER_MENU = ("password_change", "sign_in_methods", "tenants_usersession_changelist")
# Pages at or below these addresses have no entry of their own, and light the one that they belong with.
BELONG_WITH = {
    "triggers_feed_changelist": "triggers_trigger_forecast",
    "triggers_evidencepack_download": "calendars_calendarchange_changelist",
}


@dataclass
class Entry:
    title: str
    url: str
    active: bool = False


@dataclass
class Section:
    title: str
    icon: str
    entries: list[Entry]

    @property
    def active(self) -> bool:
        return any(entry.active for entry in self.entries)


def menu_for(request: HttpRequest) -> list[Section]:
    sections = [Section(title, icon, _entries(request, pages)) for title, icon, pages in SECTIONS]
    entries = [entry for section in sections for entry in section.entries]
    entries += [Entry("", _url(name)) for name in IN_THE_USER_MENU]
    homes = (_url(entry) for page, entry in BELONG_WITH.items() if request.path.startswith(_url(page)))
    path = next(homes, request.path)
    max(entries, key=lambda entry: _nearness(entry.url, path)).active = True
    return [section for section in sections if section.entries]


def _entries(request: HttpRequest, pages: dict[str, Any]) -> list[Entry]:
    return [Entry(title, _url(name)) for name, title in pages.items() if _may_open(request, _view(name))]


@cache
def _path_in_site(name: str) -> str:
    return reverse(f"admin:{name}").removeprefix(get_script_prefix())


def _url(name: str) -> str:
    return get_script_prefix() + _path_in_site(name)


@cache
def _view(name: str) -> Any:
    return resolve(f"/{_path_in_site(name)}").func


def _may_open(request: HttpRequest, view: Any) -> bool:
    if hasattr(view, "route"):
        return view.model_admin.allows(request, view.route.right)
    return not hasattr(view, "model_admin") or view.model_admin.has_module_permission(request)


def _nearness(url: str, path: str) -> tuple[int, bool]:
    """How many leading parts an entry's address shares with the page's, and whether that is all of them."""
    pairs = zip(url.strip("/").split("/"), path.strip("/").split("/"), strict=False)
    same = [ours == theirs for ours, theirs in pairs]
    return [*same, False].index(False), path.startswith(url)
