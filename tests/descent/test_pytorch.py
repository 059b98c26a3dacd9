"""From equal weights, training follows the values that make_pytorch_reference.py recorded."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fitline

REFERENCE = json.loads(Path(__file__).with_name("pytorch_reference.json").read_text())
X = np.array(REFERENCE["x"])
LOSSES = {
    "mse": fitline.MSE,
    "mae": fitline.MAE,
    "huber": lambda reduction: fitline.Huber(0.7, reduction=reduction),
    "binary": fitline.CrossEntropy,
    "softmax": fitline.CrossEntropy,
}


def name(run):
    parts = [run["optimizer"], *run["options"], run["loss"], run["activation"], run["reduction"]]
    return "-".join(map(str, parts))


def prepare(run, dtype="float64"):
    inputs, *hidden, outputs = run["widths"]
    layers = [fitline.Dense(width, run["activation"]) for width in hidden]
    net = fitline.Sequential([*layers, fitline.Dense(outputs)], inputs, dtype=dtype)
    pool = iter(REFERENCE["pool"])
    for array in net.parameters:
        array.flat = [next(pool) for _ in range(array.size)]
    optimizer = getattr(fitline, run["optimizer"])(**run["options"])
    loss = LOSSES[run["loss"]](reduction=run["reduction"])
    return net, optimizer, loss, REFERENCE["targets"][run["loss"]]


def check_fit(run, dtype, tolerance):
    net, optimizer, loss, y = prepare(run, dtype)
    course = {key: REFERENCE[key] for key in ("epochs", "batch_size")}
    history = net.fit(X, y, loss=loss, optimizer=optimizer, shuffle=False, **course)
    assert_allclose(history.loss[9::10], run["every_tenth_loss"], rtol=0, atol=tolerance)
    assert_allclose(net.predict(X[:2]), run["outputs"], rtol=0, atol=tolerance)
    assert_allclose(net.parameters[0][0], run["first_weights"], rtol=0, atol=tolerance)
    assert net.predict(X).dtype == dtype


@pytest.mark.parametrize("run", REFERENCE["runs"], ids=name)
def test_fit_follows_pytorch(run):
    check_fit(run, "float64", 1e-7)


@pytest.mark.parametrize(
    "run", [run for run in REFERENCE["runs"][::2] if run["optimizer"] != "RMSprop"], ids=name
)
def test_float32_follows_it_to_single_precision(run):
    check_fit(run, "float32", 1e-4)


@pytest.mark.parametrize("run", REFERENCE["runs"][::11], ids=name)
def test_the_hand_written_loop_follows_it_too(run):
    net, optimizer, loss, y = prepare(run)
    for _ in range(REFERENCE["epochs"]):
        for xb, yb in fitline.batches(X, y, REFERENCE["batch_size"], shuffle=False):
            optimizer.step(net.parameters, net.gradients(xb, yb, loss=loss)[1])
    assert_allclose(net.predict(X[:2]), run["outputs"], rtol=0, atol=1e-7)
