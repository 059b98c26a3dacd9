"""The usual words for true and false."""

from collections.abc import Iterable

from fitline.tables.cells import narrowed

_PAIRS = ("false/true", "no/yes", "n/y", "f/t", "否/是", "falsch/wahr", "nein/ja", "faux/vrai")
_TRUTHS = {word: bool(side) for pair in _PAIRS for side, word in enumerate(pair.split("/"))}
TRUE_AND_FALSE = _PAIRS[0]


def truth_of(cell: str) -> bool | None:
    return _TRUTHS.get(narrowed(cell).strip().casefold())


def truth_pair(cells: Iterable[str]) -> str:
    """The two words, as first written, if these cells hold both truth values and nothing else."""
    words: dict[bool, str] = {}
    for cell in cells:
        truth = truth_of(cell)
        if truth is None:
            return ""
        words.setdefault(truth, narrowed(cell).strip())
    pair = "/".join(words.get(truth, "") for truth in (False, True))
    if pair.casefold() == TRUE_AND_FALSE:
        return TRUE_AND_FALSE  # each program saves these two in a letter case of its own
    return pair if pair.casefold() in _PAIRS else ""
