"""Jobs: listing, starting, stopping, restarting and resuming them."""

from typing import Any

from django.utils.translation import gettext as _
from rest_framework import status
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from jobs import actions
from jobs.eligibility import Aim, robots_for
from jobs.job_tokens import USERS_AND_JOBS
from jobs.models import Job, Process, Robot
from orchestrator_site.uipath.api import lookups
from orchestrator_site.uipath.api.base import EntitySet
from orchestrator_site.uipath.api.entities import job_dto
from orchestrator_site.uipath.api.narrowing import MachineRobotDto, narrowing
from tenants.access.uipath_scopes import Area


class Jobs(EntitySet):
    entity, shape = "Jobs", job_dto.JobDto
    area = Area.JOBS
    queryset = (
        Job.objects.select_related("folder")
        .prefetch_related("process__package", "robot__machine", "robot__account")
        .annotate(**job_dto.COMPUTED)
    )
    authentication_classes = USERS_AND_JOBS

    def by_key(self, request: Request, key: str) -> Response:
        return self.one(self.find(key=key))

    def start(self, request: Request) -> Response:
        info = job_dto.StartRequest.read(request.data)["startInfo"]
        process = lookups.process(self, info)
        asked = {name: info[name] for name in ("input_arguments", "priority")}
        jobs = actions.start_jobs(self.actor, process, **asked, **self._target(process, info))
        made = self.get_queryset().filter(pk__in=[job.pk for job in jobs]).order_by("pk")
        return Response(self.envelope(self.shown(made)), status.HTTP_201_CREATED)

    def stop(self, request: Request, key: str) -> Response:
        actions.stop_job(self.actor, self.find(pk=key), job_dto.StopRequest.read(request.data)["strategy"])
        return Response({})

    def stop_many(self, request: Request) -> Response:
        asked = job_dto.StopManyRequest.read(request.data)
        actions.stop_jobs(self.actor, self.find_all(asked["jobIds"]), asked["strategy"])
        return Response({})

    def restart(self, request: Request) -> Response:
        job = self.find(pk=job_dto.RestartRequest.read(request.data)["jobId"])
        return self.one(self.find(pk=actions.restart_job(self.actor, job).pk))

    def resume(self, request: Request) -> Response:
        job = self.find(key=job_dto.ResumeRequest.read(request.data)["jobKey"])
        actions.resume_job(self.actor, job)
        return self.one(self.find(pk=job.pk))

    def _target(self, process: Process, info: dict[str, Any]) -> dict[str, Any]:
        counts = [info[name] for name in ("JobsCount", "NoOfRobots") if info[name] is not None]
        count = next(filter(None, counts), 0)
        strategy = info["Strategy"] or ("specific" if info["RobotIds"] and not count else "jobs_count")
        if strategy in {"all", "specific"}:
            return {"robots": self._robots(process, info, strategy)}
        if info["Strategy"] and counts and not count:  # a script that worked out 0 must not get a job
            raise ValidationError({"JobsCount": _("Start at least one job.")})
        return {"count": count or 1, "aim": self._aim(info)}

    def _robots(self, process: Process, info: dict[str, Any], strategy: str) -> Any:
        unused = ["MachineRobots", "MachineSessionIds", *(["RobotIds"] if strategy == "all" else [])]
        if given := [name for name in unused if info[name]]:
            raise ValidationError(dict.fromkeys(given, _("This does not apply to this Strategy.")))
        if strategy == "all":
            robots = [*robots_for(process.folder_id, process.environment_id)]
        else:
            robots = self.find_all(info["RobotIds"], Robot.objects.all())
        if not robots:
            raise ValidationError({"Strategy": _("There is no robot to start the job on.")})
        return robots

    def _aim(self, info: dict[str, Any]) -> Aim:
        robots, hosts, pairs = info["RobotIds"], info["MachineSessionIds"], info["MachineRobots"]
        if len(robots) > 1 or len(hosts) > 1 or (pairs and (robots or hosts)):
            raise ValidationError({"RobotIds": _("Only one account and machine can be named.")})
        pair = {"RobotId": next(iter(robots), None), "SessionId": next(iter(hosts), None)}
        found = narrowing(self, pairs or [MachineRobotDto.read(pair)])
        account, machine = found["account"], found["machine"]
        return Aim(None, account and account.pk, machine and machine.pk, found["hostname"])
