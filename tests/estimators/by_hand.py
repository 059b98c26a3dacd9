"""Tables, and their design matrices built without fitline, for the peers to fit."""

import numpy as np
import polars as pl

REAL = {
    "wine": ("winequality-red.csv", ";", "quality"),
    "howell": ("howell_height_weight.csv", ";", "weight"),
    "california": ("california_housing.csv", ",", "median_house_value"),
}


def real(data, name):
    """A real table with no blanks, and its target's name."""
    file, separator, target = REAL[name]
    frame = pl.read_csv(data / "real" / file, separator=separator, infer_schema_length=None)
    return frame.drop_nulls(), target


def shops(rows=600, levels=4, seed=0):
    """Two related numbers, a category, and errors that grow with `a`."""
    rng = np.random.default_rng(seed)
    a, level = rng.normal(size=rows), rng.permutation(rows) % levels
    b = 50 + 10 * (a + rng.normal(size=rows))
    y = 2 * a - 0.1 * b + rng.normal(size=levels)[level] + rng.normal(size=rows) * np.exp(a / 2)
    return pl.DataFrame({"a": a, "b": b, "shop": [f"s{n:04}" for n in level], "y": y})


def design(frame, target, every_level=False):
    """The terms but the intercept, and which of them are numbers."""
    columns, is_number = [], []
    for column in frame.drop(target):
        if column.dtype == pl.String:
            levels = sorted(set(column))[0 if every_level else 1 :]
            columns += [(column == level).to_numpy() for level in levels]
        else:
            columns.append(column.to_numpy())
        is_number += [column.dtype != pl.String] * (len(columns) - len(is_number))
    return np.column_stack(columns).astype(float), np.array(is_number)


def with_constant(frame, target):
    x, _ = design(frame, target)
    return np.column_stack([np.ones(len(x)), x])


def penalized(peer, frame, target, weights=None):
    """The intercept and slopes that a scikit-learn model finds under fitline's convention."""
    x, is_number = design(frame, target, every_level=True)
    spread = np.sqrt(np.atleast_2d(np.cov(x.T, aweights=weights, bias=True)).diagonal())
    scales = np.where(is_number, spread, 1)
    peer.fit(x / scales, frame[target].to_numpy(), sample_weight=weights)
    return np.append([peer.intercept_] * peer.fit_intercept, peer.coef_ / scales)


def figures(model, name="estimate"):
    return model.terms[name].to_numpy()


def kinds(model):
    return {note.kind for note in model.notes}
