"""R's answers, and the checks that the reweighted fits' tests share."""

import json
from pathlib import Path

import numpy as np
import polars as pl

from fitline.passes.split import Split

HOUSES = Path(__file__).parents[2] / "examples" / "houses.csv"
FROM_R = json.loads(Path(__file__).with_name("reweighted_reference.json").read_text())
HOUSE_OPTIONS = {
    "houses": {},
    "houses_weighted": {"weights": "rooms"},
    "houses_no_intercept": {"no_intercept": True},
}


def folds_of(frame):
    """The training and the held-out rows of each default fold."""
    groups = Split(seed=0, parts=5).assign(0, len(frame), None)
    return [(frame.filter(groups != fold), frame.filter(groups == fold)) for fold in range(5)]


def with_classes(frame, classes=2, seed=1):
    """The table with its numeric `y` turned into noisy classes of equal size."""
    noisy = frame["y"].to_numpy() + 2 * np.random.default_rng(seed).logistic(size=len(frame))
    places = np.argsort(np.argsort(noisy)) * classes // len(frame)
    return frame.with_columns(y=pl.Series([f"c{place}" for place in places]))


def message(model, kind):
    return next(note.message for note in model.notes if note.kind == kind)
