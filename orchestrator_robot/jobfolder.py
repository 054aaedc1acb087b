"""The temporary folder that an agent makes for each job."""

import json
import threading
from pathlib import Path
from typing import Any

from orchestrator_robot.errors import OrchestratorError
from orchestrator_robot.transport import to_json

VARIABLE = "ORCHESTRATOR_JOB_DIR"
# Well above the server's limit on arguments, which has the last word. This one guards the agent's memory.
LARGEST_OUTPUT_BYTES = 4_000_000
_ONE_WRITER = threading.Lock()


class JobFolder:
    """The files through which an agent and its job's process talk, in any language."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.arguments = path / "input.json"
        self.details = path / "job.json"
        self.outputs = path / "output.json"
        self.files = path / "files"
        self.stop_flag = path / "stop"
        self.stop_seen_flag = path / "stop-seen"
        self.suspend_flag = path / "suspend"

    def write_inputs(self, arguments: dict[str, Any], details: dict[str, Any]) -> None:
        self.arguments.write_text(to_json(arguments))
        self.details.write_text(to_json(details))

    def add_outputs(self, outputs: dict[str, Any]) -> None:
        # A kill must not leave half a file.
        draft = self.outputs.with_suffix(".draft")
        with _ONE_WRITER:
            draft.write_text(to_json(self.read_outputs() | outputs))
            draft.replace(self.outputs)

    def read_outputs(self) -> dict[str, Any]:
        if not self.outputs.exists():
            return {}
        if self.outputs.stat().st_size > LARGEST_OUTPUT_BYTES:
            raise OrchestratorError("The output arguments are larger than the limit of 500 KB.")
        return parse_object(self.outputs.read_bytes(), "The job's output.json")


def parse_object(text: str | bytes, source: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
        to_json(value)  # Python reads NaN and Infinity, which JSON does not have.
    except (ValueError, RecursionError) as error:
        raise OrchestratorError(f"{source} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise OrchestratorError(f'{source} must hold a JSON object, such as {{"name": "value"}}.')
    return value
