"""The signals that ask a program to end. The server's commands use this too."""

import signal
from collections.abc import Callable
from types import FrameType


def on_request_to_end(handler: Callable[[int, FrameType | None], object]) -> None:
    """Ctrl-C, Windows' Ctrl-Break, a service manager's stop, and a terminal that is closed."""
    for name in ("SIGINT", "SIGBREAK", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        under_nohup = number and name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
        if number and not under_nohup:
            signal.signal(number, handler)
