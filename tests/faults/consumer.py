"""A queue job. Its ledger is the record, outside the product, of what really ran."""

import os
import time
from pathlib import Path

from orchestrator_robot import Job

job = Job()


def note(line):
    with Path(job.arguments["ledger"]).open("a") as ledger:
        ledger.write(f"{line}\n")


note(f"job {os.environ['UIPATH_JOB_KEY']}")
for item in job.items(job.arguments["queue"]):
    with item:
        note(f"item {item.id}")
        time.sleep(0.2)
        if item.content["fails_once"] and item.retry_number == 0:
            item.fail("It fails once.")
