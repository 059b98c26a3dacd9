"""The charts whose rows are replaced as training runs."""

import json

import numpy as np
import pytest

from fitline import losses
from fitline.charts import bundle
from fitline.charts.learning import Run, loss_rows
from fitline.charts.lesson import lesson_chart
from fitline.charts.network import network_rows
from fitline.charts.stage import Stage
from fitline.charts.surface import surface_of

RNG = np.random.default_rng(0)
X = RNG.normal(3, 1, 200)
Y = 2 * X - 1 + RNG.normal(size=200)


@pytest.fixture
def stage():
    return Stage.of_arrays(X, Y, ["x"], "y")


def test_a_frame_replaces_only_the_line(stage):
    frame = stage.fit_rows(stage.line([2.0], -1.0))
    assert list(frame) == ["line"]
    assert all(row["y"] == pytest.approx(2 * row["x"] - 1, abs=1e-3) for row in frame["line"])
    spec = stage.fit_chart().spec(width="container", titled=False, filled=False)
    assert spec["datasets"] == {"band": [], "points": [], "exact": [], "line": []}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("runaway", [1e30, 1e308, np.inf, np.nan])
def test_a_diverging_run_still_gives_json(stage, runaway):
    line = stage.line([runaway], -runaway)
    path = [(0, 0), stage.surface.position(line)]
    curve = loss_rows([Run("a", [1.0, runaway] * 500)])
    json.dumps([stage.fit_rows(line), stage.surface.rows({"a": path}), curve], allow_nan=False)


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
def test_a_ring_joins_lines_of_equal_loss(stage, loss):
    of_residuals = {"mse": losses.squared, "mae": losses.absolute}.get(
        loss, lambda residuals: losses.huber(residuals, 1.0)
    )

    def height(row):
        return of_residuals(row["x"] * X + row["y"] - Y).mean()

    found = surface_of(stage.sample, stage.exact, loss, 1.0).rows({"a": [(0, 0), (1, 3), (3, -4)]})
    lowest = height(found["lowest"][0])
    rises = [height(row) - lowest for row in found["contours"] if row["level"] == 0]
    assert min(rises) > 0 and max(rises) / min(rises) < 1.1


def test_contours_are_sent_again_only_when_the_view_changes(stage):
    surface = stage.surface
    assert "contours" in surface.rows({"a": [(0, 0)]})
    assert "contours" not in surface.rows({"a": [(0, 0), (1, 0)]})
    assert "contours" in surface.rows({"a": [(0, 0), (1, 0)]}, whole=True)
    assert "contours" in surface.rows({"a": [(0, 0), (50, 0)]})


def test_long_runs_are_averaged_and_keep_their_ends_and_colours():
    curve = 1 / np.arange(1, 100_001)
    found = loss_rows([Run("a", curve, colour=5), Run("b", [3, 0, 1], [4, 2, 2])], exact=1e-5)
    first = [row for row in found["losses"] if row["series"] == 5]
    assert len(first) <= 400 and first[0]["y"] == 1
    assert (first[-1]["x"], first[-1]["y"]) == (100_000, pytest.approx(1e-5))
    assert [row["x"] for row in found["losses"] if row["series"] == 1] == [1, 3]  # log(0)
    assert len(found["validation"]) == 3 and found["exact"][0]["y"] == 1e-5
    assert not loss_rows([Run("a", [1.0])], exact=1e-30)["exact"]


def test_a_network_shows_each_weight_with_its_sign(model_of):
    result = model_of("network").result
    found = network_rows(result.predictor, result.blueprint)
    labels = [row["text"] for row in found["layers"]]
    assert labels == ["9 inputs", "16 relu|12 shown", "4 relu", "1 output"]
    assert len(found["weights"]) == 9 * 12 + 12 * 4 + 4
    signs = [row["series"] for row in found["weights"][-4:]]
    assert signs == (result.predictor.rest[-2][0] < 0).tolist()


def test_a_lesson_is_one_picture(texts):
    chart = lesson_chart("Title", X, Y, ["x"], "y", [((0.0,), 0.0), ((2.0,), -1.0)], [1.0])
    drawn = texts(chart.to_svg())
    assert {"Title", "y against x", "Loss by epoch", "w, the slope of x"} <= set(drawn)


def test_the_bundle_is_built_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    built = bundle.javascript.__wrapped__()
    (kept,) = (tmp_path / "fitline").iterdir()
    assert b"window.vegaEmbed" in built and kept.read_bytes() == built
    kept.write_bytes(b"kept")
    assert bundle.javascript.__wrapped__() == b"kept"


def test_a_line_along_one_of_several_columns_holds_the_others_at_their_means():
    other = RNG.normal(10, 1, 200)
    stage = Stage.of_arrays(np.column_stack([other, X]), Y, ["other", "x"], "y")
    assert stage.columns == ["x", "other"]
    for row in stage.along("x").fit_rows(stage.line([3.0, 2.0], 1.0))["line"]:
        assert row["y"] == pytest.approx(1 + 3 * other.mean() + 2 * row["x"], abs=1e-3)


def test_the_axes_take_in_the_starting_line_within_reason(stage):
    def bottom(intercept):
        chart = stage.starting_at(stage.line([0.0], intercept)).fit_chart()
        return chart.layers[1]["encoding"]["y"]["scale"]["domain"][0]

    assert -15 < bottom(-10.0) < -10 and bottom(-1e6) > -40
