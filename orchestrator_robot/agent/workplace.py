"""What every job needs of its robot's host."""

import os
import tempfile
from pathlib import Path

from orchestrator_robot.errors import OrchestratorError
from orchestrator_robot.packages.cache import Cache

PROBE = bytes(64 * 1024)  # an empty file can be made even on a full disk


class Workplace:
    def __init__(self, cache_folder: Path, output_encoding: str = "utf-8") -> None:
        try:
            self.working_folder = Path.cwd()
        except FileNotFoundError:
            raise OrchestratorError("The working folder is gone. Start the agent in another.") from None
        self.cache = Cache(cache_folder)
        self.output_encoding = output_encoding

    def problem(self) -> str:
        """Why no job could begin here now, or empty. It tests only the host, so a bad job idles no robot."""
        what = f"Its working folder {self.working_folder}"
        try:
            os.chdir(self.working_folder)  # by name, since the folder may have been deleted and made again
            what = "Its folder for temporary files"
            _write_in(Path(tempfile.gettempdir()))
            what = f"Its package cache {self.cache.root}"
            self.cache.root.mkdir(parents=True, exist_ok=True)
            _write_in(self.cache.root)
        except OSError as error:
            return f"{what} cannot be used: {error.strerror}."
        return ""


def _write_in(folder: Path) -> None:
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(PROBE)
