"""The list of packages, and uploading one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminFileFieldWidget

from core.storage import StorageUnavailable
from jobs.models import Package
from jobs.packages import held, publishing
from jobs.packages.effects import NotAgreed
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.deleting import DeletingAdmin
from tenants.admin.routes import FORM, by_id, route
from tenants.admin.workspace import actor_of
from tenants.models import Folder


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("Package"),
        widget=UnfoldAdminFileFieldWidget({"accept": ".zip"}),
        help_text=_("A zip of at most 200 MB, with pyproject.toml at its top."),
    )
    folder = forms.ModelChoiceField(Folder.objects.none(), label=_("Folder"), empty_label=None)

    def __init__(self, folders: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["folder"].queryset = folders  # type: ignore[attr-defined]


@admin.register(Package)
class PackageAdmin(DeletingAdmin):
    list_display = ("name", "version", "folder", "used_by", "published")
    list_select_related = ("folder",)
    search_fields = ("name",)
    fields = (
        "name",
        "version",
        "folder",
        "description",
        "used_by",
        "command",
        "arguments",
        "requires_python",
        "dependencies",
        "declared_trigger",
        "size",
        "sha256",
        "published",
    )
    readonly_fields = ("used_by", "published")
    data_fields = ("arguments",)
    deletion_note = _("No process can go back to this version.")
    empty_text = _("A package is code with its dependencies. Upload one, or run orchestrator-robot publish.")

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("processes")

    @admin.display(description=_("in use by"))
    def used_by(self, package: Package) -> str:
        return display.joined(map(display.link_to, package.processes.all())) or display.NOTHING

    @admin.display(description=_("published"), ordering="published_at")
    def published(self, package: Package) -> str:
        return display.with_note(display.moment(package.published_at), package.published_by)

    def list_buttons(self, request: HttpRequest) -> list[str]:
        if not self.allows(request, Right.ADMINISTER):
            return []
        return [display.link_button(self.url("upload"), _("Upload package"), tone="primary")]

    def row_buttons(self, request: HttpRequest, obj: Package) -> list[str]:
        button = display.link_button(self.url("delete", obj.pk), _("Delete"), tone="danger")
        return [button] * self.has_delete_permission(request, obj)

    def page_buttons(self, request: HttpRequest, obj: Package) -> list[str]:
        return []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, Right.ADMINISTER, obj)

    def delete_model(self, request: HttpRequest, obj: Package) -> None:
        publishing.delete_package(actor_of(request), obj)

    @route(Right.ADMINISTER, detail=False, methods=FORM)
    def upload(self, request: HttpRequest) -> HttpResponse:
        if "ticket" in request.POST:
            return self._take_answer(request)

        def publish(values: dict[str, Any]) -> HttpResponse:
            with _outage_as_refusal():
                return self._publish_or_ask(request, values["file"], values["folder"], agreed="")

        sent = (request.POST, request.FILES) if request.method == "POST" else ()
        form = UploadForm(_folders(request), *sent, initial=self.get_changeform_initial_data(request))
        intro = _("Processes that are not pinned move to the highest version. A new package gets a process.")
        return self.form_page(
            request, form, publish, title=_("Upload package"), intro=intro, submit=_("Publish")
        )

    def _take_answer(self, request: HttpRequest) -> HttpResponse:
        actor, ticket = actor_of(request), request.POST["ticket"]
        if "cancel" in request.POST:
            with _outage_as_refusal():
                held.cancel(actor, ticket)
            messages.info(request, _("Nothing was published."))
            return redirect(self.url("changelist"))
        folder = by_id(_folders(request), request.POST.get("folder", ""))
        with _outage_as_refusal(), held.take(actor, ticket) as file:
            return self._publish_or_ask(request, file, folder, request.POST.get("agreed", ""))

    def _publish_or_ask(
        self, request: HttpRequest, file: IO[bytes], folder: Folder, agreed: str
    ) -> HttpResponse:
        actor = actor_of(request)
        try:
            done = publishing.publish_and_report(actor, file, folder, agreed=agreed)
        except NotAgreed as question:
            if agreed:
                messages.warning(request, _("Something changed while the page was open. Check it again."))
            page = {"question": question, "folder": folder, "ticket": held.hold(actor, file)}
            return self.render(request, "jobs/publish.html", title=_("Upload package"), **page)
        outcome = _("Published %s.") if done.new else _("%s was already published, with the same content.")
        messages.success(request, outcome % done.package)
        for effect in done.effects:
            messages.info(request, effect.message)
        return redirect(self.url("changelist"))


@contextmanager
def _outage_as_refusal() -> Iterator[None]:
    try:
        yield
    except StorageUnavailable as error:
        raise ValidationError(_("%s Nothing was published.") % error) from None


def _folders(request: HttpRequest) -> QuerySet[Folder]:
    return actor_of(request).visible(Folder.objects.all(), Right.ADMINISTER)
