"""A queue's report, and its failures by reason."""

from collections.abc import Mapping
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from queues.models import Queue
from queues.reports import failures, summary
from queues.reports.reasons import Group
from tenants.access.rights import Right
from tenants.api.base import ScopedViewSet
from tenants.api.fields import Instant
from tenants.api.strict import Nothing, StrictSerializer


def _count(help_text: str | None = None) -> serializers.IntegerField:
    return serializers.IntegerField(help_text=help_text)


def _seconds() -> serializers.FloatField:
    return serializers.FloatField(allow_null=True)


class ReportDatesSerializer(StrictSerializer):
    date_from = serializers.DateField(required=False, help_text="By default the report covers 30 days.")
    date_to = serializers.DateField(required=False, help_text="It is included. By default today.")


class ReportCountsSerializer(serializers.Serializer):
    added = _count("Items, without their retries.")
    successful = _count()
    failed = _count()
    abandoned = _count()
    retried = _count("Attempts that failed or were abandoned, and were followed by another.")
    deleted = _count()
    missed_deadlines = _count()


class ReportDaySerializer(ReportCountsSerializer):
    date = serializers.DateField()
    mean_waiting_seconds = _seconds()
    mean_handling_seconds = _seconds()


class ReportFailuresSerializer(serializers.Serializer):
    application = _count()
    business = _count()


class ReportDeadlinesSerializer(serializers.Serializer):
    met = _count()
    late = _count("Successful, after the deadline.")
    unfinished = _count("Still new or in progress.")
    not_done = _count("Failed, abandoned or deleted.")


class ReportTimesSerializer(serializers.Serializer):
    count = _count("Attempts that were timed.")
    mean_seconds = _seconds()
    median_seconds = _seconds()
    p95_seconds = _seconds()
    longest_seconds = _seconds()


class ItemReasonSerializer(serializers.Serializer):
    reason = serializers.CharField(allow_blank=True, help_text="With # for numbers, ids and email addresses.")
    kind = serializers.CharField(help_text="application, business or abandoned.")
    count = _count()
    first_at = Instant()
    last_at = Instant()
    items = serializers.ListField(child=serializers.IntegerField(), help_text="The ids of the newest five.")


class ItemReasonsSerializer(serializers.Serializer):
    total = _count()
    read = _count("How many of the total were grouped: the newest 50,000 at most.")
    in_other_groups = _count("How many of those are in groups too small to be listed.")
    groups = ItemReasonSerializer(many=True)


class QueueReportSerializer(serializers.Serializer):
    date_from = serializers.DateField()
    date_to = serializers.DateField()
    timezone = serializers.CharField(help_text="The tenant's, in which the days are counted.")
    incomplete_before = Instant(
        allow_null=True, help_text="Set if retention reaches into the range: what ended earlier may be gone."
    )
    totals = ReportCountsSerializer()
    failures = ReportFailuresSerializer(help_text="The failed items, by error type.")
    deadlines = ReportDeadlinesSerializer()
    waiting = ReportTimesSerializer()
    handling = ReportTimesSerializer()
    reasons = ItemReasonsSerializer(allow_null=True, help_text="Null for those who may not read data.")
    days = ReportDaySerializer(many=True)


class FailureGroupSerializer(ItemReasonSerializer):
    group = serializers.SerializerMethodField(help_text="Send this to retry the items that are counted here.")

    def get_group(self, group: Group) -> str:
        return failures.ticket_for(group)


class FailureGroupsSerializer(ItemReasonsSerializer):
    groups = FailureGroupSerializer(many=True)


class GroupRetrySerializer(StrictSerializer):
    group = serializers.CharField(help_text="From the list of the queue's failures.")


class GroupRefusalSerializer(serializers.Serializer):
    count = _count()
    detail = serializers.CharField()


class GroupRetriedSerializer(serializers.Serializer):
    retried = _count()
    remaining = _count("Not reached in this request. Send it again to go on.")
    gone = _count("Already retried, deleted or erased since the group was listed.")
    refused = GroupRefusalSerializer(many=True)


class QueueReportViewSet(ScopedViewSet):
    queryset = Queue.objects.select_related("folder")

    @extend_schema(parameters=[ReportDatesSerializer], responses=QueueReportSerializer)
    @action(detail=True, filter_backends=[])
    def report(self, request: Request, **route: Any) -> Response:
        """Outcomes by day, times, deadlines and the commonest reasons, for up to 366 days."""
        report = summary.report(self.actor, self.get_object(), **self.query(ReportDatesSerializer))
        period = report.period
        figures = vars(report) | {
            "date_from": period.first,
            "date_to": period.last,
            "timezone": period.zone.key,
            "totals": _every_count(report.totals),
            "days": [vars(day) | _every_count(day.counts) for day in report.days],
        }
        return self.show(figures, QueueReportSerializer)

    @extend_schema(responses=FailureGroupsSerializer)
    @action(detail=True, filter_backends=[], right=Right.READ_DATA)
    def failures(self, request: Request, **route: Any) -> Response:
        """The failed and abandoned items that nobody has retried or deleted, in their 100 largest groups."""
        queue = self.get_object()
        self.query(Nothing)
        return self.show(failures.by_reason(self.actor, queue), FailureGroupsSerializer)

    @extend_schema(request=GroupRetrySerializer, responses=GroupRetriedSerializer)
    @action(["POST"], detail=True, url_path="failures/retry", right=Right.OPERATE)
    def retry_failures(self, request: Request, **route: Any) -> Response:
        """Retry a group as it was listed, up to 5,000 items or for 20 seconds. None is retried twice."""
        outcome = failures.retry_group(
            self.actor, self.get_object(), self.read(GroupRetrySerializer)["group"]
        )
        refused = [{"count": count, "detail": why} for why, count in outcome.refusals.most_common()]
        return self.show(vars(outcome) | {"refused": refused}, GroupRetriedSerializer)


def _every_count(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: counts.get(name, 0) for name in summary.COUNTS}
