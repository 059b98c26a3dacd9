"""Column names: checking a table's own, and matching those that users type."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence

from fitline import limits
from fitline.errors import FitlineError, listed, quoted, suggestion


def find_column(name: str, columns: Collection[str]) -> str | None:
    """The column of exactly this name, or else the only one that can be meant."""
    if name in columns:
        return name
    near = _near(name, columns)
    return near[0] if len(near) == 1 else None


def match_column(name: str, columns: Collection[str]) -> str:
    found = find_column(name, columns)
    if found is not None:
        return found
    if near := _near(name, columns):
        raise FitlineError(f"{quoted(name)} could mean {listed(near)}. Write the name exactly.")
    raise FitlineError(f"There is no column {quoted(name)}. {suggestion(name, columns)}")


def _near(name: str, columns: Collection[str]) -> list[str]:
    spellings: tuple[Callable[[str], str], ...] = (str.strip, _folded, _run_together)
    for spell in spellings:
        wanted = spell(str(name))
        if near := [column for column in columns if spell(column) == wanted]:
            return near
    return []


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _run_together(name: str) -> str:
    """Makes one name of floor_area, FloorArea and Floor Area; x_1_2 and x_12 stay two."""
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)|(?<=\d)[\s_-]+(?=[^\W\d])", "", _folded(name))


def check_width(count: int, table: str) -> None:
    if count > limits.COLUMNS:
        raise FitlineError(
            f"There are {count:,} columns in {table}, and the limit is {limits.COLUMNS:,}. "
            "Keep only the columns you need, with one row for each observation."
        )


def check_names(names: Sequence[str], table: str) -> None:
    check_width(len(names), table)
    if not names:
        raise FitlineError(f"There are no columns in {table}. Give a table that holds data.")
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise FitlineError(
            f"{count} columns of {table} are named {quoted(name)}. Give each its own name."
        )


def unused_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
