"""Uses an installed fitline from an empty folder, as `make wheel` does with a fresh environment."""

import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.request
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(sys.executable).with_name("fitline")


def fitline(folder, words):
    return subprocess.check_output([COMMAND, *words.split()], cwd=folder, text=True)


def check_commands(folder):
    shutil.copy(ROOT / "examples/houses.csv", folder)
    outputs = "--out model.json --report report.html --plot fit.png --json"
    result = json.loads(fitline(folder, f"fit houses.csv --target price {outputs}"))
    assert result["scores"]["held_out"]["r2"] > 0.9
    assert "<svg" in (folder / "report.html").read_text("utf-8")
    assert (folder / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert len(fitline(folder, "predict model.json houses.csv").splitlines()) == 601
    assert "8.99758" in fitline(folder, "lesson first-line")


def check_studio(folder):
    words = [COMMAND, "studio", "houses.csv", "--port", "0", "--no-browser"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as studio:
        try:
            address = re.search(r"http://\S+", studio.stdout.readline())[0].rstrip("/")
            page = direct.open(address, timeout=60).read().decode()
            assets = re.findall(r'(?:src|href)="/?([^"#]+\.(?:js|css))"', page)
            assert assets
            assert all(direct.open(f"{address}/{name}", timeout=60).read() for name in assets)
        finally:
            studio.send_signal(signal.SIGTERM)


if __name__ == "__main__":
    assert ROOT / "src" not in Path(find_spec("fitline").origin).parents
    assert not any(map(find_spec, ["dask", "sklearn", "pandas"])), "an extra is installed"
    with tempfile.TemporaryDirectory() as scratch:
        check_commands(Path(scratch))
        check_studio(Path(scratch))
    print("The installed package works.")
