"""Compiles the kernel's entry points once for each precision, and keeps them on disk."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

from fitline import losses
from fitline.descent import layers
from fitline.descent.kernel import loop, records, vectors

_numba: Any = numba  # its decorators and types carry no annotations
_event: Any = event


def _fingerprint() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    sources += [Path(str(module.__file__)) for module in (losses, layers)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


@cache
def _dispatcher(function: Callable[..., None]) -> Any:
    # Numba watches only the function's own file, but it names the cached code after the function.
    function.__qualname__ += f"_{_fingerprint()}"
    dispatcher = _numba.njit(nogil=True, **vectors.OPTIONS)(function)
    # Numba tries the package's folder, then the user's cache. If neither can be written, go on.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


class _Announcer(event.Listener):
    """Numba tells its listeners only of true compilations, not of loads from the cache."""

    def __init__(self, message: str) -> None:
        self.message = message

    def on_start(self, _: object) -> None:
        if self.message:
            print(self.message, file=sys.stderr, flush=True)
            self.message = ""

    def on_end(self, _: object) -> None:
        pass


@cache
def runner(real: np.dtype[Any]) -> Any:
    """`loop.run` for one precision."""
    arrays = [_numba.from_dtype(kind)[::1] for kind in (records.job_record(real), records.LAYER)]
    message = f"Compiling the {real} training kernel. This happens once and takes a few seconds."
    with _event.install_listener("numba:compile", _Announcer(message)):
        return _dispatcher(loop.run).compile((*arrays, *[_numba.int64] * 3))


@cache
def shuffler() -> Any:
    signature = (_numba.uint32[::1], _numba.uint64, _numba.int64, _numba.int64)
    return _dispatcher(loop.shuffle).compile(signature)
