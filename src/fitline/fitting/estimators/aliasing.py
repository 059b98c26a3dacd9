"""Says which terms are redundant, and refuses a table that is too short for its terms."""

from collections.abc import Iterator

import numpy as np

from fitline.block import Floats
from fitline.errors import TooFewRowsError, counted, quoted
from fitline.fitting.study import Study
from fitline.notes import Note
from fitline.results.diagnostics import sources_of
from fitline.results.equation import linear_sum

_MOST_IDENTITIES = 200
_LONGEST_IDENTITY = 6


def check_enough_rows(study: Study) -> None:
    """For a fit with no penalty."""
    rows, terms = study.train.rows, study.free_terms
    if terms > rows and (study.is_saturated or study.least_squares.rank >= rows):
        raise TooFewRowsError(
            f"Too few rows: {rows:,} cannot determine {counted(terms, 'term')}. Add rows, name "
            "fewer columns with --features, or use --penalty ridge."
        )


def alias_notes(study: Study) -> Iterator[Note]:
    fit, blueprint = study.least_squares, study.blueprint
    if not fit.aliased.any():
        return
    sources, owners = sources_of(blueprint)
    identities = fit.identities(_MOST_IDENTITIES)
    shifted = [place for place, term in enumerate(blueprint.numbers, start=1) if term.shift]
    for position in np.flatnonzero(fit.aliased).tolist():
        if study.constant[position] and position not in shifted:
            reason = "it is constant"
        else:
            identity = identities.get(position)
            reason = "earlier terms determine it"
            # One that holds for shifted powers is not true of the terms by those names.
            if identity is not None and position not in shifted and not identity[shifted].any():
                reason = _identity(study, position, identity) or reason
        message = f"{quoted(blueprint.names[position])} is aliased and has no estimate: {reason}."
        yield Note("aliased", sources[owners[position]], message)


def _identity(study: Study, position: int, weights: Floats) -> str | None:
    blueprint, moments = study.blueprint, study.train
    span, absorbed = moments.basis.absorbed_span, moments.basis.absorbed
    sizes = np.ones(len(weights))
    sizes[moments.basis.dense] = np.sqrt(moments.variances + moments.means**2)[:-1]
    parts = np.abs(weights) * sizes
    matters = parts > 1e-9 * parts.max()
    if absorbed is not None and matters[span].any():
        return f"{quoted(blueprint.categories[absorbed].name)} and earlier terms determine it"
    used = np.flatnonzero(matters).tolist()
    if len(used) > _LONGEST_IDENTITY:
        return None
    # The constant reads best at the end: kelvin = celsius + 273.15.
    used.sort(key=lambda place: place == 0)
    terms = ((float(f"{weights[p]:.8g}"), blueprint.names[p] if p else "") for p in used)
    return f"{blueprint.names[position]} = {linear_sum(terms)}"
