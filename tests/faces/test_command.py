import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from rich.cells import cell_len

FIT = ("fit", "houses.csv", "--target", "price")
FITLINE = (sys.executable, "-m", "fitline")
ROW = ["area=90", "rooms=3", "age=10", "district=north", "garden=yes"]


def test_fit_show_predict_and_evaluate_agree(command):
    fitted = json.loads(command(*FIT, "--out", "model.json", "--json").out)
    assert [term["term"] for term in fitted["terms"]][:2] == ["intercept", "area"]
    assert json.loads(command("show", "model.json", "--json").out) == fitted
    assert "Variance inflation" in command("show", "model.json").out

    rows = list(csv.DictReader(io.StringIO(command("predict", "model.json", "houses.csv").out)))
    assert list(rows[0])[-5:] == ["price", "prediction", "low", "high", "note"]
    mae = sum(abs(float(row["prediction"]) - float(row["price"])) for row in rows) / 600
    scores = json.loads(command("evaluate", "model.json", "houses.csv", "--json").out)
    assert scores["mae"] == pytest.approx(mae) == fitted["scores"]["train"]["mae"]
    assert f"{mae:,.0f}" in command("evaluate", "model.json", "houses.csv").out


def test_one_typed_row(command):
    terms = json.loads(command(*FIT, "--out", "model.json", "--json").out)["terms"]
    values = {"intercept": 1, "area": 90, "rooms": 3, "age": 10}
    values |= {"district[north]": 1, "garden[yes]": 1}
    ran = command("predict", "model.json", *(f"--set={pair}" for pair in ROW), "--json")
    (row,) = json.loads(ran.out)["predictions"]
    expected = sum(term["estimate"] * values.get(term["term"], 0) for term in terms)
    assert row["low"] < row["prediction"] == pytest.approx(expected)


def test_names_are_aligned_and_shown_as_typed(command):
    names = ["面积", "[red]", "</script><b>x", "a.b[0]", "x\x1b[2J", "价格"]
    lines = Path("houses.csv").read_text().splitlines()
    Path("odd.csv").write_text("\n".join([",".join(names), *lines[1:]]), "utf-8")
    out = command("fit", "odd.csv", "--target", "价格").out
    assert all(name in out for name in names[:4])
    assert "\x1b" not in out
    assert len({cell_len(line) for line in out.splitlines() if " to " in line}) == 1


def test_a_wide_model_fits_one_screen(command, data):
    out = command("fit", data / "real/ames.csv", "--target", "SalePrice", "--out", "m.json").out
    assert len(out.splitlines()) <= 50
    assert "fitline show m.json" in out
    assert "Neighborhood[Veenker]" in command("show", "m.json").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("fit", "house.csv", "--target", "price"), "houses.csv"),
        (("fit", "houses.csv", "--target", "prise"), "Did you mean 'price'?"),
        (("fit", "houses.csv"), "--target"),
        ((*FIT, "--out", "nowhere/model.json"), "no folder"),
        ((*FIT, "--out", "houses.csv"), "would overwrite"),
        ((*FIT, "--lr", "0.1"), "only to gradient descent"),
        ((*FIT, "--cv", "many"), "--cv"),
        ((*FIT, "--feature", "area"), "Did you mean '--features'?"),
        ((*FIT, "--drop", "area", "age"), "no place for 'age'"),
        (("fti",), "Did you mean 'fit'?"),
        (("show", "houses.csv"), "not a fitline model"),
        (("predict", "model.json"), "--set"),
    ],
)
def test_a_mistake_exits_with_2_and_leaves_nothing(command, arguments, words):
    ran = command(*arguments)
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err
    assert [path.name for path in Path().iterdir()] == ["houses.csv"]


def test_a_failed_prediction_keeps_the_earlier_file(command):
    command(*FIT, "--out", "model.json")
    Path("out.csv").write_text("earlier")
    Path("new.csv").write_text(Path("houses.csv").read_text() + "big,3,10,north,yes,1\n")
    ran = command("predict", "model.json", "new.csv", "--out", "out.csv")
    assert ran.status == 2
    assert "'big'" in ran.err
    assert Path("out.csv").read_text() == "earlier"
    assert len(list(Path().iterdir())) == 4


@pytest.mark.parametrize("name", ["fit", "predict", "evaluate", "show"])
def test_help_has_examples(command, name):
    assert f"  fitline {name} " in command(name, "--help").out


def test_a_closed_pipe_ends_quietly(command):
    command(*FIT, "--out", "model.json")
    reading, writing = os.pipe()
    os.close(reading)
    for arguments in (FIT, ("predict", "model.json", "houses.csv")):
        ran = subprocess.run([*FITLINE, *arguments], stdout=writing, stderr=subprocess.PIPE)
        assert (ran.returncode, ran.stderr) == (141, b"")
    os.close(writing)


def test_ctrl_c_ends_quietly_and_leaves_nothing(tmp_path):
    process = subprocess.Popen(
        [*FITLINE, "fit", "-", "--target", "y", "--out", tmp_path / "model.json"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdin.write(b"x,y\n" + b"1,2\n" * 100_000)  # more than a pipe holds, so it is running
    process.stdin.flush()
    time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].strip() == b""
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())


def test_a_small_fit_loads_no_heavy_library(command):
    script = "import sys; from fitline.cli import run; run(sys.argv[1:]); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script, *FIT], capture_output=True, text=True)
    assert "polars" in ran.stdout.split()
    assert not {"numba", "altair", "pandas", "sklearn", "dask"} & set(ran.stdout.split())
