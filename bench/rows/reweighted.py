"""Logistic, softmax and Huber fits beside scikit-learn.

Coefficients must agree to 1e-5 of the largest. scikit-learn's default tolerance does not get
there, so it runs at the loosest power of ten that does, found before the clock starts. On two
tables its L-BFGS stops short at any tolerance, and there 1e-4 is enough.
"""

import warnings
from functools import partial

import numpy as np
import polars as pl

import fitline
from bench.harness import Contest

AGREEMENT, ROUGH_AGREEMENT = 1e-5, 1e-4


def features(rows, columns, correlation):
    """Unit normal columns, each correlated with its neighbour, and a linear signal."""
    generator = np.random.default_rng(0)
    x = generator.standard_normal((rows, columns))
    for column in range(1, columns if correlation else 0):
        x[:, column] = correlation * x[:, column - 1] + (1 - correlation**2) ** 0.5 * x[:, column]
    return generator, x, x @ generator.standard_normal(columns) * 2 / columns**0.5


def two_classes(rows, columns, correlation=0.0):
    generator, x, signal = features(rows, columns, correlation)
    return x, (signal + 0.5 + generator.logistic(size=rows) > 0).astype(float)


def estimates(*arguments, **options):
    return lambda: fitline.fit(*arguments, **options).terms["estimate"].to_numpy()


def coefficients(make, x, y, tolerance):
    with warnings.catch_warnings(action="ignore"):
        model = make(tol=tolerance, max_iter=10_000).fit(x, y)
    return np.column_stack([np.ravel(model.intercept_), np.atleast_2d(model.coef_)]).ravel()


def beside(ours, makers, x, y, target=None, runs=5, agreement=AGREEMENT):
    answer, peers = ours(), {}
    for name, make in makers.items():
        for tolerance in 10.0 ** -np.arange(4, 13):
            peer = partial(coefficients, make, x, y, tolerance)
            if np.abs(peer() - answer).max() <= agreement * np.abs(answer).max():
                break
        peers[f"{name}, tol {tolerance:g}"] = peer
    return Contest(ours, peers, target, agreement, runs=runs)


def unpenalized(*solvers):
    from sklearn.linear_model import LogisticRegression

    return {solver: partial(LogisticRegression, C=np.inf, solver=solver) for solver in solvers}


def logistic(rows, columns, correlation=0.0, target=None, cv=0):
    x, y = two_classes(rows, columns, correlation)
    solvers = ("lbfgs",) if target else ("lbfgs", "newton-cholesky")
    return beside(estimates(x, y, cv=cv), unpenalized(*solvers), x, y, target)


def softmax(rows, columns, classes):
    generator, x, _ = features(rows, columns, 0.5)
    scores = x @ generator.standard_normal((columns, classes)) / columns**0.5
    y = (scores + generator.gumbel(size=scores.shape)).argmax(axis=1)
    ours = estimates(x, y, loss="cross-entropy", cv=0)
    return beside(ours, unpenalized("lbfgs", "newton-cholesky"), x, y, runs=3)


def logistic_with_categories(rows, columns, levels):
    """scikit-learn is handed its indicators ready made, as a sparse matrix."""
    from scipy import sparse

    generator, x, signal = features(rows, columns, 0.0)
    frame, parts = pl.DataFrame(x), [sparse.csr_array(x)]
    for count in levels:
        codes = generator.integers(count, size=rows)
        signal = signal + generator.normal(0, 0.5, count)[codes]
        labels = pl.Series([f"n{level:04}" for level in range(count)]).gather(codes)
        frame = frame.with_columns(labels.alias(f"of {count}"))
        parts.append(sparse.eye_array(count, format="csr")[codes][:, 1:])
    y = (signal + generator.logistic(size=rows) > 0).astype(float)
    design = sparse.hstack(parts, format="csr")
    peers = unpenalized("lbfgs", "newton-cholesky")
    return beside(estimates(frame, y, cv=0), peers, design, y, runs=3, agreement=ROUGH_AGREEMENT)


def logistic_path(rows, columns, penalty):
    """Five folds over a path. The answers are the two models' log losses on the training rows.

    scikit-learn tries its default ten strengths at its default tolerance, and fitline over 30.
    """
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.metrics import log_loss

    x, y = two_classes(rows, columns, 0.5)
    solver, ratio = ("lbfgs", 0) if penalty == "ridge" else ("liblinear", 1)

    def peer():
        with warnings.catch_warnings(action="ignore"):
            model = LogisticRegressionCV(solver=solver, l1_ratios=[ratio], scoring="neg_log_loss")
            return log_loss(y, model.fit(x, y).predict_proba(x))

    return Contest(
        lambda: fitline.fit(x, y, penalty=penalty).scores["train"]["log_loss"],
        {f"LogisticRegressionCV, {solver}": peer},
        tolerance=1e-3,
        runs=1,
    )


def huber(rows, columns, correlation=0.0, target=None, cv=0, agreement=AGREEMENT):
    """HuberRegressor has another rule for the scale, so it gets the epsilon at which its threshold
    is ours: both then minimize the same loss."""
    from sklearn.linear_model import HuberRegressor

    generator, x, signal = features(rows, columns, correlation)
    y = signal + generator.standard_t(3, rows) + 10 * (generator.random(rows) < 0.05)
    model = fitline.fit(x, y, loss="huber", cv=0)
    clipped = np.minimum(np.abs(y - model.predict(x)) / model.statistics["huber_threshold"], 1)
    make = partial(HuberRegressor, epsilon=np.mean(clipped**2) ** -0.5, alpha=0.0)
    ours = estimates(x, y, loss="huber", cv=cv)
    return beside(ours, {"HuberRegressor": make}, x, y, target, agreement=agreement)


# In the five-fold rows, the peer still fits once.
ROWS = {
    "logistic": partial(logistic, 200_000, 30, target=2),
    "logistic-correlated": partial(logistic, 200_000, 30, 0.8, target=2),
    "logistic-five-fold": partial(logistic, 200_000, 30, cv=5),
    "logistic-tall": partial(logistic, 2_000_000, 5),
    "logistic-wide": partial(logistic, 20_000, 500, 0.5),
    "logistic-categories": partial(logistic_with_categories, 200_000, 10, (5, 50, 300)),
    "logistic-ridge-path": partial(logistic_path, 200_000, 30, "ridge"),
    "logistic-lasso-path": partial(logistic_path, 200_000, 30, "lasso"),
    "softmax": partial(softmax, 200_000, 30, 5),
    "huber": partial(huber, 200_000, 30, target=3),
    "huber-five-fold": partial(huber, 200_000, 30, cv=5),
    "huber-tall": partial(huber, 1_000_000, 5),
    "huber-wide": partial(huber, 20_000, 300, 0.5, agreement=ROUGH_AGREEMENT),
}
