"""The JavaScript that draws charts in a browser: Vega, Vega-Lite and Vega-Embed in one module."""

import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from fitline.errors import FitlineError
from fitline.files import replacing

_BUILD = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


@cache
def javascript() -> bytes:
    """It sets `window.vegaEmbed`. Building it takes a second, so it is kept on disk."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser())
    path = home / "fitline" / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return path.read_bytes()
    # In a process of its own, since the builder holds the interpreter's lock throughout.
    built = subprocess.run([sys.executable, "-P", "-c", _BUILD], capture_output=True, check=True)
    with suppress(OSError, FitlineError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(built.stdout)
    return built.stdout
