"""Machines and robots, which can only be read here.

Orchestrator has a user, its robot and a session on a host. One robot of ours stands for all three.
"""

from typing import Any, ClassVar

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Concat
from rest_framework import serializers

from jobs.eligibility import robots_for
from jobs.models import Machine, Robot
from orchestrator_site.uipath.api.base import EntitySet
from orchestrator_site.uipath.api.derived import Fixed, KeyOfId, Shown, unrecorded
from orchestrator_site.uipath.api.dto import Long
from tenants.access.uipath_scopes import Area
from tenants.models import Folder


class MachineDto(Shown):
    Id = Long(source="pk")
    Key = KeyOfId(kind=1)  # not the key that robots connect with, which is a secret
    Name = serializers.CharField(source="name")
    Type = Fixed("Template", 1)
    Scope = Fixed("Default", 0)
    UnattendedSlots = serializers.IntegerField(source="runtimes")

    fixed = {
        **dict.fromkeys(("NonProductionSlots", "HeadlessSlots", "TestAutomationSlots"), 0),
        **unrecorded("Description LicenseKey"),
        "Tags": [],
    }
    filterable: ClassVar[tuple[str, ...]] = ("Id", "Key", "Name", "Type", "Scope", "UnattendedSlots")


class FolderMachineDto(MachineDto):
    IsAssignedToFolder = Fixed(True)
    IsInherited = Fixed(False)

    filterable = (*MachineDto.filterable, "IsAssignedToFolder", "IsInherited")


class SimpleRobotDto(Shown):
    Id = Long(source="pk")
    Name = serializers.CharField(source="__str__")
    MachineId = serializers.IntegerField(source="machine_id")
    MachineName = serializers.CharField(source="machine.name")
    Username = serializers.CharField(source="account.name")
    Type = Fixed("Unattended", 2)
    HostingType = Fixed("Standard", 0)

    filterable: ClassVar[tuple[str, ...]] = ("Id", "MachineId", "MachineName", "Username", "Type")


class UnattendedRobotDto(Shown):
    RobotId = Long(source="pk")
    UserName = serializers.CharField(source="account.name")


class SimpleUserDto(Shown):
    Id = Long(source="pk")
    UserName = serializers.CharField(source="label")
    Type = Fixed("DirectoryRobot")
    UnattendedRobot = UnattendedRobotDto(source="*")

    filterable = ("Id", "UserName", "Type")


class UserDto(SimpleUserDto):
    fixed = {"OrganizationUnits": [], "UserRoles": []}
    expandable = ("OrganizationUnits", "UserRoles")


class RobotDto(SimpleRobotDto):
    Name = serializers.CharField(source="label")
    UserId = Long(source="pk")
    User = SimpleUserDto(source="*")
    ProvisionType = Fixed("Automatic", 1)

    fixed = unrecorded("Description")
    filterable = (*SimpleRobotDto.filterable, "Name", "ProvisionType")
    expandable = ("User",)


class SessionDto(Shown):
    SessionId = Long(source="pk")
    MachineId = Long(source="machine_id")
    MachineName = serializers.CharField(source="machine.name")
    HostMachineName = serializers.CharField(source="hostname")
    RuntimeType = Fixed("Unattended", 2)

    fixed = unrecorded("ServiceUserName")
    filterable = ("SessionId", "MachineId", "MachineName", "HostMachineName", "RuntimeType")


class Machines(EntitySet):
    entity, shape, in_folder = "Machines", MachineDto, False
    area = Area.MACHINES
    queryset = Machine.objects.all()


class FolderMachines(Machines):
    shape = FolderMachineDto
    area = Area.FOLDERS

    def get_queryset(self) -> QuerySet[Any]:
        folder = self.find(Folder.objects.all(), pk=self.kwargs["folder_id"])
        return super().get_queryset().filter(Q(folders=None) | Q(folders=folder))


class Robots(EntitySet):
    entity, in_folder = "Robots", False
    area = Area.ROBOTS
    shape: ClassVar[type[Shown]] = RobotDto
    queryset = Robot.objects.select_related("machine", "account").annotate(
        label=Concat("account__name", Value("@"), "hostname")
    )


class Users(Robots):
    """Clients look a robot's account up among the users. People are not listed."""

    entity, shape = "Users", UserDto
    area = Area.USERS


class FolderRobots(Robots):
    def get_queryset(self) -> QuerySet[Any]:
        folder = self.find(Folder.objects.all(), pk=self.kwargs["folder_id"])
        return super().get_queryset().filter(pk__in=robots_for(folder.pk))


class FolderSessions(FolderRobots):
    entity, shape = "Sessions", SessionDto
