import numpy as np
import pytest
from numpy.testing import assert_allclose

import fitline
from fitline.exact import gathering


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"penalty": "ridge", "weights": "w", "no_intercept": True},
        {"penalty": "elastic-net", "alpha": 0.1, "test_size": 0.2},
        {"target": "g", "penalty": "ridge", "alpha": 0.1},
    ],
)
def test_keeping_the_rows_gives_the_fit_of_their_moments(options, monkeypatch):
    generator = np.random.default_rng(0)
    table = {f"x{j}": generator.normal(j, 1 + j, 40) for j in range(220)}
    table |= {"g": generator.choice(list("abc"), 40), "w": generator.uniform(1, 2, 40)}
    table["y"] = 3 * table["x0"] + generator.normal(size=40)
    from_rows = fitline.fit(table, **{"target": "y", **options})
    monkeypatch.setattr(gathering, "is_short", lambda rows, basis: False)
    from_moments = fitline.fit(table, **{"target": "y", **options})
    assert_allclose(from_rows.terms["estimate"], from_moments.terms["estimate"], 1e-6, 1e-10)
    score = "log_loss" if from_rows.classes else "rmse"
    assert from_rows.scores["held_out"][score] == pytest.approx(
        from_moments.scores["held_out"][score]
    )
    assert from_rows.diagnostics["importance"] == pytest.approx(
        from_moments.diagnostics["importance"]
    )
