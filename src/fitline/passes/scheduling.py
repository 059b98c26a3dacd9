"""Chooses where passes run: on this process's threads, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fitline.errors import FitlineError
from fitline.passes.runner import Runner, Threads
from fitline.passes.spool import Keeper, Spool


@contextmanager
def open_runner(scheduler: Any) -> Iterator[Runner]:
    """`scheduler` is None, "local", an address, or a Dask client, which is left open."""
    with open_workplace(scheduler) as (runner, _):
        yield runner


@contextmanager
def open_workplace(scheduler: Any) -> Iterator[tuple[Runner, Keeper]]:
    """A runner, and a spool that keeps parsed text wherever that runner parses it."""
    if scheduler is None:
        spool = Spool()
        try:
            yield Threads(), spool
        finally:
            spool.close()
        return
    try:
        import distributed  # noqa: F401
    except ImportError:
        raise FitlineError(
            "--scheduler needs Dask. Install it with: pip install 'fitline[dask]'"
        ) from None
    from fitline.passes.cluster.connecting import connected
    from fitline.passes.cluster.dispatch import Cluster

    with connected(scheduler) as client, Cluster(client) as cluster:
        yield cluster, cluster.spool
