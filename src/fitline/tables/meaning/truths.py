"""The usual words for true and false."""

from collections.abc import Collection

from fitline.tables.meaning.cells import narrowed

_PAIRS = ("false/true", "no/yes", "n/y", "f/t", "否/是", "falsch/wahr", "nein/ja", "faux/vrai")
_TRUTHS = {word: bool(side) for pair in _PAIRS for side, word in enumerate(pair.split("/"))}
TRUE_AND_FALSE = _PAIRS[0]


def truth_of(cell: str) -> bool | None:
    return _TRUTHS.get(narrowed(cell).strip().casefold())


def truth_pair(cells: Collection[str]) -> str:
    """The pair of words that these cells come from, if any, in the letter case of the first."""
    words = {narrowed(cell).casefold() for cell in cells}
    pair = next((pair for pair in _PAIRS if words and words <= set(pair.split("/"))), "")
    if pair in ("", TRUE_AND_FALSE):
        return pair  # each program saves true and false in a letter case of its own
    first = next(iter(cells))
    return pair if first.islower() else pair.upper() if first.isupper() else pair.title()
