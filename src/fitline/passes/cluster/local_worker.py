"""The program of a local cluster's worker. Its arguments: the scheduler's address, a folder."""

import asyncio
import os
import shutil
import sys
import threading

import dask
from distributed import Worker

import fitline.passes.cluster.errands  # noqa: F401  (loaded now, and not in the first task)

_SETTINGS = {"distributed.worker.http.routes": [], "distributed.worker.profile.enabled": False}


async def _serve(address: str, folder: str) -> None:
    async with Worker(
        address,
        nthreads=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=folder,
        memory_limit=0,
    ) as worker:
        await worker.finished()


def _follow_parent(folder: str) -> None:
    """Standard input ends only if the parent was killed, and so could not tidy up."""
    os.read(0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def main(address: str, folder: str) -> None:
    follower = threading.Thread(target=_follow_parent, args=(folder,), daemon=True)
    follower.start()
    dask.config.set(_SETTINGS)
    asyncio.run(_serve(address, folder))
    follower.join(1)  # the scheduler may have gone because the parent did


if __name__ == "__main__":
    main(*sys.argv[1:])
