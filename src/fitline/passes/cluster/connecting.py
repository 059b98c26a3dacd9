"""From what the user gave as a scheduler to a client that is connected."""

import logging
import re
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client
from distributed.deploy.cluster import Cluster

from fitline.errors import FitlineError, quoted
from fitline.passes.cluster.local import local_scheduler

CONNECT_SECONDS = 3
_ADDRESS = re.compile(r"(\w+://)?(\[[^\]\s]+\]|[^\s:/]+):(?P<port>\d{1,5})(/\S*)?")


@contextmanager
def connected(scheduler: Any) -> Iterator[Client]:
    if isinstance(scheduler, Client):
        if scheduler.asynchronous or scheduler.status != "running":
            state = "asynchronous" if scheduler.asynchronous else "not connected"
            raise FitlineError(f"The Dask client is {state}. Give an open, blocking client.")
        yield scheduler
    elif scheduler == "local":
        with _quiet(), local_scheduler() as address, _client(address) as client:
            yield client
    else:
        with _client(_address(scheduler)) as client:
            yield client


def _address(scheduler: Any) -> str:
    given = scheduler.scheduler_address if isinstance(scheduler, Cluster) else scheduler
    match = _ADDRESS.fullmatch(given) if isinstance(given, str) else None
    if not match or not 0 < int(match["port"]) < 2**16:
        raise FitlineError(
            "--scheduler must be local, an address such as tcp://host:8786, or in Python a Dask "
            f"client, not {quoted(scheduler)}."
        )
    return match[0]


@contextmanager
def _client(address: str) -> Iterator[Any]:
    try:
        with _quiet():
            client = _dial(address)
    except Exception as error:
        cause = "no answer" if isinstance(error, OSError) else str(error).partition("\n")[0]
        raise FitlineError(
            f"Cannot reach a Dask scheduler at {quoted(address, 200)}: {cause.rstrip('.')}. Check "
            "the address and that the scheduler is running, or use --scheduler local."
        ) from None
    try:
        yield client
    finally:
        with _quiet(), suppress(OSError):
            client.close(timeout=CONNECT_SECONDS)


def _dial(address: str) -> Any:
    """Dask's timeout does not cover the greeting, for which another kind of server never ends."""
    answer: Future[Any] = Future()

    def connect() -> None:
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
            answer.set_result(client)
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=connect, name="fitline-dial", daemon=True).start()
    try:
        return answer.result(2 * CONNECT_SECONDS)
    except BaseException:
        answer.add_done_callback(lambda late: late.exception() or late.result().close())
        raise


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs tracebacks for events that we either recover from or put in our own words."""
    loggers = map(logging.getLogger, ("distributed", "distributed.client"))
    levels = {logger: logger.level for logger in loggers}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
