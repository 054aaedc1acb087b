from typing import Any

from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.request import Request


class OneFormat(DefaultContentNegotiation):
    """Each route has one format, so Accept is not read: asking a log for text must not end in a 406."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class JsonBody(JSONParser):
    """Reads UTF-8 also behind the byte order mark that Windows puts into saved files."""

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        context = dict(parser_context or {})
        if context.get("encoding", "utf-8").lower() == "utf-8":
            context["encoding"] = "utf-8-sig"
        return super().parse(stream, media_type, context)
