"""`orchestrator` without its guards of firings and locks, to show that the checker notices.

The run drops the third guard against double firing, the unique index.
"""

import os
from types import SimpleNamespace

import django
from django.db import connection

from orchestrator_site import cli


def remove_guards():
    from jobs.holds import Holds, locks
    from triggers.time import due, fire

    _replace(Holds, "_by_locks", lambda holds, job: None)
    _replace(locks, "require_free_places", lambda lock_ids: None)
    _replace(fire, "_drop_what_has_run", lambda batch: None)
    if connection.vendor == "postgresql":
        _replace(due, "locking", SimpleNamespace(locked=lambda rows, skip=False: rows))
    else:  # one scheduler and no row locks: there the guard is the cursor
        _replace(fire, "bulk", SimpleNamespace(update=_every_other_time(fire.bulk.update)))


def _replace(module, name, value):
    assert hasattr(module, name)
    setattr(module, name, value)


def _every_other_time(function):
    calls = []

    def forgetful(*arguments):
        calls.append(None)
        if len(calls) % 2 == 0:
            function(*arguments)

    return forgetful


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "orchestrator_site.settings"
    django.setup()
    remove_guards()
    return cli.main()
