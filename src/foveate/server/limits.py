"""What one server takes. Each is well above what a lab brings."""

import time

UPLOAD_MEGABYTES, MESSAGE_MEGABYTES = 100, 4
REQUESTS_AT_ONCE, REQUESTS_PER_SECOND, WAITING_JOBS = 64, 500, 32
SOCKETS, MESSAGES_PER_SECOND, START_SECONDS = 64, 5000, 10
SAMPLES_PER_MESSAGE, SAMPLES_PER_READING = 10_000, 8_000_000
# An update's cost grows with the text: this many times as tall as its column is wide, or about a novel.
LONGEST_TEXT = 1000
BURST_SECONDS = 4


class BusyError(Exception):
    """A limit on rate or load; the same request may work later."""


class Rate:
    """A token bucket."""

    def __init__(self, per_second: int, what: str) -> None:
        self._per_second, self._what = per_second, what
        self._left, self._filled = float(per_second * BURST_SECONDS), time.monotonic()

    def take(self) -> None:
        now = time.monotonic()
        gained = (now - self._filled) * self._per_second
        self._left, self._filled = min(self._left + gained, self._per_second * BURST_SECONDS), now
        if self._left < 1:
            raise BusyError(f"{self._what}: over the limit of {self._per_second:,} a second; send fewer")
        self._left -= 1
