import json
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fitline
from fitline import FitlineError


@pytest.fixture(scope="module")
def table(houses):
    gaps = pl.int_range(pl.len()) % 9 > 0
    return pl.read_csv(houses).with_columns(pl.when(gaps).then("age"))


@pytest.fixture
def saved(table, tmp_path):
    model = fitline.fit(table, formula="log(price) ~ log(area) + age * district + garden")
    model.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_a_loaded_model_is_the_same_model(table, tmp_path):
    model = fitline.fit(table, "price", degree=2)
    model.save(tmp_path / "model.json")
    loaded = fitline.load(tmp_path / "model.json")
    assert loaded.to_dict() == model.to_dict()
    for interval in ("classical", "conformal"):
        tables = (each.predict_table(table, interval=interval) for each in (model, loaded))
        assert next(tables).equals(next(tables))


def test_the_file_holds_no_rows_and_does_not_grow_with_them(tmp_path):
    generator, sizes = np.random.default_rng(0), []
    for rows in (100, 1_000_000):
        x = generator.normal(size=(rows, 3))
        y = x.sum(axis=1) + generator.normal(size=rows)
        fitline.fit(x, y).save(tmp_path / "model.json")
        numbers = []
        json.loads((tmp_path / "model.json").read_text(), parse_float=numbers.append)
        assert not np.isin(np.array(numbers, dtype=float), np.append(x, y)).any()
        sizes.append((tmp_path / "model.json").stat().st_size)
    assert sizes[1] < 1.25 * sizes[0]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"version":1', '"version":999'), "newer fitline"),
        (lambda text: text.replace('"function":"log"', '"function":"eval"'), "unknown function"),
        (lambda text: "", "not a fitline model"),
        (lambda text: '{"some": "other file"}', "not a fitline model"),
    ],
)
def test_a_bad_file_gets_a_clear_error(saved, damage, words):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(FitlineError, match=words):
        fitline.load(saved)


def test_a_confusion_matrix_must_be_square(tmp_path):
    tree = json.loads((Path(__file__).parent / "saved/version-1/softmax.json").read_text())
    tree["model"]["scores"]["held_out"]["confusion"] = 7
    (tmp_path / "model.json").write_text(json.dumps(tree))
    with pytest.raises(FitlineError, match="damaged"):
        fitline.load(tmp_path / "model.json")


def damaged(tree, chance):
    """A copy of a JSON tree with one part removed or replaced."""
    if not isinstance(tree, dict | list) or not tree or chance.random() < 0.08:
        return chance.choice([None, 0, -1, 7, 1e308, 2**62, "", "area", [], {}, [0], True])
    copy = tree.copy()
    key = chance.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if chance.random() < 0.08:
        del copy[key]
    else:
        copy[key] = damaged(tree[key], chance)
    return copy


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_damage_is_refused_or_harmless(saved, table):
    from fitline.cli.summary import print_everything

    tree, chance, refused = json.loads(saved.read_text()), random.Random(0), 0
    for _ in range(300):
        saved.write_text(json.dumps({**tree, "model": damaged(tree["model"], chance)}))
        try:
            model = fitline.load(saved)
            print_everything(model.result)
            assert len(model.predict_table(table[:10])) == 10
        except FitlineError:
            refused += 1
    assert refused > 150
