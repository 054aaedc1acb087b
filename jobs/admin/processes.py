"""The pages of processes, and starting a job by hand."""

import re
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from jobs import actions, commands
from jobs.admin.command_field import CommandField
from jobs.admin.log_search import ProcessLogSearchPages
from jobs.create import MAX_JOBS_AT_ONCE
from jobs.eligibility import Aim, robots_for
from jobs.models import Account, Machine, Process, Robot
from jobs.packages.effects import NotAgreed, require_agreement
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.fields import JsonField
from tenants.admin.forms import EditorForm, posted
from tenants.admin.routes import FORM, route
from tenants.admin.saving import EditorAdmin
from tenants.admin.workspace import actor_of


class RobotChoices(forms.ModelMultipleChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj} · {obj.machine} · {obj.state.label}"


class StartForm(forms.Form):
    input_arguments = JsonField(
        label=_("Arguments"), required=False, help_text=_("A JSON object, laid over the process's defaults.")
    )
    job_count = forms.IntegerField(label=_("Jobs"), min_value=1, max_value=MAX_JOBS_AT_ONCE, initial=1)
    priority = forms.IntegerField(label=_("Priority"), min_value=1, max_value=100)
    account: forms.Field = forms.ModelChoiceField(
        None, label=_("Account"), required=False, empty_label=_("Any")
    )
    machine: forms.Field = forms.ModelChoiceField(
        None, label=_("Machine"), required=False, empty_label=_("Any")
    )
    robots = RobotChoices(
        Robot.objects.none(),
        label=_("Or one job on each of these robots"),
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "checks"}),
    )

    def __init__(self, data: Any, process: Process) -> None:
        super().__init__(data, initial={"priority": process.priority})
        tenant = process.owning_tenant_id
        fields: Any = self.fields
        fields["account"].queryset = Account.objects.filter(tenant=tenant)
        fields["machine"].queryset = Machine.objects.filter(tenant=tenant)
        fields["robots"].queryset = robots_for(process.folder_id, process.environment_id).select_related()


class ExitCodesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        try:
            return [int(word) for word in re.findall(r"[^\s,;\[\]]+", value or "")]
        except ValueError:
            raise ValidationError(_("Give whole numbers with commas between them, such as 1, 75.")) from None


class ProcessForm(EditorForm):
    defaulted = ("retries", "retry_delay_seconds", "retry_backoff")


@admin.register(Process)
class ProcessAdmin(ProcessLogSearchPages, EditorAdmin):
    form = ProcessForm
    fieldsets = (
        (None, {"fields": ("name", "folder", "description")}),
        (
            _("What it runs"),
            {"fields": ("command", "package", "pinned", "input_arguments", "variables", "secrets")},
        ),
        (_("Where it runs"), {"fields": ("environment", "priority")}),
        (
            _("Retries and locks"),
            {"fields": (*ProcessForm.defaulted, "retry_exit_codes", "locks"), "classes": ["collapse"]},
        ),
    )
    data_fields = ("input_arguments",)
    list_display = ("name", "folder", "runs", "environment", "priority")
    list_filter = ("folder", "environment")
    list_select_related = ("folder", "environment", "package")
    search_fields = ("name", "description")
    empty_text = _("A process is a command that robots run. Add one, or publish a package.")
    change_form_before_template = "jobs/process_effects.html"

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        """Retries and locks are folded away only while the process has none."""
        fieldsets = super().get_fieldsets(request, obj)
        if obj and (obj.retries or obj.locks.exists()):
            next(options for _title, options in fieldsets if "locks" in options["fields"])["classes"] = []
        return fieldsets

    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        try:
            # Whoever chooses a package in this form sees the command that it replaces.
            unforeseen = [effect for effect in obj.effects if effect.kind != "command_replaced"]
            require_agreement(unforeseen, request.POST.get("agreed", ""))
        except NotAgreed as question:
            request.not_agreed = question  # The form's transaction is rolled back, and it is shown again.
            raise
        for effect in obj.effects:
            messages.info(request, effect.message)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "command":
            return CommandField()
        if db_field.name == "retry_exit_codes":
            words: Any = {"label": capfirst(db_field.verbose_name), "help_text": db_field.help_text}
            return ExitCodesField(required=False, widget=UnfoldAdminTextInputWidget, **words)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, **kwargs)
        # Only those of the process's folder will do. Until it has one, each choice names its own.
        for name in {"package", "variables", "secrets"} & form.base_fields.keys():
            field: Any = form.base_fields[name]
            if obj is not None:
                field.queryset = field.queryset.filter(folder=obj.folder_id)
            else:
                field.label_from_instance = lambda row: f"{row} ({row.folder})"
        return form

    def row_buttons(self, request: HttpRequest, obj: Process) -> list[str]:
        start = display.link_button(self.url("start", obj.pk), _("Start a job"))
        jobs = display.link_button(_jobs_of(obj), _("Jobs"))
        return [start, jobs] if self.allows(request, Right.OPERATE, obj) else [jobs]

    def page_buttons(self, request: HttpRequest, obj: Process) -> list[str]:
        buttons = self.row_buttons(request, obj)
        if self.allows(request, Right.READ_DATA, obj):
            buttons.append(display.link_button(self.url("search_logs", obj.pk), _("Search logs")))
        if self.allows(request, Right.OPERATE, obj):
            url = reverse("admin:triggers_timetrigger_add", query={"process": obj.pk})
            buttons.append(display.link_button(url, _("Add time trigger")))
        if obj.package_id:
            url = reverse("admin:triggers_packagerequirements_change", args=[obj.pk])
            buttons.append(display.link_button(url, _("Package requirements")))
        return buttons

    @route(Right.OPERATE, methods=FORM)
    def start(self, request: HttpRequest, process: Process) -> HttpResponse:
        def start_jobs(values: dict[str, Any]) -> HttpResponse:
            account, machine = values.pop("account"), values.pop("machine")
            aim = Aim(account_id=account and account.pk, machine_id=machine and machine.pk)
            count = values.pop("job_count")
            jobs = actions.start_jobs(actor_of(request), process, aim=aim, count=count, **values)
            if len(jobs) == 1:
                return redirect("admin:jobs_job_change", jobs[0].pk)
            messages.success(request, _("Jobs created: %d.") % len(jobs))
            return redirect(_jobs_of(process))

        form, words = StartForm(posted(request), process), {"title": _("Start a job"), "submit": _("Start")}
        return self.form_page(request, form, start_jobs, "jobs/start.html", original=process, **words)

    @admin.display(description=_("runs"))
    def runs(self, process: Process) -> object:
        if process.package:
            return display.with_note(process.package, _("pinned") if process.pinned else "")
        return format_html("<code>{}</code>", Truncator(commands.spell(process.command)).chars(60))


def _jobs_of(process: Process) -> str:
    return reverse("admin:jobs_job_changelist", query={"process__id__exact": process.pk})
