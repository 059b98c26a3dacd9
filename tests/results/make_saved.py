"""Adds a model of each kind to saved/, with what it says. Run it when the format gains a version.

A file that is there already is left alone: it stands for a user's model from that release.
"""

import json
from pathlib import Path

import polars as pl

import fitline
from fitline.results.model_file import VERSION

SAVED = Path(__file__).with_name("saved")
KINDS = {
    "least-squares": {"degree": 2, "drop": "shop"},
    "formula": {"formula": "log(price) ~ log(area) * garden + age:district + sold"},
    "weighted-hc3": {"weights": "rooms", "errors": "hc3", "drop": "shop", "missing": "drop"},
    "wide-category": {"features": "area,shop", "penalty": "none"},
    "ridge": {"penalty": "ridge", "drop": "shop"},
    "lasso": {"penalty": "lasso", "drop": "shop", "test_size": 0.2},
    "huber": {"loss": "huber", "drop": "shop"},
    "mae": {"loss": "mae", "drop": "shop", "no_intercept": True},
    "logistic": {"target": "garden", "features": "area,age,price"},
    "softmax": {"target": "district", "features": "area,age,price"},
    "descent": {"optimizer": "adam", "epochs": 5, "drop": "shop"},
    "network": {"hidden": "4,3", "epochs": 5, "drop": "shop"},
    "class-network": {"hidden": "4", "epochs": 5, "target": "district", "drop": "shop"},
}


def typed_table():
    """The synthetic houses as text, with a unit, blanks, dates and a category of many levels."""
    row = pl.int_range(pl.len())
    return pl.read_csv(Path(__file__).parents[2] / "examples/houses.csv").with_columns(
        area=pl.format("{}平米", "area"),
        age=pl.when(row % 4 > 0).then("age"),
        sold=(pl.date(2020, 1, 1) + pl.duration(days=row * 37 % 900)).dt.strftime("%d/%m/%Y"),
        shop=pl.format("s{}", row % 510),
    )


if __name__ == "__main__":
    folder, table = SAVED / f"version-{VERSION}", typed_table()
    folder.mkdir(parents=True, exist_ok=True)
    if not (rows := SAVED / "rows.csv").exists():
        table[:4].write_csv(rows)
    for kind, options in KINDS.items():
        if not (path := folder / f"{kind}.json").exists():
            model = fitline.fit(table, **{"target": "price", **options})
            model.save(path)
            said = {"rows_predicted": model.predict_table(rows).to_dicts(), **model.to_dict()}
            said["terms"] = said["terms"][:30]
            path.with_suffix(".expected").write_text(json.dumps(said) + "\n")
