"""A job that is slow to start, and takes a fixed time over each item."""

import time

import psutil

from orchestrator_robot import Job

job = Job()
ready_at = psutil.Process().create_time() + job.arguments["startup_seconds"]
time.sleep(max(0, ready_at - time.time()))
for item in job.items(job.arguments["queue"]):
    with item:
        time.sleep(job.arguments["handling_seconds"])
