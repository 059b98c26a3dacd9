"""How well predictions match the target, as sums that merge over blocks."""

from dataclasses import dataclass

import numpy as np

from fitline import losses
from fitline.block import Floats
from fitline.design.terms import Target
from fitline.results.result import Result, Scores, defined

_SCORE_OF_LOSS = {"mae": "mae", "cross-entropy": "log_loss"}


@dataclass(frozen=True)
class ErrorTally:
    weight: float = 0.0
    mean: float = 0.0
    spread: float = 0.0  # the target's sum of squares about its mean
    squared: float = 0.0
    absolute: float = 0.0

    def __add__(self, other: "ErrorTally") -> "ErrorTally":
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0.0
        return ErrorTally(
            weight,
            self.mean + gap * share,
            self.spread + other.spread + gap * gap * self.weight * share,
            self.squared + other.squared,
            self.absolute + other.absolute,
        )

    def scores(self) -> Scores:
        return {
            "rmse": defined(np.sqrt(self.squared / self.weight)),
            "mae": defined(self.absolute / self.weight),
            "r2": defined(1 - self.squared / self.spread) if self.spread else None,
        }


@dataclass(frozen=True)
class ClassTally:
    confusion: Floats  # the weight of each actual class (row) and predicted class (column)
    log_loss: float

    def __add__(self, other: "ClassTally") -> "ClassTally":
        return ClassTally(self.confusion + other.confusion, self.log_loss + other.log_loss)

    def scores(self) -> Scores:
        weight, whole = self.confusion.sum(), (self.confusion % 1 == 0).all()
        return {
            "accuracy": float(np.trace(self.confusion) / weight),
            "log_loss": defined(self.log_loss / weight),
            "confusion": (self.confusion.astype(int) if whole else self.confusion).tolist(),
        }


Tally = ErrorTally | ClassTally


def merged(a: Tally, b: Tally) -> Tally:
    return a + b  # type: ignore[operator]  # a model's tallies are all of one kind


def tally(target: Target, outputs: Floats, actual: Floats, weights: Floats | None) -> Tally:
    """Score a predictor's outputs. A transformed target is scored in its own units."""
    weights = np.ones(len(actual)) if weights is None else weights
    if target.classes:
        count, classes = len(target.classes), actual.astype(np.intp)
        cells = np.bincount(classes * count + likeliest(outputs), weights, count * count)
        confusion = cells.reshape(count, count).astype(float)
        return ClassTally(confusion, float(weights @ log_losses(outputs, actual)))
    if not len(actual):
        return ErrorTally()
    actual = target.restore(actual)
    residuals, weight = target.restore(outputs[:, 0]) - actual, float(weights.sum())
    mean = float(actual[0] + weights @ (actual - actual[0]) / weight)
    with np.errstate(over="ignore"):
        parts = (actual - mean) ** 2, losses.squared(residuals), losses.absolute(residuals)
    return ErrorTally(weight, mean, *(float(weights @ part) for part in parts))


def training_loss(result: Result) -> float | None:
    """The mean loss of the training rows. The scores hold none for Huber's loss."""
    scores, loss = result.scores["train"] or {}, result.method.loss
    if loss == "mse":
        return None if scores.get("rmse") is None else float(scores["rmse"] ** 2)
    return scores.get(_SCORE_OF_LOSS.get(loss, ""))


def likeliest(outputs: Floats) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    return (outputs[:, 0] > 0).astype(np.intp) if outputs.shape[1] == 1 else outputs.argmax(axis=1)


def probabilities(outputs: Floats) -> Floats:
    if outputs.shape[1] == 1:
        return np.asarray(losses.sigmoid(outputs * [-1, 1]))
    return np.asarray(losses.softmax(outputs))


def log_losses(outputs: Floats, actual: Floats) -> Floats:
    if outputs.shape[1] == 1:
        return np.asarray(losses.logistic(outputs[:, 0], actual))
    chosen = outputs[np.arange(len(actual)), actual.astype(np.intp)]
    return np.asarray(losses.softmax_loss(losses.log_totals(outputs)[:, 0], chosen))


def auc(scores: Floats, actual: Floats, weights: Floats | None) -> float | None:
    """The chance that a row of the later class outscores one of the earlier; ties count half."""
    weights = np.ones(len(actual)) if weights is None else weights
    _, ranks = np.unique(scores, return_inverse=True)
    later, earlier = (
        np.bincount(ranks, weights * actual),
        np.bincount(ranks, weights * (1 - actual)),
    )
    pairs = later.sum() * earlier.sum()
    return float(later @ (np.cumsum(earlier) - earlier / 2) / pairs) if pairs else None
