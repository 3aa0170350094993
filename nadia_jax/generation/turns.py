"""A queue in which callers are served in the order that they came."""

import contextlib
import math
import threading
from collections.abc import Iterator


class Turns:
    """Unlike a semaphore, it lets no thread that has just had a turn go before those that wait."""

    def __init__(self, at_once: int) -> None:
        self._at_once, self._changed = at_once, threading.Condition()
        self._queue: list[object] = []  # Those that have their turn, and then those that wait.

    @contextlib.contextmanager
    def take(self, timeout: float = math.inf) -> Iterator[None]:
        """Waits for a turn, or until `timeout` seconds have passed, and holds its place inside."""
        ticket, timeout = object(), min(timeout, threading.TIMEOUT_MAX)
        try:
            with self._changed:
                self._queue.append(ticket)
                self._changed.wait_for(lambda: ticket in self._queue[: self._at_once], timeout)
            yield
        finally:
            with self._changed:
                self._queue = [other for other in self._queue if other is not ticket]
                self._changed.notify_all()
