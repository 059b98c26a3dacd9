"""What a worker does with one task: a function, over a run of consecutive items."""

import pickle
import time
import traceback
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from typing import Any

from distributed import get_worker

from fitline.errors import FitlineError
from fitline.passes.cluster.inputs import Counts, InputFile, counts_of
from fitline.passes.runner import single_threaded_blas


@dataclass
class Report:
    """An error travels as a value, behind the results that came before it."""

    results: list[tuple[Any, Counts | None]] = field(default_factory=list)
    error: Exception | None = None
    seconds: float = 0.0


@cache
def versions() -> str:
    """Pickles are private to a release of fitline, and polars' hashes to a release of polars."""
    found = []
    for name in ("fitline", "polars"):
        try:
            found.append(f"{name} {metadata.version(name)}")
        except metadata.PackageNotFoundError:
            found.append(f"{name} of no known version")
    return " and ".join(found)


def run(expected: str, function: bytes, items: bytes, files: bytes) -> bytes:
    report = Report()
    try:
        worker = get_worker().address
        if versions() != expected:
            raise FitlineError(
                f"The worker {worker} has {versions()}, but this machine has {expected}. "
                "Install the same versions on both."
            )
        fingerprints: dict[InputFile, bytes | None] = pickle.loads(files)
        for file, fingerprint in fingerprints.items():
            file.check(fingerprint, worker)
        work = pickle.loads(function)
        start = time.perf_counter()
        with single_threaded_blas():
            for item in pickle.loads(items):
                report.results.append((work(item), counts_of(item)))
        report.seconds = time.perf_counter() - start
    except Exception as error:
        if not isinstance(error, FitlineError):
            error.add_note(f"On a worker:\n{traceback.format_exc()}")
        report.error = error
    try:
        return pickle.dumps(report, pickle.HIGHEST_PROTOCOL)
    finally:
        del report  # its error's traceback leads back to this frame, and holds the rows
