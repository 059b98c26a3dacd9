"""Parsed text stays in a spool on the worker that parsed it.

That copy is only a short cut. Any other process parses the piece again, so that a lost worker
costs time and nothing else.
"""

from dataclasses import dataclass, field
from uuid import uuid4
from weakref import WeakValueDictionary

from distributed import get_worker

from fitline.passes.spool import Source, Spool
from fitline.tables import Batch, Readings


@dataclass
class Lot:
    """One fit's spool on one worker.

    It is the result of a Dask task, so Dask drops it when the client lets go of it or dies.
    """

    worker: str
    spool: Spool
    kept: dict[str, Source] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A worker that is short of memory spills results to disk, and thereby gives this up."""
        return object, ()


_lots: WeakValueDictionary[tuple[str, str], Lot] = WeakValueDictionary()


def open_lot(token: str) -> Lot:
    worker = get_worker()
    # A machine may have many workers, so none holds batches in its own memory.
    lot = _lots[token, worker.address] = Lot(worker.address, Spool(worker.local_directory, 0))
    return lot


@dataclass(frozen=True)
class Parked:
    source: Source
    token: str
    worker: str
    key: str | None = None  # None if this worker joined too late to have a lot

    def read(self, readings: Readings) -> Batch:
        lot = _lots.get((self.token, self.worker))
        return (lot.kept[self.key] if lot and self.key else self.source).read(readings)


@dataclass
class ClusterSpool:
    """It travels with the survey, and keeps each batch wherever it finds itself."""

    token: str = field(default_factory=lambda: uuid4().hex)

    def keep(self, batch: Batch, source: Source) -> Source | None:
        worker, key = get_worker().address, uuid4().hex
        lot = _lots.get((self.token, worker))
        if lot is None:
            return Parked(source, self.token, worker)
        kept = lot.spool.keep(batch, source)
        if kept is None:
            return None
        lot.kept[key] = kept
        return Parked(source, self.token, worker, key)

    def close(self) -> None:
        self.token = uuid4().hex
