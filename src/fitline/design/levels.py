"""From a category's labels to the codes of the levels that a model knows."""

from typing import Any

import numpy as np
import polars as pl

from fitline.block import UNSEEN, Integers
from fitline.design.terms import BLANK_LEVEL, CategoryTerm
from fitline.tables import MISSING_SPELLINGS

_FEW_ROWS = 256
_GAPS = MISSING_SPELLINGS - {"none"}


def encode(labels: pl.Series, term: CategoryTerm) -> Integers:
    """Each label's position among the term's levels."""
    # Kept on the term, since building a look-up costs more than a small batch does.
    cache: dict[str, Any] = term.__dict__
    codes: Integers
    if len(labels) <= _FEW_ROWS:
        if "positions" not in cache:
            cache["positions"] = {level: code for code, level in enumerate(term.levels)}
        codes = np.array([cache["positions"].get(x, UNSEEN) for x in labels.to_list()], np.intp)
    else:
        if "enum" not in cache:
            cache["enum"] = pl.Enum(term.levels)
        physical = labels.cast(cache["enum"], strict=False).to_physical()
        codes = physical.cast(pl.Int64).fill_null(UNSEEN).to_numpy()
    if codes.min(initial=0) < 0:
        codes = _with_other_gaps(codes, labels, term)
    if "held_out" not in cache:
        cache["held_out"] = [code for code, count in enumerate(term.counts) if not count]
    return (
        np.where(np.isin(codes, cache["held_out"]), UNSEEN, codes) if cache["held_out"] else codes
    )


def gap_level(term: CategoryTerm) -> str | None:
    """The one level that stands for a gap, if there is one."""
    if term.levels[-1] == BLANK_LEVEL:
        return BLANK_LEVEL
    if all(len(level) == 2 and level.isupper() for level in term.levels):
        return None  # NA is Namibia
    spelled = [level for level in term.levels if level.casefold() in _GAPS]
    return spelled[0] if len(spelled) == 1 else None


def _with_other_gaps(codes: Integers, labels: pl.Series, term: CategoryTerm) -> Integers:
    """One program saves a gap as NA and another as nothing, so each stands in for the other."""
    is_gap = labels.str.to_lowercase().is_in([*_GAPS, BLANK_LEVEL]).to_numpy() & (codes < 0)
    level = gap_level(term) if is_gap.any() else None
    return codes if level is None else np.where(is_gap, term.levels.index(level), codes)
