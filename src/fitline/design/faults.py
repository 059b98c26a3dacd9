"""A fault in one row. Whoever finds it knows only its place in the piece, not in the table."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from fitline.errors import FitlineError
from fitline.tables import Table

T = TypeVar("T")


class RowFault(Exception):
    def __init__(self, row: int, cause: str, remedy: str) -> None:
        super().__init__(row, cause, remedy)
        self.row, self.cause, self.remedy = row, cause, remedy

    def explain(self, table: Table, start: int = 0) -> FitlineError:
        return FitlineError(f"{self.cause} in {table.locate(start + self.row)}. {self.remedy}")


def locating(table: Table, results: Iterable[tuple[int, T]]) -> Iterator[T]:
    """Pass on each piece's result, counting its rows so that a fault can be placed."""
    start = 0
    try:
        for height, result in results:
            yield result
            start += height
    except RowFault as fault:
        raise fault.explain(table, start) from None
