from itertools import islice
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.views.main import SEARCH_VAR
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from core.limits import MAX_REASON
from jobs.models import Job
from queues import differences, endings, erasing
from queues.admin.exporting import ExportPages
from queues.models import ItemStatus, Queue, QueueItem, shown_as, with_tried_again
from queues.search.finding import ItemSearch
from tenants import clock
from tenants.access.rights import Right
from tenants.admin import display, lists
from tenants.admin.base import ShowingAdmin
from tenants.admin.bulk import BulkAction
from tenants.admin.fields import JsonField
from tenants.admin.forms import posted
from tenants.admin.routes import FORM, route
from tenants.admin.workspace import actor_of

FOUND_AHEAD = 250  # How far a search counts, from the start of its page.
DIFFERENCES_SHOWN = 200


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


class CorrectionForm(forms.Form):
    content = JsonField(label=_("content"))
    reason = forms.CharField(
        label=_("reason"),
        required=False,
        max_length=MAX_REASON,
        help_text=_("Why you changed the content. It is shown on the item's page."),
    )

    def __init__(self, data: Any, item: QueueItem) -> None:
        super().__init__(data, initial={"content": item.content})
        self.fields["content"].required = bool(item.content)  # A box that was emptied is no correction.
        self.fields["content"].widget.attrs["rows"] = 14


@admin.register(QueueItem)
class QueueItemAdmin(ExportPages, ShowingAdmin):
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

    def row_buttons(self, request: HttpRequest, obj: Any) -> list[str]:
        if not self.allows(request, Right.OPERATE, obj):
            return []
        buttons: list[str] = []
        if not endings.why_not_retried(obj):
            buttons.append(display.post_button(self.url("retry", obj.pk), _("Retry"), about=obj))
        if not endings.why_not_discarded(obj):
            url, question = self.url("discard", obj.pk), _("Delete item %s? This cannot be undone.") % obj
            buttons.append(display.post_button(url, _("Delete"), tone="danger", confirm=question, about=obj))
        return buttons

    def page_buttons(self, request: HttpRequest, obj: Any) -> list[str]:
        buttons = self.row_buttons(request, obj)
        if not self.allows(request, Right.OPERATE, obj):
            return buttons
        if not endings.why_not_retried(obj):
            buttons.insert(1, display.link_button(self.url("correct", obj.pk), _("Correct and retry")))
        if not obj.erased_at:
            buttons.append(display.link_button(self.url("erase", obj.pk), _("Erase"), tone="danger"))
        return buttons

    def show(self, request: HttpRequest, item: QueueItem) -> HttpResponse:
        job = actor_of(request).visible(Job.objects.filter(pk=item.job_id or 0))
        attempts = endings.attempts_at(item).defer("content", "output")
        may_read_data = self.allows(request, Right.READ_DATA, item)
        return self.render(
            request,
            "queues/item.html",
            title=str(item),
            original=item,
            item=item,
            buttons=[*self.page_buttons(request, item), *self.history_button(request, item)],
            job=job.values_list("pk", flat=True).first(),
            attempts=list(with_tried_again(attempts)),
            may_read_data=may_read_data,
            corrections=_corrections(item) if may_read_data else [],
        )

    @route(Right.OPERATE)
    def retry(self, request: HttpRequest, item: QueueItem) -> None:
        endings.retry_item(actor_of(request), item)
        messages.success(request, _("Item %s is back in its queue.") % item)

    @route(Right.OPERATE, methods=FORM)
    def correct(self, request: HttpRequest, item: QueueItem) -> HttpResponse:
        actor_of(request).require(Right.READ_DATA, item)
        back = self.url("change", item.pk)
        if request.method == "GET" and (refusal := endings.why_not_retried(item)):
            messages.error(request, refusal)
            return redirect(back)

        def act(values: dict[str, Any]) -> HttpResponse:
            attempt = endings.retry_item(actor_of(request), item, **values)
            if any(differences.between(item.content, attempt.content)):
                messages.success(request, _("Item %s is back in its queue, corrected.") % item)
            else:
                messages.warning(
                    request, _("Item %s is back in its queue, with its content unchanged.") % item
                )
            return redirect(self.url("change", attempt.pk))

        form, title = CorrectionForm(posted(request), item), _("Correct item %s") % item
        return self.form_page(
            request, form, act, "queues/item_correct.html", title=title, item=item, back=back
        )

    @route(Right.OPERATE, methods=FORM)
    def erase(self, request: HttpRequest, item: QueueItem) -> HttpResponse:
        back = self.url("change", item.pk)
        if request.method == "POST":
            erasing.erase_item(actor_of(request), item)
            messages.success(request, _("Item %s is erased.") % item)
            return redirect(back)
        return self.render(
            request,
            "queues/item_erase.html",
            title=_("Erase"),
            question=_("Erase item %s?") % item,
            ids=[item.pk],
            waits=endings.attempts_at(item).filter(status=ItemStatus.NEW).exists(),
            back=back,
        )

    @route(Right.OPERATE)
    def discard(self, request: HttpRequest, item: QueueItem) -> None:
        endings.discard_item(actor_of(request), item)
        messages.success(request, _("Item %s is deleted.") % item)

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


def _corrections(item: QueueItem) -> list[dict[str, Any]]:
    """Each attempt that a person made with other content or with a reason, and what differs in it."""
    attempts, shown = endings.attempts_at(item), []
    for attempt in attempts.exclude(retry_reason=None).defer("output"):
        before = attempts.filter(retry_number=attempt.retry_number - 1).values_list("content", flat=True)
        found = differences.between(before.first(), attempt.content)
        changes = list(islice(found, DIFFERENCES_SHOWN))
        shown.append({"attempt": attempt, "changes": changes, "more": sum(1 for _each in found)})
    return shown


def _summary(item: QueueItem) -> str:
    content = Truncator(", ".join(f"{name}: {value}" for name, value in item.content.items())[:200]).chars(70)
    return display.with_note(content, Truncator(item.reason[:200]).chars(70))


def _what_it_waits_for(item: QueueItem) -> str:
    if item.status != ItemStatus.NEW:
        return ""
    if item.defer_until and item.defer_until > clock.now():
        return display.joined([_("Deferred until"), display.moment(item.defer_until)], " ")
    return display.joined([_("Deadline"), display.moment(item.deadline)], " ") if item.deadline else ""
