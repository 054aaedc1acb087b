"""Searching logs. These routes lie under those of jobs and of processes."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.logs import search
from jobs.models import Job, Process
from tenants.access.rights import Right
from tenants.api.base import ScopedViewSet
from tenants.api.fields import Id


class LogQuerySerializer(serializers.Serializer):
    search = serializers.CharField(
        max_length=search.LONGEST_TEXT,
        trim_whitespace=False,
        help_text="Plain text to find within a line, in any letter case.",
    )


class LogsQuerySerializer(LogQuerySerializer):
    before = Id(required=False, help_text="Only jobs with a lower id. Give an answer's `next_before`.")


class LogLineSerializer(serializers.Serializer):
    number = serializers.IntegerField(help_text="From 1, in the text that `jobs/ID/log/` gives.")
    text = serializers.CharField(help_text="A long line is cut around its first match, and … marks the cuts.")
    matches = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="The start and end of each match in `text`, in code points from 0. The end is excluded.",
    )


class FoundInLogSerializer(serializers.Serializer):
    job = serializers.IntegerField(source="job.pk")
    summary = serializers.CharField(help_text="What was found, and what could not be searched.")
    lines = LogLineSerializer(many=True)
    more = serializers.BooleanField(help_text="Whether further lines match.")
    bytes_left_out = serializers.IntegerField(help_text="The middle of a long log, which is not kept.")


class FoundInLogsSerializer(serializers.Serializer):
    summary = serializers.CharField(help_text="What was searched, and what was not.")
    jobs_searched = serializers.IntegerField()
    jobs_with_gaps = serializers.ListField(
        child=serializers.IntegerField(), help_text="Those among them whose log has lost its middle."
    )
    next_before = serializers.IntegerField(
        allow_null=True, help_text="Set if earlier jobs were not searched."
    )
    results = FoundInLogSerializer(many=True, help_text="The logs that match, the latest job first.")


class _LogSearchViewSet(ScopedViewSet):
    right = Right.READ_DATA
    filter_backends = ()


class JobLogSearchViewSet(_LogSearchViewSet):
    queryset = Job.objects.select_related("folder").defer(*Job.ARGUMENTS)
    serializer_class = FoundInLogSerializer

    @extend_schema(parameters=[LogQuerySerializer])
    @action(["GET"], detail=True, url_path="log/search")
    def search_log(self, request: Request, pk: str) -> Response:
        """The first 500 lines of this job's log that contain a text."""
        job = self.get_object()
        return self.show(search.in_job(self.actor, job, self.query(LogQuerySerializer)["search"]))


class ProcessLogSearchViewSet(_LogSearchViewSet):
    queryset = Process.objects.select_related("folder")
    serializer_class = FoundInLogsSerializer

    @extend_schema(parameters=[LogsQuerySerializer])
    @action(["GET"], detail=True, url_path="logs/search")
    def search_logs(self, request: Request, pk: str) -> Response:
        """Search the latest 100 jobs' logs, or fewer if they exceed 25 MB. Each gives up to 10 lines."""
        process, asked = self.get_object(), self.query(LogsQuerySerializer)
        return self.show(search.in_process(self.actor, process, asked["search"], asked.get("before")))
