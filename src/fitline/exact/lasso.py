"""Lasso and elastic net from a Gram matrix, for a whole path of strengths.

Once the signs of the slopes are known, the solution is one linear solve. So an active-set search
finds it exactly, and correlated terms, which stall coordinate descent, do not slow it down.
"""

from dataclasses import dataclass

import numpy as np

from fitline.block import Floats, Integers, Mask

_TOLERANCE = 1e-10  # on the gradient, as a share of the largest pull
_DAMPING = 1e-13  # keeps a step finite when active terms are redundant
_MOST_SOLVES = 200  # for one strength, beside ten for each term
_FEWEST_ENTRANTS = 8
# Past these, first-order steps take longer than the search does.
_LEAST_EIGENVALUE = 0.02
_MOST_CONDITION = 60


def lasso_alphas(pull: Floats, l1_ratio: float, rows: int) -> Floats:
    """Falling strengths, from the least that zeroes every slope."""
    strongest = (float(np.abs(pull).max(initial=0)) or 1.0) / l1_ratio
    weak = strongest / 1e3
    if l1_ratio < 1:  # the squared part's useful range does not move with the target's units
        strongest, weak = min(strongest, 1e3 / (1 - l1_ratio)), min(weak, 1e-3 / (1 - l1_ratio))
    # With rows to spare, the best fit may be nearly unpenalized. Scores change slowly there.
    tail = weak * np.logspace(-0.25, -3, 12) if rows > len(pull) else np.empty(0)
    return np.append(np.geomspace(strongest, weak, 100), tail)


def solve_lasso(
    gram: Floats, pull: Floats, alphas: Floats, l1_ratio: float, start: Floats | None = None
) -> tuple[Floats, bool]:
    """A column of slopes for each of the falling strengths, and whether all of them converged.

    Each minimizes `w @ gram @ w / 2 - w @ pull + alpha * penalty(w)`, where the penalty is
    `l1_ratio * |w|₁ + (1 - l1_ratio) / 2 * |w|₂²`. The matrix may be singular.
    """
    wanted, strongest = len(alphas), float(np.abs(pull).max(initial=0))
    if not strongest:
        return np.zeros((len(pull), wanted)), True
    if start is None:  # a weak penalty is reached soonest by way of stronger ones
        approach = strongest / l1_ratio * 0.5 ** np.arange(40)
        alphas = np.append(approach[approach > 1.5 * alphas[0]], alphas)
    diagonal = np.diagonal(gram)
    is_scaled = np.allclose(diagonal, 1)  # which spares a copy of a large matrix
    scales = np.ones(len(pull)) if is_scaled else 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    path = _Path(
        np.ascontiguousarray(gram if is_scaled else gram * np.outer(scales, scales)),
        pull * scales,
        np.outer(alphas * l1_ratio, scales),
        np.outer(alphas * (1 - l1_ratio), scales**2),
    )
    slopes, converged = path.solve(np.zeros(len(pull)) if start is None else start / scales)
    return (slopes[-wanted:] * scales).T, bool(converged[-wanted:].all())


@dataclass(frozen=True)
class _Path:
    """The problem at a unit diagonal. Each row of `l1` and `l2` is one strength's penalty."""

    gram: Floats
    pull: Floats
    l1: Floats
    l2: Floats

    def solve(self, start: Floats) -> tuple[Floats, Mask]:
        tolerance = _TOLERANCE * float(np.abs(self.pull).max())
        slopes = self._all_at_once(tolerance) if len(self.l1) > 2 else None
        if slopes is None:
            slopes, converged = np.zeros_like(self.l1), np.zeros(len(self.l1), dtype=bool)
        else:
            forces = self.pull - slopes @ self.gram - self.l2 * slopes
            converged = _violations(slopes, forces, self.l1).max(axis=1) <= tolerance
        for step in np.flatnonzero(~converged).tolist():
            search = _Search(self.gram, self.pull, self.l1[step], self.l2[step])
            slopes[step] = self._guess(slopes, step) if step else start
            converged[step] = search.run(slopes[step], tolerance)
        return slopes, converged

    def _guess(self, slopes: Floats, step: int) -> Floats:
        """Carry on in a straight line, which is exact for the lasso until a sign changes."""
        last: Floats = slopes[step - 1]
        if step < 2:
            return last
        before, now = np.diff(self.l1[step - 2 : step + 1, 0])
        guess = last + (last - slopes[step - 2]) * (now / before if before else 0)
        return np.where(guess * last > 0, guess, 0)

    def _all_at_once(self, tolerance: float) -> Floats | None:
        """If the terms are far from redundant, a few matrix products settle every strength."""
        # A part of the matrix is quicker to rule out, and a factor than a spectrum.
        if not (_is_firm(self.gram[::8, ::8]) and _is_firm(self.gram)):
            return None
        low, high = np.sqrt(np.linalg.eigvalsh(self.gram)[[0, -1]])
        if high**2 > _MOST_CONDITION * low**2:
            return None
        # Polyak's heavy ball, with the penalty applied after each step.
        rate, momentum = 4 / (high + low) ** 2, ((high - low) / (high + low)) ** 2
        carry, push = (1 + momentum) * np.eye(len(self.gram)) - rate * self.gram, rate * self.pull
        ceiling, floor, shrink = rate * self.l1, -rate * self.l1, 1 / (1 + rate * self.l2)
        slopes, earlier = np.zeros_like(ceiling), np.zeros_like(ceiling)
        for _ in range(int(20 * high / low)):
            moved = slopes @ carry
            moved += push
            moved -= momentum * earlier
            moved -= np.minimum(np.maximum(moved, floor), ceiling)
            moved *= shrink
            slopes, earlier = moved, slopes
            if np.abs(slopes[::-8] - earlier[::-8]).max() < 0.1 * rate * tolerance:
                break
        return np.asarray(slopes)


def _is_firm(gram: Floats) -> bool:
    try:
        np.linalg.cholesky(gram - _LEAST_EIGENVALUE * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return False
    return True


def _violations(slopes: Floats, forces: Floats, l1: Floats) -> Floats:
    """How far each term is from optimal. A force is minus the smooth part's gradient."""
    return np.asarray(np.abs(forces - l1 * np.sign(slopes)) - l1 * (slopes == 0))


@dataclass
class _Search:
    """One strength. Every move lowers the objective, so no set of signs comes twice."""

    gram: Floats
    pull: Floats
    l1: Floats
    l2: Floats
    solves: int = 0

    def run(self, slopes: Floats, tolerance: float) -> bool:
        """Move `slopes` to the optimum, in place, and say whether they got there."""
        while self.solves < _MOST_SOLVES + 10 * len(slopes):
            active = np.flatnonzero(slopes)
            if 4 * len(active) < len(slopes):
                explained = slopes[active] @ self.gram[active]
            else:
                explained = slopes @ self.gram
            forces = self.pull - explained - self.l2 * slopes
            violations = _violations(slopes, forces, self.l1)
            allowed = tolerance + 1e-14 * float(np.abs(slopes).sum())  # rounding in the forces
            if violations.max() <= allowed:
                return True
            violations[active] = 0
            entrants = np.flatnonzero(violations > allowed)
            most = max(_FEWEST_ENTRANTS, len(active) // 4)
            if len(entrants) > most:
                entrants = entrants[np.argsort(-violations[entrants], kind="stable")[:most]]
            signs = np.sign(np.append(slopes[active], forces[entrants]))
            terms = np.append(active, entrants)
            self._descend(slopes, terms, signs, forces[terms] - self.l1[terms] * signs)
        return False

    def _descend(self, slopes: Floats, terms: Integers, signs: Floats, forces: Floats) -> None:
        """Go to the least point that has these signs, letting go of terms that would flip."""
        matrix = self.gram.take(terms[:, None] * len(slopes) + terms)
        matrix.flat[:: len(terms) + 1] += self.l2[terms] + _DAMPING
        while len(terms):
            self.solves += 1
            now, step = slopes[terms], np.linalg.solve(matrix, forces)
            flips = (now + step) * signs < 0
            if not flips.any():
                slopes[terms] = now + step
                return
            leaving = flips & (now == 0)
            if not leaving.any():
                move = np.where(flips, -now, step)
                if move @ (matrix @ move / 2 - forces) >= 0:  # too bold: stop at the first zero
                    reach = np.where(flips, -now / np.where(flips, step, 1), np.inf)
                    flips = reach == reach.min()
                    move = np.where(flips, -now, reach.min() * step)
                slopes[terms], forces, leaving = now + move, forces - matrix @ move, flips
            kept = np.flatnonzero(~leaving)
            terms, signs, forces = terms[kept], signs[kept], forces[kept]
            matrix = matrix.take(kept, axis=0).take(kept, axis=1)
