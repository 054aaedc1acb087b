"""The product or the agent, installed as users install it."""

import subprocess
import sys

from tests.support.programs import ROOT
from tests.support.server import BIN


def install_wheel_of(source, folder):
    _uv("build", "--wheel", source, "--out-dir", folder / "dist")
    [wheel] = (folder / "dist").glob("*.whl")
    return install(wheel, folder)


def install(requirement, folder):
    """Install it alone in a new environment. Returns that one's `bin`."""
    python = folder / "venv" / "bin" / "python"
    _uv("venv", "--python", sys.executable, folder / "venv")
    _uv("pip", "install", "--python", python, "--constraint", ROOT / "requirements.lock", requirement)
    return python.parent


def _uv(*arguments):
    subprocess.run([BIN / "uv", "--quiet", *arguments], check=True, timeout=500)
