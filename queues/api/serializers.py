from typing import Any

from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from core.limits import MAX_REASON
from queues.adding import MAX_BULK, Commit
from queues.editor import QueueEditor
from queues.models import MAX_REFERENCE, ErrorType, ItemPriority, ItemStatus, Queue, QueueItem
from tenants.api.base import BuiltOnce, ScopedSerializer
from tenants.api.fields import Instant, JsonObject
from tenants.api.strict import StrictSerializer

RESULTS = [(status.value, status.label) for status in (ItemStatus.SUCCESSFUL, ItemStatus.FAILED)]


class QueueSerializer(ScopedSerializer):
    class Meta:
        model = Queue
        fields = ("id", "key", *QueueEditor.fields)


class QueueItemSerializer(BuiltOnce, ScopedSerializer):
    data_fields = QueueItem.DATA_FIELDS

    content = JsonObject(required=False)
    output = JsonObject(required=False)

    class Meta:
        model = QueueItem
        fields = (
            *("id", "key", "queue", "status", "content", "reference", "priority", "defer_until", "deadline"),
            *("retry_number", "job", "progress", "output", "error_type", "reason", "note"),
            *("created_at", "started_at", "ended_at", "retried_by", "retry_reason", "erased_at"),
        )


class NewItemSerializer(serializers.Serializer):
    """An item to add."""

    # This only describes the body. `queues.adding` checks it, alike for one item and for 15,000.
    content = JsonObject()
    reference = serializers.CharField(
        required=False, allow_blank=True, allow_null=True, max_length=MAX_REFERENCE
    )
    priority = serializers.ChoiceField(ItemPriority.choices, required=False, allow_null=True)
    defer_until = Instant(required=False, allow_null=True)
    deadline = Instant(required=False, allow_null=True)


@extend_schema_field(serializers.ListField(child=NewItemSerializer(), max_length=MAX_BULK))
class NewItems(serializers.Field):
    default_error_messages = {"not_a_list": _("Give a list of items.")}

    def to_internal_value(self, data: Any) -> list[Any]:
        if not isinstance(data, list):
            self.fail("not_a_list")
        return data


class BulkAddSerializer(StrictSerializer):
    items = NewItems()
    commit = serializers.ChoiceField(Commit.choices, default=Commit.ALL_OR_NOTHING)


class RefusedItemSerializer(serializers.Serializer):
    index = serializers.IntegerField(help_text=_("Its position in the request, from 0."))
    detail = serializers.CharField()


class BulkOutcomeSerializer(serializers.Serializer):
    added = serializers.IntegerField()
    ids = serializers.ListField(child=serializers.IntegerField())
    failed = RefusedItemSerializer(many=True)


class ItemResultSerializer(StrictSerializer):
    status = serializers.ChoiceField(RESULTS)
    output = JsonObject(required=False, allow_null=True)
    error_type = serializers.ChoiceField(
        ErrorType.choices, required=False, allow_blank=True, help_text=_("By default, application.")
    )
    reason = serializers.CharField(required=False, allow_blank=True)


class ItemRetrySerializer(StrictSerializer):
    content = JsonObject(
        required=False,
        allow_null=True,
        help_text=_("All the content of the new attempt. By default, as it was."),
    )
    reason = serializers.CharField(
        required=False, allow_blank=True, max_length=MAX_REASON, help_text=_("Shown on the item's page.")
    )


class PostponementSerializer(StrictSerializer):
    defer_until = Instant()
    deadline = Instant(required=False, allow_null=True)


class ItemProgressSerializer(StrictSerializer):
    progress = serializers.CharField(allow_blank=True)


class ItemCountsSerializer(serializers.Serializer):
    """How many items are in each state."""

    def get_fields(self) -> dict[str, Any]:
        return {status: serializers.IntegerField() for status in ItemStatus.values}
