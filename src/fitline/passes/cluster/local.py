"""A cluster on this machine: a scheduler in this process, and a worker process for each core.

Dask's own worker processes start by importing the user's script, which then needs a guard on
`__main__`. These are plain commands.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import LocalCluster

from fitline.errors import FitlineError
from fitline.passes.runner import thread_count

_RESTARTS = 3
_START_SECONDS = 120
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


@contextmanager
def local_scheduler() -> Iterator[str]:
    """The address of a scheduler, once all its workers have joined."""
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fitline-"))
            cluster = stack.enter_context(_scheduler(folder))
            workers = [
                stack.enter_context(closing(_Worker(cluster.scheduler_address, Path(folder))))
                for _ in range(thread_count())
            ]
        except (OSError, RuntimeError) as error:
            raise _cannot_start(str(error)) from None
        deadline = time.monotonic() + _START_SECONDS
        while len(cluster.scheduler.running) < len(workers):
            if time.monotonic() > deadline or any(worker.has_given_up for worker in workers):
                raise _cannot_start(workers[0].last_words())
            time.sleep(0.01)
        yield cluster.scheduler_address


@contextmanager
def _scheduler(folder: str) -> Iterator[Any]:
    settings = {
        "temporary-directory": folder,
        "distributed.scheduler.http.routes": [],
        # A stolen task would leave its spool behind, and parse its text again.
        "distributed.scheduler.work-stealing": False,
        "distributed.worker.profile.enabled": False,
    }
    with dask.config.set(settings):
        cluster = LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=False,
        )
    try:
        yield cluster
    finally:
        cluster.close()
        sys.path[:] = [path for path in sys.path if not str(path).startswith(folder)]


def _cannot_start(cause: str) -> FitlineError:
    return FitlineError(
        f"Cannot start a local cluster: {cause.rstrip('.')}. "
        "Leave --scheduler out, which also uses every core."
    )


class _Worker:
    """A worker process, started again if it dies."""

    def __init__(self, address: str, folder: Path) -> None:
        module = "fitline.passes.cluster.local_worker"
        self._command = [sys.executable, "-P", "-m", module, address, str(folder)]
        self._log = folder / "workers.log"
        self._lock, self._is_closed = threading.Lock(), False
        self._process = self._start()
        self._minder = threading.Thread(target=self._mind, name="fitline-minder", daemon=True)
        self._minder.start()

    @property
    def has_given_up(self) -> bool:
        return not self._minder.is_alive()

    def last_words(self) -> str:
        lines = self._log.read_text(errors="replace").strip().splitlines()
        return lines[-1] if lines else "its workers did not join"

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._process.kill()
        self._minder.join()

    def _start(self) -> "subprocess.Popen[bytes]":
        environment = os.environ | dict.fromkeys(_ONE_THREAD, "1")
        environment["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
        with self._log.open("ab") as log:
            # In a session of its own, so that Ctrl-C reaches only this process, which tidies up.
            return subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )

    def _mind(self) -> None:
        for restarts in range(_RESTARTS + 1):
            with self._process:
                self._process.wait()
            with self._lock:
                if self._is_closed or restarts == _RESTARTS:
                    return
                self._process = self._start()
