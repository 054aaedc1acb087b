"""The list of alerts."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from tenants import alerts
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ScopedAdmin
from tenants.admin.bulk import BulkAction
from tenants.admin.routes import route
from tenants.admin.workspace import actor_of
from tenants.models import Alert, Severity


class StatusFilter(admin.SimpleListFilter):
    """Shows open alerts unless asked for others."""

    title = _("status")
    parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [
            ("open", _("Open")),
            ("acknowledged", _("Acknowledged")),
            ("resolved", _("Resolved")),
            ("all", _("All")),
        ]

    def value(self) -> str:
        return super().value() or "open"

    def choices(self, changelist: Any) -> Iterator[Any]:
        return iter(list(super().choices(changelist))[1:])

    def queryset(self, request: HttpRequest, queryset: QuerySet[Alert]) -> QuerySet[Alert]:
        others = {"all": Q(), "acknowledged": ~Q(acknowledged_at=None), "resolved": ~Q(resolved_at=None)}
        return queryset.filter(others.get(self.value(), Alert.OPEN))


@admin.register(Alert)
class AlertAdmin(ScopedAdmin):
    list_display = ("level", "what", "count", "when")
    list_display_links = None
    list_filter = (StatusFilter, "severity", "kind")
    list_before_template = "tenants/alert_tabs.html"
    list_refresh_seconds = 10
    search_fields = ("message", "object_name")
    ordering = ("-last_at",)
    fields = (
        "severity",
        "message",
        "count",
        "first_at",
        "last_at",
        "acknowledged_at",
        "acknowledged_by",
        "resolved_at",
    )
    actions = ("acknowledge_selected",)
    empty_title = _("No open alerts")
    empty_text = _("Faulted jobs, lost robots, missed runs and triggers that were disabled show here.")

    def row_buttons(self, request: HttpRequest, obj: Alert) -> list[str]:
        if obj.resolved_at:
            return [display.with_note(display.badge(_("Resolved"), "good"), display.moment(obj.resolved_at))]
        if obj.acknowledged_at:
            return [display.with_note(obj.acknowledged_by, display.moment(obj.acknowledged_at))]
        if not self.allows(request, Right.OPERATE, obj):
            return []
        return [display.post_button(self.url("acknowledge", obj.pk), _("Acknowledge"), about=obj.object_name)]

    @route(Right.OPERATE)
    def acknowledge(self, request: HttpRequest, alert: Alert) -> None:
        alerts.acknowledge(actor_of(request), alert)

    @BulkAction(
        _("Acknowledge"),
        "operate",
        question=_("Acknowledge %(count)s %(things)s?"),
        done=_("Acknowledged %(count)s %(things)s."),
        why_not=lambda alert: alert.acknowledged_at and _("Already acknowledged."),
    )
    def acknowledge_selected(self, request: HttpRequest, alert: Alert) -> None:
        alerts.acknowledge(actor_of(request), alert)

    @admin.display(description=_("severity"))
    def level(self, alert: Alert) -> str:
        return display.state_badge(Severity(alert.severity))

    @admin.display(description=_("message"))
    def what(self, alert: Alert) -> str:
        about = display.link_by_name(alert.object_type, alert.object_id, alert.object_name)
        return display.with_note(alert.message, about)

    @admin.display(description=_("last"), ordering="last_at")
    def when(self, alert: Alert) -> str:
        last = display.moment(alert.last_at)
        if alert.count == 1:
            return last
        return display.with_note(last, display.joined([_("since"), display.moment(alert.first_at)], " "))
