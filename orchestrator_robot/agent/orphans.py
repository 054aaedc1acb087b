"""Jobs that an earlier agent of this robot left running. They go on, but can still be stopped."""

import logging
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from orchestrator_robot import jobfolder, processes
from orchestrator_robot.agent.link import Link
from orchestrator_robot.errors import Refused
from orchestrator_robot.transport import persist

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 3


def watch(link: Link) -> None:
    """Call it before the agent takes a job of its own."""
    found = {
        variables[processes.MARK]: variables
        for _, variables in processes.of_all_commands()
        if link.robot_key and variables.get("UIPATH_ROBOT_KEY") == link.robot_key
    }
    for variables in found.values():
        threading.Thread(target=_follow, args=[link, variables], daemon=True).start()


def _follow(link: Link, variables: dict[str, str]) -> None:
    mark, job_id = variables[processes.MARK], variables["ORCHESTRATOR_JOB_ID"]
    report = partial(link.orphan, job_id, variables["UIPATH_JOB_KEY"])
    logger.warning("Job %s, which an earlier agent began, is still running.", job_id)
    killed = False
    with suppress(Refused):  # the agent's own next request meets the same refusal, and says why
        while True:
            running = bool(processes.members(mark))
            answer = persist(partial(report, running=running, killed=killed))
            if not answer["lost"]:
                return
            if answer["stop"] == "kill":
                killed = bool(members := processes.members(mark)) or killed
                processes.kill_all(mark, members)
            elif answer["stop"]:
                with suppress(OSError):
                    jobfolder.JobFolder(Path(variables[jobfolder.VARIABLE])).stop_flag.touch()
            time.sleep(INTERVAL_SECONDS)
