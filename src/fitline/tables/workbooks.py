"""Excel workbooks. A sheet has at most a million rows, so it is held in memory."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from fitline.errors import FitlineError, counted, listed, quoted, suggestion
from fitline.notes import Note
from fitline.tables.cells import AMBIGUOUS_POINT
from fitline.tables.dates import MOMENT
from fitline.tables.layout import FOOTER_ROWS, TITLE_ROWS, find_footer, find_heading
from fitline.tables.memory import Column, Columns, MemoryTable
from fitline.tables.names import check_width, find_column
from fitline.tables.settling import SAMPLE_ROWS
from fitline.tables.table import ReadOptions

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_STAMP = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$"


class WorkbookTable(MemoryTable):
    is_workbook = True

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        sheet, texts, floats, self._notes = _load(path, name, options.sheet)
        place = f"sheet {quoted(sheet)} of {name}"
        head = _rows(
            texts.head(max(min(SAMPLE_ROWS, 200_000 // max(texts.width, 1)), 2 * TITLE_ROWS))
        )
        heading = find_heading(head, place, "row")
        is_whole = len(head) == texts.height
        last = _rows(texts.slice(heading.first).tail(FOOTER_ROWS + 1))
        footer, footer_notes = find_footer(
            last, head[heading.first :], len(heading.names), place, is_whole
        )
        self._notes += heading.notes + footer_notes
        body = pl.int_range(heading.first, texts.height - footer, eager=True)
        is_filled = texts.select(
            pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
        )
        self._rows = (
            body.filter(is_filled.to_series().gather(body)) if len(heading.names) > 1 else body
        )
        if empty := len(body) - len(self._rows):
            self._notes.append(
                Note("empty-rows", None, f"Skipped {counted(empty, 'empty row')} in {place}.")
            )
        texts, floats = texts[self._rows], floats[self._rows]
        columns: dict[str, Column] = {
            label: _column(texts.to_series(position), floats.to_series(position)).alias(label)
            for position, label in heading.names.items()
        }
        super().__init__(Columns(len(self._rows), columns), options, place)
        self.notes = self.layout_notes()

    def layout_notes(self) -> list[Note]:
        return list(self._notes)

    def locate(self, row: int) -> str:
        return f"row {self._rows[row] + 1} of {self.name}"


def _load(
    path: Path, name: str, wanted: str | None
) -> tuple[str, pl.DataFrame, pl.DataFrame, list[Note]]:
    """The cells twice over: as text alone they are rounded, and as floats alone text is lost."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet, notes = _chosen_sheet(book, name, wanted)
        check_width(sheet.width, name)
        floats = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float")
        return sheet.name, sheet.to_polars(), floats.to_polars(), notes
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise FitlineError(
            f"Cannot read {name} as a workbook: {cause}. "
            "Save it again as .xlsx or CSV, with no password."
        ) from None


def _chosen_sheet(
    book: "ExcelReader", name: str, wanted: str | None
) -> tuple["ExcelSheet", list[Note]]:
    def load(sheet: str) -> "ExcelSheet":
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")

    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): sheet for number, sheet in enumerate(names, start=1)}
        found = find_column(wanted, names) or numbered.get(wanted)
        if found is None:
            raise FitlineError(
                f"There is no sheet {quoted(wanted)} in {name}. {suggestion(wanted, names)}"
            )
        return load(found), []
    filled = [s for s in map(load, names) if s.visible == "visible" and s.width and s.height]
    if not filled:
        raise FitlineError(f"No visible sheet of {name} holds anything. Name one with --sheet.")
    sheet = next(filter(_holds_table, filled), filled[0]) if len(filled) > 1 else filled[0]
    others = [other.name for other in filled if other is not sheet]
    message = (
        f"Read sheet {quoted(sheet.name)} of {name}, and not {listed(others)}; --sheet chooses."
    )
    return sheet, [Note("sheet", None, message)] if others else []


def _holds_table(sheet: "ExcelSheet") -> bool:
    """A cover or a page of notes has a single column, or no numbers."""
    cells = sheet.to_polars().head(SAMPLE_ROWS)
    numbers = cells.select(pl.all().str.contains(r"^\W{0,3}\d").sum()).row(0)
    return bool(max(numbers) > 1 or (sheet.width > 1 and max(numbers) > 0 and sheet.height == 2))


def _rows(texts: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in texts.iter_rows()]


def _column(texts: pl.Series, floats: pl.Series) -> pl.Series:
    """Numbers or dates if all the cells are, and otherwise text with every digit of its numbers."""
    cells = pl.DataFrame({"text": texts, "value": floats})
    text, value = pl.col("text"), pl.col("value")
    # Text such as 007 or 1.200 has a float too, but is left for the rules on text to judge.
    rounded = text.str.contains(r"^-?(0|[1-9]\d{0,14})(\.\d*[1-9])?$")
    is_number = (
        rounded | (text.str.contains(r"^-?[1-9]\d*$") & (value.abs() >= 1e20))
    ) & value.is_not_null()
    numbers, stamps, truths = cells.select(
        number=is_number.sum(),
        stamp=text.str.contains(_STAMP).sum(),
        truth=text.is_in(["true", "false"]).sum(),
    ).row(0)
    filled = texts.count()
    if numbers == filled:
        is_whole = ((floats == floats.round()) & (floats.abs() < 2**53)).all()
        return floats.cast(pl.Int64) if is_whole else floats
    if truths == filled:
        return texts == "true"
    if stamps == filled and not texts.str.starts_with("1899-12-3").any():
        moments = texts.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False).cast(MOMENT)
        if moments.count() == filled:
            return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
    exact = value.cast(pl.String).str.strip_suffix(".0")
    exact = (
        pl.when(exact.str.contains(f"^{AMBIGUOUS_POINT.pattern}$"))
        .then(exact + "0")
        .otherwise(exact)
    )
    time_of_day = text.str.strip_prefix("1899-12-31 ")
    return cells.select(pl.when(is_number).then(exact).otherwise(time_of_day)).to_series()
