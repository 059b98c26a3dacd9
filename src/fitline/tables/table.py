"""What every source of rows offers, be it a file, a folder, a frame or an array."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, Self, TypeVar

import polars as pl

from fitline.block import Floats
from fitline.errors import FitlineError
from fitline.notes import Note

T = TypeVar("T")
Kind = Literal["number", "category", "date"]
# The kinds of note on a guess that, if wrong, shows up as some other mistake.
_GUESSES = ("encoding", "sheet", "title", "header", "delimiter")


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None


@dataclass(frozen=True)
class Reading:
    """What a column's cells mean. It is saved in the model, and holds no cell."""

    kind: Kind
    zero_padded: bool = False  # a category of codes such as 02134
    boolean: bool = False  # a category of two truth values, such as yes and no
    decimal: str = "."
    grouped: bool = False  # thousands are marked, as in 1,200
    unit: str = ""  # beside each number, as typed: a currency sign, % or a word
    approximate: bool = False  # a number may be written ~5 or 约5
    bracketed: bool = False  # a negative is written (5) or 5-
    fractions: bool | None = None  # whether the numbers seen lay within ±1, as shares do
    shift: int = 0  # the power of ten that turns shares into percentages, or back
    date_order: str = ""  # ymd, dmy, mdy, month for 202401, or serial for a count of days
    date_format: str = ""  # from --date-format
    numeric: bool = False  # a category whose levels are numbers
    code_width: int = 0  # restores the zeros that a spreadsheet takes from a code
    truths: str = ""  # the pair of words that truth values become, as in "no/yes"
    tentative: bool = False  # guessed, so that a later cell may show it to be of another kind


Readings = Mapping[str, Reading]


class Batch(Protocol):
    """Typed rows."""

    def __len__(self) -> int: ...

    def column(self, name: str) -> pl.Series:
        """Float64 for a number, String for a category, Datetime for a date; a blank is null.

        Floats that were never text are not scanned, so they may still hold NaN and infinity.
        """

    def numbers(self, names: Sequence[str]) -> Floats:
        """Number columns side by side in any layout, as a view if possible; a blank is NaN."""


class Piece(Protocol):
    """A run of rows that one thread or worker reads by itself. It can be pickled."""

    def read(self, readings: Readings) -> Batch:
        """These columns, typed. Call it only inside `Table.settle`, or with what that settled."""

    def cells(self) -> pl.DataFrame:
        """Every column of the same rows, as the user wrote them."""


class Table(ABC):
    name: str  # for messages: a file's name, or "the table"
    columns: list[str]
    notes: list[Note]  # on how it was read; complete once `settle` returns
    is_text: bool = False  # costly to read twice, and so worth spooling

    @abstractmethod
    def pieces(self) -> Iterator[Piece]:
        """All rows, in order, in pieces of bounded size. It can be called again."""

    @abstractmethod
    def settle(
        self, wanted: Mapping[str, Reading | Kind | None], work: Callable[[Readings], T]
    ) -> T:
        """Decide how to read the wanted columns, and run `work`, which reads every piece.

        A column maps to None to have its kind found out, to a kind that the user demands, or to
        the reading that a model learned, perhaps from a file saved in another way. Readings are
        guessed from the first rows. When a later piece disagrees, `work` starts again with better
        ones, or a FitlineError names the row and the value.
        """

    @abstractmethod
    def locate(self, row: int) -> str:
        """Where the user finds the row at this position (from 0), as in "line 7 of a.csv"."""

    def progress(self, pieces_read: int) -> float | None:
        """The share of the table that this many pieces cover, if it is known."""
        return None

    def close(self) -> None:  # noqa: B027
        """Remove whatever temporary files the table made."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Close the table. A mistake, such as an absent column, is told what was guessed."""
        self.close()
        if isinstance(error, FitlineError):
            guesses = [note.message for note in self.notes if note.kind in _GUESSES][:3]
            error.args = (" ".join([str(error), *(g for g in guesses if g not in str(error))]),)
