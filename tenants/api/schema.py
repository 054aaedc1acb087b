"""What the OpenAPI schema says of every route: its token, its errors and its strictness."""

from typing import Any

from drf_spectacular import openapi
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiExample, extend_schema_serializer

from tenants.api.strict import StrictSerializer

ERROR = {
    "type": "object",
    "description": "For invalid input, each further key is a field, with a list of messages.",
    "required": ["detail", "code"],
    "properties": {
        "detail": {"type": "string"},
        "code": {"type": "string"},
        "reading": {"description": "For a file that was refused: the `Reading` of it so far."},
    },
    "additionalProperties": {"type": "array", "items": {"type": "string"}},
}
ERRORS = {
    "400": "The input is invalid.",
    "401": "The token is missing, wrong, expired or revoked.",
    "403": "Your role, or the token's scopes or expiry, do not allow this.",
    "404": "It does not exist, or you cannot see it.",
    "503": "The database or the storage is not answering. Try again after Retry-After seconds.",
}
ERRORS_OF_CHANGES = {
    "409": "The current state does not allow this.",
    "413": "The body is too large.",
    "415": "The Content-Type is not one that this route reads.",
}
WAITS_FOR_APPROVAL = {
    "description": "Nothing has changed yet: a calendar needs approval, so this has become a request.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/RequestForApproval"}}},
}
SCHEMES = {
    "userToken": "An API token, from `orchestrator create_token` or Settings > API tokens.",
    "jobToken": "The token that a running job has in ORCHESTRATOR_TOKEN.",
}


class Schema(openapi.AutoSchema):
    def get_auth(self) -> list[Any]:
        """The user's token comes last in a view's classes; any before it are those of jobs."""
        names = list(SCHEMES)[: len(self.view.authentication_classes)]
        for name in names:
            scheme = {"type": "http", "scheme": "bearer", "description": SCHEMES[name]}
            self._register(name, ResolvedComponent.SECURITY_SCHEMA, scheme)
        return [{name: []} for name in names]

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        error = self._register("Error", ResolvedComponent.SCHEMA, ERROR)
        content = {"application/json": {"schema": error.ref}}
        errors = ERRORS if self.method == "GET" else ERRORS | ERRORS_OF_CHANGES
        refusals = {code: {"description": text, "content": content} for code, text in errors.items()}
        if getattr(self.view, "action", None) in getattr(self.view, "may_need_approval", ()):
            refusals["202"] = WAITS_FOR_APPROVAL
        return dict(sorted((refusals | super()._get_response_bodies(direction)).items()))

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> dict[str, Any]:
        schema = super()._map_basic_serializer(serializer, direction)
        if direction == "response" and "required" in schema:
            hidden = getattr(serializer, "data_fields", ()) + getattr(serializer, "shown_once", ())
            schema["required"] = [name for name in schema["required"] if name not in hidden]
        if direction == "request" and isinstance(serializer, StrictSerializer):
            schema["additionalProperties"] = False
        return schema

    def _register(self, name: str, kind: str, schema: dict[str, Any]) -> ResolvedComponent:
        component = ResolvedComponent(name, kind, schema, name)
        self.registry.register_on_missing(component)
        return component


def example(**body: Any) -> Any:
    """For a serializer with so many optional fields that a generated example would hide the few needed."""
    return extend_schema_serializer(examples=[OpenApiExample("Short", body, request_only=True)])
