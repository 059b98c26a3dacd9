"""The spool, bounded memory, and what is left behind."""

import json
import os
import signal
import subprocess
import sys
import tracemalloc
from collections import Counter

import numpy as np
import polars as pl
import psutil
import pytest

import fitline
from fitline.passes import spool
from fitline.tables.formats.text_pieces import TextPiece

# It has no guard on __main__, which Dask's own local workers would need.
STALLING_FIT = """
import signal, sys, time, fitline
from fitline.fitting.study import Watcher
from fitline.passes import spool

def progress(label, done):
    if label != "Reading":
        print(flush=True)
        for _ in range(600):
            time.sleep(0.1)

spool._MEMORY_BYTES = 0
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    fitline.fit(sys.argv[1], "y", scheduler=sys.argv[2] or None, watcher=Watcher(progress))
except KeyboardInterrupt:
    pass
"""


@pytest.fixture
def parses(monkeypatch):
    """How often each piece of text has been parsed."""
    counts, read = Counter(), TextPiece.read

    def counting(piece, readings):
        counts[piece.start] += 1
        return read(piece, readings)

    monkeypatch.setattr(TextPiece, "read", counting)
    return counts


@pytest.fixture
def own_temporary_folder(tmp_path):
    (tmp_path / "tmp").mkdir()
    return os.environ | {"TMPDIR": str(tmp_path / "tmp"), "FITLINE_THREADS": "1"}


def test_many_passes_parse_text_once(files, parses):
    fitline.fit(files / "whole.csv", "y", loss="huber", features=["a", "c", "shop"])
    assert len(parses) > 4
    assert set(parses.values()) == {1}


@pytest.mark.parametrize("trouble", ["nearly full", "full"])
def test_a_full_disk_costs_only_time(trouble, files, parses, monkeypatch):
    expected = fitline.fit(files / "whole.csv", "y")
    if trouble == "nearly full":
        monkeypatch.setattr(spool, "_SPARE_BYTES", 2**62)
    elif sys.platform == "linux":
        monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: open("/dev/full", "r+b", 0))  # noqa: PTH123, SIM115
    else:
        pytest.skip("needs /dev/full")
    found = fitline.fit(files / "whole.csv", "y")
    assert max(parses.values()) > 2
    np.testing.assert_allclose(found.terms["estimate"], expected.terms["estimate"], 1e-12)
    assert [note.kind for note in found.notes if note not in expected.notes] == ["spool"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize(
    ("scheduler", "ending"),
    [("", "SIGTERM"), ("local", "SIGINT"), ("local", "SIGKILL")],
)
def test_nothing_is_left_behind(
    scheduler, ending, files, tmp_path, own_temporary_folder, eventually
):
    script = tmp_path / "script.py"
    script.write_text(STALLING_FIT)
    command = [sys.executable, script, files / "whole.csv", scheduler]
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=own_temporary_folder, **pipes) as process:
        assert process.stdout.readline() == b"\n"
        children = psutil.Process(process.pid).children(recursive=True)
        assert len(children) == bool(scheduler)
        process.send_signal(getattr(signal, ending))
        assert process.stderr.read() == b""

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(has_ended, children)), 10)
    assert not list((tmp_path / "tmp").iterdir())


def test_the_command_runs_standard_input_on_a_quiet_cluster(files, tmp_path, own_temporary_folder):
    path = files / "whole.csv"
    arguments = ["fit", "-", "--target", "y", "--json", "--scheduler", "local"]
    done = subprocess.run(
        [sys.executable, "-m", "fitline", *arguments],
        input=path.read_bytes(),
        capture_output=True,
        env=own_temporary_folder,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    expected = fitline.fit(path, "y").scores["held_out"]["rmse"]
    assert json.loads(done.stdout)["scores"]["held_out"]["rmse"] == pytest.approx(
        expected, rel=1e-9
    )
    assert not list((tmp_path / "tmp").iterdir())


def test_files_that_disagree_are_named(frame, tmp_path):
    frame.head(50).write_csv(tmp_path / "april.csv")
    frame.head(50).rename({"b": "bb"}).write_parquet(tmp_path / "may.parquet")
    with pytest.raises(fitline.FitlineError, match=r"may.parquet.*april.csv.*lacks 'b' and has"):
        fitline.fit(tmp_path, "y")


def test_a_folder_may_mix_its_formats(frame, tmp_path):
    rows = frame["a", "shop", "y"].head(300)
    rows[:100].write_csv(tmp_path / "1.csv")
    rows[100:200].write_parquet(tmp_path / "2.parquet")
    rows[200:].write_excel(tmp_path / "3.xlsx")
    found, expected = (fitline.fit(data, "y").terms["estimate"] for data in (tmp_path, rows))
    np.testing.assert_allclose(found, expected, 1e-9)


@pytest.mark.filterwarnings("ignore:Read .* files")
@pytest.mark.parametrize("work", ["mse", "huber", "cross-entropy", "predict", "evaluate"])
def test_memory_does_not_grow_with_the_rows(work, tmp_path, monkeypatch):
    """NumPy's arrays are traced, and every block is made of them."""
    monkeypatch.setenv("FITLINE_THREADS", "1")
    rng = np.random.default_rng(0)
    x = rng.normal(size=40_000)
    part = pl.DataFrame({"x": x, "y": x + rng.logistic(size=len(x)) > 0}).cast(pl.Float64)
    if work != "cross-entropy":
        part = part.with_columns(pl.col("y") + rng.normal(size=len(x)))
    for number in range(20):
        part.write_parquet(tmp_path / f"{number:02}.parquet", compression="uncompressed")
    model = fitline.fit(part, "y")
    run = {
        "predict": lambda data: model.write_predictions(data, tmp_path / "out"),
        "evaluate": model.evaluate,
    }.get(work, lambda data: fitline.fit(data, "y", loss=work, cv=0))

    def peak(pattern):
        tracemalloc.start()
        try:
            run(tmp_path / pattern)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    one_number_a_row = 8 * 16 * len(part)
    few, many = peak("0[0-3].parquet"), peak("*.parquet")
    assert many - few < one_number_a_row / 2
