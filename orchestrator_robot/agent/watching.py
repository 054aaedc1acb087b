"""Watching folders for the server's file triggers, beside whatever job the agent runs."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

from orchestrator_robot.agent.link import Link
from orchestrator_robot.agent.watched_folder import WatchedFolder
from orchestrator_robot.errors import OrchestratorError, Refused, Unavailable

LOOK_EVERY, REPORT_AT_LEAST_EVERY = 1, 5  # seconds
REST_FACTOR = 10  # A large folder is looked at less often, so that it takes a tenth of a processor at most.
AFTER_AN_OUTAGE, AFTER_A_REFUSAL = 5, 300  # A server that has no file triggers refuses the question.
FILES_IN_A_REPORT, CHANGING_NAMED = 1000, 20

logger = logging.getLogger(__name__)


def start(link: Link) -> None:
    threading.Thread(target=_follow_the_server, args=[link], name="watches", daemon=True).start()


def _follow_the_server(link: Link) -> None:
    watchers: dict[tuple[int, str], Watcher] = {}
    while True:
        try:
            answer = link.watches()
        except OrchestratorError as error:
            time.sleep(AFTER_A_REFUSAL if isinstance(error, Refused) else AFTER_AN_OUTAGE)
            continue
        wanted = {(watch["trigger"], watch["version"]): watch for watch in answer["watches"]}
        for key in watchers.keys() - wanted.keys():
            watchers.pop(key).dismissed.set()
        for key in wanted.keys() - watchers.keys():
            watchers[key] = Watcher(link, wanted[key])
            watchers[key].start()
        time.sleep(answer["ask_again"])


class Watcher(threading.Thread):
    """Each folder has a thread, so that a share which hangs holds up no other."""

    def __init__(self, link: Link, watch: dict[str, Any]) -> None:
        super().__init__(name=f"watch {watch['trigger']}", daemon=True)
        self.dismissed = threading.Event()
        self._link, self._watch = link, watch
        age = watch["existing_if_older"]
        existing_before = None if age is None else time.time() - age
        self._folder = WatchedFolder(
            watch["directory"], watch["pattern"], watch["stable_seconds"], existing_before
        )
        self._told: tuple[object, float] = None, 0

    def run(self) -> None:
        logger.info("Watching %s for %s.", self._watch["directory"], self._watch["pattern"])
        while not self.dismissed.is_set():
            began = time.thread_time()
            try:
                with suppress(Unavailable):  # What was not taken is found again by the next look.
                    self._look_and_report()
            except Refused as refusal:
                logger.warning("The server refused a report on %s: %s", self._watch["directory"], refusal)
                self.dismissed.wait(AFTER_AN_OUTAGE)
            except Exception:
                logger.exception("%s could not be looked at.", self._watch["directory"])
                self.dismissed.wait(AFTER_AN_OUTAGE)
            self.dismissed.wait(max(LOOK_EVERY, REST_FACTOR * (time.thread_time() - began)))

    def _look_and_report(self) -> None:
        look = self._folder.look()
        state = {
            "changing": look.changing[:CHANGING_NAMED],
            "changing_count": len(look.changing),
            "problem": look.problem,
        }
        last_state, last_at = self._told
        if not look.files and state == last_state and time.monotonic() - last_at < REPORT_AT_LEAST_EVERY:
            return
        about = {name: self._watch[name] for name in ("trigger", "version")}
        for start in range(0, len(look.files) or 1, FILES_IN_A_REPORT):
            files = look.files[start : start + FILES_IN_A_REPORT]
            was_all = look.readable and start + FILES_IN_A_REPORT >= len(look.files)
            if not self._link.report_look({**about, **state, "files": files, "listed_all": was_all}):
                return
            self._folder.note_reported(files, was_all=was_all)
        self._told = state, time.monotonic()
