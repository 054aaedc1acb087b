"""The `orchestrator-robot` command."""

import argparse
import codecs
import ctypes
import logging
import os
import socket
import sys
from pathlib import Path

from platformdirs import user_cache_path

from orchestrator_robot.agent import console
from orchestrator_robot.agent.link import Link
from orchestrator_robot.agent.loop import Agent
from orchestrator_robot.agent.workplace import Workplace
from orchestrator_robot.errors import OrchestratorError, Refused
from orchestrator_robot.packages.publish import publish
from orchestrator_robot.transport import Server

PR_SET_DUMPABLE = 4


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if arguments[:1] == ["publish"]:
            _publish(_publish_parser().parse_args(arguments[1:]))
        else:
            _run_agent(_agent_parser().parse_args(arguments))
    except (OrchestratorError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=name, description=description)
    url = os.environ.get("ORCHESTRATOR_URL")
    parser.add_argument("--url", default=url, required=not url, help="the server (or set ORCHESTRATOR_URL)")
    return parser


def _agent_parser() -> argparse.ArgumentParser:
    parser = _parser("orchestrator-robot", "Run jobs. The machine's key is in ORCHESTRATOR_MACHINE_KEY.")
    parser.epilog = "To upload a package, see: orchestrator-robot publish --help"
    parser.add_argument("--account", required=True, help="the account that this robot declares")
    parser.add_argument("--hostname", default=socket.gethostname(), help="default: %(default)s")
    parser.add_argument(
        "--cache-dir",
        type=Path,
        default=user_cache_path("orchestrator-robot", appauthor=False),
        help="where packages and their environments are kept (default: %(default)s)",
    )
    parser.add_argument(
        "--output-encoding",
        type=_encoding,
        default="utf-8",
        help="the encoding in which jobs write their output, such as cp850 (default: %(default)s)",
    )
    return parser


def _encoding(name: str) -> str:
    try:
        "text".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"'{name}' is not an encoding, such as utf-8 or cp850") from None
    return codecs.lookup(name).name


def _publish_parser() -> argparse.ArgumentParser:
    parser = _parser("orchestrator-robot publish", "Upload a package. The token is in ORCHESTRATOR_TOKEN.")
    parser.add_argument("source", metavar="DIR", type=Path, help="the folder that holds pyproject.toml")
    parser.add_argument("--folder", help="the Orchestrator folder to publish to (default: Shared)")
    return parser


def _run_agent(options: argparse.Namespace) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("orchestrator_robot").setLevel(logging.INFO)
    key = _credential("ORCHESTRATOR_MACHINE_KEY", "the key that was shown when the machine was made")
    _hide_own_environment()
    link = Link(Server(options.url, key), options.hostname, options.account)
    workplace = Workplace(options.cache_dir, options.output_encoding)
    console.ask_programs_for(options.output_encoding)
    try:
        Agent(link, workplace).run()
    except Refused as refusal:
        if refusal.status != 401:
            raise
        raise OrchestratorError("The machine key in ORCHESTRATOR_MACHINE_KEY is wrong or revoked.") from None


def _publish(options: argparse.Namespace) -> None:
    token = _credential("ORCHESTRATOR_TOKEN", "an administrator's API token")
    package = publish(options.source, Server(options.url, token), options.folder)
    print("Published {name} {version}.".format(**package))
    for effect in package.get("effects", ()):  # a server of the first release sends none
        print(effect["message"])


def _credential(variable: str, meaning: str) -> str:
    if value := os.environ.get(variable, "").strip():
        return value
    raise OrchestratorError(f"Set {variable} to {meaning}.")


def _hide_own_environment() -> None:
    """Jobs run as the agent's user, who could otherwise read the machine key in /proc."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
