"""The audit log's list, an entry's page, and the page that verifies the log."""

from typing import Any

from django import forms
from django.apps import apps
from django.contrib import admin
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils.html import format_html_join
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext_lazy as _

from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.routes import PAGE, route
from tenants.admin.searching import SearchedAdmin
from tenants.admin.workspace import actor_of
from tenants.audit import daily, search, verifying
from tenants.models import AuditEntry, Folder
from tenants.review.trail import Action

FIELDS_IN_A_ROW = 3


def in_words(name: str) -> str:
    return str(Action(name).label if name in Action.values else capfirst(name.replace("_", " ")))


def type_in_words(name: str) -> str:
    model = next((app.models[name] for app in apps.get_app_configs() if name in app.models), None)
    return in_words(str(model._meta.verbose_name) if model else name)


class HeadForm(forms.Form):
    head = forms.CharField(
        label=_("Head"), required=False, help_text=_("From a daily message: a number, a colon and a hash.")
    )


@admin.register(AuditEntry)
class AuditAdmin(SearchedAdmin):
    filterset_class = search.AuditFilter
    unlisted_filters = ("object_id",)
    counted_as = _("audit entries")
    list_display = ("when", "who", "what", "changes", "why")

    @admin.display(description=_("time"))
    def when(self, entry: AuditEntry) -> str:
        return display.moment(entry.at)

    @admin.display(description=_("actor"))
    def who(self, entry: AuditEntry) -> str:
        approval = [_("approved by %s") % entry.approved_by] if entry.approved_by else []
        return display.with_note(entry.actor, " · ".join([entry.get_channel_display(), *approval]))

    @admin.display(description=_("object"))
    def what(self, entry: AuditEntry) -> str:
        return display.with_note(
            entry.object_name, f"{in_words(entry.action)} · {type_in_words(entry.object_type)}"
        )

    @admin.display(description=_("changes"))
    def changes(self, entry: AuditEntry) -> str:
        fields = [each for each in search.by_field(entry) if each.before or each.after]
        if len(fields) > FIELDS_IN_A_ROW and entry.action in ("create", "delete"):
            return str(_("%(count)d values") % {"count": len(fields)})
        lines = [f"{each.field}: " + " → ".join(_sides(entry, each)) for each in fields[:FIELDS_IN_A_ROW]]
        if fields[FIELDS_IN_A_ROW:]:
            lines.append(_("and %(count)d more") % {"count": len(fields) - FIELDS_IN_A_ROW})
        return format_html_join("", "<div>{}</div>", zip(lines)) or display.NOTHING

    @admin.display(description=_("reason"))
    def why(self, entry: AuditEntry) -> str:
        return Truncator(entry.reason).chars(120) or display.NOTHING

    def filter_choices(self, request: HttpRequest) -> dict[str, Any]:
        recent = self.get_queryset(request).order_by("-id").values_list("action", "object_type")[:5000]
        asked = request.GET.get("action", ""), request.GET.get("object_type", "")
        actions, types = (sorted(set(used)) for used in zip(*recent, asked, strict=True))
        return {
            "action": {name: in_words(name) for name in actions},
            "object_type": {name: type_in_words(name) for name in types},
            "sign_ins": {"true": _("Only these"), "false": _("Leave them out")},
        }

    @route(Right.AUDIT, detail=False, methods=PAGE)
    def export(self, request: HttpRequest) -> StreamingHttpResponse:
        return search.export(self.search(request).qs)

    def list_buttons(self, request: HttpRequest) -> list[str]:
        buttons = super().list_buttons(request)
        if actor_of(request).has_everywhere(Right.AUDIT):
            buttons.append(display.link_button(self.url("verify"), _("Verify")))
        return buttons

    @route(Right.AUDIT, detail=False, methods=PAGE)
    def verify(self, request: HttpRequest) -> HttpResponse:
        actor, form = actor_of(request), HeadForm(request.GET)
        page: dict[str, Any] = {"title": _("Verify the audit log"), "form": form}
        try:
            if form.is_valid():
                found = verifying.for_a_request(
                    actor, form.cleaned_data["head"], request.GET.get("resume", "")
                )
                page |= self._findings(request, found)
        except ValidationError as refusal:
            form.add_error("head" if "head" in refusal.message_dict else None, refusal.messages)
        except PermissionDenied as refusal:
            page["refusal"] = str(refusal)
        sent_to = len(daily.destinations_of_heads(Q(tenant=actor.tenant)))
        return self.render(request, "tenants/audit_verification.html", sent_to=sent_to, **page)

    def _findings(self, request: HttpRequest, found: verifying.Verification) -> dict[str, Any]:
        named = self.get_queryset(request).filter(
            pk__in=[each.entry for each in found.problems if each.entry]
        )
        pages = {pk: self.url("change", pk) for pk in named.values_list("pk", flat=True)}
        return {
            "found": found,
            "problems": [(each, pages.get(each.entry)) for each in found.problems],
            "unlisted": found.problem_count - len(found.problems),
        }

    def show(self, request: HttpRequest, entry: AuditEntry) -> HttpResponse:
        about = f"{self.url('changelist')}?object_type={entry.object_type}&object_id={entry.object_id}"
        return self.render(
            request,
            "tenants/audit_entry.html",
            title=f"{in_words(entry.action)}: {entry.object_name}",
            entry=entry,
            object_type=type_in_words(entry.object_type),
            folder=Folder.objects.filter(pk=entry.folder_id or 0).first(),
            fields=search.by_field(entry),
            buttons=[display.link_button(about, _("All entries about this object"))] * bool(entry.object_id),
        )


def _sides(entry: AuditEntry, change: search.FieldChange) -> list[str]:
    sides = [change.before, change.after] if entry.before else [change.after]
    return [Truncator(side).chars(60) or display.NOTHING for side in sides]
