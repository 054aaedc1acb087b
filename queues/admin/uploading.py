"""The upload page. The browser keeps the file and sends it for each preview, so we store nothing between."""

from datetime import datetime
from itertools import islice
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from queues.admin.forms import UploadForm
from queues.models import Queue
from queues.upload import storing
from queues.upload.table import Column, ItemRow
from tenants.admin import display
from tenants.admin.workspace import actor_of

FIRST_ROWS, LAST_ROWS = 7, 3
ERRORS_SHOWN = 100


def preview(request: HttpRequest, queue: Queue, form: UploadForm) -> dict[str, Any]:
    table = form.table()
    plan = storing.plan(actor_of(request), queue, table, form.cleaned_data["commit"])
    shown = table.rows[:FIRST_ROWS] + table.rows[FIRST_ROWS:][-LAST_ROWS:]
    return {
        "table": table,
        "plan": plan,
        "sample": [(row.number, [_cell(row, column) for column in table.columns]) for row in shown],
        "errors": list(islice(plan.errors.items(), ERRORS_SHOWN)),
    }


def store(request: HttpRequest, queue: Queue, form: UploadForm) -> None:
    plan = storing.store(actor_of(request), queue, form.table(), form.cleaned_data["commit"])
    added, faults = len(plan.accepted), _first_errors(plan)
    if not added:
        raise ValidationError(_("Nothing was added. %s") % faults)
    messages.success(request, ngettext("Added %d item.", "Added %d items.", added) % added)
    if faults:
        messages.warning(request, _("Some rows were left out. %s") % faults)


def _first_errors(plan: storing.Plan) -> str:
    first = islice(plan.errors.items(), 5)
    return " ".join(_("Row %(row)d: %(cause)s") % {"row": row, "cause": cause} for row, cause in first)


def _cell(row: ItemRow, column: Column) -> str:
    value = (
        row.values.get(column.item_field) if column.item_field else row.values["content"].get(column.title)
    )
    return display.moment(value) if isinstance(value, datetime) else Truncator(value or "").chars(60)
