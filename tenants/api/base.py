"""Base classes that scope every API route and relation, and send every change through a service."""

from typing import Any, ClassVar, cast

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework import exceptions, mixins, serializers, viewsets
from rest_framework.request import Request
from timezone_field import TimeZoneField
from timezone_field.rest_framework import TimeZoneSerializerField

from tenants import editing
from tenants.actor import Actor
from tenants.rights import Right


def actor_of(request: Request) -> Actor:
    return cast(Actor, request.auth)


class ScopedRelation(serializers.PrimaryKeyRelatedField):
    """An id of something that the caller can see."""

    def get_queryset(self) -> QuerySet[Any]:
        return actor_of(self.context["request"]).visible(cast(QuerySet[Any], super().get_queryset()))


class ScopedSerializer(serializers.ModelSerializer):
    """Parses and presents. Uniqueness and every other rule are the editor's."""

    serializer_related_field = ScopedRelation
    data_fields: ClassVar[tuple[str, ...]] = ()  # left out for those who may not read data

    def build_standard_field(self, field_name: str, model_field: Any) -> Any:
        if isinstance(model_field, TimeZoneField):
            return TimeZoneSerializerField, {"required": False, "allow_null": True}
        return super().build_standard_field(field_name, model_field)

    def get_validators(self) -> list[Any]:
        return []

    def get_uniqueness_extra_kwargs(self, *args: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"folder": {"required": False}}, {}

    def to_representation(self, instance: Any) -> dict[str, Any]:
        shown = super().to_representation(instance)
        if self.data_fields and not actor_of(self.context["request"]).can(Right.READ_DATA, instance):
            return {name: value for name, value in shown.items() if name not in self.data_fields}
        return shown

    def create(self, validated_data: dict[str, Any]) -> Any:
        return editing.create(actor_of(self.context["request"]), self.Meta.model, **validated_data)

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        return editing.update(actor_of(self.context["request"]), instance, **validated_data)


class ScopedViewSet(viewsets.GenericViewSet):
    """Sees only what the caller may read. An unsafe method needs the model's write right somewhere."""

    lookup_value_regex = r"[0-9]{1,18}"

    @property
    def actor(self) -> Actor:
        return actor_of(self.request)

    def needed_right(self) -> Right:
        model = cast(QuerySet[Any], self.queryset).model
        return model.read_right if self.request.method in {"GET", "HEAD", "OPTIONS"} else model.write_right

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if not self.actor.has_anywhere(self.needed_right()):
            raise exceptions.PermissionDenied(_("Your role does not allow this."))

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset()
        return rows.none() if getattr(self, "swagger_fake_view", False) else self.actor.visible(rows)


class HistoryViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    pass


class ConfigurationViewSet(
    mixins.CreateModelMixin, mixins.UpdateModelMixin, mixins.DestroyModelMixin, HistoryViewSet
):
    def perform_destroy(self, instance: Any) -> None:
        editing.delete(self.actor, instance)
