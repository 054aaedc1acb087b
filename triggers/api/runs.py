from collections import defaultdict
from functools import cached_property

from django.db.models import Count, Window
from django.db.models.functions import RowNumber
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.status import HTTP_201_CREATED

from core.db.subqueries import Among
from core.limits import MAX_REASON
from jobs.api.serializers import RestartJobSerializer
from jobs.models import Job
from tenants.api.base import HistoryViewSet, ScopedSerializer
from tenants.api.filters import Filters, IdFilter, InstantFilter
from tenants.api.idempotency import idempotent
from tenants.api.reasons import ReasonSerializer
from tenants.api.strict import StrictSerializer
from tenants.models import Folder
from triggers.api.fields import calendar_date
from triggers.models import Run
from triggers.reports import punctuality
from triggers.runs import again, marking, restarting

JOBS_NAMED = 1000


class RunSerializer(ScopedSerializer):
    trigger = serializers.IntegerField(source="trigger_id", read_only=True)
    upstream = serializers.ListField(
        source="upstream_ids",
        child=serializers.IntegerField(),
        read_only=True,
        help_text="The runs it follows.",
    )
    backfill = serializers.IntegerField(source="backfill_id", read_only=True, allow_null=True)
    jobs = serializers.SerializerMethodField(
        help_text="Its first 1,000 jobs, with every attempt. `jobs/?run=` lists them all."
    )
    job_count = serializers.SerializerMethodField(help_text="How many jobs it has, with every attempt.")

    class Meta:
        model = Run
        fields = read_only_fields = (
            "id",
            "folder",
            "trigger",
            "trigger_name",
            "trigger_kind",
            "state",
            "info",
            "scheduled_for",
            "due_at",
            "deadline",
            "upstream",
            "again",
            "started_by",
            "backfill",
            "jobs",
            "job_count",
            "created_at",
            "ended_at",
            "marked_done_at",
            "marked_done_by",
            "marked_done_reason",
        )

    def get_jobs(self, run: Run) -> list[int]:
        return [pk for pk, _total in self._jobs[run.pk]]

    def get_job_count(self, run: Run) -> int:
        return next((total for _pk, total in self._jobs[run.pk]), 0)

    @cached_property
    def _jobs(self) -> dict[int | None, list[tuple[int, int]]]:
        """For each run that is shown, the ids of its first jobs, each with the number of all its jobs."""
        ids = [run.pk for run in self.shown_together]
        jobs = Job.objects.filter(Among("trigger_run_id", ids)).annotate(
            place=Window(RowNumber(), partition_by="trigger_run_id", order_by="pk"),
            total=Window(Count("pk"), partition_by="trigger_run_id"),
        )
        named = jobs.filter(place__lte=JOBS_NAMED).order_by("pk")
        found = defaultdict(list)
        for run_id, pk, total in named.values_list("trigger_run_id", "pk", "total"):
            found[run_id].append((pk, total))
        return found


class MarkDoneSerializer(StrictSerializer):
    reason = serializers.CharField(max_length=MAX_REASON, help_text="Why the run counts as done.")


class ReportQuerySerializer(serializers.Serializer):
    date_from = calendar_date("In the tenant's zone. By default, the report has 30 days.")
    date_to = calendar_date("It is included. By default, today.")


class ReportLineSerializer(serializers.Serializer):
    folder, name = serializers.CharField(), serializers.CharField()
    trigger, runs, succeeded, failed, running, deadlines, on_time = (
        serializers.IntegerField() for _ in range(7)
    )
    share_succeeded = serializers.FloatField(allow_null=True, help_text="Of the runs that have ended.")
    share_on_time = serializers.FloatField(allow_null=True, help_text="Of the deadlines that are decided.")


class ReportSerializer(serializers.Serializer):
    date_from, date_to = serializers.DateField(), serializers.DateField()
    lines = ReportLineSerializer(many=True)


class RunFilters(Filters):
    trigger = IdFilter("trigger_id")
    backfill = IdFilter("backfill_id")
    scheduled_since = InstantFilter("scheduled_for", "gte")
    scheduled_before = InstantFilter("scheduled_for", "lt")
    created_since = InstantFilter("created_at", "gte")
    created_before = InstantFilter("created_at", "lt")

    class Meta:
        model = Run
        fields = ("folder", "state")


class RunViewSet(HistoryViewSet):
    """Firings that made jobs, each with every later attempt at those jobs."""

    queryset = Run.objects.prefetch_related("folder")
    serializer_class = RunSerializer
    filterset_class = RunFilters
    ordering_fields = ("scheduled_for", "created_at", "ended_at")
    search_fields = ("trigger_name",)

    @extend_schema(parameters=[ReportQuerySerializer], responses=ReportSerializer)
    @action(["GET"], detail=False)
    def report(self, request: Request) -> Response:
        """By trigger, for a range of dates: the runs, and the shares that succeeded and were on time."""
        folders = list(self.actor.visible(Folder.objects.all()))
        return self.show(
            punctuality.report(self.actor, folders, **self.query(ReportQuerySerializer)), ReportSerializer
        )

    @extend_schema(request=MarkDoneSerializer)
    @action(["POST"], detail=True, url_path="mark-done")
    def mark_done(self, request: Request, pk: str) -> Response:
        """Have a failed run count as succeeded."""
        run, asked = self.get_object(), self.read(MarkDoneSerializer)
        marking.mark_done(self.actor.because(asked["reason"]), run)
        return self.show(run)

    @extend_schema(request=ReasonSerializer, responses={201: RunSerializer})
    @action(["POST"], detail=True)
    @idempotent
    def again(self, request: Request, pk: str) -> Response:
        """Repeat this step as a new run, which is the answer. The steps after it then run again too."""
        run, asked = self.get_object(), self.read(ReasonSerializer)
        return self.show(again.run_again(self.actor.because(asked["reason"]), run), status=HTTP_201_CREATED)

    @extend_schema(request=RestartJobSerializer)
    @action(["POST"], detail=True)
    @idempotent
    def restart(self, request: Request, pk: str) -> Response:
        """Make a further attempt at each of its jobs that has failed, 500 at a time."""
        restarting.restart_run(self.actor, self.get_object(), **self.read(RestartJobSerializer))
        return self.show(self.get_object())
