from functools import cached_property

from rest_framework import serializers

from jobs.create import MAX_JOBS_AT_ONCE
from jobs.models import Account, Job, Machine, Process, Robot, StopStrategy
from jobs.robots.silence import silence_notices
from jobs.waiting_reasons import why_waiting
from tenants.api.base import ScopedSerializer
from tenants.api.fields import JsonObject, ScopedRelation
from tenants.api.reasons import ReasonSerializer
from tenants.api.strict import StrictSerializer


class JobSerializer(ScopedSerializer):
    trigger = serializers.IntegerField(source="trigger_id", read_only=True, allow_null=True)
    run = serializers.IntegerField(source="trigger_run_id", read_only=True, allow_null=True)
    previous_attempt = serializers.IntegerField(source="previous_attempt_id", read_only=True, allow_null=True)
    input_arguments = JsonObject(read_only=True)
    output_arguments = JsonObject(read_only=True)
    waiting_reason = serializers.SerializerMethodField(help_text="What holds it, or why it has no robot yet.")
    robot_silence = serializers.SerializerMethodField(help_text="Set while its robot is disconnected.")
    data_fields = ("input_arguments", "output_arguments")

    class Meta:
        model = Job
        fields = read_only_fields = (
            "id",
            "key",
            "folder",
            "process",
            "process_name",
            "package_version",
            "state",
            "waiting_reason",
            "robot_silence",
            "info",
            "priority",
            "input_arguments",
            "output_arguments",
            "trigger",
            "trigger_name",
            "scheduled_for",
            "started_by",
            "run",
            "attempt",
            "previous_attempt",
            "not_before",
            "for_robot",
            "for_account",
            "for_machine",
            "for_hostname",
            "robot",
            "hostname",
            "exit_code",
            "outcome_unknown",
            "stop_strategy",
            "stopped_by",
            "stop_delivered_at",
            "stop_noticed",
            "created_at",
            "started_at",
            "ended_at",
            "stop_at",
            "kill_at",
        )

    def get_waiting_reason(self, job: Job) -> str | None:
        return self._waiting_reasons.get(job.pk)

    def get_robot_silence(self, job: Job) -> str | None:
        return self._silence_notices.get(job.pk)

    @cached_property
    def _waiting_reasons(self) -> dict[int, str]:
        return why_waiting(self.shown_together)

    @cached_property
    def _silence_notices(self) -> dict[int, str]:
        return silence_notices(self.shown_together)


class RestartedJobSerializer(JobSerializer):
    warnings = serializers.ListField(
        child=serializers.CharField(),
        read_only=True,
        help_text="How it differs from the job that it repeats, and whether it may do work twice.",
    )

    class Meta(JobSerializer.Meta):
        fields = (*JobSerializer.Meta.fields, "warnings")  # type: ignore[assignment]


class _StartSerializer(StrictSerializer):
    process = ScopedRelation(queryset=Process.objects.all())
    input_arguments = JsonObject(required=False, help_text="Laid over the process's defaults.")
    priority = serializers.IntegerField(min_value=1, max_value=100, required=False, allow_null=True)
    account = ScopedRelation(queryset=Account.objects.all(), required=False, allow_null=True)
    machine = ScopedRelation(queryset=Machine.objects.all(), required=False, allow_null=True)
    hostname = serializers.CharField(max_length=255, required=False, allow_blank=True)


class StartJobSerializer(_StartSerializer):
    robot = ScopedRelation(queryset=Robot.objects.all(), required=False, allow_null=True)


class StartJobsSerializer(_StartSerializer):
    job_count = serializers.IntegerField(min_value=1, max_value=MAX_JOBS_AT_ONCE, default=1)
    robots = ScopedRelation(queryset=Robot.objects.all(), many=True, required=False)


class JobIdsSerializer(serializers.Serializer):
    jobs = serializers.ListField(child=serializers.IntegerField())


class StopJobSerializer(ReasonSerializer):
    strategy = serializers.ChoiceField(StopStrategy.choices, default=StopStrategy.SOFT_STOP)


class StopJobsSerializer(StopJobSerializer):
    jobs = ScopedRelation(queryset=Job.objects.select_related("folder"), many=True, allow_empty=False)


class RestartJobSerializer(StrictSerializer):
    accept_unknown_outcome = serializers.BooleanField(
        default=False, help_text="Restart a job even though it may have done its work."
    )
