"""The data folder, and the keys that are generated into it."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

DEFAULT_HOME = Path.home() / ".local" / "share" / "orchestrator"


def stored_key(path: Path) -> str:
    """Read a key, making it first if need be. Processes that start together get the same one."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            path.hardlink_to(draft.name)
    return path.read_text().strip()
