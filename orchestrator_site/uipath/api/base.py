"""What every route shares: the folder, the query options, and the envelope of a list."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar

from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.utils.translation import gettext as _
from rest_framework import serializers, status
from rest_framework.exceptions import NotFound, PermissionDenied, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from orchestrator_site.uipath.api import errors, filters
from orchestrator_site.uipath.api.dto import Dto, Long
from orchestrator_site.uipath.api.folder_headers import folder_named_in
from tenants import editing
from tenants.access.rights import Right
from tenants.api.base import ScopedViewSet
from tenants.models import Folder

MAX_ROWS = 1000
OPTIONS = ("filter", "orderby", "top", "skip", "count", "select", "expand", "format")


class Paging(Dto):
    top = serializers.IntegerField(min_value=0, max_value=MAX_ROWS, default=None)
    skip = serializers.IntegerField(min_value=0, max_value=2**31, default=0)
    count = serializers.BooleanField(default=True)


class EntitySet(ScopedViewSet):
    """One OData collection, such as /odata/Jobs. A subclass gives its name, its shape and a queryset."""

    entity: ClassVar[str]
    shape: ClassVar[type[Dto]]
    area: ClassVar[str | None] = None  # the scope that Orchestrator's reference asks of a client
    in_folder: ClassVar[bool] = True
    id_column: ClassVar[str] = "pk"  # breaks ties in every order
    # The query parameters that are accepted beside OPTIONS.
    parameters: ClassVar[tuple[str, ...]] = ("mandatoryPermissions", "atLeastOnePermissions")
    schema = None  # Orchestrator's own reference describes these routes

    def list(self, request: Request, **path: str) -> Response:
        rows, paging = self._asked_for(), Paging.read(self._options("top", "skip", "count"))
        start, size = paging["skip"], MAX_ROWS if paging["top"] is None else paging["top"]
        page = [*rows[start : start + size]]
        body = self.envelope(self.shown(page), rows.count() if paging["count"] else None)
        if paging["top"] is None and len(page) == size:
            skip = next((name for name in request.query_params if _option(name) == "skip"), "$skip")
            body["@odata.nextLink"] = replace_query_param(request.build_absolute_uri(), skip, start + size)
        return Response(body)

    def count(self, request: Request) -> HttpResponse:
        return HttpResponse(str(self._asked_for().count()), content_type="text/plain; charset=utf-8")

    def retrieve(self, request: Request, key: str) -> Response:
        return self.one(self.find(pk=key))

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self._refuse_unknown_options()
        self.presenter  # noqa: B018 - a bad $select is refused before anything is changed

    def get_exception_handler(self) -> Any:
        return errors.answer

    @cached_property
    def whole_shape(self) -> Dto:
        return self.shape()

    @cached_property
    def their_names(self) -> dict[str, str]:
        return self.whole_shape.their_names()

    @cached_property
    def folder(self) -> Folder:
        return folder_named_in(self.request.headers, self.actor)

    def get_queryset(self) -> QuerySet[Any]:
        return self.within_folder(super().get_queryset()) if self.in_folder else super().get_queryset()

    def within_folder(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows.filter(rows.model.in_folders([self.folder.pk]))

    def narrowed(self, condition: Q) -> QuerySet[Any]:
        """The rows of a list that meet its filter."""
        return self.get_queryset().filter(condition)

    def find(self, among: QuerySet[Any] | None = None, **lookups: Any) -> Any:
        """One of this route's rows, or of others that the caller can see."""
        rows = self.get_queryset() if among is None else self.actor.visible(among)
        if (found := rows.filter(**lookups).first()) is None:
            names = {"kind": rows.model._meta.verbose_name, "name": ", ".join(map(str, lookups.values()))}
            raise NotFound(_("There is no %(kind)s %(name)s here.") % names)
        return self.permitted(found) if among is None else found

    def find_all(self, ids: Iterable[int], among: QuerySet[Any] | None = None) -> Any:
        """In the order of their ids, which is the order in which rows are locked."""
        return [self.find(among, pk=pk) for pk in sorted(set(ids))]

    @cached_property
    def presenter(self) -> Dto:
        shape = self.shape()
        expanded, selected = self._fields_in("expand", shape), self._fields_in("select", shape)
        if expanded and self.actor.reach:
            raise PermissionDenied(_("This token's scopes do not allow $expand."))
        for name in [*shape.fields]:
            unwanted = name in shape.expandable or (selected and name not in selected)
            if unwanted and name not in expanded:
                del shape.fields[name]
        return shape

    def present(self, row: Any) -> dict[str, Any]:
        return self.presenter.to_representation(row)

    def shown(self, rows: Iterable[Any]) -> Any:
        shown = [self.present(row) for row in rows]
        # A narrow token has no right on the folder. It is shown only the item that it has added or claimed.
        if self.shape.data_fields and not (self.actor.reach or self.actor.can(Right.READ_DATA, self.folder)):
            return [row | dict.fromkeys(row.keys() & self.shape.data_fields) for row in shown]
        return shown

    def one(self, row: Any, code: int = status.HTTP_200_OK) -> Response:
        return Response({"@odata.context": f"{self._context()}/$entity", **self.shown([row])[0]}, code)

    def envelope(self, values: Any, count: int | None = None) -> dict[str, Any]:
        count = len(values) if count is None else count
        return {"@odata.context": self._context(), "@odata.count": count, "value": values}

    def _context(self) -> str:
        return f"{metadata_url(self.request)}#{self.entity}"

    def _asked_for(self) -> QuerySet[Any]:
        text = self._options("filter").get("filter")
        rows = self.narrowed(filters.condition(text, self.whole_shape) if text else Q())
        # UiPathOrch sends both `$orderby` and `orderby`, and means the second to break ties.
        query = self.request.query_params
        texts = [query[name] for name in sorted(query) if _option(name) == "orderby" and query[name].strip()]
        order = filters.ordering(",".join(texts), self.whole_shape, rows.model) if texts else []
        return rows.order_by(*order, self.id_column)

    def _options(self, *names: str) -> dict[str, str]:
        given = {_option(name): values[-1].strip() for name, values in self.request.query_params.lists()}
        return {name: given[name] for name in names if given.get(name)}

    def _refuse_unknown_options(self) -> None:
        """A filter that went unread would hand a script every row, to stop or delete."""
        query = self.request.query_params
        if "" in query:
            raise ValidationError(_("An option has no name. Did a shell expand its $? Use single quotes."))
        if unknown := [
            name for name in query if _option(name) not in OPTIONS and name not in self.parameters
        ]:
            raise ValidationError(_("These options are not supported: %s.") % ", ".join(unknown))
        given = Counter(_option(name) for name, values in query.lists() for _value in values)
        given["orderby"] = max(len(query.getlist(name)) for name in ("$orderby", "orderby"))
        if twice := [f"${name}" for name in OPTIONS if given[name] > 1]:
            raise ValidationError(dict.fromkeys(twice, _("This option is given twice.")))

    def _fields_in(self, option: str, shape: Dto) -> set[str]:
        # An expanded object is given whole, so a $select inside it is met too.
        text = re.sub(r"\(\$select=[\w, ]*\)", "", self._options(option).get(option, ""))
        names = {name.strip() for name in text.split(",")} - {"", "*"}
        if unknown := names - shape.fields.keys():
            raise ValidationError({f"${option}": _("Not supported: %s.") % ", ".join(sorted(unknown))})
        return names


class EditedSet(EntitySet):
    """A subclass says how a request's fields are saved on a row, which is None when it is to be made."""

    request_shape: ClassVar[type[Dto]]

    @cached_property
    def their_names(self) -> dict[str, str]:
        return self.request_shape().their_names()

    def save(self, row: Any, values: dict[str, Any]) -> Any:
        raise NotImplementedError

    def create(self, request: Request) -> Response:
        return self.one(self._saved(None), status.HTTP_201_CREATED)

    def update(self, request: Request, key: str) -> Response:
        return self.one(self._saved(self.find(pk=key)))

    def destroy(self, request: Request, key: str) -> Response:
        editing.delete(self.actor, self.find(pk=key))
        return Response(status=status.HTTP_204_NO_CONTENT)

    def _saved(self, row: Any) -> Any:
        with transaction.atomic():
            return self.find(pk=self.save(row, self.request_shape.read(self.request.data)).pk)


def metadata_url(request: Request) -> str:
    root = f"{request.path}/".rpartition("odata/")[0]
    return request.build_absolute_uri(f"{root}odata/$metadata")


def _option(name: str) -> str:
    """Since OData 4.01, the $ and the letter case are optional."""
    return name.lower().removeprefix("$")


def ids(**kwargs: Any) -> serializers.ListField:
    return serializers.ListField(child=Long(), max_length=MAX_ROWS, **kwargs)
