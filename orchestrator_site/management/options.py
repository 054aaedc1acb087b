"""The options of `apply` and `export`, which are the same on the server's host and with --url."""

import sys
from argparse import Action, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

FLAGS = {
    "dry_run": "show the changes, and make none",
    "check": "make no change; exit with 1 if there would be any, and with 2 on an error",
    "prune": "delete what the file's sections do not list",
    "keep_enabled": "leave `enabled` as it is on the triggers that exist",
    "move_triggers": "let a new time zone move triggers with a calendar that the file does not list",
}
DRIFT, CHECK_FAILED = 1, 2  # exit codes


class _Once(Action):
    """A second value would silently replace the first, and an empty one is a pipeline's unset variable."""

    def __call__(self, parser: ArgumentParser, found: Namespace, value: Any, flag: str | None = None) -> None:
        if getattr(found, self.dest) is not None:
            parser.error(f"{flag} is given twice")
        if not value.strip():
            parser.error(f"{flag} is empty")
        setattr(found, self.dest, value)


def add_for_apply(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="or - for standard input")
    parser.add_argument("--values", action=_Once, metavar="FILE", help="YAML with the values of its ${NAME}s")
    parser.add_argument("--reason", default="", help="for the audit log")
    for name, help_text in FLAGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=help_text)
    _add_shared(parser)


def add_for_export(parser: ArgumentParser) -> None:
    parser.add_argument("--output", "-o", metavar="FILE", help="write it there instead")
    parser.add_argument("--packages", action="store_true", help="give each process's package and version")
    _add_shared(parser)


def _add_shared(parser: ArgumentParser) -> None:
    parser.add_argument("--folder", action=_Once, metavar="NAME", help="only this folder")
    parser.add_argument("--url", action=_Once, help="use this server's API, with ORCHESTRATOR_TOKEN")


def read_bytes(name: str, limit: int) -> bytes:
    """One more than the limit, if the file has that many."""
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
        return file.read(limit + 1)


def shown_name(name: str) -> str:
    return "standard input" if name == "-" else Path(name).name


def write_bytes(name: str, data: bytes) -> None:
    try:
        Path(name).write_bytes(data)
    except OSError as error:
        error.filename = name  # Python sets it if the file cannot be opened, but not if the disk fills.
        raise


def explain(error: OSError) -> str:
    """An error on standard input or output has no file name."""
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
