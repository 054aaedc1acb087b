"""QueueItems, and the actions under Queues, which all work on items."""

from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils.translation import gettext as _
from rest_framework import status
from rest_framework.exceptions import PermissionDenied, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from core.errors import Conflict
from jobs.job_tokens import USERS_AND_JOBS, USERS_AND_LATE_JOBS
from orchestrator_site.uipath.api import errors, lookups
from orchestrator_site.uipath.api.base import EntitySet
from orchestrator_site.uipath.api.entities import item_dto
from queues import adding, claiming
from queues.models import ItemStatus, Queue, QueueItem
from tenants.access.scopes import Use
from tenants.access.uipath_scopes import Area
from tenants.api.errors import printable


class QueueItems(EntitySet):
    entity, shape = "QueueItems", item_dto.ItemDto
    queryset = QueueItem.objects.select_related("queue").annotate(job_key=F("job__key"))
    authentication_classes = USERS_AND_JOBS
    bulk_action = "bulk_add"
    area = Area.QUEUES
    uses = {
        **dict.fromkeys(("add", "bulk_add"), Use.ADD),
        **dict.fromkeys(("start_transaction", "set_progress", "set_result"), Use.WORK),
    }

    def retrieve(self, request: Request, key: str) -> Response:
        return self.one(self.attempt(key))

    def add(self, request: Request) -> Response:
        values = item_dto.AddRequest.read(request.data)["itemData"]
        item = adding.add_item(self.actor, self._queue(values), values)
        return self.one(item, status.HTTP_201_CREATED)

    def bulk_add(self, request: Request) -> Response:
        asked = item_dto.BulkRequest.read(request.data)
        queue, reader = self.permitted(lookups.queue(self, asked["queueName"])), item_dto.NewItem()
        rows = [_row(reader, each, queue) for each in asked["queueItems"][: adding.MAX_BULK + 1]]
        result = adding.store_items(self.actor, queue, rows, asked["commitType"])
        failures = {n: rows[n] if isinstance(rows[n], Exception) else e for n, e in result.failed.items()}
        message = _("%(added)s of %(all)s items were added.") % {"added": len(result.ids), "all": len(rows)}
        return Response({"Success": not failures, "Message": message, "FailedItems": self._failed(failures)})

    @transaction.atomic
    def start_transaction(self, request: Request) -> Response:
        values = item_dto.StartRequest.read(request.data)["transactionData"]
        queue, lookup = self._queue(values), values.pop("ReferenceFilterOption")
        item = self._claim(queue, values, lookup) if values["content"] is None else self._start(queue, values)
        return self.one(self.find(pk=item.pk)) if item else Response(status=status.HTTP_204_NO_CONTENT)

    def set_progress(self, request: Request, key: str) -> Response:
        item = self.held_attempt(key)
        claiming.set_progress(self.actor, item, item_dto.ProgressRequest.read(request.data)["progress"])
        return Response({})

    def attempt(self, key: str) -> QueueItem:
        """By its Id, or the latest of the attempts that share a Key."""
        if key.isdigit():
            return self.find(pk=key)
        return self.permitted(self.find(self.get_queryset().order_by("-pk"), key=key))

    def held_attempt(self, key: str) -> QueueItem:
        """By Key, it is the caller's own attempt: a repeated result must not land on the retry."""
        if key.isdigit():
            return self.attempt(key)
        own = self.get_queryset().filter(key=key, job=self.actor.job_id).exclude(status=ItemStatus.NEW)
        held = own.order_by("-pk").first()
        return self.permitted(held) if held else self.attempt(key)

    def _queue(self, values: dict[str, Any]) -> Queue:
        if not (name := values.pop("Name")):
            raise ValidationError({"Name": _("Name the queue.")})
        return self.permitted(lookups.queue(self, name))

    def _claim(self, queue: Queue, values: dict[str, Any], lookup: str) -> QueueItem | None:
        if given := [name for name in ("priority", "defer_until", "deadline") if values[name]]:
            raise ValidationError(dict.fromkeys(given, _("This applies only with SpecificContent.")))
        matching = Q((f"reference__{lookup}", values["reference"])) if values["reference"] else Q()
        return claiming.claim(self.actor, queue, matching=matching)

    def _start(self, queue: Queue, values: dict[str, Any]) -> QueueItem:
        if self.actor.reach and Use.ADD.of(queue.pk) not in self.actor.scopes:
            message = _("SpecificContent adds an item, so this token needs the scope %s too.")
            raise PermissionDenied(message % Use.ADD.of(queue.pk))
        item = claiming.claim(self.actor, queue, item_id=adding.add_item(self.actor, queue, values).pk)
        if item is None:
            raise ValidationError({"DeferDate": _("An item that is deferred cannot be started now.")})
        return item

    def _failed(self, failures: dict[int, Any]) -> list[dict[str, Any]]:
        return [
            {
                "Ordinal": position + 1,
                "ErrorCode": "DuplicateReference" if isinstance(error, Conflict) else "InvalidArgument",
                "ErrorMessage": printable(errors.describe(error, self.their_names)),
            }
            for position, error in failures.items()
        ]


class TransactionResults(QueueItems):
    authentication_classes = USERS_AND_LATE_JOBS

    @transaction.atomic
    def set_result(self, request: Request, key: str) -> Response:
        item, result = self.held_attempt(key), item_dto.ResultRequest.read(request.data)["transactionResult"]
        if result["Progress"] and item.status == ItemStatus.IN_PROGRESS:
            claiming.set_progress(self.actor, item, result["Progress"])
        if result["DeferDate"] or result["DueDate"]:
            self._postpone(item, result)
        else:
            claiming.set_result(self.actor, item, output=result["Output"], **_outcome(result))
        return Response({})

    def _postpone(self, item: QueueItem, result: dict[str, Any]) -> None:
        if (
            result["IsSuccessful"]
            or result["ProcessingException"]
            or result["Output"]
            or not result["DeferDate"]
        ):
            message = _("Dates postpone an item: give a DeferDate, and no success, exception or output.")
            raise ValidationError({"DeferDate" if result["DeferDate"] else "DueDate": message})
        claiming.postpone(self.actor, item, result["DeferDate"], result["DueDate"])


def _row(reader: item_dto.NewItem, data: Any, queue: Queue) -> Any:
    """An item's values. What cannot be read becomes its error, which the service then counts as failed."""
    try:
        values = reader.run_validation(data)
    except ValidationError as error:
        return error
    if values.pop("Name").lower() not in {"", queue.name.lower()}:
        return ValidationError({"Name": _("This names another queue than queueName does.")})
    return values


def _outcome(result: dict[str, Any]) -> dict[str, Any]:
    failure = result["ProcessingException"]
    if result["IsSuccessful"] and failure:
        raise ValidationError({"ProcessingException": _("A successful item has no exception.")})
    if result["IsSuccessful"] is None and not failure:
        raise ValidationError({"IsSuccessful": _("Say whether the item was successful.")})
    if not failure:
        return {"status": ItemStatus.SUCCESSFUL if result["IsSuccessful"] else ItemStatus.FAILED}
    details = failure["Details"] and item_dto.DETAILS_MARK + failure["Details"]
    return {"status": ItemStatus.FAILED, "error_type": failure["Type"], "reason": failure["Reason"] + details}
