"""Rows of text, as they stand on a page before its table is found."""

from collections import Counter
from collections.abc import Sequence

from fitline.tables.meaning.cells import is_missing
from fitline.tables.meaning.levels import is_value

Row = Sequence[str]


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def column_at(body: Sequence[Row], position: int) -> list[str]:
    return [row[position].strip() if position < len(row) else "" for row in body]


def number_columns(body: Sequence[Row]) -> set[int]:
    """The positions of the columns that start with numbers or dates."""
    votes: Counter[int] = Counter()
    for row in body[:30]:
        for position, cell in enumerate(row[:200]):
            if not is_missing(cell):
                votes[position] += 1 if is_value(cell) else -1
    return {position for position, vote in votes.items() if vote > 0}
