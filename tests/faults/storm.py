"""Lets faults strike at a steady pace. Those that need different things overlap."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from tests.faults.machinery import PATIENCE

EVERYTHING = "everything"


@dataclass
class Kind:
    strike: Callable[[float], None]  # It takes a number from 0 to 1, which chooses its victim or its timing.
    needs: set[str]  # No other fault that needs one of these runs meanwhile.
    once: bool = False


class Storm:
    def __init__(self, kinds, seed, pace):
        self.kinds, self.random, self.pace = kinds, random.Random(seed), pace
        self.struck, self._running, self._errors = Counter(), {}, []

    def blow(self, number, on_strike):
        """Every kind strikes once before any strikes again. Those that strike only once come at any time."""
        order = self.random.sample(list(self.kinds), len(self.kinds))
        positions = {name: self.random.randrange(max(number, 1)) for name in order if self.kinds[name].once}
        next_at = time.monotonic()
        for position in range(number):
            due = [name for name, at in positions.items() if at <= position and not self.struck[name]]
            deadline = time.monotonic() + 2 * PATIENCE
            while time.monotonic() < next_at or not (name := self._choose(due, order)):
                self._check()
                assert time.monotonic() < deadline, f"these faults do not end: {list(self._running)}"
                time.sleep(0.05)
            # A fault that came late is made up for, but not a long wait.
            next_at = max(next_at, time.monotonic() - 3 * self.pace) + self.pace * self.random.uniform(
                0.5, 1.5
            )
            self.struck[name] += 1
            on_strike(name)
            self._running[name] = threading.Thread(
                target=self._strike, args=[name, self.random.random()], daemon=True
            )
            self._running[name].start()
        self.wait()
        self._check()

    def wait(self, seconds=None):
        deadline = time.monotonic() + (seconds or 2 * PATIENCE)
        for thread in self._running.values():
            thread.join(max(0, deadline - time.monotonic()))

    def _choose(self, due, order):
        """The kind that has struck least. One that must wait keeps what it needs from those behind it."""
        self._running = {name: thread for name, thread in self._running.items() if thread.is_alive()}
        taken = {need for name in self._running for need in self.kinds[name].needs}
        usual = [name for name in order if not self.kinds[name].once]
        new = [name for name in usual if not self.struck[name]]
        for name in due + (new or sorted(usual, key=self.struck.__getitem__)):
            needs = self.kinds[name].needs
            if EVERYTHING in taken or (EVERYTHING in needs and taken):
                return None
            if not needs & taken:
                return name
            taken |= needs
        return None

    def _strike(self, name, chance):
        began = time.monotonic()
        try:
            self.kinds[name].strike(chance)
        except Exception as error:
            error.add_note(f"The fault was: {name}.")
            self._errors.append(error)
        if (
            "database" in self.kinds[name].needs
        ):  # Nothing works without it, so work gets some time afterwards.
            time.sleep(min(time.monotonic() - began + self.pace, 4 * self.pace))

    def _check(self):
        if self._errors:
            raise self._errors[0]
