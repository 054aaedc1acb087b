"""Actions on the ticked rows of a list.

A confirmation carries the ids that it counted, and acts on no others. The result counts the rows that
changed, and names the rest with the reason for each.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext as _

from core.errors import NeedsApproval
from tenants.api.base import ID

MOST_ROWS = 15_000
ROWS_READ_AT_ONCE = 200
NAMES_LISTED = 50
REASONS_LISTED = 20
CONFIRMATIONS = {"confirmed", "post"}  # The second is the name that Django's delete pages use.

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class BulkAction:
    label: Any
    permission: str  # "change", "delete" or "operate"
    question: Any  # such as "Stop %(count)s %(things)s?"
    done: Any  # a sentence of the same kind, or a function of what the method returned for each row
    why_not: Callable[[Any], Any] = lambda row: ""  # Why a row would be left alone, if it would.
    always_asks: bool = False  # Otherwise it asks only when every page is included.
    asks_in_a_dialog: Any = ""  # A question for the browser to ask of rows that were ticked one by one.
    danger: bool = False
    note: Any = ""

    do_not_call_in_templates = True

    def __call__(self, method: Method) -> Method:
        """Mark a method that takes the request and one row. It refuses as a service does."""
        method.bulk = self  # type: ignore[attr-defined]
        return admin.action(description=self.label, permissions=[self.permission])(method)


@dataclass
class Selection:
    """The rows that an action is about, and those of them that it leaves alone, by reason."""

    pages: Any  # the model's admin
    request: HttpRequest
    action: BulkAction
    ids: list[int]
    left: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def rows(self) -> Iterator[Any]:
        """The rows to act on, each read shortly before it is used. The others are noted in `left`."""
        may = getattr(self.pages, f"has_{self.action.permission}_permission")
        for start in range(0, len(self.ids), ROWS_READ_AT_ONCE):
            ids = self.ids[start : start + ROWS_READ_AT_ONCE]
            found = {row.pk: row for row in self.pages.get_queryset(self.request).filter(pk__in=ids)}
            for pk in ids:
                if pk not in found:
                    self.leave(f"#{pk}", _("Deleted meanwhile, or not in the folder that is chosen now."))
                elif not may(self.request, found[pk]):
                    self.leave(found[pk], _("Your role does not allow this."))
                elif reason := self.action.why_not(found[pk]):
                    self.leave(found[pk], reason)
                else:
                    yield found[pk]

    def leave(self, row: object, reason: object) -> None:
        self.left[str(reason)].append(str(row))

    def left_count(self) -> int:
        return sum(map(len, self.left.values()))

    def reasons(self) -> list[str]:
        lines = [f"{spell_some(names)}: {reason}" for reason, names in self.left.items()]
        if more := sum(map(len, list(self.left.values())[REASONS_LISTED:])):
            return [*lines[:REASONS_LISTED], _("And %d more, for other reasons.") % more]
        return lines


def spell_some(names: list[str]) -> str:
    shown, more = ", ".join(names[:NAMES_LISTED]), len(names[NAMES_LISTED:])
    return _("%(names)s and %(more)d more") % {"names": shown, "more": more} if more else shown


def respond(pages: Any, request: HttpRequest) -> HttpResponse:
    name = request.POST.get("action", "")
    if name not in pages.get_actions(request):
        raise PermissionDenied
    method, every_page = getattr(pages, name), request.POST.get("select_across") == "1"
    ids = _ids_on_every_page(pages, request) if every_page else _ticked_ids(request)
    selection = Selection(pages, request, method.bulk, ids)
    confirmed = not CONFIRMATIONS.isdisjoint(request.POST)
    if every_page or (method.bulk.always_asks and not confirmed) or pages.has_outgrown(selection):
        return pages.confirm(selection)
    _act(selection, method)
    return HttpResponseRedirect(request.get_full_path())


def confirmation(selection: Selection, rows: list[Any]) -> dict[str, Any]:
    """The context of `tenants/confirm.html`, for the rows that will be acted on."""
    return {
        "title": selection.action.label,
        "action": selection.action,
        "question": _with_count(selection.pages, selection.action.question, len(rows)),
        "selection": selection,
        "ids": [row.pk for row in rows],
        "names": spell_some([str(row) for row in rows]),
        "back": selection.request.get_full_path(),
    }


def noun(model: Any, count: int) -> str:
    return model._meta.verbose_name if count == 1 else model._meta.verbose_name_plural


def _with_count(pages: Any, sentence: Any, count: int) -> str:
    things = pages.nouns[count != 1] if pages.nouns else noun(pages.model, count)
    return str(sentence) % {"count": f"{count:,}", "things": things}


def _ticked_ids(request: HttpRequest) -> list[int]:
    ticked = request.POST.getlist(ACTION_CHECKBOX_NAME)
    ids = sorted({int(each) for each in ticked if re.fullmatch(ID, each)})
    _refuse_too_many(len(ids))
    return ids


def _ids_on_every_page(pages: Any, request: HttpRequest) -> list[int]:
    try:
        rows = pages.get_changelist_instance(request).queryset
    except IncorrectLookupParameters:
        raise ValidationError(_("This page of the list no longer exists, so nothing was changed.")) from None
    _refuse_too_many(rows.count())
    return sorted(rows.order_by().values_list("pk", flat=True)[:MOST_ROWS])


def _refuse_too_many(count: int) -> None:
    if count > MOST_ROWS:
        text = _("%(count)s are selected, and the most at a time is %(most)s. Narrow the list with a filter.")
        raise ValidationError(text % {"count": f"{count:,}", "most": f"{MOST_ROWS:,}"})
    if not count:
        raise ValidationError(_("Nothing is selected, so nothing was changed."))


def _act(selection: Selection, method: Callable[[HttpRequest, Any], Any]) -> None:
    """Each row is changed on its own, so that one refusal does not hold back the others."""
    request, results = selection.request, []
    for row in selection.rows():
        try:
            try:
                results.append(method(request, row))
            except NeedsApproval as held:
                selection.leave(row, held.waits_as(held.submit()))
        except ValidationError as refusal:
            selection.leave(row, " ".join(refusal.messages))
        except PermissionDenied as refusal:
            selection.leave(row, refusal)
        except ObjectDoesNotExist:
            selection.leave(row, _("Deleted meanwhile."))
    for reason in selection.reasons():
        messages.warning(request, reason)
    if (left := selection.left_count()) > 1:
        sentence = _("%(count)s %(things)s were left as they are.")
        messages.warning(request, _with_count(selection.pages, sentence, left))
    if results:
        done = selection.action.done
        said = done(results) if callable(done) else _with_count(selection.pages, done, len(results))
        messages.success(request, said)
