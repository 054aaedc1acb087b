"""Runs a program of the product with a wall clock that the fault run can set: `host.py CLOCK MODULE ...`.

Only this process and its forks see that clock. The monotonic clock is left alone, as in a real jump.
"""

import mmap
import os
import sys
from importlib import import_module
from pathlib import Path


def follow(clock_file):
    """The file holds the seconds by which the clock is ahead. It is mapped, so a jump takes no time."""
    sys.modules["pytest"] = None  # or time_machine would import it, at every start
    import time_machine

    with clock_file.open("rb") as file:
        ahead = memoryview(mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ)).cast("q")
    traveller = time_machine.travel(0).start()
    traveller.time_ns = lambda: time_machine.escape_hatch.time.time_ns() + ahead[0] * 10**9


if __name__ == "__main__":
    _script, clock, module, *arguments = sys.argv
    follow(Path(clock))
    os.chdir(os.environ["PYTHONPATH"])  # Celery imports from the working folder
    sys.argv = [module, *arguments]
    sys.exit(import_module(module).main())
