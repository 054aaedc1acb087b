"""The `orchestrator` command. A bad setting or an unusable database ends it with one sentence."""

import gc
import os
import sys
import traceback
from io import TextIOWrapper

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError

from orchestrator_site.home import DEMO_HOME
from orchestrator_site.management import options, remote
from orchestrator_site.server import database


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] != ["up"]:  # `up` keeps the default, which takes 14 MB less.
        # By default Python looks for garbage after 700 new objects, and a batch of triggers makes 100,000.
        gc.set_threshold(20_000)
    if arguments[:1] == ["apply"] and isinstance(sys.stdout, TextIOWrapper):
        # A console that lacks a name's letters must not fail an apply that has been saved.
        sys.stdout.reconfigure(errors="backslashreplace")
    if remote.is_asked_for(arguments):
        sys.exit(remote.main(arguments[0], arguments[1:]))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "orchestrator_site.settings")
    if arguments[:1] == ["up"] and "--demo" in arguments and not os.environ.get("ORCHESTRATOR_HOME"):
        os.environ["ORCHESTRATOR_HOME"] = str(DEMO_HOME)
    try:
        _run(arguments)
    except Exception as error:
        if isinstance(error, ImproperlyConfigured) and "--traceback" not in arguments:
            print(error, file=sys.stderr)
        else:
            traceback.print_exc()
        # To a pipeline, a check's exit code 1 means drift.
        checking = arguments[:1] == ["apply"] and "--check" in arguments
        sys.exit(options.CHECK_FAILED if checking else 1)


def _run(arguments: list[str]) -> None:
    settings.INSTALLED_APPS  # noqa: B018 - Django would swallow an error in the settings, and fail later
    try:
        execute_from_command_line(["orchestrator", *arguments])
    except DatabaseError:
        database.require_ready()  # names the cause, if it lies outside the program
        raise
