"""Assets, which are our variables and secrets. They can only be read here.

A job sees those that its process lists. A user sees a folder's variables, and only the names of its secrets.
"""

from typing import Any

from django.db.models import BigIntegerField, F, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast
from django.utils.translation import gettext as _
from rest_framework import serializers, status
from rest_framework.exceptions import APIException, NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from core.errors import Conflict
from jobs.job_tokens import USERS_AND_JOBS
from jobs.models import Secret, Variable
from jobs.secrets import encryption, masking
from orchestrator_site.uipath.api.base import EntitySet
from orchestrator_site.uipath.api.derived import Shown, unrecorded
from orchestrator_site.uipath.api.dto import Dto, Long, Text
from tenants.access.rights import Right
from tenants.access.uipath_scopes import Area

TEXT, CREDENTIAL = "Text", "Credential"
NO_TEXT = Cast(Value(None), TextField())


class KeyMissing(APIException):
    status_code = status.HTTP_503_SERVICE_UNAVAILABLE  # The next try may reach a host that has the key.


class AssetDto(Shown):
    Id = Long(source="number")
    Key = serializers.UUIDField(source="key")
    Name = serializers.CharField(source="name")
    Description = Text(source="description")
    ValueType = serializers.CharField(source="value_type")
    Value = serializers.CharField(source="text")
    StringValue = serializers.CharField(source="text")

    fixed = {
        **unrecorded("CredentialUsername CredentialPassword SecretValue CredentialStoreId ExternalName"),
        **unrecorded("BoolValue IntValue"),
        **{"ValueScope": "Global", "HasDefaultValue": True, "AllowDirectApiAccess": False, "Tags": []},
    }
    filterable = ("Id", "Key", "Name", "Description", "ValueType")


class AssetByName(Dto):
    assetName = serializers.CharField(max_length=200)

    no_effect = ("robotKey", "supportsCredentialsProxyDisconnected")  # The token says which job is asking.


class Assets(EntitySet):
    entity, shape = "Assets", AssetDto
    area = Area.ASSETS
    authentication_classes = USERS_AND_JOBS
    queryset = Variable.objects.all()
    right = Right.READ
    id_column = "number"
    previews = ("by_name",)

    def by_name(self, request: Request) -> Response:
        name = AssetByName.read(request.data)["assetName"]
        found = [row for rows in self._kinds() for row in rows.filter(name__iexact=name)]
        found = [row for row in found if row.name == name] or found
        if not found:
            if self.actor.job_id:
                raise NotFound(_("This job's process lists no variable or secret %s.") % name)
            raise NotFound(_("There is no variable or secret %s here.") % name)
        if len({row.name for row in found}) > 1:
            raise Conflict(_("Spell the name as one of these: %s.") % ", ".join(row.name for row in found))
        asset, shown = found[0], self.present(found[0])
        if isinstance(asset, Secret):
            shown |= dict.fromkeys(("CredentialPassword", "SecretValue"), self._value_of(asset))
        return Response(shown, headers={"Cache-Control": "no-store"})

    def narrowed(self, condition: Q) -> QuerySet[Any]:
        columns = ("number", "key", "name", "description", "value_type", "text")
        variables, secrets = (rows.filter(condition).order_by().values(*columns) for rows in self._kinds())
        return variables.union(secrets, all=True)

    def _kinds(self) -> tuple[QuerySet[Any], QuerySet[Any]]:
        """The two tables count their ids apart, so variables get the even numbers and secrets the odd."""
        even = Cast(F("pk") * 2, BigIntegerField())
        variables = self._in_reach(Variable).annotate(number=even, value_type=Value(TEXT), text=F("value"))
        secrets = self._in_reach(Secret).annotate(number=even + 1, value_type=Value(CREDENTIAL), text=NO_TEXT)
        return variables, secrets

    def _in_reach(self, model: Any) -> QuerySet[Any]:
        rows = self.within_folder(self.actor.visible(model.objects.all()))
        return rows.filter(processes__job=self.actor.job_id) if self.actor.job_id else rows

    def _value_of(self, secret: Secret) -> str:
        if not self.actor.job_id:
            raise PermissionDenied(_("Only a running job gets a secret's value, if its process lists it."))
        try:
            return masking.fetch(secret, self.actor.job_id)
        except encryption.KeyMissing as error:
            raise KeyMissing(str(error)) from None
        except encryption.Unreadable as error:
            raise Conflict(str(error)) from None
