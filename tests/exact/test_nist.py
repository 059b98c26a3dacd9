"""NIST's certified linear problems, with default options."""

import json
from decimal import Decimal

import pytest

import fitline

PROBLEMS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Longley", "Filip"]
PROBLEMS += [f"Wampler{number}" for number in range(1, 6)]


def digits(found, certified):
    """Correct digits in the worst figure; the error is absolute where the certified value is 0."""
    pairs = zip(map(Decimal, found), map(Decimal, certified), strict=True)
    worst = max(abs(ours - true) / (abs(true) or 1) for ours, true in pairs)
    return float(-worst.log10()) if worst else 16


@pytest.mark.parametrize("name", PROBLEMS)
def test_certified_digits(data, name):
    certified = json.loads((data / "nist/certified.json").read_text())[name]
    model = fitline.fit(
        data / f"nist/{name}.csv",
        "y",
        degree=certified["degree"],
        no_intercept=not certified["intercept"],
    )
    assert digits(model.terms["estimate"], certified["estimates"]) >= 13
    assert digits(model.terms["std_error"], certified["std_errors"]) >= 10
    assert digits([model.statistics["residual_sd"]], [certified["residual_sd"]]) >= 10
    r2 = model.statistics.get("uncentred_r2", model.scores["train"]["r2"])
    assert digits([r2], [certified["r_squared"]]) >= 10


def test_powers_in_a_formula_are_as_precise_as_degree(data):
    certified = json.loads((data / "nist/certified.json").read_text())["Filip"]
    powers = " + ".join(f"I(x^{power})" for power in range(2, 11))
    model = fitline.fit(data / "nist/Filip.csv", formula=f"y ~ x + {powers}")
    assert digits(model.terms["estimate"], certified["estimates"]) >= 13
