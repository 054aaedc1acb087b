"""The list of items, with its search and its bulk actions."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import SEARCH_VAR
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from queues import endings
from queues.admin.exporting import ExportPages
from queues.admin.item_pages import ItemPages
from queues.models import ItemStatus, Queue, QueueItem, shown_as, with_tried_again
from queues.search.finding import ItemSearch
from tenants import clock
from tenants.access.rights import Right
from tenants.admin import display, lists
from tenants.admin.bulk import BulkAction
from tenants.admin.workspace import actor_of

FOUND_AHEAD = 250  # How far a search counts, from the start of its page.


def items_url(queue: Queue, status: str = "") -> str:
    query = {"queue__id__exact": queue.pk, **({"status__exact": status} if status else {})}
    return reverse("admin:queues_queueitem_changelist", query=query)


class StatusFilter(admin.SimpleListFilter):
    title = _("status")
    parameter_name = "status__exact"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return ItemStatus.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[QueueItem]) -> QuerySet[QueueItem]:
        status = self.value()
        return queryset.filter(shown_as(status)) if status else queryset


@admin.register(QueueItem)
class QueueItemAdmin(ExportPages, ItemPages):
    data_fields = QueueItem.DATA_FIELDS
    list_display = ("item", "state", "priority", "times")
    list_display_links = None
    list_filter = (StatusFilter, "queue", "priority", "error_type")
    search_fields = ("reference",)
    search_help_text = _("Words, reference or #number")
    numbered = True
    ordering = ("-id",)
    sortable_by = ()
    actions = ("retry_items", "delete_items")
    nouns = (_("item"), _("items"))
    list_refresh_seconds = 5
    empty_text = _("Items come from jobs, from the API, or from Add item and Upload on a queue's page.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[QueueItem]:
        items = super().get_queryset(request).select_related("queue__folder").defer("output")
        items = items.filter(queue__in=self.ids_in_reach(request, Queue))
        if request.method == "POST":
            items = items.defer("content")  # A bulk action may read thousands of items.
        if "status__exact" not in request.GET:
            # Naming every status lets the database read a page off the index of queues and statuses.
            items = items.filter(status__in=ItemStatus.values)
        return with_tried_again(items.prefetch_related("queue__shared_with"))

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        search = ItemSearch(actor_of(request), search_term, bare_numbers=self.numbered)
        if not self._shows_a_search(request):  # A bulk action or an export takes all that is found.
            return search.every(queryset), False
        if not self.allows(request, Right.READ_DATA):
            text = _("Your role does not show what items hold, so only references and numbers were searched.")
            messages.info(request, text)
        return search.newest(queryset, self.get_paginator(request, queryset, self.list_per_page).cap), False

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *args: Any) -> Any:
        paginator = super().get_paginator(request, queryset, per_page, *args)
        if self._shows_a_search(request):
            paginator.cap += FOUND_AHEAD - lists.COUNTED_AHEAD
        return paginator

    def _shows_a_search(self, request: HttpRequest) -> bool:
        is_list = request.method != "POST" and request.path == self.url("changelist")
        return is_list and bool(request.GET.get(SEARCH_VAR))

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        @admin.display(description=_("content"))
        def summary(item: QueueItem) -> str:
            return _summary(item) if self.allows(request, Right.READ_DATA, item) else display.NOTHING

        columns = super().get_list_display(request)
        return [columns[0], *[summary] * self.allows(request, Right.READ_DATA), *columns[1:]]

    @admin.display(description=_("item"))
    def item(self, item: QueueItem) -> str:
        return display.with_note(display.link_to(item), item.queue)

    @admin.display(description=_("status"))
    def state(self, item: QueueItem) -> str:
        notes = [
            item.error_type and _("%s failure") % item.get_error_type_display(),
            item.shown_status != item.status and _("After it was abandoned"),
            item.retry_number and _("Attempt %d") % (item.retry_number + 1),
            item.erased_at and _("Erased"),
        ]
        return display.with_note(display.state_badge(item.shown_status), display.joined(filter(None, notes)))

    @admin.display(description=_("added"))
    def times(self, item: QueueItem) -> str:
        return display.with_note(display.moment(item.created_at), _what_it_waits_for(item))

    @BulkAction(
        _("Retry"),
        "operate",
        question=_("Retry %(count)s %(things)s?"),
        done=_("Retried %(count)s %(things)s."),
        why_not=endings.why_not_retried,
    )
    def retry_items(self, request: HttpRequest, item: QueueItem) -> None:
        endings.retry_item(actor_of(request), item)

    @BulkAction(
        _("Delete"),
        "operate",
        question=_("Delete %(count)s %(things)s?"),
        done=_("Deleted %(count)s %(things)s."),
        why_not=endings.why_not_discarded,
        note=_("A deleted item stays in the history, and no job will get it. This cannot be undone."),
        always_asks=True,
        danger=True,
    )
    def delete_items(self, request: HttpRequest, item: QueueItem) -> None:
        endings.discard_item(actor_of(request), item)


def _summary(item: QueueItem) -> str:
    content = Truncator(", ".join(f"{name}: {value}" for name, value in item.content.items())[:200]).chars(70)
    return display.with_note(content, Truncator(item.reason[:200]).chars(70))


def _what_it_waits_for(item: QueueItem) -> str:
    if item.status != ItemStatus.NEW:
        return ""
    if item.defer_until and item.defer_until > clock.now():
        return display.joined([_("Deferred until"), display.moment(item.defer_until)], " ")
    return display.joined([_("Deadline"), display.moment(item.deadline)], " ") if item.deadline else ""
