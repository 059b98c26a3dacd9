"""The kernel against independent arithmetic: NumPy's forward pass and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fitline import MAE, MSE, CrossEntropy, Dense, FitlineError, Huber, Sequential, losses

ACTIVATIONS = ["relu", "tanh", "sigmoid", "none"]
CASES = {
    "mse": (MSE(), 2, lambda rng, n: rng.normal(size=(n, 2))),
    "sum": (MSE(reduction="sum"), 1, lambda rng, n: rng.normal(size=n)),
    "mae": (MAE(), 1, lambda rng, n: rng.normal(size=n)),
    "huber": (Huber(0.6), 1, lambda rng, n: rng.normal(size=n)),
    "binary": (CrossEntropy(), 1, lambda rng, n: rng.integers(2, size=n)),
    "softmax": (CrossEntropy(), 5, lambda rng, n: rng.integers(5, size=n)),
}


def slope_along(net, loss, x, y, directions, step=1e-6):
    start, values = [array.copy() for array in net.parameters], []
    for sign in (1, -1, 0):
        net.parameters = [at + sign * step * way for at, way in zip(start, directions, strict=True)]
        values.append(loss(net.predict(x), y))
    return (values[0] - values[1]) / (2 * step)


@pytest.mark.parametrize("activation", [None, *ACTIVATIONS])
@pytest.mark.parametrize("case", CASES)
def test_finite_differences_confirm_every_gradient(case, activation):
    loss, outputs, draw = CASES[case]
    rng = np.random.default_rng(0)
    hidden = [Dense(5, activation), Dense(3, activation)] if activation else []
    net = Sequential([*hidden, Dense(outputs)], inputs=4, seed=1)
    x, y = rng.normal(size=(9, 4)), draw(rng, 9)
    value, gradients = net.gradients(x, y, loss=loss)
    assert value == pytest.approx(loss(net.predict(x), y), rel=1e-12)
    for index, gradient in enumerate(gradients):
        for place in np.ndindex(gradient.shape):
            directions = [np.zeros_like(array) for array in gradients]
            directions[index][place] = 1
            assert gradient[place] == pytest.approx(
                slope_along(net, loss, x, y, directions), abs=1e-7
            )


@given(
    widths=st.lists(
        st.sampled_from([1, 3, 4, 8, 9, 16, 17, 33, 50, 64, 81, 128]), min_size=2, max_size=4
    ),
    rows=st.sampled_from([1, 3, 4, 7, 31, 33, 129, 300]),
    activation=st.sampled_from(ACTIVATIONS),
)
def test_any_shape_in_both_precisions(widths, rows, activation):
    rng = np.random.default_rng(rows)
    layers = [Dense(width, activation) for width in widths[1:]]
    net, single = (Sequential(layers, widths[0], dtype=kind) for kind in ("float64", "float32"))
    x, y = rng.normal(size=(rows, widths[0])), rng.normal(size=(rows, widths[-1]))
    value, gradients = net.gradients(x, y)
    assert value == pytest.approx(MSE()(net.predict(x), y), rel=1e-12)
    directions = [rng.normal(size=array.shape) for array in gradients]
    expected = slope_along(net, MSE(), x, y, directions, step=1e-8)
    assert sum(map(np.vdot, gradients, directions)) == pytest.approx(expected, abs=1e-6)
    for rough, fine in zip(single.gradients(x, y)[1], gradients, strict=True):
        assert_allclose(rough, fine, atol=1e-5)


@pytest.mark.parametrize("activation", ["tanh", "sigmoid"])
@pytest.mark.parametrize("x", [-1e4, -30, -3.3, -1e-9, 0.17, 0.35, 12, 800])
def test_activations_are_accurate_everywhere(activation, x):
    net = Sequential([Dense(1, activation)], 1)
    net.parameters = [[[1]], [0]]
    assert net.gradients([x], [0], "mae")[0] == pytest.approx(
        abs(net.predict([x]).item()), 1e-14, 1e-30
    )


def test_a_weight_counts_like_repeated_rows():
    x, y, times = np.random.default_rng(0).normal(size=(4, 2)), np.array([0, 1, 2, 1]), [1, 3, 0, 2]
    for layers, loss in [([Dense(1)], "mse"), ([Dense(4, "tanh"), Dense(3)], "cross-entropy")]:
        net = Sequential(layers, 2)
        value, gradients = net.gradients(x, y, loss, weights=times)
        repeated = net.gradients(np.repeat(x, times, axis=0), np.repeat(y, times), loss)
        assert value == pytest.approx(repeated[0])
        assert_allclose(gradients[0], repeated[1][0])


def test_a_last_sigmoid_is_not_applied_twice():
    x, y = [[0.5], [-2.0], [900.0]], [1, 0, 0]
    plain, squashed = (Sequential([Dense(1, name)], 1) for name in ("none", "sigmoid"))
    assert squashed.gradients(x, y, "cross-entropy")[0] == plain.gradients(x, y, "cross-entropy")[0]


def test_losses_by_themselves():
    predictions, targets = [1, 2, 5], [[1], [4], [4.5]]
    assert MSE(reduction="sum")(predictions, targets) == 4.25
    assert MAE()(predictions, targets) == pytest.approx(2.5 / 3)
    assert Huber(1, reduction="sum")(predictions, targets) == 1.625
    assert CrossEntropy()([0, 1000], [1, 0]) == pytest.approx((np.log(2) + 1000) / 2)
    assert CrossEntropy()([[900, 900, 900]], [[0, 1, 0]]) == pytest.approx(np.log(3))
    with pytest.raises(FitlineError, match="3 predictions and 1 targets"):
        MSE()(predictions, [1])


def test_reweighting_factors_match_their_slopes():
    at = np.array([-40, -2, 0.3, 5])
    assert_allclose(losses.huber_weight(at, 1.5) * at, losses.huber_slope(at, 1.5))
    rise = losses.logistic_slope(at + 1e-5, 0) - losses.logistic_slope(at - 1e-5, 0)
    assert_allclose(losses.logistic_curvature(at), rise / 2e-5, rtol=1e-6)
