from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs import actions, logs, restarts
from jobs.api import serializers
from jobs.api.files import JobFileSerializer
from jobs.eligibility import Aim
from jobs.holds import locks
from jobs.job_tokens import USERS_AND_JOBS
from jobs.models import Job
from tenants.access.rights import Right
from tenants.api.base import HistoryViewSet
from tenants.api.filters import Filters, IdFilter, InstantFilter
from tenants.api.idempotency import idempotent
from tenants.api.reasons import ReasonSerializer
from tenants.api.strict import Nothing


class JobFilters(Filters):
    trigger = IdFilter("trigger_id")
    run = IdFilter("trigger_run_id")
    created_since = InstantFilter("created_at", "gte")
    created_before = InstantFilter("created_at", "lt")
    ended_since = InstantFilter("ended_at", "gte")
    ended_before = InstantFilter("ended_at", "lt")

    class Meta:
        model = Job
        fields = ("folder", "process", "state", "robot", "hostname", "key", "outcome_unknown")


class JobViewSet(HistoryViewSet):
    """Executions of processes. Each attempt is a job of its own."""

    authentication_classes = USERS_AND_JOBS
    queryset = Job.objects.prefetch_related("folder", "process")
    serializer_class = serializers.JobSerializer
    filterset_class = JobFilters
    ordering = "-id"
    ordering_fields = ("created_at", "ended_at", "priority")
    search_fields = ("process_name", "trigger_name", "hostname")

    @extend_schema(request=serializers.StartJobSerializer, responses={201: serializers.JobSerializer})
    @idempotent
    def create(self, request: Request) -> Response:
        """Start one job. No pending limit applies."""
        asked = self.read(serializers.StartJobSerializer)
        (job,) = self._start(**asked, robots=[asked["robot"]] if asked.get("robot") else [])
        return self.show(self.get_queryset().get(pk=job.pk), status=status.HTTP_201_CREATED)

    @extend_schema(request=serializers.StartJobsSerializer, responses={201: serializers.JobIdsSerializer})
    @action(["POST"], detail=False, url_path="bulk-start")
    @idempotent
    def bulk_start(self, request: Request) -> Response:
        """Start `job_count` jobs for any free robot, or one job for each of `robots`."""
        jobs = self._start(**self.read(serializers.StartJobsSerializer))
        return Response({"jobs": [job.pk for job in jobs]}, status.HTTP_201_CREATED)

    @extend_schema(request=serializers.StopJobSerializer)
    @action(["POST"], detail=True)
    def stop(self, request: Request, pk: str) -> Response:
        """Ask the job to stop, or kill it. One that has no robot is stopped at once."""
        job, asked = self.get_object(), self.read(serializers.StopJobSerializer)
        actions.stop_job(self.actor.because(asked["reason"]), job, asked["strategy"])
        return self.show(job)

    @extend_schema(request=serializers.StopJobsSerializer, responses=serializers.JobIdsSerializer)
    @action(["POST"], detail=False, url_path="bulk-stop")
    def bulk_stop(self, request: Request) -> Response:
        """Stop several jobs. The answer leaves out those that had already ended."""
        asked = self.read(serializers.StopJobsSerializer)
        stopped = actions.stop_jobs(self.actor.because(asked["reason"]), asked["jobs"], asked["strategy"])
        return Response({"jobs": [job.pk for job in stopped]})

    @extend_schema(
        request=serializers.RestartJobSerializer, responses={201: serializers.RestartedJobSerializer}
    )
    @action(["POST"], detail=True)
    @idempotent
    def restart(self, request: Request, pk: str) -> Response:
        """Make the next attempt at this ended job. If a retry is waiting, that one is let go instead."""
        ended = self.get_object()
        repeats = restarts.repeated_work(ended)
        job = actions.restart_job(self.actor, ended, **self.read(serializers.RestartJobSerializer))
        answer: Any = self.get_queryset().get(pk=job.pk)
        answer.warnings = restarts.warnings(ended) + repeats
        return self.show(answer, serializers.RestartedJobSerializer, status.HTTP_201_CREATED)

    @extend_schema(request=None)
    @action(["POST"], detail=True, url_path="retry-now")
    def retry_now(self, request: Request, pk: str) -> Response:
        """Let this waiting retry start without its delay. To cancel it, stop it."""
        job = self.get_object()
        self.read()
        actions.retry_now(self.actor, job)
        return self.show(job)

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True, url_path="release-locks")
    def release_locks(self, request: Request, pk: str) -> Response:
        """Free the locks that this job keeps because its outcome is unknown."""
        job, asked = self.get_object(), self.read(ReasonSerializer)
        locks.release(self.actor.because(asked["reason"]), job)
        return self.show(job)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def resume(self, request: Request, pk: str) -> Response:
        """Have a suspended job run again."""
        job = self.get_object()
        self.read()
        actions.resume_job(self.actor, job)
        return self.show(job)

    @extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
    @action(["GET"], detail=True, right=Right.READ_DATA)
    def log(self, request: Request, pk: str) -> HttpResponse:
        """What the job has printed so far."""
        return HttpResponse(logs.read(self.get_object())[0], content_type="text/plain; charset=utf-8")

    @extend_schema(responses=JobFileSerializer(many=True), filters=False)
    @action(["GET"], detail=True, right=Right.READ_DATA, ordering="id", ordering_fields=())
    def files(self, request: Request, pk: str) -> Response:
        """What the job left in its files/ folder. An agent of version 0.1.0 sends none."""
        self.query(Nothing)
        page = self.paginate_queryset(
            self.permitted(get_object_or_404(self.get_queryset(), pk=pk)).files.all()
        )
        shown = JobFileSerializer(page, many=True, context=self.get_serializer_context())
        return self.get_paginated_response(shown.data)

    def _start(self, **asked: Any) -> list[Job]:
        account, machine = asked.get("account"), asked.get("machine")
        return actions.start_jobs(
            self.actor,
            asked["process"],
            count=asked.get("job_count", 1),
            robots=asked.get("robots", ()),
            aim=Aim(None, account and account.pk, machine and machine.pk, asked.get("hostname", "")),
            input_arguments=asked.get("input_arguments"),
            priority=asked.get("priority"),
        )
