from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import fitline

HOUSES = Path(__file__).parents[2] / "examples" / "houses.csv"
KINDS = {
    "least squares": {"target": "price"},
    "one column": {"target": "price", "features": ["area"], "degree": 2},
    "lasso": {"target": "price", "penalty": "lasso"},
    "huber": {"target": "price", "loss": "huber"},
    "logistic": {"target": "garden"},
    "softmax": {"target": "district"},
    "formula": {"formula": "log(price) ~ log(area) * district + age"},
    "descent": {"target": "price", "features": ["area"], "optimizer": "sgd", "epochs": 30},
    "network": {"target": "price", "hidden": [16, 4], "epochs": 5},
}


@pytest.fixture(scope="session")
def houses():
    return pl.read_csv(HOUSES)


@pytest.fixture(scope="session")
def model_of():
    return cache(lambda kind: fitline.fit(HOUSES, **KINDS[kind]))


@pytest.fixture(scope="session")
def column():
    """One field of a chart's dataset, as an array."""
    return lambda chart, dataset, key: np.array([row[key] for row in chart.datasets[dataset]])


@pytest.fixture(scope="session")
def texts():
    """Every text that an SVG draws."""

    def drawn(svg):
        nodes = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
        return [" ".join(node.itertext()).strip() for node in nodes]

    return drawn
