"""Items from a CSV or xlsx file, as the upload page adds them."""

from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from calendars.formats.date_text import DateOrder
from core.tables.reading import Unread
from jobs.job_tokens import USERS_AND_JOBS
from queues import content_schema
from queues.adding import Commit
from queues.models import Queue
from queues.upload import storing
from queues.upload.amounts import DecimalMark
from queues.upload.columns import Role
from queues.upload.table import Doubtful, ErrorValues, read_items
from tenants.access.rights import Right
from tenants.access.scopes import Use
from tenants.api.base import ScopedViewSet
from tenants.api.idempotency import idempotent
from tenants.api.tables import ChoicesSerializer, ReadingSerializer, ReadsFiles, option

ROWS_NAMED = 100


class ItemChoicesSerializer(ChoicesSerializer):
    roles = Role

    date_order = option(DateOrder, gettext_lazy("Date order"))
    decimal_mark = option(
        DecimalMark,
        gettext_lazy("Decimal mark"),
        "For numbers such as 1.234, where their column does not show it.",
    )
    doubtful = option(
        Doubtful,
        gettext_lazy("Doubtful rows"),
        "For rows that look like totals or notes. By default they are errors.",
    )
    error_values = option(
        ErrorValues, gettext_lazy("Error values"), "For cells such as #N/A. By default their rows are errors."
    )


class ItemUploadSerializer(ItemChoicesSerializer):
    file = serializers.FileField(help_text="CSV or xlsx, with a row of column titles.")
    commit = serializers.ChoiceField(Commit.choices, default=Commit.ALL_OR_NOTHING)
    dry_run = serializers.BooleanField(default=False)


class RefusedRowSerializer(serializers.Serializer):
    row = serializers.IntegerField()
    detail = serializers.CharField()


class UploadOutcomeSerializer(serializers.Serializer):
    added = serializers.IntegerField(help_text="In a dry run, how many would be.")
    failed = RefusedRowSerializer(many=True)
    title_row = serializers.IntegerField(
        help_text="Read as the column titles. Rows above it are passed over."
    )
    doubtful_rows = serializers.ListField(
        child=serializers.IntegerField(), help_text="Those that look like totals or notes."
    )
    notes = serializers.ListField(child=serializers.CharField(), help_text="What to check.")
    reading = ReadingSerializer()


class ItemUploadViewSet(ReadsFiles, ScopedViewSet):
    authentication_classes = USERS_AND_JOBS
    queryset = Queue.objects.select_related("folder")
    parser_classes = [MultiPartParser]
    right = Right.OPERATE
    uses, id_of_use = {"upload": Use.ADD}, "pk"

    @extend_schema(request=ItemUploadSerializer, responses=dict.fromkeys([200, 201], UploadOutcomeSerializer))
    @action(["POST"], detail=True, url_path="items/upload")
    @idempotent
    def upload(self, request: Request, **route: Any) -> Response:
        """Add an item for each row. Times without an offset are in the tenant's zone. A dry run is a 200."""
        queue, asked = self.get_object(), self.read(ItemUploadSerializer)
        choices = ItemChoicesSerializer.take_from(asked)
        schema = content_schema.schema_of(queue)
        table = read_items(asked["file"], zone=self.actor.tenant.zone, schema=schema, **choices)
        act = storing.plan if asked["dry_run"] else storing.store
        plan = act(self.actor, queue, table, asked["commit"])
        reading = table.reading_with(plan.errors)
        failed = [{"row": row, "detail": cause} for row, cause in plan.errors.items()]
        if failed and asked["commit"] == Commit.ALL_OR_NOTHING and not asked["dry_run"]:
            causes = [_("Row %(row)d: %(detail)s") % each for each in failed[:ROWS_NAMED]]
            raise Unread(ValidationError({"file": causes, **reading.asked}), reading)
        outcome = {
            "added": len(plan.accepted),
            "failed": failed,
            "title_row": table.header_number,
            "doubtful_rows": table.doubtful,
            "notes": [*plan.warnings, *reading.notes],
            "reading": ReadingSerializer(reading).data,
        }
        return Response(outcome, status.HTTP_200_OK if asked["dry_run"] else status.HTTP_201_CREATED)
