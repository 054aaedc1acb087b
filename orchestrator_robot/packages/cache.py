"""Package versions on a robot's disk, shared by the agents of one system user."""

import hashlib
import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout
from packaging.utils import canonicalize_name

from orchestrator_robot.errors import OrchestratorError
from orchestrator_robot.packages.virtualenv import VirtualEnv, recipe

logger = logging.getLogger(__name__)

VERSIONS_KEPT = 3
UNUSED_SECONDS_KEPT = 30 * 24 * 3600


class CachedVersion:
    """One version's files and environment. It is changed only under `lock`, and never while leased."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.source = path / "source"
        self.environment = VirtualEnv(path / "env")
        # Written last, so that a build cut short is done again. Its time is that of the last use.
        self.ready = path / "ready"
        self.lock = FileLock(path.with_name(f"{path.name}.lock"))

    def last_used(self) -> float:
        try:
            return self.ready.stat().st_mtime
        except FileNotFoundError:
            return 0

    def new_lease(self) -> FileLock:
        """A lock, not a mere file, so that it ends with an agent that is killed."""
        return FileLock(self.path / f"{uuid4().hex}.lease")

    def remove_unless_in_use(self) -> None:
        with suppress(Timeout), self.lock.acquire(blocking=False):
            for lease in self.path.glob("*.lease"):
                with FileLock(lease).acquire(blocking=False):
                    pass
            self.remove()

    def remove(self) -> None:
        self.ready.unlink(missing_ok=True)
        shutil.rmtree(self.path, ignore_errors=True)


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute() / "packages"
        # Tested at the start, or the robot would take job after job only to fault it.
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.root).close()
        except OSError as error:
            raise OrchestratorError(
                f"Cannot keep packages in {root} ({error.strerror}): choose another folder with --cache-dir."
            ) from None

    @contextmanager
    def use(
        self, package: dict[str, Any], build: Callable[[CachedVersion], None], waiting: Callable[[], None]
    ) -> Iterator[CachedVersion]:
        """Lease a version, building it unless an agent has. `waiting` may raise to stop waiting for one."""
        version = CachedVersion(self._path_of(package))
        version.path.parent.mkdir(parents=True, exist_ok=True)
        lease = version.new_lease()
        with ExitStack() as held:
            with _acquired(version.lock, waiting):
                _ensure_built(version, build)
                held.callback(_discard, Path(lease.lock_file))
                held.enter_context(lease)
            self.clear_old()
            yield version

    def clear_old(self) -> None:
        try:
            for package in self.root.iterdir():
                for version in _old_versions(package):
                    version.remove_unless_in_use()
        except OSError as error:
            logger.warning("Old packages could not be cleared: %s.", error)

    def _path_of(self, package: dict[str, Any]) -> Path:
        digest = hashlib.sha256(f"{package['sha256']} {recipe()}".encode()).hexdigest()
        return self.root / canonicalize_name(package["name"], validate=True) / digest[:20]


def _acquired(lock: FileLock, waiting: Callable[[], None]) -> Any:
    while True:
        with suppress(Timeout):
            return lock.acquire(timeout=0.5)
        waiting()


def _ensure_built(version: CachedVersion, build: Callable[[CachedVersion], None]) -> None:
    if not (version.ready.exists() and version.environment.python.exists()):
        version.remove()
        version.path.mkdir()
        try:
            build(version)
        except BaseException:
            version.remove()
            raise
    version.ready.touch()


def _old_versions(package: Path) -> list[CachedVersion]:
    versions = [CachedVersion(path) for path in package.glob("*") if path.is_dir()]
    versions.sort(key=CachedVersion.last_used, reverse=True)
    recent = [v for v in versions[:VERSIONS_KEPT] if v.last_used() > time.time() - UNUSED_SECONDS_KEPT]
    return versions[len(recent) :]


def _discard(lease: Path) -> None:
    with suppress(OSError):
        lease.unlink()
