import csv
import io

import numpy as np
import polars as pl
import pytest

import fitline
from fitline import FitlineError


@pytest.fixture(scope="module")
def line():
    return fitline.fit({"a": [1, 2, 3, 4], "b": [1, 0, 2, 5], "y": [11, 20, 32, 45]}, "y")


def test_columns_match_by_name_and_extra_ones_pass_through(line):
    rows = line.predict_table({"b": [7], "id": ["007"], "a": [1]})
    assert rows.columns == ["b", "id", "a", "prediction", "low", "high", "note"]
    assert rows.row(0)[:4] == (7, "007", 1, pytest.approx(17))
    with pytest.raises(FitlineError, match="needs 'a'"):
        line.predict({"b": [7]})


def test_an_unseen_level_gets_the_mean_effect_and_a_note():
    model = fitline.fit({"g": list("aabb"), "y": [1, 3, 10, 12]}, "y", penalty="none")
    rows = model.predict_table({"g": ["c", "a"]})
    assert rows["prediction"].to_list() == pytest.approx([6.5, 2])
    assert "not seen in training" in rows["note"][0]
    assert rows["note"][1] is None


def test_an_empty_line_is_a_row_with_a_note(tmp_path):
    model = fitline.fit({"x": [1, 2, 3, 4], "y": [2, 4, 6, 8]}, "y")
    (tmp_path / "new.csv").write_text("x\n1\n\n3\n")
    rows = model.predict_table(tmp_path / "new.csv")
    assert rows["prediction"].to_list() == pytest.approx([2, 5, 6])
    assert rows["note"].is_null().to_list() == [True, False, True]


def test_an_input_far_out_of_range_is_predicted_with_a_note(line):
    rows = line.predict_table({"a": [400, 4.5], "b": [1, 1]})
    assert rows["prediction"].to_list() == pytest.approx([4001, 46])
    assert "a is far outside" in rows["note"][0]
    assert rows["note"][1] is None


def test_no_cell_that_is_written_is_a_formula(line):
    cells = ["=1+1", "+cmd|x", "@SUM(A1)", "-2+3", "-2.5", "-12%", "plain"]
    written = io.BytesIO()
    line.write_predictions({"=name": cells, "a": [1] * 7, "b": [1] * 7}, written)
    found = [row[0] for row in csv.reader(io.StringIO(written.getvalue().decode()))]
    assert found == ["'=name", "'=1+1", "'+cmd|x", "'@SUM(A1)", "'-2+3", "-2.5", "-12%", "plain"]


def test_an_interval_that_cannot_apply_is_refused(houses):
    ridge = fitline.fit(houses, "price", penalty="ridge")
    with pytest.raises(FitlineError, match="Use --interval conformal"):
        ridge.predict_table(houses, interval="classical")
    with pytest.raises(FitlineError, match="between 0 and 1"):
        ridge.predict_table(houses, level=95)


def test_conformal_intervals_cover_each_fifth_of_california(data):
    table, coverage = pl.read_csv(data / "real/california_housing.csv"), []
    for seed in range(5):
        shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
        model = fitline.fit(shuffled[5000:], "median_house_value")
        rows = model.predict_table(shuffled[:5000]).sort("prediction")
        covered = rows["median_house_value"].is_between(rows["low"], rows["high"]).to_numpy()
        coverage.append(covered.reshape(5, -1).mean(axis=1))
    by_fifth = np.mean(coverage, axis=0)
    assert ((by_fifth > 0.93) & (by_fifth < 0.97)).all(), by_fifth


def test_evaluate_counts_the_rows_that_it_cannot_score(line):
    scores = line.evaluate({"a": [1, 2, 3], "b": [0, 0, 0], "y": [13, None, 26]})
    assert scores["rows"] == {"read": 3, "used": 2}
    assert (scores["mae"], scores["rmse"]) == pytest.approx((3.5, 12.5**0.5))
    with pytest.raises(FitlineError, match="one of the model's features"):
        line.evaluate({"a": [1], "b": [0]}, target="a")


def test_a_weighted_fit_covers_new_rows_of_any_weight():
    generator = np.random.default_rng(0)
    x, w = generator.normal(size=4400), generator.choice([1, 100], 4400)
    table = pl.DataFrame({"x": x, "w": w, "y": x + generator.normal(size=4400) / np.sqrt(w)})
    model = fitline.fit(table[:400], "y", weights="w")
    for kind in (None, "classical"):
        rows = model.predict_table(table[400:], interval=kind)
        assert 0.9 < rows["y"].is_between(rows["low"], rows["high"]).mean() < 0.98
