"""The upload page. The browser keeps the file and sends it for each preview, so we store nothing between."""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from queues import content_schema
from queues.admin.forms import UploadForm
from queues.api.uploads import ItemChoicesSerializer
from queues.models import Queue
from queues.upload import storing
from queues.upload.reader import Column, ItemRow
from queues.upload.table import ItemTable, read_items
from tenants.admin import display
from tenants.admin.forms import posted
from tenants.admin.tables import ReadingStep
from tenants.admin.workspace import actor_of

FIRST_ROWS, LAST_ROWS = 3, 2
ERRORS_SHOWN = 100


def respond(
    request: HttpRequest, queue: Queue, render: Callable[..., HttpResponse], back: str
) -> HttpResponse:
    """The page, with a preview once there is a file. `back` is where to go when the items are added."""
    form = UploadForm(posted(request), request.FILES or None)
    step = ReadingStep(ItemChoicesSerializer, request.POST)
    context: dict[str, Any] = {"form": form, "step": step, "queue": queue}
    try:
        if form.is_valid():
            zone, schema = timezone.get_current_timezone(), content_schema.schema_of(queue)
            table = read_items(form.cleaned_data["file"], zone=zone, schema=schema, **step.choices())
            step.reading = table.reading
            if "confirmed" in request.GET:
                context["refusals"] = _store(request, queue, table, form)
                if not context["refusals"]:
                    return (
                        JsonResponse({"next": back})
                        if "X-Requested-With" in request.headers
                        else redirect(back)
                    )
            context |= _preview(request, queue, table, form.cleaned_data["commit"])
            step.reading = table.reading_with(context["plan"].errors)
    except ValidationError as refusal:
        context["refusals"] = step.refused(refusal)
    return render(request, "queues/upload.html", title=_("Upload items to %s") % queue, **context)


def _preview(request: HttpRequest, queue: Queue, table: ItemTable, commit: str) -> dict[str, Any]:
    plan = storing.plan(actor_of(request), queue, table, commit)
    shown = table.rows[:FIRST_ROWS] + table.rows[FIRST_ROWS:][-LAST_ROWS:]
    return {
        "table": table,
        "plan": plan,
        "held_back": len(table.rows) - len(plan.accepted) - len(plan.errors),
        "sample": [(row.number, [_cell(row, column) for column in table.columns]) for row in shown],
        "errors": list(islice(plan.errors.items(), ERRORS_SHOWN)),
    }


@transaction.atomic
def _store(request: HttpRequest, queue: Queue, table: ItemTable, form: UploadForm) -> list[str]:
    """Add the items. Returns the messages that say why nothing was added, or none on success."""
    plan = storing.store(actor_of(request), queue, table, form.cleaned_data["commit"])
    added, faults = len(plan.accepted), _first_errors(plan)
    if not added:
        return [_("Nothing was added. %s") % faults]
    if form.cleaned_data["expected"] not in (None, added):
        transaction.set_rollback(True)
        return [_("Nothing was added, because the queue has changed since the preview. Here is a new one.")]
    messages.success(request, ngettext("Added %d item.", "Added %d items.", added) % added)
    if rest := len(table.rows) - added:
        text = ngettext(
            "%(count)d row was not added. %(why)s", "%(count)d rows were not added. %(why)s", rest
        )
        messages.warning(request, text % {"count": rest, "why": faults})
    for warning in plan.warnings:
        messages.warning(request, warning)
    return []


def _first_errors(plan: storing.Plan) -> str:
    first = islice(plan.errors.items(), 5)
    return " ".join(_("Row %(row)d: %(cause)s") % {"row": row, "cause": cause} for row, cause in first)


def _cell(row: ItemRow, column: Column) -> str:
    if column.item_field:
        value = row.values.get(column.item_field, "")
    else:
        value = row.values["content"].get(column.key, "") if column.key is not None else "…"
    if isinstance(value, datetime):
        return display.moment(value)
    return Truncator(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).chars(60)
