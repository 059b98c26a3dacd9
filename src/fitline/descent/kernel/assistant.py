"""A second thread for large batches, called in only while it pays for itself."""

import _thread
import time
from collections.abc import Callable

from fitline.descent.kernel import records as code
from fitline.descent.layers import Array
from fitline.passes.runner import thread_count

# After this many assisted calls the leader works alone once, to measure its own pace afresh.
CALLS_BETWEEN_TRIALS = 32
# Starting a thread takes about a tenth of this.
SHORTEST_SECONDS = 0.001
# The share of the time that may be lost in finding out whether a core has come free.
STAKE = 0.03
FIRST_CREDIT, MOST_CREDIT = 0.002, 0.02  # seconds


class Assistant:
    """Threads that wait for each other lose badly on busy cores, so this one keeps an account.

    It is credited with the time that it saves and charged what it loses, and rests while in debt.
    """

    def __init__(self, mailbox: Array, assist: Callable[[], None]) -> None:
        self._mailbox, self._assist = mailbox, assist
        self._has_core = thread_count() > 1
        self._pace_alone = 0.0  # seconds a row
        self._credit = FIRST_CREDIT
        self._calls_assisted = 0

    @property
    def wants_trial(self) -> bool:
        """Whether the next call only measures the leader's own pace, and so should be short."""
        return self._has_core and (
            not self._pace_alone or self._calls_assisted >= CALLS_BETWEEN_TRIALS
        )

    def work(self, lead: Callable[[bool], int], rows: int) -> None:
        """`lead(assisted)` works through about `rows` rows, and returns how many it did."""
        worthwhile = self._has_core and rows * self._pace_alone > SHORTEST_SECONDS
        assisted = worthwhile and not self.wants_trial and self._credit > 0
        started = time.perf_counter()
        try:
            if assisted:
                self._mailbox[0] = code.IDLE
                # Unlike Thread.start, this does not wait for the new thread to be given a core.
                _thread.start_new_thread(self._serve, ())
            done = lead(assisted)
        finally:
            # The assistant sees this and leaves. Waiting for it could cost a whole time slice.
            self._mailbox[0] = code.CLOSED
        self._settle(assisted, done, time.perf_counter() - started)

    def _serve(self) -> None:
        """As a method it keeps the mailbox alive, for a thread that starts after training ends."""
        self._assist()

    def _settle(self, assisted: bool, rows: int, seconds: float) -> None:
        if assisted:
            self._calls_assisted += 1
        else:
            self._pace_alone, self._calls_assisted = seconds / max(rows, 1), 0
        saved = rows * self._pace_alone - seconds
        self._credit = min(self._credit + saved + STAKE * seconds, MOST_CREDIT)
