"""How every table settles its readings: guess, try, and learn from each disagreement."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence

import polars as pl

from fitline.errors import FitlineError, quoted
from fitline.notes import Note
from fitline.tables.batches import NUMBER, as_text, is_declared_category, stored_reading
from fitline.tables.meaning.cells import Disagreement, distinct
from fitline.tables.meaning.dates import FORMAT_EXAMPLES
from fitline.tables.meaning.evidence import Ambiguous, Context, Evidence, Stray
from fitline.tables.meaning.guessing import guess, not_a
from fitline.tables.remarks import reading_notes
from fitline.tables.table import Kind, Reading, Readings, ReadOptions, T, Table

SAMPLE_ROWS = 1_000
Wanted = Mapping[str, Reading | Kind | None]


class SettlingTable(Table):
    delimiter: str | None = None
    is_workbook = False
    height: int | None = None  # the number of rows, if it is known without reading them

    def __init__(self, name: str, columns: list[str], options: ReadOptions) -> None:
        self.name, self.columns, self.options = name, columns, options
        self.notes = []
        self.stored: dict[str, Reading] = {}  # the columns whose type the source knows
        self.declared: set[str] = set()  # those that it calls categories
        self._evidence: dict[str, Evidence] = {}

    @abstractmethod
    def first_cells(self, name: str) -> Sequence[str | None]:
        """The first cells of a column, as text."""

    def layout_notes(self) -> list[Note]:
        """What there is to say about the source itself, as far as it has been read."""
        return []

    def forget_first_cells(self) -> None:
        """Free the sample, which in a folder is needed of the first few files only."""

    def rows_read(self) -> int | None:
        return self.height

    def recover(self, error: FitlineError) -> bool:
        """Change how the source is read, if that may cure the error."""
        return False

    def learn_types(self, schema: Mapping[str, pl.DataType]) -> None:
        for name, dtype in schema.items():
            if reading := stored_reading(dtype):
                self.stored[name] = reading
            elif is_declared_category(dtype):
                self.declared.add(name)

    def settle(self, wanted: Wanted, work: Callable[[Readings], T]) -> T:
        failed: list[Readings] = []
        disagreement = Disagreement({})
        while True:
            context = Context(self.options, self.delimiter, self.is_workbook, self._all_evidence)
            try:
                readings = {name: self._reading(name, wanted[name], context) for name in wanted}
                if readings in failed:
                    raise self._dead_end(disagreement, readings, wanted)
                result = work(readings)
            except Disagreement as raised:
                failed.append(readings)
                disagreement = raised
                for name, cells in raised.cells.items():
                    self._evidence[name] = self._cells(name).adding(cells)
            except FitlineError as error:
                if not self.recover(error):
                    raise
            else:
                notes = reading_notes(readings, wanted, self._evidence, context, self.rows_read())
                self.notes = self.layout_notes() + notes
                return result

    def check_date_format(self) -> None:
        date_format = self.options.date_format
        if date_format and not any(self._cells(n).written_as(date_format) for n in self._datable()):
            raise FitlineError(
                f"No column of {self.name} starts with dates written as {quoted(date_format)}. "
                f"Correct --date-format, or leave it out. {FORMAT_EXAMPLES}"
            )

    def _datable(self) -> Iterator[str]:
        return (name for name in self.columns if self.stored.get(name, NUMBER) is NUMBER)

    def _cells(self, name: str) -> Evidence:
        if name not in self._evidence:
            self._evidence[name] = Evidence(self.first_cells(name), stored=name in self.stored)
        return self._evidence[name]

    def _all_evidence(self) -> Iterator[Evidence]:
        for name in self.columns:
            if name not in self.stored:
                try:
                    yield self._cells(name)
                except FitlineError:
                    continue  # a column of lists, say, which matters only if it is wanted

    def _reading(self, name: str, wanted: Reading | Kind | None, context: Context) -> Reading:
        stored = self.stored.get(name)
        if stored and name not in self._evidence and self._is_enough(stored, wanted):
            return stored
        if wanted is None and name in self.declared:
            wanted = "category"
        try:
            try:
                return guess(name, self._cells(name), wanted, context)
            except Ambiguous as doubt:
                self._evidence[name] = self._cells(name).adding(self._witness(name, doubt))
                return guess(name, self._cells(name), wanted, context)
        except Stray as stray:
            raise self._refusal(name, stray.cell, stray.problem) from None

    def _is_enough(self, stored: Reading, wanted: Reading | Kind | None) -> bool:
        """Whether the stored type decides, so that no cell needs a look."""
        if self.is_workbook and stored is NUMBER:
            return False  # it may hold percentages, as fractions
        if isinstance(wanted, Reading):
            return wanted.kind == stored.kind != "category"
        return wanted in (None, stored.kind) and not (self.options.date_format and stored is NUMBER)

    def _whole_column(self, name: str) -> Iterator[pl.Series]:
        for piece in self.pieces():
            yield as_text(piece.cells().get_column(name), name).str.strip_chars()

    def _witness(self, name: str, doubt: Ambiguous) -> list[str]:
        cells = (cell for part in self._whole_column(name) for cell in distinct(part))
        return next(([cell] for cell in cells if doubt.settles(cell)), [])

    def _dead_end(self, cause: Disagreement, readings: Readings, wanted: Wanted) -> FitlineError:
        """A cell such as 2023-02-30 has the right shape, and still no value."""
        name, (cell, *_) = next(iter(cause.cells.items()))
        kind: Kind = "date" if readings[name].date_order else "number"
        return self._refusal(name, cell.strip(), not_a(kind, cell, wanted[name]))

    def _refusal(self, name: str, cell: str, problem: str) -> FitlineError:
        start, place = 0, self.name
        for part in self._whole_column(name):
            if (row := part.index_of(cell)) is not None:
                place = self.locate(start + row)
                break
            start += len(part)
        return FitlineError(f"Column {quoted(name)} has {quoted(cell)} in {place}, {problem}")


def even_spans(rows: int, columns: int) -> list[tuple[int, int]]:
    """Runs of equal size, in an even number so that two threads finish together."""
    # About two million cells, but rows enough for a wide table's products to run at full speed.
    width = max(columns, 1)
    most = min(max(2_000_000 // width, 6_250), 131_072, 12_000_000 // width)
    count = -(-rows // most)
    count = max(count + count % 2 if count > 1 else count, 1)
    return [(rows * part // count, rows * (part + 1) // count) for part in range(count)]
