"""Each loss, once, beside its derivative.

These are plain element-wise functions: NumPy runs them on arrays, and the training kernel compiles
them for single numbers. A residual is prediction minus target, a score is a log-odds, and a slope
is the derivative by the prediction or the score.
"""

from typing import Any

import numpy as np

# One number or an array of them.
Numbers = Any

NAMES = ("mse", "mae", "huber", "cross-entropy")
# Huber's threshold is this many robust scales, and a scale is the median size over NORMAL_MAD.
HUBER_SCALES = 1.345
NORMAL_MAD = 0.6745  # as R rounds it


def squared(residual: Numbers) -> Numbers:
    return residual * residual


def squared_slope(residual: Numbers) -> Numbers:
    return residual + residual


def absolute(residual: Numbers) -> Numbers:
    return np.abs(residual)


def absolute_slope(residual: Numbers) -> Numbers:
    return np.sign(residual)


def huber(residual: Numbers, threshold: float) -> Numbers:
    """Half the square within the threshold, and a straight line beyond it."""
    slope = huber_slope(residual, threshold)
    return slope * (residual - 0.5 * slope)


def huber_slope(residual: Numbers, threshold: float) -> Numbers:
    return np.minimum(np.maximum(residual, -threshold), threshold)


def huber_weight(residual: Numbers, threshold: float) -> Numbers:
    """Slope over residual: a row's weight in reweighted least squares. Needs a threshold over 0."""
    return threshold / np.maximum(np.abs(residual), threshold)


def sigmoid(score: Numbers) -> Numbers:
    """The probability of a log-odds, without overflow and accurate in both tails."""
    small = np.exp(-np.abs(score))
    return np.maximum(small, score >= 0) / (1 + small)


def logistic(score: Numbers, target: Numbers) -> Numbers:
    """Binary cross-entropy, for a target from 0 to 1."""
    return np.maximum(score, 0) - score * target + np.log1p(np.exp(-np.abs(score)))


def logistic_slope(score: Numbers, target: Numbers) -> Numbers:
    return sigmoid(score) - target


def logistic_curvature(score: Numbers) -> Numbers:
    """The second derivative, p(1 - p): a row's weight in a Newton step."""
    small = np.exp(-np.abs(score))
    return small / ((1 + small) * (1 + small))


def softmax_loss(log_total: Numbers, score_of_target: Numbers) -> Numbers:
    """Cross-entropy among several classes. `log_total` is the row's log(sum(exp(scores)))."""
    return log_total - score_of_target


def softmax_slope(log_total: Numbers, score: Numbers, is_target: Numbers) -> Numbers:
    return np.exp(score - log_total) - is_target


def log_totals(scores: Numbers) -> Numbers:
    """`log_total` for each row of a (rows, classes) array, as a column."""
    top = scores.max(axis=1, keepdims=True)
    return top + np.log(np.exp(scores - top).sum(axis=1, keepdims=True))


def softmax(scores: Numbers) -> Numbers:
    """The probabilities of a (rows, classes) array of scores."""
    return np.exp(scores - log_totals(scores))
