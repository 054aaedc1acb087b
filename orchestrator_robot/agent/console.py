"""On Windows, programs write in their console's code page, even to a pipe. Jobs share the agent's."""

import atexit
import ctypes
import logging
import re
import sys

logger = logging.getLogger(__name__)

UTF8_CODE_PAGE = 65001


def ask_programs_for(encoding: str) -> None:
    """`encoding` is Python's own name for it, such as `utf-8` or `cp850`."""
    numbered = re.fullmatch(r"cp(\d+)", encoding)
    if sys.platform == "win32" and (numbered or encoding == "utf-8"):
        kernel = ctypes.windll.kernel32
        if not kernel.GetConsoleOutputCP():
            kernel.AllocConsole()  # or each job would get a console of its own, with the system's code page
        atexit.register(kernel.SetConsoleOutputCP, kernel.GetConsoleOutputCP())
        if not kernel.SetConsoleOutputCP(int(numbered[1]) if numbered else UTF8_CODE_PAGE):
            logger.warning("The console cannot be set to %s. See --output-encoding.", encoding)
