"""All that the gate remembers from one reset to the next, beside what moto holds."""

import heapq
import itertools
import threading
import time

from bed.gate.keyring import Keyring
from bed.records import Settings

# moto's state is global and not safe for threads, so one lock guards it and every Cloud.
LOCK = threading.RLock()


class Cloud:
    def __init__(self):
        self.settings = Settings()
        self.keys = Keyring()
        self.faults = []
        self.log = []
        self.violations = []
        self.denials = []
        self.closed = False
        self.on_change = lambda: None
        self._stores = {}
        self._timers = []
        self._serial = itertools.count()

    def store(self, name):
        """A dict in which a service keeps state of its own."""
        return self._stores.setdefault(name, {})

    def now(self):
        """AWS's clock."""
        return time.time() + self.settings.clock_offset

    def later(self, seconds, function):
        heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._serial), function))

    def run_timers(self):
        ran = False
        while self._timers and self._timers[0][0] <= time.monotonic():
            heapq.heappop(self._timers)[2]()
            ran = True
        if ran:
            self.on_change()
