"""Excel workbooks. A sheet has at most a million rows, so it is held in memory."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl

from fitline.errors import FitlineError, listed, quoted, suggestion
from fitline.notes import Note
from fitline.tables.footers import FOOTER_ROWS, find_footer
from fitline.tables.formats.extent import check_extent
from fitline.tables.formats.memory import Column, Columns, MemoryTable
from fitline.tables.layout import TITLE_ROWS, Heading, empty_row_notes, find_heading
from fitline.tables.meaning.cells import AMBIGUOUS_POINT
from fitline.tables.meaning.numbers import spelled_number
from fitline.tables.names import find_column
from fitline.tables.settling import SAMPLE_ROWS
from fitline.tables.table import ReadOptions

if TYPE_CHECKING:
    from fastexcel import ExcelSheet

_SHOWN_NUMBER = r"^-?(0|[1-9]\d*)(\.\d*[1-9])?$"
_LONG_CODE = r"^\d{16,20}$"  # more digits than a float holds
_STAMP = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$"
_EARLY_STAMP = r"^(1899|190\d)-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$"


@dataclass(frozen=True)
class Sheet:
    """The same cells, read twice: as text alone they are rounded, as floats their text is lost."""

    name: str
    is_visible: bool
    texts: pl.DataFrame
    floats: pl.DataFrame
    durations: tuple[int, ...] = ()  # the columns that hold them, as seconds


class WorkbookTable(MemoryTable):
    is_workbook = True

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        sheet, sheet_notes = _load(path, name, options)
        place = f"sheet {quoted(sheet.name)} of {name}"
        heading, self._rows, notes = _find_table(sheet.texts, place)
        self._notes = sheet_notes + notes
        if timed := [heading.names[at] for at in sheet.durations if at in heading.names]:
            message = f"In {listed(timed, 3)}, durations are read as seconds."
            self._notes.append(Note("unit", timed[0] if len(timed) == 1 else None, message))
        texts, floats = sheet.texts[self._rows], sheet.floats[self._rows]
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


def _find_table(texts: pl.DataFrame, place: str) -> tuple[Heading, pl.Series, list[Note]]:
    """The heading, and the positions of the rows of data."""
    sampled = max(min(SAMPLE_ROWS, 200_000 // max(texts.width, 1)), 2 * TITLE_ROWS)
    head = _rows(texts.head(sampled))
    heading = find_heading(head, place, "row")
    width = len(heading.names)
    is_filled = texts.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    end = is_filled.arg_true()[-1] + 1
    first, is_whole = head[heading.first : end], len(head) >= end
    last = first if is_whole else _rows(texts[heading.first : end].tail(FOOTER_ROWS + 1))
    footer, notes = find_footer(last, first, width, place, is_whole)
    body = pl.int_range(heading.first, end - footer if footer else len(texts), eager=True)
    rows = body.filter(is_filled.gather(body)) if width > 1 else body
    return heading, rows, heading.notes + notes + empty_row_notes(len(body) - len(rows), place)


def _load(path: Path, name: str, options: ReadOptions) -> tuple[Sheet, list[Note]]:
    import fastexcel

    data = path.read_bytes()
    check_extent(data, name)
    try:
        sheet, notes = _chosen_sheet(data, fastexcel.read_excel(data).sheet_names, name, options)
        sheet = replace(sheet, floats=_stored_numbers(data, sheet, options))
        return _with_durations(data, sheet), notes
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise FitlineError(
            f"Cannot read {name} as a workbook: {cause}. "
            "Save it again as .xlsx or CSV, with no password."
        ) from None


def _parsed(
    data: bytes, sheet: str, dtype: Literal["string", "float", "boolean", "duration"]
) -> "ExcelSheet":
    import fastexcel

    return fastexcel.read_excel(data).load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)


def _sheet(data: bytes, name: str) -> Sheet:
    """fastexcel parses the sheet anew for each type, so the two run side by side."""
    with ThreadPoolExecutor(1) as pool:
        floats = pool.submit(lambda: _parsed(data, name, "float").to_polars())
        texts = _parsed(data, name, "string")
        return Sheet(name, texts.visible == "visible", texts.to_polars(), floats.result())


def _stored_numbers(data: bytes, sheet: Sheet, options: ReadOptions) -> pl.DataFrame:
    """The floats, with null where a cell's text is for our own rules to judge."""
    texts = sheet.texts
    if texts.is_empty():
        return texts
    # Text such as 007 or 1.200 has a float too, but no stored number is shown like that.
    are_numbers = texts.select(pl.all().str.contains(_SHOWN_NUMBER))
    has_commas = texts.select(pl.all().str.contains(r"\d,\d").any()).row(0)
    if options.decimal == "," or any(has_commas):
        # Text such as 1.234 may then be thousands. Only a stored number has a truth value.
        pairs = zip(are_numbers, _parsed(data, sheet.name, "boolean").to_polars(), strict=True)
        are_numbers = pl.DataFrame([shown & truth.is_not_null() for shown, truth in pairs])
    pairs = zip(sheet.floats, are_numbers, strict=True)
    return pl.DataFrame([values.set(~keep.fill_null(False), None) for values, keep in pairs])


def _with_durations(data: bytes, sheet: Sheet) -> Sheet:
    """As text, a duration of 36 hours is noon on 1 January 1900."""
    import fastexcel

    @cache
    def types(row: int) -> list[pl.DataType]:
        book = fastexcel.read_excel(data)
        cells = book.load_sheet(sheet.name, header_row=None, skip_rows=row, n_rows=1)
        return cells.to_polars().dtypes

    def holds_durations(at: int, rows: pl.Series) -> bool:
        stamps = sheet.texts.to_series(at)
        latest = str(stamps.filter(stamps.str.contains(_STAMP)).max())
        return "1900" < latest < "1900-03" or types(rows[-1])[at] == pl.Duration

    early = sheet.texts.select(pl.all().str.contains(_EARLY_STAMP))
    found = [at for at, c in enumerate(early) if c.any() and holds_durations(at, c.arg_true())]
    if not found:
        return sheet
    spans = _parsed(data, sheet.name, "duration").to_polars()
    texts, floats = sheet.texts.get_columns(), sheet.floats.get_columns()
    for at in found:
        seconds = spans.to_series(at).dt.total_milliseconds() / 1000
        is_span = texts[at].str.contains(_STAMP).fill_null(False)
        floats[at] = seconds.zip_with(is_span, floats[at])
        texts[at] = seconds.cast(pl.String).zip_with(is_span, texts[at])
    return replace(
        sheet, texts=pl.DataFrame(texts), floats=pl.DataFrame(floats), durations=tuple(found)
    )


def _chosen_sheet(
    data: bytes, names: list[str], book: str, options: ReadOptions
) -> tuple[Sheet, list[Note]]:
    if (wanted := options.sheet) is not None:
        numbered = {str(number): sheet for number, sheet in enumerate(names, start=1)}
        found = find_column(wanted, names) or numbered.get(wanted)
        if found is None:
            raise FitlineError(
                f"There is no sheet {quoted(wanted)} in {book}. {suggestion(wanted, names)}"
            )
        return _sheet(data, found), []
    filled: list[Sheet] = []
    for name in names:  # no further than it takes to find a table, and to know of a rival
        sheet = _sheet(data, name)
        if sheet.is_visible and not sheet.texts.is_empty():
            filled.append(sheet)
            if len(filled) > 1 and any(map(_holds_table, filled)):
                break
    if not filled:
        raise FitlineError(f"No visible sheet of {book} holds anything. Name one with --sheet.")
    if len(filled) == 1:
        return filled[0], []
    sheet = next(filter(_holds_table, filled), filled[0])
    others = listed(name for name in names if name != sheet.name)
    message = f"Read sheet {quoted(sheet.name)} of {book}, and not {others}; --sheet chooses."
    return sheet, [Note("sheet", None, message)]


def _holds_table(sheet: Sheet) -> bool:
    """A cover or a page of notes has a single column, or no numbers."""
    cells = sheet.texts.head(SAMPLE_ROWS)
    numbers = max(cells.select(pl.all().str.contains(r"^\W{0,3}\d").sum()).row(0))
    return bool(numbers > 1 or (numbers and cells.width > 1 and cells.height == 2))


def _rows(texts: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in texts.iter_rows()]


def _column(texts: pl.Series, floats: pl.Series) -> pl.Series:
    """Numbers, truths or dates if all the cells are, and otherwise text."""
    if floats.count() == texts.count() and not texts.str.contains(_LONG_CODE).any():
        is_whole = (floats == floats.round()).all() and (floats.abs() < 2**53).all()
        return floats.cast(pl.Int64) if is_whole else floats
    if texts.is_in(["true", "false"]).all():
        return texts == "true"
    texts = texts.str.strip_prefix("1899-12-31 ")  # a time of day, with no date
    if texts.str.contains(_STAMP).all():
        moments = texts.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        if moments.count() == texts.count():
            return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
    return _as_typed(texts, floats)


def _as_typed(texts: pl.Series, floats: pl.Series) -> pl.Series:
    """Stored numbers join the text around them, with every digit and with its decimal mark."""
    is_stored = floats.is_not_null() & ~texts.str.contains(_LONG_CODE)
    exact = floats.cast(pl.String).str.strip_suffix(".0")
    exact = exact.str.replace(f"^({AMBIGUOUS_POINT.pattern})$", "${1}0")
    typed = (
        spelled_number(cell) for cell in texts.filter(~is_stored).drop_nulls().head(SAMPLE_ROWS)
    )
    if any(number and number.marks == "," for number in typed):
        exact = exact.str.replace(".", ",", literal=True)
    return exact.zip_with(is_stored.fill_null(False), texts)
