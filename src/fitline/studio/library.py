"""The charting library, which the command starts to fetch before the page asks for it."""

import threading

from fitline.charts.bundle import javascript

_building = threading.Lock()


def charting_library() -> bytes:
    """A request that comes while it is being built waits, and starts no second build."""
    with _building:
        return javascript()
