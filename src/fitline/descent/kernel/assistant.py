"""A second thread for large batches, called in only while it makes training faster."""

import _thread
import time
from collections.abc import Callable

from fitline.descent.kernel import records as code
from fitline.descent.layers import Array
from fitline.passes.runner import thread_count

# After this many assisted calls the leader works alone once, to see whether it would be faster.
CALLS_BETWEEN_TRIALS = 24
LONGEST_REST = 64
# Starting a thread takes about a tenth of this.
SHORTEST_SECONDS = 0.001


class Assistant:
    """Threads that wait for each other lose badly on busy cores, so both ways are timed."""

    def __init__(self, mailbox: Array, assist: Callable[[], None]) -> None:
        self._mailbox, self._assist = mailbox, assist
        self._has_core = thread_count() > 1
        self._pace_alone = 0.0  # seconds a row
        self._calls_to_rest = 0
        self._next_rest = 1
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
        assisted = worthwhile and not self.wants_trial and not self._calls_to_rest
        started = time.perf_counter()
        try:
            if assisted:
                self._mailbox[0] = code.IDLE
                # Unlike Thread.start, this does not wait for the new thread to be given a core.
                _thread.start_new_thread(self._assist, ())
            done = lead(assisted)
        finally:
            # The assistant sees this and leaves. Waiting for it could cost a whole time slice.
            self._mailbox[0] = code.CLOSED
        self._learn(assisted, (time.perf_counter() - started) / max(done, 1))

    def _learn(self, assisted: bool, pace: float) -> None:
        if not assisted:
            self._pace_alone, self._calls_assisted = pace, 0
            self._calls_to_rest = max(self._calls_to_rest - 1, 0)
        elif pace < 0.9 * self._pace_alone:
            self._calls_assisted += 1
            self._next_rest = max(self._next_rest // 2, 1)
        else:
            self._calls_to_rest = self._next_rest
            self._next_rest = min(self._next_rest * 4, LONGEST_REST)
