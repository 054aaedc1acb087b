"""The page of one item, and what can be done to it."""

from itertools import islice
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from core.limits import MAX_REASON
from jobs.models import Job
from queues import differences, endings, erasing
from queues.models import ItemStatus, QueueItem, with_tried_again
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ShowingAdmin
from tenants.admin.fields import JsonField
from tenants.admin.forms import posted
from tenants.admin.routes import FORM, route
from tenants.admin.workspace import actor_of

DIFFERENCES_SHOWN = 200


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

    def clean(self) -> None:
        """A person must say why. A program need not, as the API requires neither field."""
        values = self.cleaned_data
        is_changed = not self.errors and any(differences.between(self.initial["content"], values["content"]))
        if is_changed and not values["reason"]:
            self.add_error("reason", _("Say why you changed the content."))


class ItemPages(ShowingAdmin):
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


def _corrections(item: QueueItem) -> list[dict[str, Any]]:
    """Each attempt that a person made with other content or with a reason, and what differs in it."""
    attempts, shown = endings.attempts_at(item), []
    for attempt in attempts.exclude(retry_reason=None).defer("output"):
        before = attempts.filter(retry_number=attempt.retry_number - 1).values_list("content", flat=True)
        found = differences.between(before.first(), attempt.content)
        changes = list(islice(found, DIFFERENCES_SHOWN))
        shown.append({"attempt": attempt, "changes": changes, "more": sum(1 for _each in found)})
    return shown
