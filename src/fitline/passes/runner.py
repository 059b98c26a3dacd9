"""Runs a function over pieces on this machine's cores, in order and in bounded memory."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from fitline.errors import FitlineError

T = TypeVar("T")
R = TypeVar("R")

# Told the name of the work in hand, and the share that is done if known. It may raise, to stop it.
Progress = Callable[[str, float | None], None]


def no_progress(label: str, done: float | None) -> None:
    pass


class Runner(Protocol):
    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results in the order of the items, so that sums come out the same on every run."""


class Threads:
    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        remaining = iter(items)
        first = list(islice(remaining, 2))
        count = thread_count()
        if len(first) < 2:
            yield from map(function, first)
            return
        if count == 1:
            with single_threaded_blas():
                yield from map(function, chain(first, remaining))
            return
        pending: deque[Future[R]] = deque()
        with single_threaded_blas(), _borrowed_pool(count) as pool:
            try:
                for item in chain(first, remaining):
                    pending.append(pool.submit(function, item))
                    if len(pending) >= 2 * count:
                        yield _first_result(pending)
                while pending:
                    yield _first_result(pending)
            finally:
                wait([future for future in pending if not future.cancel()])


def _first_result(pending: deque[Future[R]]) -> R:
    pending[0].result()  # if this is interrupted, the work is still there to be waited for
    return pending.popleft().result()


# Waking a thread is quicker than starting one, which tells in a fit of many short passes.
_idle_pools: dict[tuple[int, int], ThreadPoolExecutor] = {}


@contextmanager
def _borrowed_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """No other pass has it meanwhile, so passes that nest or overlap never wait for each other."""
    key = (os.getpid(), count)  # a forked process inherits pools, but not their threads
    pool = _idle_pools.pop(key, None) or ThreadPoolExecutor(count, "fitline")
    try:
        yield pool
    finally:
        if _idle_pools.setdefault(key, pool) is not pool:
            pool.shutdown()


def thread_count() -> int:
    if chosen := os.environ.get("FITLINE_THREADS"):
        if not chosen.isdecimal() or int(chosen) < 1:
            raise FitlineError(f"FITLINE_THREADS is {chosen!r}. Set it to 1 or more, or unset it.")
        return int(chosen)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_holders = 0
_holding = threading.Lock()
_limit = ExitStack()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS splits tall products badly, so each of our threads takes its own rows instead.

    The limit is the whole process's, so the last of several fits to finish restores it.
    """
    global _holders
    with _holding:
        if not _holders:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _holding:
            _holders -= 1
            if not _holders:
                _limit.close()
