"""Models that earlier releases saved open whole, and say what they said then."""

import json
from pathlib import Path

import pytest

import fitline
from fitline.cli import run
from fitline.results.model_file import VERSION

SAVED = Path(__file__).with_name("saved")
MODELS = sorted(SAVED.glob("*/*.json"))


def nearly(row):
    return {k: pytest.approx(v, rel=1e-9) if isinstance(v, float) else v for k, v in row.items()}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_still_says_the_same(path):
    expected, model = json.loads(path.with_suffix(".expected").read_text()), fitline.load(path)
    rows = model.predict_table(SAVED / "rows.csv").to_dicts()
    assert rows == list(map(nearly, expected.pop("rows_predicted")))
    found, terms = json.loads(json.dumps(model.to_dict())), expected.pop("terms")
    assert found["terms"][: len(terms)] == list(map(nearly, terms))
    assert {key: found[key] for key in expected} == expected
    assert run(["show", str(path)]) == 0


def test_every_version_has_its_models():
    assert {path.parent.name for path in MODELS} == {f"version-{n + 1}" for n in range(VERSION)}
