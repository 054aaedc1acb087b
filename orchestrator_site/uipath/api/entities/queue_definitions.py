"""QueueDefinitions, which are our queues. Their items are in `items`."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from core.db import locking
from jobs.job_tokens import USERS_AND_JOBS
from orchestrator_site.uipath.api.base import EditedSet, ids
from orchestrator_site.uipath.api.derived import Shown, unrecorded
from orchestrator_site.uipath.api.dto import Dto, JsonText, Long, Text
from orchestrator_site.uipath.api.entities.catalog import FolderDto
from queues.models import Queue
from tenants import editing
from tenants.access.uipath_scopes import Area
from tenants.models import Folder

# UiPathOrch sends this unasked with every new queue. Here an item that is not processed is never removed.
USUAL_STALE_RETENTION = {"StaleRetentionAction": "Delete", "StaleRetentionPeriod": 180}


class QueueFields(Dto):
    Name = serializers.CharField(source="name")
    Description = Text(source="description")
    MaxNumberOfRetries = serializers.IntegerField(source="max_retries", default=0)
    RetryAbandonedItems = serializers.BooleanField(source="retry_abandoned", default=False)
    EnforceUniqueReference = serializers.BooleanField(source="unique_reference", default=False)
    SpecificDataJsonSchema = JsonText(source="content_schema", required=False)


class QueueRequest(QueueFields):
    AcceptAutomaticallyRetry = serializers.BooleanField(default=True)

    no_effect = (
        *("Id", "Key", "CreationTime", "ProcessScheduleId", "IsProcessInCurrentFolder", "FoldersCount"),
        *("OrganizationUnitId", "OrganizationUnitFullyQualifiedName"),
    )

    def respelled(self, data: Any) -> dict[str, Any]:
        unasked = USUAL_STALE_RETENTION.items()
        given = {
            name: value for name, value in super().respelled(data).items() if (name, value) not in unasked
        }
        # Null removes the schema. A client that does not mention it leaves it as it is.
        if given.get("SpecificDataJsonSchema", "") is None:
            given["SpecificDataJsonSchema"] = ""
        return given

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.pop("AcceptAutomaticallyRetry"):
            attrs["max_retries"] = 0
        return attrs


class EditRequest(Dto):
    Id = Long()

    def refuse(self, *names: str) -> None:
        """The other fields are QueueRequest's to read."""


class ShareRequest(Dto):
    QueueIds = ids()
    ToAddFolderIds = ids(default=list)
    ToRemoveFolderIds = ids(default=list)


class SimpleQueueDto(Shown, QueueFields):
    Id = Long(source="pk")
    Key = serializers.UUIDField(source="key")
    AcceptAutomaticallyRetry = serializers.SerializerMethodField("retries")
    OrganizationUnitId = Long(source="folder_id")

    filterable = ("Id", "Key", "Name", "Description", "MaxNumberOfRetries", "EnforceUniqueReference")

    def retries(self, queue: Queue) -> bool:
        return queue.max_retries > 0


class QueueDto(SimpleQueueDto):
    ProcessScheduleId = Long(source="trigger.pk", default=None)
    OrganizationUnitFullyQualifiedName = serializers.CharField(source="folder.name")
    FoldersCount = serializers.SerializerMethodField("folders")

    fixed = {
        **unrecorded("OutputDataJsonSchema AnalyticsDataJsonSchema"),
        **unrecorded("CreationTime ReleaseId"),
        **{"SlaInMinutes": 0, "RiskSlaInMinutes": 0, "Encrypted": False, "Tags": []},
    }

    def folders(self, queue: Queue) -> int:
        return len({queue.folder, *queue.shared_with.all()})


class QueueDefinitions(EditedSet):
    entity, shape, request_shape = "QueueDefinitions", QueueDto, QueueRequest
    area = Area.QUEUES
    queryset = Queue.objects.select_related("trigger", "folder").prefetch_related("shared_with")
    authentication_classes = USERS_AND_JOBS  # a job's rights let it read them, and no more

    def by_key(self, request: Request, key: str) -> Response:
        return self.one(self.find(key=key))

    def edit(self, request: Request) -> Response:
        return self.update(request, EditRequest.read(request.data)["Id"])

    def folders(self, request: Request, key: str) -> Response:
        queue, shape = self.find(pk=key), FolderDto()
        every = {queue.folder_id, *(folder.pk for folder in queue.shared_with.all())}
        seen = [shape.to_representation(each) for each in self.visible(Folder.objects.filter(pk__in=every))]
        return Response({"AccessibleFolders": seen, "TotalFoldersCount": len(every)})

    @transaction.atomic
    def share(self, request: Request) -> Response:
        asked = ShareRequest.read(request.data)
        added, removed = (
            set(self.find_all(asked[name], Folder.objects.all()))
            for name in ("ToAddFolderIds", "ToRemoveFolderIds")
        )
        for queue in self.find_all(asked["QueueIds"]):
            locking.lock(queue)
            if queue.folder in removed:
                message = _("A queue cannot leave its own folder. Delete it there instead.")
                raise serializers.ValidationError({"ToRemoveFolderIds": message})
            shared = set(Folder.objects.filter(shared_queues=queue))
            editing.update(self.actor, queue, shared_with=[*(shared | added) - removed - {queue.folder}])
        return Response(status=status.HTTP_204_NO_CONTENT)

    def save(self, row: Queue | None, values: dict[str, Any]) -> Queue:
        if row:
            return editing.update(self.actor, row, **values)
        return editing.create(self.actor, Queue, folder=self.folder, **values)


class QueuesAcrossFolders(QueueDefinitions):
    in_folder = False
