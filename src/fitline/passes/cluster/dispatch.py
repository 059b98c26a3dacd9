"""A runner that hands runs of items to Dask's workers, and takes their results in order.

A task holds all that it needs and changes nothing, so Dask can run it again if a worker dies.
"""

from __future__ import annotations

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Self, TypeVar
from uuid import uuid4

import dask
from distributed import Client, Future, KilledWorker

from fitline.errors import FitlineError
from fitline.passes.cluster.errands import Report, versions
from fitline.passes.cluster.inputs import InputFile, home_of, restore_counts
from fitline.passes.cluster.parking import ClusterSpool

T = TypeVar("T")
R = TypeVar("R")

NO_WORKER_SECONDS = 30.0
_POLL_SECONDS = 1.0
_TASKS_PER_THREAD = 3
_TASK_BYTES = 16_000_000  # of a task's items, and of its results, unless one alone is larger
# The client spends some milliseconds on each task, so tasks grow as it has more threads to feed.
_TASK_SECONDS, _SECONDS_PER_THREAD = 0.15, 0.02
_SENT_BYTES_PER_SECOND = 100e6


@dataclass
class _Pace:
    """How many items make a task, learned from the latest one."""

    function_bytes: int
    seconds_each: float = 0.0
    bytes_each: float = 0.0

    def items(self, left: int, threads: int) -> int:
        if not self.seconds_each:
            return 1
        per_thread = _SECONDS_PER_THREAD + self.function_bytes / _SENT_BYTES_PER_SECOND
        seconds = max(_TASK_SECONDS, threads * per_thread)
        most = min(seconds / self.seconds_each, _TASK_BYTES / self.bytes_each)
        return max(1, int(min(most, left / threads)))  # short at the end, to finish together


class Cluster:
    def __init__(self, client: Client) -> None:
        self.spool = ClusterSpool()
        self._client = client
        self._lots: dict[tuple[str, str], Future[Any]] = {}
        self._fingerprint = cache(InputFile.fingerprint)
        self._threads, self._counted_at = 0, 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lots.clear()

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        waiting, sent = deque(items), pickle.dumps(function, pickle.HIGHEST_PROTOCOL)
        pending: deque[tuple[list[T], Future[bytes]]] = deque()
        pace = _Pace(len(sent))
        self._counted_at = 0.0
        try:
            while waiting or pending:
                with self._explaining():
                    threads = max(self._count_threads(), 1)
                    while waiting and len(pending) < _TASKS_PER_THREAD * threads:
                        most = pace.items(len(waiting), threads)
                        pending.append(self._submit(sent, waiting, most))
                    answer = self._wait(pending[0][1])
                yield from _results(pending.popleft()[0], answer, pace)
        finally:
            pending.clear()  # Dask drops the tasks that nobody refers to

    def _submit(self, function: bytes, waiting: deque[T], most: int) -> tuple[list[T], Future[Any]]:
        run = [waiting.popleft()]
        home, packed = home_of(run[0]), _packed(run)
        most = min(most, _TASK_BYTES // len(packed))
        while waiting and len(run) < most and home_of(waiting[0]) == home:
            run.append(waiting.popleft())
        if len(run) > 1:
            packed = _packed(run)  # together, so that what they share stays shared
        files = {file: self._fingerprint(file) for file in map(InputFile.of, run) if file}
        arguments = versions(), function, packed, pickle.dumps(files)
        place = {"workers": [home], "allow_other_workers": True} if home else {}
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            return run, self._call("errands", "run", *arguments, **place)

    def _call(self, module: str, name: str, *arguments: Any, **options: Any) -> Future[Any]:
        # Being nested, this is sent as code. The scheduler so needs no fitline, and a worker that
        # lacks it fails in the task, where the failure is reported, and not in receiving it.
        def enter(*arguments: Any) -> Any:
            from importlib import import_module

            return getattr(import_module(f"fitline.passes.cluster.{module}"), name)(*arguments)

        key = f"fitline-{name}-{uuid4().hex}"
        return self._client.submit(enter, *arguments, key=key, **options)

    def _count_threads(self) -> int:
        """Workers come and go, and each newcomer is given a lot for its spool."""
        now = time.monotonic()
        if not self._threads or now - self._counted_at > _POLL_SECONDS:
            workers = self._client.nthreads()  # type: ignore[no-untyped-call]
            self._threads, self._counted_at = sum(workers.values()), now
            self._lots = {
                key: self._lots.get(key) or self._open_lot(*key)
                for key in ((self.spool.token, worker) for worker in workers)
            }
        return self._threads

    def _open_lot(self, token: str, worker: str) -> Future[Any]:
        return self._call("parking", "open_lot", token, workers=[worker], priority=1)

    def _wait(self, future: Future[bytes]) -> bytes:
        seen_at = time.monotonic()
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=_POLL_SECONDS)
            if self._count_threads():
                seen_at = time.monotonic()
            elif time.monotonic() - seen_at > NO_WORKER_SECONDS:
                raise FitlineError(
                    f"The Dask scheduler has had no workers for {NO_WORKER_SECONDS:g} seconds. "
                    "Start some, and run this again."
                )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except FitlineError:
            raise
        except KilledWorker:
            raise FitlineError(
                "Several workers died on the same rows, perhaps for lack of memory. "
                "Give each more memory, or fewer threads."
            ) from None
        except ImportError as error:
            raise FitlineError(
                f"A worker cannot load fitline: {error}. Install {versions()} on every worker."
            ) from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise FitlineError(
                "The Dask scheduler went away, or cancelled the work. "
                "Check that it is running, and run this again."
            ) from None


def _packed(items: list[T]) -> bytes:
    try:
        return pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        raise FitlineError(
            f"The table cannot be sent to the workers: {error}. "
            "Remove any column of Python objects, or leave --scheduler out."
        ) from None


def _results(run: list[T], answer: bytes, pace: _Pace) -> Iterator[Any]:
    report: Report = pickle.loads(answer)
    pace.seconds_each, pace.bytes_each = report.seconds / len(run), len(answer) / len(run)
    for item, (result, counts) in zip(run, report.results, strict=False):
        restore_counts(item, counts)
        yield result
    if report.error:
        raise report.error
