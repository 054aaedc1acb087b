"""Procrastinate, a task queue on PostgreSQL."""

import os
import sys
import time

import procrastinate


def make_app(connector: procrastinate.BaseConnector) -> procrastinate.App:
    app = procrastinate.App(connector=connector)
    app.task(name="start")(start)
    return app


async def start(**content: object) -> None:
    sys.stdout.write(f"{time.time()}\n")
    sys.stdout.flush()


def work() -> None:
    make_app(procrastinate.PsycopgConnector(conninfo=os.environ["DATABASE_URL"])).run_worker()
