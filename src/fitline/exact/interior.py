"""Least absolute deviations as a linear program, by Mehrotra's primal-dual interior-point method.

Each residual is split into a part above the fit and a part below it. The dual gives each row a
pull, from minus its weight to plus its weight, and the pulls balance in every column. At the
optimum, a row off the fit pulls with all its weight.
"""

from dataclasses import dataclass

import numpy as np

from fitline.block import Floats

_MOST_STEPS = 200
_GAP = 1e-14  # for each row, as a share of the target's scale
_ROUGH_GAP = 1e-3  # as a share of the typical residual
_TILE_CELLS = 100_000
_SIGNS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    converged: bool


def interior_point(
    rows: Floats, target: Floats, weights: Floats, scale: float, *, rough: bool = False
) -> Solution:
    """Minimize `weights @ |target - rows @ coefficients|`. `scale` is the target's typical size."""
    coefficients = np.zeros(rows.shape[1])
    # Both are (2, rows), above and then below: the residual's parts, and the pull's room to grow.
    parts = np.maximum(_SIGNS * target, 0) + max(float(np.abs(target).mean()), 1e-10 * scale)
    rooms = np.stack([weights, weights])
    typical_weight = len(weights) * float(np.median(weights))
    for _ in range(_MOST_STEPS):
        gap = float(np.vdot(parts, rooms))
        enough = _GAP * scale
        if rough:
            enough += _ROUGH_GAP * float(np.median(np.abs(parts[0] - parts[1])))
        if gap <= enough * typical_weight:
            return Solution(coefficients, True)
        newton = _Newton(rows, target - rows @ coefficients, parts, rooms)
        _, part_steps, room_steps = newton.towards(-parts)
        primal, dual = _reach(parts, part_steps), _reach(rooms, room_steps)
        left = float(np.vdot(parts + primal * part_steps, rooms + dual * room_steps))
        goal = gap * (left / gap) ** 3 / parts.size
        wanted = (goal - part_steps * room_steps) / rooms - parts
        step, part_steps, room_steps = newton.towards(wanted)
        primal, dual = _reach(parts, part_steps), _reach(rooms, room_steps)
        coefficients = coefficients + primal * step
        parts, rooms = parts + primal * part_steps, rooms + dual * room_steps
    return Solution(coefficients, False)


def _reach(values: Floats, steps: Floats) -> float:
    """The share of a step that keeps every value above 0."""
    return 0.9995 / max(0.9995, -float((steps / values).min()))


class _Newton:
    """The linearized optimality conditions at one point."""

    def __init__(self, rows: Floats, residuals: Floats, parts: Floats, rooms: Floats) -> None:
        self.drift = residuals - (parts[0] - parts[1])  # rounding, which a wild target makes large
        self.rows, self.ratios = rows, parts / rooms
        self.stiffness = 1 / (self.ratios[0] + self.ratios[1])
        self.pulls = (rooms[1] - rooms[0]) / 2
        terms, roots = rows.shape[1], np.sqrt(self.stiffness)[:, None]
        height = max(_TILE_CELLS // terms, 4 * terms)
        self.matrix = np.zeros((terms, terms))
        for start in range(0, len(rows), height):
            tile = rows[start : start + height] * roots[start : start + height]
            self.matrix += tile.T @ tile
        # Where several fits tie, the matrix tends to a singular one.
        self.matrix.flat[:: terms + 1] += 1e-15 * np.diagonal(self.matrix).max()

    def towards(self, wanted: Floats) -> tuple[Floats, Floats, Floats]:
        """Steps of the coefficients, parts and rooms, given the parts' steps at fixed pulls."""
        surplus = wanted[1] - wanted[0] + self.drift
        step = np.linalg.solve(self.matrix, (self.stiffness * surplus + self.pulls) @ self.rows)
        room_steps = _SIGNS * (self.stiffness * (self.rows @ step - surplus))
        return step, wanted - self.ratios * room_steps, room_steps
