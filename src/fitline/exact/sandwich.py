"""Sandwich covariances, which hold when errors differ in size or go together in clusters.

Rows are whitened first, so that the bread is the identity and near-redundant terms cost no digits.
Each absorbed level adds a direction of its own. Of the meat's part for those, only the diagonal
and the border are kept, which is all that standard errors need.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fitline.block import Block, Floats, Integers, Mask
from fitline.errors import FitlineError
from fitline.exact.centred import Centred
from fitline.exact.least_squares import Covariance
from fitline.exact.moments import Moments
from fitline.limits import CLUSTER_SUMS
from fitline.linear import Linear
from fitline.passes.blocks import Passes

# From outputs and targets: the slope and the curvature of each row's loss, before its weight.
Derivatives = Callable[[Floats, Floats], tuple[Floats, Floats]]

_NEGLIGIBLE = 1e-9
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class _Meat:
    """The sum of the outer products of whitened scores."""

    core: Floats  # (rank, rank)
    border: Floats  # (absorbed levels, rank)
    own: Floats  # (absorbed levels,)

    def __add__(self, other: "_Meat") -> "_Meat":
        return _Meat(self.core + other.core, self.border + other.border, self.own + other.own)


@dataclass
class _KeyedSums:
    """Sums of rows by key. They are regrouped only as they double, so merging takes linear time."""

    keys: list[Integers] = field(default_factory=list)
    values: list[Floats] = field(default_factory=list)

    def merge(self, later: "_KeyedSums") -> None:
        self.keys += later.keys
        self.values += later.values
        if self.keys and sum(map(len, self.keys)) > 2 * len(self.keys[0]):
            self.totals()

    def totals(self) -> tuple[Integers, Floats]:
        """The distinct keys in order, and their sums."""
        keys, places = np.unique(np.concatenate(self.keys), return_inverse=True)
        if len(keys) * self.values[0].shape[1] > CLUSTER_SUMS:
            raise FitlineError(
                f"--cluster keeps a sum for each cluster and term, up to {CLUSTER_SUMS:,}, "
                "and this table needs more. Cluster by a coarser column, or use --errors hc1."
            )
        values = self.values[0] if len(self.values) == 1 else np.concatenate(self.values)
        self.keys, self.values = [keys], [_sums_by(places, len(keys), values)]
        return keys, self.values[0]


def _sums_by(places: Integers, count: int, values: Floats, scale: Floats | None = None) -> Floats:
    from scipy.sparse import csc_array

    entries = np.ones(len(places)) if scale is None else scale
    adder = csc_array((entries, places, np.arange(len(places) + 1)), (count, len(places)))
    return np.asarray(adder @ values)


@dataclass
class _Totals:
    meat: _Meat | None = None
    lone: _Meat | None = None  # of the rows that a term fits exactly, at unit variance
    lone_rows: int = 0
    squares: float = 0.0  # of the slopes; over the curvature, the classical meat's eigenvalue
    curvature: float = 0.0
    clusters: _KeyedSums = field(default_factory=_KeyedSums)
    cells: _KeyedSums = field(default_factory=_KeyedSums)  # a cluster's rows of one absorbed level

    def merge(self, later: "_Totals") -> "_Totals":
        self.meat, self.lone = _either(self.meat, later.meat), _either(self.lone, later.lone)
        self.lone_rows += later.lone_rows
        self.squares += later.squares
        self.curvature += later.curvature
        self.clusters.merge(later.clusters)
        self.cells.merge(later.cells)
        return self


def _either(a: _Meat | None, b: _Meat | None) -> _Meat | None:
    return a + b if a and b else a or b


@dataclass(frozen=True)
class _Scorer:
    """The work on one block. It travels to workers."""

    kind: str
    groups: tuple[int, ...]
    whitener: Centred
    model: Centred
    derivatives: Derivatives
    absorbed: int | None
    reach: Floats  # the length of each absorbed level's own direction

    def __call__(self, block: Block) -> _Totals:
        totals = _Totals()
        # Each tile pays for a whole result, so tiles grow with the absorbed levels.
        for tile in self.whitener.tiles(block.within(self.groups), 4 * len(self.reach)):
            totals.merge(self._of_tile(tile))
        for sums in (totals.clusters, totals.cells):
            if len(sums.keys) > 1:
                sums.totals()
        return totals

    def _of_tile(self, tile: Block) -> _Totals:
        rows = self.whitener.linear.outputs(tile)
        slopes, curvatures = self.derivatives(self.model.linear.outputs(tile)[:, 0], tile.target)
        if tile.weights is not None:
            slopes, curvatures = slopes * tile.weights, curvatures * tile.weights
        levels = None if self.absorbed is None else tile.codes[:, self.absorbed]
        if tile.clusters is not None:
            totals = self._by_cluster(tile.clusters, levels, rows, slopes)
        else:
            totals = self._by_row(levels, rows, slopes, curvatures)
        totals.squares, totals.curvature = float(np.dot(slopes, slopes)), float(curvatures.sum())
        return totals

    def _by_row(
        self, levels: Integers | None, rows: Floats, slopes: Floats, curvatures: Floats
    ) -> _Totals:
        lengths = np.einsum("ij,ij->i", rows, rows)
        room = 1 - curvatures * (lengths if levels is None else lengths + self.reach[levels] ** 2)
        lone = room < _NEGLIGIBLE
        totals = _Totals(lone_rows=int(lone.sum()))
        if totals.lone_rows:
            their_levels = None if levels is None else levels[lone]
            totals.lone = self._meat(rows[lone], their_levels, np.sqrt(curvatures[lone]))
        if self.kind == "hc3":
            slopes = slopes / np.where(lone, np.inf, room)
        totals.meat = self._meat(rows, levels, slopes)
        return totals

    def _meat(self, rows: Floats, levels: Integers | None, slopes: Floats) -> _Meat:
        rows *= slopes[:, None]
        core = np.dot(rows.T, rows)  # unlike `@`, it lets other threads run when it is narrow
        if levels is None:
            return _Meat(core, rows[:0].copy(), np.zeros(0))
        own, count = slopes * self.reach[levels], len(self.reach)
        border = _sums_by(levels, count, rows, own)
        return _Meat(core, border, np.bincount(levels, own * own, count).astype(float))

    def _by_cluster(
        self, clusters: Integers, levels: Integers | None, rows: Floats, slopes: Floats
    ) -> _Totals:
        keys, places = np.unique(clusters, return_inverse=True)
        totals = _Totals(clusters=_KeyedSums([keys], [_sums_by(places, len(keys), rows, slopes)]))
        if levels is not None:  # the level rides along, so that the key can be taken apart again
            values = np.column_stack([slopes * self.reach[levels], levels, np.ones(len(levels))])
            totals.cells = _KeyedSums([clusters + levels.astype(np.uint64) * _MIXER], [values])
        return totals

    def cluster_meat(self, totals: _Totals) -> tuple[_Meat, int]:
        keys, scores = totals.clusters.totals()
        count = len(self.reach)
        border, own = np.zeros((count, scores.shape[1])), np.zeros(count)
        if count:
            from scipy.sparse import coo_array

            cells, sums = totals.cells.totals()
            levels = np.rint(sums[:, 1] / sums[:, 2]).astype(np.intp)
            clusters = np.searchsorted(keys, cells - levels.astype(np.uint64) * _MIXER)
            links = coo_array((sums[:, 0], (levels, clusters)), (count, len(keys)))
            border += np.asarray(links @ scores)
            own += np.bincount(levels, sums[:, 0] ** 2, count)
        return _Meat(scores.T @ scores, border, own), len(keys)


@dataclass(frozen=True)
class Sandwich:
    covariance: Covariance  # with absorbed levels, only its variances are right
    wald: float  # that every term but the intercept is 0; NaN if that cannot be tested
    clusters: int
    lone_rows: int  # rows that some term fits exactly, so that their error cannot be seen
    unmeasured: Mask  # the positions that rest on such rows, or whose variance vanishes
    is_singular: bool


def sandwich(
    passes: Passes,
    kind: str,
    moments: Moments,
    model: Linear,
    estimated: Mask,
    bread: Covariance,
    derivatives: Derivatives,
) -> Sandwich:
    """One pass over the training rows. `kind` is hc1, hc3 or cluster.

    `bread` is the inverse of the summed curvature, and `moments` are those of the same rows.
    """
    span, rows, rank = moments.basis.absorbed_span, moments.rows, int(estimated.sum())
    scorer = _Scorer(
        kind,
        passes.recipe.split.train,
        Centred.of(moments, bread.factor),
        Centred.of(moments, model.weights),
        derivatives,
        moments.basis.absorbed,
        np.sqrt(bread.diagonal[span]),
    )
    totals = passes.fold(scorer, _Totals.merge, "Estimating errors")
    meat, clusters = (totals.meat, 0) if totals.meat else scorer.cluster_meat(totals)
    correction = 1.0 if kind == "hc3" else rows / (rows - rank)
    if clusters:
        correction = (rows - 1) / (rows - rank) * clusters / max(1, clusters - 1)

    covariance, unit = _enclose(bread, meat, span), bread.variances()
    sizes = np.append(np.linalg.eigvalsh(meat.core), meat.own[scorer.reach > 0])
    least = 1e-13 * totals.squares / totals.curvature
    unmeasured = covariance.variances() < least * unit if clusters else np.zeros_like(estimated)
    if totals.lone:
        unmeasured = _enclose(bread, totals.lone, span).variances() > _NEGLIGIBLE * unit
    tested = estimated.copy()
    tested[0] = False
    wald = np.nan
    if moments.basis.absorbed is None and not (kind == "hc3" and unmeasured[tested].any()):
        wald = _wald(bread.factor[tested], model.weights[tested, 0], meat.core) / correction
    is_singular = bool((sizes < least).any())
    return Sandwich(
        covariance.times(correction), wald, clusters, totals.lone_rows, unmeasured, is_singular
    )


def _enclose(bread: Covariance, meat: _Meat, span: slice) -> Covariance:
    values, vectors = np.linalg.eigh(meat.core)
    factor = bread.factor @ (vectors * np.sqrt(np.maximum(values, 0)))
    diagonal, reach = np.zeros(len(factor)), np.sqrt(bread.diagonal[span])
    shared = np.einsum("ij,ij->i", bread.factor[span], meat.border)
    floor = -np.einsum("ij,ij->i", factor[span], factor[span])
    diagonal[span] = np.maximum(reach * (2 * shared + reach * meat.own), floor)
    return Covariance(factor, diagonal)


def _wald(factor: Floats, coefficients: Floats, meat: Floats) -> float:
    """Worked out on orthonormal contrasts, where a singular covariance is plain to see."""
    if not len(coefficients):
        return np.nan
    contrasts, triangle = np.linalg.qr(factor.T)
    values, vectors = np.linalg.eigh(contrasts.T @ meat @ contrasts)
    if values[0] <= 1e-12 * values[-1]:
        return np.nan
    lengths = np.linalg.norm(triangle, axis=0)
    along = vectors.T @ np.linalg.solve((triangle / lengths).T, coefficients / lengths)
    return float(np.sum(along**2 / values))
