from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from queues import content_schema
from queues.models import ItemStatus, Queue, QueueItem
from tenants import deletion
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.editing import Edit, Editor


class QueueEditor(Editor[Queue]):
    model = Queue
    fields = (
        "folder",
        "name",
        "description",
        "max_retries",
        "retry_delay_seconds",
        "retry_abandoned",
        "unique_reference",
        "shared_with",
        "content_schema",
        "retention_days",
    )

    def authorise(self, actor: Actor, obj: Queue) -> None:
        # Folders that it is shared with use its items; only its own folder changes it.
        actor.require(Right.ADMINISTER, obj.folder)

    def complete(self, edit: Edit[Queue]) -> None:
        if edit.obj.content_schema == {}:  # as an empty box in the form gives it
            edit.obj.content_schema = None

    def validate(self, edit: Edit[Queue]) -> None:
        if edit.changes("content_schema"):
            content_schema.validate_schema(edit.obj.content_schema)
        gained = set(edit.value("shared_with")) - set(edit.before.get("shared_with", []))
        if not all(edit.actor.can(Right.ADMINISTER, folder) for folder in gained):
            raise PermissionDenied(_("You can share a queue only with folders that you administer."))


deletion.block(
    Queue,
    lambda actor, queues: QueueItem.objects.filter(
        queue__in=queues, status__in=[ItemStatus.NEW, ItemStatus.IN_PROGRESS]
    ),
    gettext_lazy("%(name)s still has items that are new or in progress."),
)
