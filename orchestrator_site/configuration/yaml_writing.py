"""YAML that means the same to our reader and to any other."""

from typing import Any

import yaml

from orchestrator_site.configuration import scalars
from orchestrator_site.configuration.yaml_reading import CURLY_QUOTES

UNBROKEN = 2**30


class Inline(dict[str, Any]):
    """A mapping that is written on one line."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.Node:
        doubtful = scalars.DOUBTFUL.fullmatch(text) or text.lower() in scalars.FLAGS
        quote = doubtful or text.startswith(CURLY_QUOTES) or not text.isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), '"' if quote else None)

    def represent_items(self, items: list[Any]) -> yaml.Node:
        flat = not any(isinstance(each, dict | list) for each in items)
        return self.represent_sequence(
            "tag:yaml.org,2002:seq", items, flow_style=flat or self.default_flow_style
        )

    def represent_inline(self, mapping: Inline) -> yaml.Node:
        return self.represent_mapping("tag:yaml.org,2002:map", mapping, flow_style=True)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_items)
_Dumper.add_representer(Inline, _Dumper.represent_inline)


def dump(document: dict[str, Any]) -> str:
    """With an empty line between sections."""
    return "\n".join(_dump({name: section}) for name, section in document.items())


def dump_import(header: str, notes: list[str], document: dict[str, Any]) -> str:
    """The file that an importer makes, with its header and its notes as comments at the top."""
    text = dump(document)
    if "${" in text:  # It came from the other system, so `apply` must not advise filling it.
        text = f"placeholders: false\n\n{text}"
    comments = [*header.splitlines(), *(["", *notes] if notes else [])]
    return "".join(f"# {plain_line(line)}".rstrip() + "\n" for line in comments) + "\n" + text


def plain_line(text: str) -> str:
    """Text that is safe in a comment: line breaks and other unprintable characters become spaces."""
    return "".join(each if each.isprintable() else " " for each in text)


def inline(value: Any) -> str:
    """A value as YAML on one line."""
    return _dump([value], default_flow_style=True).strip()[1:-1]


def _dump(data: Any, **options: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=UNBROKEN, **options)
