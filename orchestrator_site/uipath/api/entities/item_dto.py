"""The JSON shapes of queue items, and of the requests that add, claim and finish them."""

import hashlib
from base64 import b64encode
from typing import Any, ClassVar

from rest_framework import serializers

from orchestrator_site.uipath.api import dto
from orchestrator_site.uipath.api.derived import Fixed, KeyOfId, Shown, unrecorded
from orchestrator_site.uipath.api.dto import Dto, Enum, Long, Text
from orchestrator_site.uipath.api.entities.fleet import SimpleRobotDto
from orchestrator_site.uipath.api.entities.queue_definitions import SimpleQueueDto
from queues.adding import Commit
from queues.models import ErrorType, QueueItem

ERROR_TYPES = {"ApplicationException": ErrorType.APPLICATION, "BusinessException": ErrorType.BUSINESS}
COMMITS = {
    "AllOrNothing": Commit.ALL_OR_NOTHING,
    "StopOnFirstFailure": Commit.STOP_ON_FIRST_FAILURE,
    "ProcessAllIndependently": Commit.INDEPENDENT,
}
DETAILS_MARK = "\n\n"  # an item's one reason holds Orchestrator's Reason, then its Details


class Unchecked(serializers.Field):
    """JSON that the service checks."""

    def to_internal_value(self, data: Any) -> Any:
        return data

    def to_representation(self, value: Any) -> Any:
        return value


class Properties(Unchecked):
    """An item's content or output. Clients put type hints beside its values: `"Total@odata.type"`."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {name: value for name, value in data.items() if not name.endswith("@odata.type")}


class ItemFields(Dto):
    SpecificContent = Properties(source="content", default=dict)
    Reference = Text(source="reference")
    Priority = Enum.of("high normal low", source="priority", default=None)
    DeferDate = serializers.DateTimeField(source="defer_until", default=None)
    DueDate = serializers.DateTimeField(source="deadline", default=None)

    no_effect: ClassVar[tuple[str, ...]] = ("Source", "ParentOperationId")


class NewItem(ItemFields):
    Name = Text()


class AddRequest(Dto):
    itemData = NewItem()


class BulkRequest(Dto):
    queueName = serializers.CharField()
    commitType = Enum(COMMITS, default=Commit.ALL_OR_NOTHING)
    queueItems = serializers.ListField(child=Unchecked(allow_null=True), default=list)


class TransactionData(NewItem):
    SpecificContent = Properties(source="content", default=None)
    ReferenceFilterOption = Enum({"Equals": "exact", "StartsWith": "startswith"}, default="exact")

    no_effect = (*NewItem.no_effect, "RobotIdentifier")  # the token says which job is asking


class StartRequest(Dto):
    transactionData = TransactionData()


class ProcessingException(Dto):
    Reason = Text()
    Details = Text()
    Type = Enum(ERROR_TYPES, default=ErrorType.APPLICATION)

    no_effect = ("CreationTime",)


class TransactionResult(Dto):
    IsSuccessful = serializers.BooleanField(default=None)
    ProcessingException = ProcessingException(default=None)
    Output = Properties(default=None)
    Progress = Text()
    DeferDate = serializers.DateTimeField(default=None)
    DueDate = serializers.DateTimeField(default=None)

    no_effect = ("OperationId",)


class ResultRequest(Dto):
    transactionResult = TransactionResult()


class ProgressRequest(Dto):
    progress = Text()


def row_version(item: QueueItem) -> str:
    """Changes whenever the item is claimed, postponed or ended, so that a client can act on what it saw."""
    instants = [each and each.timestamp() for each in (item.started_at, item.ended_at, item.defer_until)]
    return b64encode(hashlib.sha256(f"{item.status} {instants}".encode()).digest()[:8]).decode()


class ItemDto(Shown, ItemFields):
    Id = Long(source="pk")
    Key = serializers.UUIDField(source="key")
    QueueDefinitionId = Long(source="queue_id")
    QueueDefinitionName = serializers.CharField(source="queue.name")
    QueueDefinition = SimpleQueueDto(source="queue")
    OrganizationUnitId = Long(source="queue.folder_id")
    Status = Enum.of("new in_progress failed successful abandoned retried deleted", source="status")
    SpecificData = serializers.SerializerMethodField("content_text")
    Output = Unchecked(source="output")
    OutputData = serializers.SerializerMethodField("output_text")
    Progress = Text(source="progress")
    ProcessingExceptionType = Enum(ERROR_TYPES, source="error_type")
    ProcessingException = serializers.SerializerMethodField("failure")
    RetryNumber = serializers.IntegerField(source="retry_number")
    ExecutorJobKey = serializers.UUIDField(source="job_key", default=None)
    CreationTime = serializers.DateTimeField(source="created_at")
    StartProcessing = serializers.DateTimeField(source="started_at")
    EndProcessing = serializers.DateTimeField(source="ended_at")
    UniqueKey = KeyOfId(kind=3)
    RowVersion = serializers.SerializerMethodField("version")
    RobotId = Long(source="job.robot_id", default=None)
    Robot = SimpleRobotDto(source="job.robot", default=None)
    ReviewStatus = Fixed("None", 0)

    fixed = {
        **unrecorded("ReviewerUserId ReviewerUser RiskSlaDate Analytics AnalyticsData"),
        "Encrypted": False,
    }
    filterable = (
        *("Id", "Key", "QueueDefinitionId", "QueueDefinitionName", "QueueDefinition", "Status", "Reference"),
        *("Priority", "ProcessingExceptionType", "RetryNumber", "ExecutorJobKey"),
        *("DeferDate", "DueDate", "CreationTime", "StartProcessing", "EndProcessing"),
        *("UniqueKey", "RobotId", "Robot", "ReviewStatus", "ReviewerUserId"),
    )
    expandable = ("QueueDefinition", "Robot", "ReviewerUser")
    data_fields = (
        "SpecificContent",
        "SpecificData",
        "Output",
        "OutputData",
        "Progress",
        "ProcessingException",
    )
    also_named = {"items": "queueItems"}

    def version(self, item: QueueItem) -> str:
        return row_version(item)

    def content_text(self, item: QueueItem) -> str | None:
        return dto.json_text({"DynamicProperties": item.content})

    def output_text(self, item: QueueItem) -> str | None:
        return dto.json_text(item.output and {"DynamicProperties": item.output})

    def failure(self, item: QueueItem) -> dict[str, Any] | None:
        reason, _mark, details = item.reason.partition(DETAILS_MARK)
        kind = next((name for name, ours in ERROR_TYPES.items() if ours == item.error_type), None)
        return {"Reason": reason, "Details": details or None, "Type": kind} if kind else None
