"""What the reweighted fits share: their rows, their problems with no penalty, and a warning."""

from collections.abc import Iterator, Sequence

from fitline.block import Block
from fitline.errors import counted
from fitline.exact.least_squares import LeastSquares
from fitline.exact.reweighted.frame import Frame
from fitline.exact.reweighted.probing import HeldRows, Rows
from fitline.exact.reweighted.problem import Problem
from fitline.fitting.study import Study
from fitline.notes import Note
from fitline.passes.split import Trial

# Up to this size a table is encoded once, rather than in every pass.
_HELD_BYTES = 100_000_000
_WORTH_A_THREAD = 200_000  # cells


def rows_of(study: Study) -> Rows:
    layout, blocks = study.blueprint.layout, study.sample
    cells = study.rows_used * (layout.numbers + len(layout.levels) + 4)
    if study.is_sampled:
        if study.options.scheduler is not None or 8 * cells > _HELD_BYTES:
            return study.passes
        blocks = list(study.passes.map(_itself))
    blocks = [block for block in blocks if len(block)]
    if cells < 2 * _WORTH_A_THREAD:
        blocks = [Block.join(blocks)]
    elif len(blocks) == 1:
        half = len(blocks[0]) // 2
        blocks = [blocks[0].take(slice(half)), blocks[0].take(slice(half, None))]
    return HeldRows(blocks, study.watcher.progress)


def _itself(block: Block) -> Block:
    return block


def plain_problem(study: Study) -> Problem:
    """Of all the training rows, with least squares' reference levels and aliased terms."""
    fit = study.least_squares
    return Problem.of(Frame.of(study.train, fit), study.split.train, study.train, fit.estimated)


def fold_problem(study: Study, frame: Frame, fold: Trial, fit: LeastSquares) -> Problem:
    """A fold may lack levels, and have aliased terms of its own. `fit` is its least squares."""
    whole, span = study.least_squares, frame.layout.number_span
    free = fit.estimated & ~(whole.aliased & (frame.mixing is not None))
    if frame.mixing is not None:  # each mixed number draws on every term, so none stands out
        free[span] = whole.estimated[span]
    return Problem.of(frame, fold.train, fit.moments, free)


def convergence_notes(whole: bool, folds: Sequence[bool], remedy: str) -> Iterator[Note]:
    """From whether the fit converged, and whether each fold's did."""
    if not whole:
        message = "The fit did not converge, so its coefficients are only approximate."
        yield Note("not_converged", None, f"{message} {remedy}")
    elif failed := len(folds) - sum(folds):
        message = f"The fit did not converge in {counted(failed, 'fold')}"
        yield Note(
            "not_converged", None, f"{message}, so held-out scores are approximate. {remedy}"
        )
