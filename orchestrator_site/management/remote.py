"""`apply` and `export` with --url. They use a server's API, and need no settings, database or data folder."""

import os
import sys
from argparse import ArgumentParser, Namespace
from itertools import takewhile
from urllib.parse import urlencode

from orchestrator_robot.errors import OrchestratorError, Refused, Unavailable
from orchestrator_robot.transport import Server
from orchestrator_site.management import options

MAX_UPLOAD_BYTES = 2 * 1024 * 1024  # for each file; a web thread is busy for as long as an apply takes
TIMEOUT_SECONDS = 900
ROUTES = "api/v1/configuration"


def is_asked_for(arguments: list[str]) -> bool:
    return arguments[:1] in (["apply"], ["export"]) and any(
        each.partition("=")[0] == "--url" for each in arguments
    )


def main(command: str, arguments: list[str]) -> int:
    applying = command == "apply"
    add_options, run = (options.add_for_apply, _apply) if applying else (options.add_for_export, _export)
    parser = ArgumentParser(f"orchestrator {command}", epilog="The token decides the tenant.")
    add_options(parser)
    given = parser.parse_args(arguments)
    try:
        return run(_server(given.url), given)
    except OSError as error:
        print(options.explain(error), file=sys.stderr)
    except Refused as refusal:
        missing = f"{given.url} has no API for this. Check the address and the server's release."
        print(missing if refusal.status == 404 else refusal, file=sys.stderr)
    except OrchestratorError as error:
        print(error, file=sys.stderr)
    return options.CHECK_FAILED if applying and given.check else 1


def _server(url: str) -> Server:
    if not (token := os.environ.get("ORCHESTRATOR_TOKEN", "").strip()):
        raise OrchestratorError("Set ORCHESTRATOR_TOKEN to an API token.")
    return Server(url, token)


def _apply(server: Server, given: Namespace) -> int:
    body, headers = _form(given)
    route = f"{ROUTES}/{'check' if given.check else 'apply'}/"
    try:
        answer = server.send(route, body, headers=headers, timeout=TIMEOUT_SECONDS)
    except Refused as refusal:
        if refusal.code != "drift":
            raise Refused(f"Nothing was changed.\n{refusal}", refusal.status) from None
        print(refusal)
        return options.DRIFT
    except Unavailable as error:
        if given.check or given.dry_run:
            raise
        raise Unavailable(f"{error}\nIf the file arrived, it may have been applied. --check tells.") from None
    if not isinstance(answer, dict) or "report" not in answer:
        raise _not_ours(server)
    print("\n".join(answer["report"]))
    return 0


def _form(given: Namespace) -> tuple[bytes, dict[str, str]]:
    import httpx  # Every command imports this module.

    fields = {name: value for name in (*options.FLAGS, "folder", "reason") if (value := getattr(given, name))}
    if fields.pop("check", False):
        fields = {name: value for name, value in fields.items() if name not in ("dry_run", "reason")}
    files = {name: _upload(path) for name in ("file", "values") if (path := getattr(given, name)) is not None}
    request = httpx.Request("POST", "/", data=fields, files=files)
    return request.read(), {"Content-Type": request.headers["Content-Type"]}


def _upload(name: str) -> tuple[str, bytes]:
    data = options.read_bytes(name, MAX_UPLOAD_BYTES)
    if len(data) > MAX_UPLOAD_BYTES:
        raise OrchestratorError(f"{name} is larger than the API's limit of 2 MB. Apply one folder at a time.")
    return options.shown_name(name), data


def _export(server: Server, given: Namespace) -> int:
    query = {name: value for name in ("folder", "packages") if (value := getattr(given, name))}
    with server.open(f"{ROUTES}/export/?{urlencode(query)}", timeout=TIMEOUT_SECONDS) as response:
        kind, data = response.headers.get_content_type(), response.read()
    if kind != "application/yaml":  # such as a proxy's sign-in page
        raise _not_ours(server)
    lines = data.splitlines(keepends=True)
    notes = list(takewhile(lambda line: line.startswith(b"# "), lines))
    text = b"".join(lines[len(notes) :])
    if given.output:
        options.write_bytes(given.output, text)
    else:
        sys.stdout.buffer.write(text)
    for note in notes:
        print(note[2:].decode(), end="", file=sys.stderr)
    return 0


def _not_ours(server: Server) -> OrchestratorError:
    return OrchestratorError(f"{server.url} did not answer as an Orchestrator does.")
