"""The data folder, and the keys that are generated into it."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

DEFAULT_HOME = Path.home() / ".local" / "share" / "orchestrator"
DEMO_HOME = DEFAULT_HOME.with_name("orchestrator-demo")


def prepared(home: Path) -> Path:
    """The data folder, made if need be."""
    with _explained(home):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
    return home


def stored_key(path: Path) -> str:
    """Read a key, making it first if need be. Processes that start together get the same one."""
    with _explained(path.parent):
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(48))
                draft.flush()
                os.fsync(draft.fileno())
                path.hardlink_to(draft.name)
        return path.read_text().strip()


@contextmanager
def _explained(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use the data folder {home} ({error.strerror}): "
            "set ORCHESTRATOR_HOME to a folder that this user can write to."
        ) from error
