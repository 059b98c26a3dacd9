"""Penalized cross-entropy along falling strengths, with every fold in each pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.block import Floats
from fitline.exact.reweighted.newton import Newton
from fitline.exact.reweighted.probing import Rows, Search, run

# Enough to rank the strengths. The fits at the chosen one are then finished.
_TOLERANCE = 1e-3
# The path ends once the held-out loss is this much over its least, at a strength this much lower.
_WORSE, _WEAKER = 1.02, 10.0


@dataclass(frozen=True)
class Path:
    alphas: Floats  # those that were tried
    losses: Floats  # the summed held-out loss at each
    weights: Floats  # (positions, outputs, alphas), of the first fit
    best: int
    points: list[Floats]  # of each fit, at the best strength


def trace_path(rows: Rows, fits: Sequence[Newton], alphas: Floats) -> Path:
    """The fits have begun. Each strength starts from the last, so it takes a pass or three."""
    losses: list[float] = []
    weights, points, best = [], [], 0
    for step, alpha in enumerate(alphas.tolist()):
        label = f"Cross-validating strength {step + 1} of {len(alphas)}"
        run(rows, fits[0].problem.frame, [_go_to(fit, alpha) for fit in fits], label)
        losses.append(sum(fit.measurement.held_loss for fit in fits))
        weights.append(fits[0].linear().weights)
        if step == 0 or losses[-1] < losses[best] * (1 - 1e-12):
            best, points = step, [fit.solution for fit in fits]
        if losses[-1] > _WORSE * losses[best] and alpha * _WEAKER <= 1.001 * alphas[best]:
            break
    return Path(alphas[: len(losses)], np.array(losses), np.stack(weights, axis=-1), best, points)


def _go_to(fit: Newton, alpha: float) -> Search[None]:
    fit.follow(alpha)
    yield from fit.converge(_TOLERANCE)
