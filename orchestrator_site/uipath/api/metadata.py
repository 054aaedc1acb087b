"""The two documents that tell an OData client what is served. They are made from the shapes themselves."""

from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, ClassVar, get_args, get_origin, get_type_hints
from xml.etree.ElementTree import Element, SubElement, tostring

from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from jobs.job_tokens import USERS_AND_JOBS
from orchestrator_site.uipath.api import errors
from orchestrator_site.uipath.api.base import EntitySet, metadata_url
from orchestrator_site.uipath.api.derived import Fixed
from orchestrator_site.uipath.api.dto import Band, Dto, Seconds
from orchestrator_site.uipath.api.entities.item_dto import Unchecked
from tenants.access.uipath_scopes import ANY_AREA

NAMESPACE = "UiPath.Server.Configuration.OData"
OBJECT = f"{NAMESPACE}.Object"  # any JSON object
FIELD_TYPES: list[tuple[Any, str]] = [  # the first that fits
    (Seconds | Band, "Edm.String"),
    (serializers.UUIDField, "Edm.Guid"),
    (serializers.IntegerField, "Edm.Int64"),
    (serializers.BooleanField, "Edm.Boolean"),
    (serializers.DateTimeField, "Edm.DateTimeOffset"),
    (Unchecked, OBJECT),
]
VALUE_TYPES = {int: "Edm.Int64", bool: "Edm.Boolean", dict: OBJECT}


class Documents(APIView):
    sets: ClassVar[tuple[type[EntitySet], ...]] = ()
    authentication_classes = USERS_AND_JOBS
    area = ANY_AREA
    schema = None

    def get_exception_handler(self) -> Any:
        return errors.answer


class ServiceDocument(Documents):
    def get(self, request: Request) -> Response:
        listed = [{"name": view.entity, "kind": "EntitySet", "url": view.entity} for view in self.sets]
        return Response({"@odata.context": metadata_url(request), "value": listed})


class Metadata(Documents):
    def get(self, request: Request) -> HttpResponse:
        root = Element(
            "edmx:Edmx", {"Version": "4.0", "xmlns:edmx": "http://docs.oasis-open.org/odata/ns/edmx"}
        )
        services = SubElement(root, "edmx:DataServices")
        schema = SubElement(
            services, "Schema", Namespace=NAMESPACE, xmlns="http://docs.oasis-open.org/odata/ns/edm"
        )
        SubElement(schema, "ComplexType", Name="Object", OpenType="true")
        shapes = {_name(shape): shape for view in self.sets for shape in _with_nested(view.shape())}
        schema.extend(map(_type_element, shapes.values()))
        container = SubElement(schema, "EntityContainer", Name="Container")
        for view in self.sets:
            SubElement(
                container, "EntitySet", Name=view.entity, EntityType=f"{NAMESPACE}.{view.shape.__name__}"
            )
        text = tostring(root, encoding="utf-8", xml_declaration=True)
        return HttpResponse(
            text, content_type="application/xml; charset=utf-8", headers={"OData-Version": "4.0"}
        )


def _name(shape: Dto) -> str:
    return type(shape).__name__


def _nested(field: serializers.Field) -> Dto | None:
    inner = getattr(field, "child", field)
    return inner if isinstance(inner, Dto) else None


def _with_nested(shape: Dto) -> Iterator[Dto]:
    yield shape
    for inner in filter(None, map(_nested, shape.fields.values())):
        yield from _with_nested(inner)


def _type_element(shape: Dto) -> Element:
    """A shape with an Id is an entity, which others refer to by a navigation property."""
    element = Element("EntityType" if "Id" in shape.fields else "ComplexType", Name=_name(shape))
    if "Id" in shape.fields:
        SubElement(SubElement(element, "Key"), "PropertyRef", Name="Id")
    for name, field in shape.fields.items():
        inner = _nested(field)
        tag = "NavigationProperty" if inner and "Id" in inner.fields else "Property"
        required = {"Nullable": "false"} if name == "Id" else {}
        SubElement(element, tag, {"Name": name, "Type": _field_type(shape, field), **required})
    return element


def _field_type(shape: Dto, field: serializers.Field) -> str:
    if inner := _nested(field):
        name = f"{NAMESPACE}.{_name(inner)}"
        return name if inner is field else f"Collection({name})"
    if isinstance(field, serializers.SerializerMethodField):
        return _value_type(get_type_hints(getattr(shape, str(field.method_name)))["return"])
    if isinstance(field, Fixed):
        return _value_type(type(field.value))
    return next((name for kind, name in FIELD_TYPES if isinstance(field, kind)), "Edm.String")


def _value_type(kind: Any) -> str:
    if isinstance(kind, UnionType):
        [kind] = set(get_args(kind)) - {NoneType}
    if (get_origin(kind) or kind) is list:
        return f"Collection({_value_type(next(iter(get_args(kind)), dict))})"
    return VALUE_TYPES.get(get_origin(kind) or kind, "Edm.String")
