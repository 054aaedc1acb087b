"""The agent's side of the robot protocol."""

import hashlib
from collections.abc import Callable, Iterator
from typing import IO, Any
from urllib.parse import quote
from uuid import uuid4

from orchestrator_robot.agent.joblog import Chunk
from orchestrator_robot.errors import PackageError, Unavailable
from orchestrator_robot.transport import Server

LONG_POLL_SECONDS = 25
# A heartbeat that hangs must be given up well before the server takes the robot for lost.
HEARTBEAT_TIMEOUT_SECONDS = 20
BLOCK_BYTES = 256 * 1024


class Link:
    """The agent's requests to the server. Each method is one attempt, and is safe to repeat."""

    def __init__(self, server: Server, hostname: str, account: str) -> None:
        self.server = server
        self.hostname = hostname
        self.account = account
        self.robot_key = ""
        self._identity: dict[str, Any] = {"session": str(uuid4())}

    def connect(self) -> None:
        answer = self._post(
            "connect/", {"hostname": self.hostname, "account": self.account, "watches_files": True}
        )
        self._identity["robot"] = answer["robot"]
        self.robot_key = answer.get("key", "")

    def begin_new_session(self) -> None:
        """Connect after this. The server then takes the agent for one that has just started."""
        self._identity["session"] = str(uuid4())

    def wait(self, problem: str = "") -> dict[str, Any]:
        return self._post("wait/", {"seconds": LONG_POLL_SECONDS, "problem": problem})

    def take(self) -> dict[str, Any] | None:
        return self._post("take/", {})

    def progress(self, job: dict[str, Any], chunk: Chunk) -> str | None:
        """Send a piece of the log, and return how the job should be stopped, if at all."""
        body = {"run": job["run"], "log_offset": chunk.offset, "log": chunk.data.decode(), "masked": True}
        return self._post(f"jobs/{job['id']}/progress/", body, timeout=HEARTBEAT_TIMEOUT_SECONDS)["stop"]

    def finish(self, job: dict[str, Any], result: dict[str, Any]) -> None:
        self._post(f"jobs/{job['id']}/finish/", {"run": job["run"], **result})

    def orphan(self, job_id: str, key: str, *, running: bool, killed: bool) -> dict[str, Any]:
        return self._post(f"jobs/{job_id}/orphan/", {"key": key, "running": running, "killed": killed})

    def offer_file(self, job_id: int, about: dict[str, Any]) -> bool:
        """Returns whether the server wants the file. It does not, if it has it."""
        return self._post(f"jobs/{job_id}/files/offer/", about)["wanted"]

    def send_file(self, job_id: int, about: dict[str, Any], blocks: Iterator[bytes]) -> None:
        headers = {f"X-File-{name}": quote(about[name]) for name in ("ticket", "name", "sha256")}
        headers |= {"Content-Type": "application/octet-stream", "Content-Length": str(about["size"])}
        self.server.send(f"api/robot/jobs/{job_id}/files/", blocks, headers=headers)

    def add_file_notes(self, job_id: int, ticket: str, text: str) -> bool:
        """Returns whether the server took them. It does not while the job is running."""
        return self._post(f"jobs/{job_id}/files/notes/", {"ticket": ticket, "text": text})["taken"]

    def watches(self) -> dict[str, Any]:
        return self._post("watches/", {})

    def report_look(self, look: dict[str, Any]) -> bool:
        """Returns whether the server took it. It does not, if the trigger has changed meanwhile."""
        return self._post("look/", look)["taken"]

    def disconnect(self) -> None:
        self._post("disconnect/", {}, timeout=3)

    def download(self, job: dict[str, Any], file: IO[bytes], check_alive: Callable[[], None]) -> None:
        package = job["package"]
        file.seek(0)
        file.truncate()
        digest = hashlib.sha256()
        for block in self._blocks(f"api/robot/jobs/{job['id']}/package/"):
            check_alive()
            digest.update(block)
            file.write(block)
            if file.tell() > package["size"]:
                break
        if digest.hexdigest() != package["sha256"]:
            raise PackageError(
                f"Package {package['name']} {package['version']} is corrupt: "
                "what the server sent does not match its checksum."
            )

    def _blocks(self, path: str) -> Iterator[bytes]:
        # A generator, so that the caller's disk errors are not taken for the network's.
        with self.server.open(path) as response:
            while block := response.read(BLOCK_BYTES):
                yield block
            if response.length:
                raise Unavailable("The download was cut short.")

    def _post(self, path: str, body: dict[str, Any], **options: Any) -> Any:
        return self.server.call(f"api/robot/{path}", self._identity | body, **options)
