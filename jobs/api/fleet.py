from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs import machine_keys
from jobs.models import Account, Environment, Machine, Robot, RobotState
from tenants import editing
from tenants.api.base import ConfigurationViewSet, ScopedSerializer
from tenants.api.filters import Filters, IdFilter


class AccountSerializer(ScopedSerializer):
    class Meta:
        model = Account
        fields = ("id", "name")


class AccountViewSet(ConfigurationViewSet):
    """The identities that robots declare."""

    queryset = Account.objects.all()
    serializer_class = AccountSerializer
    filterset_fields = ("name",)


class MachineSerializer(ScopedSerializer):
    has_key = serializers.SerializerMethodField()

    class Meta:
        model = Machine
        fields: tuple[str, ...] = ("id", "name", "runtimes", "folders", "has_key")

    def get_has_key(self, machine: Machine) -> bool:
        return machine.key_digest is not None


class MachineWithKeySerializer(MachineSerializer):
    key = serializers.CharField(read_only=True, help_text="Shown only in this answer.")

    class Meta(MachineSerializer.Meta):
        fields = (*MachineSerializer.Meta.fields, "key")


class MachineViewSet(ConfigurationViewSet):
    """Machine templates: a key that hosts connect with, and a number of runtimes."""

    queryset = Machine.objects.prefetch_related("folders")
    serializer_class = MachineSerializer
    filterset_fields = ("name",)

    @extend_schema(responses={201: MachineWithKeySerializer})
    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        values = self.read(MachineSerializer)
        with transaction.atomic():
            return self._with_new_key(editing.create(self.actor, Machine, **values), status.HTTP_201_CREATED)

    def update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        self.serializer_class = MachineWithKeySerializer  # the answer to a create can be sent back too
        return super().update(request, *args, **kwargs)

    @extend_schema(request=None, responses=MachineWithKeySerializer)
    @action(["POST"], detail=True)
    def key(self, request: Request, pk: str) -> Response:
        """Issue a new key. The old one stops working."""
        machine = self.get_object()
        self.read()
        return self._with_new_key(machine, status.HTTP_200_OK)

    @extend_schema(responses={204: None})
    @key.mapping.delete
    def revoke_key(self, request: Request, pk: str) -> Response:
        """Revoke the key, so that no agent can connect with it."""
        machine_keys.revoke_key(self.actor, self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _with_new_key(self, machine: Any, code: int) -> Response:
        machine.key = machine_keys.issue_key(self.actor, machine)
        return self.show(machine, MachineWithKeySerializer, code)


class RobotSerializer(ScopedSerializer):
    state = serializers.ChoiceField(RobotState.choices, read_only=True)

    class Meta:
        model = Robot
        fields = ("id", "key", "machine", "hostname", "account", "drained", "state", "last_seen_at")


class RobotFilters(Filters):
    environment = IdFilter("environments")

    class Meta:
        model = Robot
        fields = ("machine", "hostname", "account", "drained")


class RobotViewSet(ConfigurationViewSet):
    """Agents. An agent's first contact makes its robot; set `drained` to give it no new job."""

    queryset = Robot.objects.all()
    serializer_class = RobotSerializer
    filterset_class = RobotFilters
    ordering_fields = ("hostname", "last_seen_at")


class EnvironmentSerializer(ScopedSerializer):
    class Meta:
        model = Environment
        fields = ("id", "name", "robots")


class EnvironmentViewSet(ConfigurationViewSet):
    """Named sets of robots."""

    queryset = Environment.objects.prefetch_related("robots")
    serializer_class = EnvironmentSerializer
    filterset_fields = ("name",)
