"""A package's virtual environment, built with uv."""

import hashlib
import os
import platform
import shutil
import sys
import tomllib
from functools import cache
from pathlib import Path

from packaging.specifiers import SpecifierSet
from uv import find_uv_bin

from orchestrator_robot.errors import PackageError
from orchestrator_robot.packages import lockfile
from orchestrator_robot.packages.lockfile import DISTRIBUTION
from orchestrator_robot.packages.manifest import FILE_NAME, Manifest
from orchestrator_robot.processes import Runner, inherited_variables

LIBRARY = Path(__file__).parents[1]
ONLY_LOCKED = ("--frozen", "--no-default-groups")
DEFAULT_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL")


class VirtualEnv:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.scripts = path / ("Scripts" if sys.platform == "win32" else "bin")
        self.python = self.scripts / ("python.exe" if sys.platform == "win32" else "python")

    def activated(self, variables: dict[str, str]) -> dict[str, str]:
        search_path = os.pathsep.join([str(self.scripts), variables.get("PATH", os.defpath)])
        own = {name: value for name, value in variables.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
        return own | {"VIRTUAL_ENV": str(self.path), "PATH": search_path}

    def build(self, source: Path, runner: Runner) -> None:
        manifest = Manifest.parse((source / FILE_NAME).read_bytes())
        variables = self.activated(inherited_variables()) | {"UV_PROJECT_ENVIRONMENT": str(self.path)}
        for step in self._steps(manifest, source):
            if runner.run([find_uv_bin(), "--color=never", *step], source, variables) != 0:
                raise PackageError(
                    f"Package {manifest.name} {manifest.version} could not be installed; "
                    "the job's log has the installer's reason."
                )
        self._add_client_library()

    def _steps(self, manifest: Manifest, source: Path) -> list[list[str]]:
        create = ["venv", "--quiet", "--no-project", "--python", _interpreter(manifest), str(self.path)]
        target = ["--python", str(self.python)]
        if (source / lockfile.FILE_NAME).exists():
            sync = ["sync", *ONLY_LOCKED, *target, "--no-install-project"]
            mirrored = self._steps_through_own_index(source, target)
            return [create, *mirrored, [*sync, "--no-install-package", DISTRIBUTION]]
        if not manifest.dependencies:
            return [create]
        excluded = self.path.with_name("excluded.txt")
        excluded.write_text(DISTRIBUTION)
        return [create, ["pip", "install", *target, "-r", FILE_NAME, "--excludes", excluded.as_uri()]]

    def _steps_through_own_index(self, source: Path, target: list[str]) -> list[list[str]]:
        """`uv sync` downloads from the addresses in the lock, whatever index this robot is told to use.

        So the same versions, with the same checksums, are first installed from that index.
        """
        if not any(map(os.environ.get, DEFAULT_INDEX_VARIABLES)):
            return []
        listing = str(self.path.with_name("locked.txt"))
        export = ["export", "--quiet", *ONLY_LOCKED, *target, "--no-emit-project", "--output-file", listing]
        export += [f"--no-emit-package={name}" for name in {DISTRIBUTION, *_not_from_default_index(source)}]
        return [export, ["pip", "install", *target, "--no-deps", "-r", listing]]

    def _add_client_library(self) -> None:
        pattern = "Lib/site-packages" if sys.platform == "win32" else "lib/*/site-packages"
        shutil.copytree(LIBRARY, next(self.path.glob(pattern)) / LIBRARY.name, dirs_exist_ok=True)


@cache
def recipe() -> str:
    """A hash of the agent's code and its Python. When it changes, environments must be built again."""
    digest = hashlib.sha256(f"{sys.base_prefix} {sys.version}".encode())
    for module in sorted(LIBRARY.rglob("*.py")):
        digest.update(module.read_bytes())
    return digest.hexdigest()


def _not_from_default_index(source: Path) -> set[str]:
    """The locked packages that come from files, repositories, or an index that the manifest adds."""
    settings = tomllib.loads((source / FILE_NAME).read_text("utf-8-sig"))["tool"].get("uv", {})
    added = [index["url"] for index in settings.get("index", []) if not index.get("default")]
    added += settings.get("extra-index-url", []) + settings.get("find-links", [])
    own = set(map(_without_login, added))
    return {
        package.name
        for package in lockfile.Lock.parse((source / lockfile.FILE_NAME).read_bytes()).packages
        if not package.registry.startswith(("http://", "https://")) or _without_login(package.registry) in own
    }


def _without_login(url: str) -> str:
    return url.partition("://")[2].rpartition("@")[2].rstrip("/")


def _interpreter(manifest: Manifest) -> str:
    """The agent's own Python if it will do; otherwise uv looks for one that does."""
    suits = SpecifierSet(manifest.requires_python).contains(platform.python_version(), prereleases=True)
    return sys.executable if suits else manifest.requires_python
