"""The routes that agents call, with a machine key."""

from contextlib import suppress
from typing import Any, cast

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.translation import gettext as _
from rest_framework import serializers, status
from rest_framework.exceptions import APIException, AuthenticationFailed, NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.db import sql
from jobs import dispatch, finish, job_tokens, logs, stop_orders
from jobs.models import ON_A_ROBOT, Job, Machine, Robot
from jobs.packages import storage
from jobs.robots import machine_keys, presence, problems
from jobs.robots.long_poll import RoomFull, room
from jobs.secrets import encryption, masking
from jobs.start_payload import briefing_for
from tenants.access import credentials
from tenants.api.authentication import BearerAuthentication, Caller
from tenants.api.base import BuiltOnce
from tenants.api.fields import Id

SHORT_POLL_SECONDS = 2
PROBLEM_POLL_SECONDS = 5


class CannotDispatch(APIException):
    """Behind a load balancer, the agent's next try may reach a host that has the key."""

    status_code = status.HTTP_503_SERVICE_UNAVAILABLE
    default_code = "encryption_key_missing"
    wait = PROBLEM_POLL_SECONDS  # DRF sends it as Retry-After


class MachineKeyAuthentication(BearerAuthentication):
    def authenticate(self, request: Request) -> tuple[Caller, Machine]:
        machine = machine_keys.machine_with(self.credential(request))
        if machine is None:
            raise AuthenticationFailed(_("This machine key is wrong, or has been revoked."))
        return Caller(), machine


class Hello(serializers.Serializer):
    hostname = serializers.CharField(max_length=255)
    account = serializers.CharField(max_length=100)
    session = serializers.UUIDField()
    watches_files = serializers.BooleanField(default=False)


class FromRobot(BuiltOnce):
    robot = Id()
    session = serializers.UUIDField()


class Waiting(FromRobot):
    seconds = serializers.FloatField(min_value=0, max_value=30, default=25)
    problem = serializers.CharField(allow_blank=True, default="")


class Progress(FromRobot):
    run = serializers.IntegerField()
    log_offset = serializers.IntegerField(min_value=0, max_value=2**62, default=0)
    log = serializers.CharField(max_length=256 * 1024, allow_blank=True, trim_whitespace=False, default="")
    masked = serializers.BooleanField(default=False)


class Finished(FromRobot):
    run = serializers.IntegerField()
    exit_code = serializers.IntegerField(min_value=-(2**32), max_value=2**32, allow_null=True, default=None)
    error = serializers.CharField(allow_blank=True, default="")
    output_arguments = serializers.JSONField(allow_null=True, default=dict)
    killed = serializers.BooleanField(default=False)
    suspended = serializers.BooleanField(default=False)
    started = serializers.BooleanField(default=True)
    stop_noticed = serializers.BooleanField(allow_null=True, default=None)
    problem = serializers.CharField(allow_blank=True, allow_null=True, default=None)


class Orphan(FromRobot):
    key = serializers.UUIDField()
    running = serializers.BooleanField()
    killed = serializers.BooleanField(default=False)


_ROBOT, _JOB = sql.Columns(Robot, "robot"), sql.Columns(Job, "job", defer=["input_arguments"])
_robot = sql.Query(
    "robot",
    f"SELECT {_ROBOT} FROM jobs_robot robot WHERE id = :robot_id AND machine_id = :machine_id",
    _ROBOT,
)
_job_on_robot = sql.Query(
    "job_on_robot", f"SELECT {_JOB} FROM jobs_job job WHERE id = :pk AND robot_id = :robot_id", _JOB
)


class AgentView(APIView):
    authentication_classes = [MachineKeyAuthentication]
    schema = None
    body: type[serializers.Serializer] = FromRobot

    @property
    def machine(self) -> Machine:
        return cast(Machine, self.request.auth)

    @property
    def key_digest(self) -> str:
        return credentials.digest(MachineKeyAuthentication().credential(self.request))

    def post(self, request: Request, **route: Any) -> Response:
        body = self.body(data=request.data)
        body.is_valid(raise_exception=True)
        answer = self.answer(**route, **body.validated_data)
        return Response(status=status.HTTP_204_NO_CONTENT) if answer is None else Response(answer)

    def answer(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        raise NotImplementedError

    def robot(self, robot_id: int) -> Robot:
        robot = _robot.first(robot_id=robot_id, machine_id=self.machine.pk)
        if robot is None:
            raise NotFound(_("This machine has no such robot. It may have been deleted."))
        robot.machine = self.machine
        return robot

    def current_robot(self, robot_id: int, session: Any) -> Robot:
        robot = self.robot(robot_id)
        presence.require_session(robot, session)
        presence.require_admission(robot, session)
        presence.note_contact(robot)
        return robot

    def reporting_robot(self, robot_id: int, session: Any) -> Robot:
        """An agent that another has replaced may still report on its job."""
        robot = self.robot(robot_id)
        if robot.session == session:
            presence.note_contact(robot)
        return robot


def _run(pk: int, robot: Robot, session: Any, run: int) -> Job | None:
    """None when the report is about a run that is long over."""
    job = _job_on_robot.first(pk=pk, robot_id=robot.pk)
    return job if job and (job.session, job.run) == (session, run) else None


class Connect(AgentView):
    body = Hello

    def answer(self, hostname: str, account: str, session: Any, watches_files: bool) -> dict[str, Any]:
        robot = presence.connect(self.machine, hostname, account, session, watches_files, self.key_digest)
        return {"robot": robot.pk, "key": robot.key}


class Wait(AgentView):
    body = Waiting

    def answer(self, robot: int, session: Any, seconds: float, problem: str) -> dict[str, Any]:
        waiter = self.current_robot(robot, session)
        if problem and problem != waiter.problem:
            problems.report(waiter, session, problem)
        if waiter.problem:
            return {"work": False, "retry_after": PROBLEM_POLL_SECONDS}
        try:
            return {"work": room.wait(waiter, seconds), "retry_after": 0}
        except RoomFull:
            return {"work": False, "retry_after": SHORT_POLL_SECONDS}


class Take(AgentView):
    def answer(self, robot: int, session: Any) -> dict[str, Any] | None:
        try:
            return self._start(self.current_robot(robot, session))
        except encryption.KeyMissing as error:
            raise CannotDispatch(str(error)) from None

    def _start(self, taker: Robot) -> dict[str, Any] | None:
        job = None if taker.problem else dispatch.take_job(taker)
        if job is None:
            return None
        assert job.robot
        if not job.robot.machine.accepts(self.key_digest):  # it changed during this request
            job_tokens.revoke(Job.objects.filter(pk=job.pk))
        return briefing_for(job)


class ReportProgress(AgentView):
    body = Progress

    def answer(
        self, pk: int, robot: int, session: Any, run: int, log_offset: int, log: str, masked: bool
    ) -> dict[str, Any]:
        reporter = self.reporting_robot(robot, session)
        if not (job := _run(pk, reporter, session, run)):
            return {"stop": None}
        if log:
            logs.append(job, log_offset, log, masked=masked)
        if job.outcome_unknown and reporter.session == session:
            presence.note_lost_job(reporter, job.pk)
        return {"stop": stop_orders.deliver(job)}


class Finish(AgentView):
    body = Finished

    def answer(
        self, pk: int, robot: int, session: Any, run: int, problem: str | None, **values: Any
    ) -> dict[str, Any]:
        reporter, result = self.reporting_robot(robot, session), finish.Result(**values)
        if reporter.lost_job_id == pk:
            presence.note_lost_job(reporter, None)
        if not (job := _run(pk, reporter, session, run)):
            return {}
        problem = problems.recognise(result) if problem is None else problem
        if problem and not result.started:
            problems.report(reporter, session, problem, job)
        else:
            result.error = masking.masked(job, result.error)
            finish.finish(job, result)
        return {}


class ReportOrphan(AgentView):
    """An agent has found the processes of a job that an earlier agent of its robot left behind."""

    body = Orphan

    def answer(
        self, pk: int, robot: int, session: Any, key: Any, running: bool, killed: bool
    ) -> dict[str, Any]:
        reporter = self.reporting_robot(robot, session)
        job = Job.objects.filter(pk=pk, key=key, robot=reporter, outcome_unknown=True).first()
        if job and running:
            presence.note_lost_job(reporter, pk)
            return {"lost": True, "stop": stop_orders.deliver(job)}
        if reporter.lost_job_id == pk:
            presence.note_lost_job(reporter, None)
        if job and killed:
            finish.finish(job, finish.Result(killed=True, output_arguments=job.output_arguments))
        return {"lost": False, "stop": None}


class DownloadPackage(AgentView):
    http_method_names = ["get"]

    def get(self, request: Request, pk: int) -> FileResponse:
        """A machine gets only the packages of jobs that it is running."""
        job = get_object_or_404(Job, pk=pk, robot__machine=self.machine, state__in=ON_A_ROBOT)
        with suppress(FileNotFoundError):
            if job.package:
                return FileResponse(storage.read(job.package), content_type="application/zip")
        raise NotFound(_("The server has lost this package's file. Publish it again."))


class Disconnect(AgentView):
    def answer(self, robot: int, session: Any) -> dict[str, Any]:
        presence.disconnect(self.robot(robot), session)
        return {}


urlpatterns = [
    path("connect/", Connect.as_view()),
    path("wait/", Wait.as_view()),
    path("take/", Take.as_view()),
    path("jobs/<int:pk>/progress/", ReportProgress.as_view()),
    path("jobs/<int:pk>/finish/", Finish.as_view()),
    path("jobs/<int:pk>/orphan/", ReportOrphan.as_view()),
    path("jobs/<int:pk>/package/", DownloadPackage.as_view()),
    path("disconnect/", Disconnect.as_view()),
]
