"""Explains why classes have no finite estimate, and whether ridge may stand in."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitline.block import Floats
from fitline.errors import FitlineError, counted, listed, quoted
from fitline.exact.reweighted.newton import Newton
from fitline.exact.reweighted.separation import Separation
from fitline.fitting.study import Study
from fitline.notes import Note
from fitline.results.diagnostics import sources_of


def may_penalize(study: Study) -> bool:
    options = study.options
    return options.model.penalty == "auto" and not options.chooses_errors


def excuse_ridge(study: Study, obstacle: Note, alpha: float | None) -> Note:
    """The note for a fit that goes on with ridge. It raises if the options rule that out."""
    if not may_penalize(study):
        remedy = "use --penalty ridge"
        if study.options.chooses_errors:
            remedy += ", which has no standard errors"
        raise FitlineError(f"{obstacle.message} Leave columns out with --drop, or {remedy}.")
    message = f"{obstacle.message} So this fit has a ridge penalty, and no p-values."
    if alpha:
        message += f" With no folds to pick its strength, it is a light {alpha:.3g}."
    return replace(obstacle, message=f"{message} --penalty none refuses instead.")


def _column_of(study: Study, position: int) -> str:
    sources, owners = sources_of(study.blueprint)
    return sources[int(owners[position])]


def _note(study: Study, positions: list[int], how: str, sign: str) -> Note:
    terms = listed((study.blueprint.names[position] for position in positions), 4)
    verb = "separates" if len(positions) == 1 else f"{how} separate"
    message = f"{terms} {verb} the classes: {sign}, so no finite estimate exists."
    return Note("separation", _column_of(study, positions[0]) if positions else None, message)


def separation_note(study: Study, separation: Separation) -> Note:
    sign = f"{'all' if separation.is_complete else 'some'} rows can be classified with certainty"
    return _note(study, separation.positions.tolist(), "together", sign)


def number_note(study: Study, positions: list[int]) -> Note:
    return _note(study, positions, "each", "one class lies wholly to one side of some value")


def level_note(study: Study, levels: list[int], counts: Floats) -> Note:
    blueprint, first = study.blueprint, levels[0]
    lacking = blueprint.target.classes[int(np.argmin(counts[first]))]
    column = _column_of(study, first)
    message = (
        f"{quoted(column)} separates the classes: no row of {quoted(blueprint.names[first])} is "
        f"{quoted(lacking)}"
    )
    if others := len(levels) - 1:
        message += f" ({counted(others, 'more level lacks', 'more levels lack')} a class)"
    return Note("separation", column, f"{message}, so no finite estimate exists.")


def fold_notes(folds: list[Newton]) -> Iterator[Note]:
    if count := sum(bool(fit.problem.alpha) for fit in folds):
        message = (
            f"In {count} of {counted(len(folds), 'fold')} the terms separate the classes, so there "
            "the held-out scores are of a fit with a light ridge penalty. Some estimates "
            "rest on very few rows: --penalty ridge steadies them."
        )
        yield Note("fold_separation", None, message)
