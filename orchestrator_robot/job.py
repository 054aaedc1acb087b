"""A job, as its own script sees it."""

import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from orchestrator_robot import jobfolder
from orchestrator_robot.api import Api
from orchestrator_robot.errors import OrchestratorError, Suspended
from orchestrator_robot.items import Item, Queue, parse_instant
from orchestrator_robot.jobfolder import JobFolder, parse_object
from orchestrator_robot.masking import Masker
from orchestrator_robot.transport import Server, to_json


class Job:
    """`Job()` is the job that this script runs as. Started without a robot, the script is tried locally."""

    def __init__(self) -> None:
        path = os.environ.get(jobfolder.VARIABLE)
        self._folder = JobFolder(Path(path)) if path else None
        self._details = json.loads(self._folder.details.read_bytes()) if self._folder else _local_details()
        self.id: int | None = self._details.get("id")
        self.process: str = self._details.get("process", "")
        self.trigger: str = self._details.get("trigger", "")
        self.scheduled_for = parse_instant(self._details.get("scheduled_for"))
        self.resume_state: dict[str, Any] | None = self._details.get("resume_state")
        self.arguments: dict[str, Any] = (
            json.loads(self._folder.arguments.read_bytes()) if self._folder else self._details["arguments"]
        )

    @property
    def upstream(self) -> dict[str, list[dict[str, Any]]]:
        """For an after trigger's job: the outputs of the jobs of each trigger that it follows, by name."""
        if error := self._details.get("upstream_error"):
            raise OrchestratorError(error)
        return self._details.get("upstream", {})

    @property
    def stop_requested(self) -> bool:
        """Whether someone asked for a soft stop. The script decides where it is safe to end."""
        if not (self._folder and self._folder.stop_flag.exists()):
            return False
        self._folder.stop_seen_flag.touch()
        return True

    @property
    def files(self) -> Path:
        """The folder whose files are kept with the job. In a local try, files/ in the working folder."""
        folder = self._folder.files if self._folder else Path.cwd() / "files"
        folder.mkdir(exist_ok=True)
        return folder

    def output(self, **values: Any) -> None:
        """Set output arguments. Those of earlier calls are kept."""
        if self._folder:
            self._folder.add_outputs(values)
        else:
            print(f"Output arguments: {to_json(values)}")

    def suspend(self, **state: Any) -> NoReturn:
        """End the script and free the robot. Once resumed, it starts again with `resume_state` set."""
        self.output(**state)
        if self._folder:
            self._folder.suspend_flag.touch()
        raise Suspended(0)

    def queue(self, name: str | int) -> Queue:
        """The queue with this name, or this id."""
        return Queue(self._api, name if isinstance(name, int) else self._api.id_of("queue", name))

    def items(self, queue: str | int) -> Iterator[Item]:
        """Claim items one by one, until the queue is empty or a soft stop is requested."""
        source = self.queue(queue)
        while not self.stop_requested and (item := source.claim()):
            yield item
            if item.outcome is None:
                raise OrchestratorError(f"Item {item.id} was given no result; handle it in `with item:`.")

    @cached_property
    def item(self) -> Item:
        """The item that a package's declared trigger handed to this job. A local try claims one."""
        if fields := self._details.get("item"):
            return Item(self._api, fields)
        if queue := self._details.get("declared_queue"):
            if item := self.queue(queue).claim():
                return item
            raise OrchestratorError(f"Queue '{queue}' has no item to try the script with.")
        raise OrchestratorError("This job was handed no item: only a package's declared trigger hands one.")

    @cached_property
    def _api(self) -> Api:
        url, token = os.environ.get("ORCHESTRATOR_URL"), os.environ.get("ORCHESTRATOR_TOKEN")
        if not (url and token):
            raise OrchestratorError("To try a script locally, set ORCHESTRATOR_URL and ORCHESTRATOR_TOKEN.")
        secrets = [os.environ.get(name, "") for name in self._details.get("secret_names", [])]
        return Api(Server(url, token), patient=self._folder is not None, masker=Masker([token, *secrets]))


def _local_details() -> dict[str, Any]:
    """What a robot would supply, taken from the manifest in the working folder and from the environment."""
    # Imported here because it needs the agent's dependencies, which a package's environment lacks.
    from orchestrator_robot.packages.manifest import Manifest

    manifest = Manifest.find(Path.cwd())
    given = parse_object(os.environ.get("ORCHESTRATOR_ARGUMENTS") or "{}", "ORCHESTRATOR_ARGUMENTS")
    if manifest is None:
        return {"arguments": given}
    queue = manifest.trigger.queue if manifest.trigger else None
    return {"process": manifest.name, "arguments": manifest.arguments | given, "declared_queue": queue}
