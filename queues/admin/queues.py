from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from queues import adding, counting
from queues.admin import uploading
from queues.admin.failures import FailurePages
from queues.admin.forms import ItemForm
from queues.admin.items import items_url
from queues.admin.reports import ReportPages
from queues.editor import QueueEditor
from queues.models import ItemStatus, Queue, shown_as
from tenants.access.rights import Right
from tenants.admin import display, lists
from tenants.admin.forms import posted
from tenants.admin.routes import FORM, PAGE, route
from tenants.admin.saving import EditorAdmin
from tenants.admin.workspace import actor_of

LISTED = (
    ItemStatus.NEW,
    ItemStatus.IN_PROGRESS,
    ItemStatus.SUCCESSFUL,
    ItemStatus.FAILED,
    ItemStatus.ABANDONED,
)
RARE = ("content_schema", "retention_days")
COUNTED_ON_ITS_PAGE = 100_000
LATEST_ITEMS = 10


def _count_column(status: ItemStatus) -> Callable[[Queue], str]:
    @admin.display(description=status.label, ordering=status.value)
    def count(queue: Queue) -> str:
        number = getattr(queue, status.value)
        label = lists.spell_count(number)
        return display.link(items_url(queue, status), label) if number else label

    return count


@admin.register(Queue)
class QueueAdmin(ReportPages, FailurePages, EditorAdmin):
    fieldsets = (
        (None, {"fields": [name for name in QueueEditor.fields if name not in RARE]}),
        (_("Schema and retention"), {"fields": RARE, "classes": ["collapse"]}),
    )
    list_display = ("queue", *map(_count_column, LISTED), "its_trigger")
    list_display_links = None
    search_fields = ("name", "description")
    list_refresh_seconds = 5
    empty_text = _("A queue holds items of work, such as invoices, until a job takes them.")
    deletion_note = _(
        "The unique references that it holds go too, including those kept from removed items, "
        "so a new queue of this name would accept them again."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Queue]:
        # Its trigger may be in a folder that shares the queue, and that this user cannot see.
        relation: Any = Queue._meta.get_field("trigger")
        triggers = actor_of(request).visible(relation.related_model.objects.all())
        counts = {each.value: counting.items_in(each, at_most=lists.COUNTED_AHEAD) for each in LISTED}
        queues = super().get_queryset(request).select_related("folder", "trigger")
        return queues.prefetch_related("shared_with").annotate(
            trigger_is_visible=Exists(triggers.filter(queue=OuterRef("pk"))), **counts
        )

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        """The rare settings are folded away only while the queue has neither."""
        fieldsets = super().get_fieldsets(request, obj)
        if obj and (obj.content_schema or obj.retention_days):
            fieldsets[-1][1]["classes"] = []
        return fieldsets

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, Right.ADMINISTER, obj.folder if obj else None)

    @admin.display(description=_("name"), ordering="name")
    def queue(self, queue: Queue) -> str:
        shared = _("%s and other folders") % queue.folder if queue.shared_with.all() else queue.folder
        return display.with_note(display.link_to(queue, "overview"), shared)

    @admin.display(description=_("trigger"))
    def its_trigger(self, queue: Any) -> Any:
        if not hasattr(queue, "trigger"):
            return display.NOTHING
        if not queue.trigger_is_visible:
            return _("In another folder")
        link = display.link(reverse("admin:triggers_trigger_detail", args=[queue.trigger.pk]), queue.trigger)
        return link if queue.trigger.enabled else display.with_note(link, _("Disabled"))

    def row_buttons(self, request: HttpRequest, obj: Queue) -> list[str]:
        if not self.allows(request, Right.OPERATE, obj):
            return []
        return [
            display.link_button(self.url("add_item", obj.pk), _("Add item")),
            display.link_button(self.url("upload", obj.pk), _("Upload")),
        ]

    def page_buttons(self, request: HttpRequest, obj: Queue) -> list[str]:
        return [display.link_button(self.url("overview", obj.pk), _("Overview"))]

    @route(Right.READ, methods=PAGE)
    def overview(self, request: HttpRequest, queue: Queue) -> HttpResponse:
        counts = {
            each: lists.rough_count(queue.items.filter(shown_as(each)), COUNTED_ON_ITS_PAGE)
            for each in ItemStatus
        }
        editing = [display.link_button(self.url("change", queue.pk), _("Edit"))]
        failures = [display.link_button(self.url("failures", queue.pk), _("Failures"))]
        return self.render(
            request,
            "queues/queue.html",
            title=queue.name,
            original=queue,
            buttons=[
                *self.row_buttons(request, queue),
                *failures * self.allows(request, Right.READ_DATA, queue),
                display.link_button(self.url("report", queue.pk), _("Report")),
                *editing * self.has_change_permission(request, queue),
                *self.history_button(request, queue),
            ],
            counts=[(each, counts[each], items_url(queue, each)) for each in ItemStatus],
            items=counting.latest_items(queue, LATEST_ITEMS),
            items_url=items_url(queue),
            trigger=self.its_trigger(queue) if hasattr(queue, "trigger") else None,
            shared_with=actor_of(request).visible(queue.shared_with.all()),
            may_operate=self.allows(request, Right.OPERATE, queue),
        )

    @route(Right.OPERATE, methods=FORM)
    def add_item(self, request: HttpRequest, queue: Queue) -> HttpResponse:
        def add(values: dict[str, Any]) -> HttpResponse:
            item = adding.add_item(actor_of(request), queue, values)
            messages.success(request, _("Added item %s.") % item)
            return redirect(back)

        back = self.url("overview", queue.pk)
        title = _("Add an item to %s") % queue
        return self.form_page(
            request, ItemForm(posted(request)), add, title=title, submit=_("Add"), back=back
        )

    @route(Right.OPERATE, methods=FORM)
    def upload(self, request: HttpRequest, queue: Queue) -> HttpResponse:
        return uploading.respond(request, queue, self.render, back=self.url("overview", queue.pk))
