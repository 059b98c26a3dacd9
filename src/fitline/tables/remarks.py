"""Notes on what was made of a table's cells."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from fitline.errors import counted, listed, quoted
from fitline.notes import Note
from fitline.tables.meaning.cells import AMBIGUOUS_POINT
from fitline.tables.meaning.dates import MONTH, SERIAL
from fitline.tables.meaning.evidence import Context, Evidence
from fitline.tables.meaning.guessing import is_named_like_date
from fitline.tables.meaning.levels import level_of
from fitline.tables.meaning.numbers import MEASURES, spelled_number
from fitline.tables.summaries import is_total_word
from fitline.tables.table import Kind, Reading, Readings

_ON_EVERY_ROW = {"decimal", "thousands", "unit", "truths", "date-order", "codes", "mixed"}
_ORDERS = {"dmy": "day first", "mdy": "month first", SERIAL: "as a spreadsheet's count of days"}
_ORDERS[MONTH] = "as a year and a month"
_LIKE_A_DATE = re.compile(r"\d{4}\.\d\d?|\d{6}|\d{8}").fullmatch
_MANY_LEVELS = 12


def reading_notes(
    readings: Readings,
    wanted: Mapping[str, Reading | Kind | None],
    evidence: Mapping[str, Evidence],
    context: Context,
    rows: int | None,
) -> list[Note]:
    """One note for each way of reading, which names its columns."""
    columns: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name in [name for name in readings if name in evidence] if evidence else []:
        reading, cells = readings[name], evidence[name]
        if reading.kind == "number":
            remarks = _on_numbers(reading, cells, context)
            if wanted[name] is None and is_named_like_date(name):
                remarks = chain(remarks, _on_undated(cells))
        elif reading.date_order:
            remarks = _on_dates(reading, cells)
        else:
            remarks = _on_labels(reading, cells, wanted[name])
        for remark in remarks:
            columns[remark].append(name)
    return [_note(kind, names, remark, rows) for (kind, remark), names in columns.items()]


def _note(kind: str, names: list[str], remark: str, rows: int | None) -> Note:
    place = listed(names, 3)
    if rows and kind in _ON_EVERY_ROW:
        place += f" ({counted(rows, 'row')})"
    return Note(kind, names[0] if len(names) == 1 else None, f"In {place}, {remark}")


def _on_numbers(reading: Reading, cells: Evidence, context: Context) -> Iterator[tuple[str, str]]:
    if not context.options.decimal and not cells.stored and not cells.is_whole:
        if reading.decimal == ",":
            yield "decimal", "the comma is read as the decimal mark; --decimal overrides."
        elif reading.grouped:
            yield "thousands", "marks as in 1,200 are read as thousands; --decimal overrides."
        elif (
            (context.is_workbook or context.delimiter not in (",", None))
            and not context.decimal
            and any(map(AMBIGUOUS_POINT.match, cells.counts))
        ):
            yield "decimal", "the point is read as the decimal mark; --decimal overrides."
    if reading.shift:
        change = "0.12 is read as 12%" if reading.shift > 0 else "12% is read as 0.12"
        yield "unit", f"{change}, to match what the model learned."
    elif reading.unit:
        unit = "'%' (12% is 12)" if reading.unit == "%" else quoted(reading.unit)
        yield "unit", f"cells are read as numbers in {unit}; --categorical makes them labels."
    if reading.approximate:
        cell = next(cell for cell, number in cells.numbers.items() if number.approximate)
        yield "approximate", f"rough figures such as {quoted(cell)} are read as exact."
    if reading.bracketed:
        yield "negatives", "(5) and 5- are read as -5; --categorical makes them labels."
    if words := sorted(cells.seen.keys() - cells.counts.keys()):
        yield "missing-words", f"{quoted(words[0])} is read as a blank."
    if reading.truths:
        yield "truths", "true and false are read as 1 and 0."


def _on_undated(cells: Evidence) -> Iterator[tuple[str, str]]:
    if cells.are_most(found := list(filter(_LIKE_A_DATE, cells.counts))):
        remedy = "If they are dates, give --date-format, such as '%Y.%m' or '%y%m%d'."
        yield "amounts", f"cells such as {quoted(found[0])} are read as amounts. {remedy}"


def _holds_amount(cell: str) -> bool:
    """As in "net 89.5" or "<5 kg", but not in a code such as B12."""
    number = spelled_number(re.sub(r"^\D+", "", cell))
    return bool(number and (number.unit in MEASURES or "." in number.digits))


def _on_dates(reading: Reading, cells: Evidence) -> Iterator[tuple[str, str]]:
    if reading.date_order in _ORDERS and not reading.date_format:
        yield (
            "date-order",
            f"dates are read {_ORDERS[reading.date_order]}; --date-format overrides.",
        )
    if any("%y" in form for date in cells.dates.values() for form in date.formats.values()):
        yield "century", "years of two digits are read as 1970 to 2069. Write others in full."


def _on_labels(
    reading: Reading, cells: Evidence, wanted: Reading | Kind | None
) -> Iterator[tuple[str, str]]:
    if isinstance(wanted, Reading):
        return
    if wanted is None and reading.zero_padded:
        yield "codes", "digits with leading zeros are read as labels, not as amounts."
    elif wanted is None and any(not number.unit for number in cells.numbers.values()):
        yield "mixed", "numbers stand among text, so all are read as labels; --drop leaves it out."
    elif wanted is None and len(cells.counts) >= _MANY_LEVELS:
        amounts = list(filter(_holds_amount, islice(cells.counts, 2 * _MANY_LEVELS)))
        if len(amounts) >= 0.8 * min(len(cells.counts), 2 * _MANY_LEVELS):
            remedy = "If they are amounts, remove the words from them."
            yield "amounts", f"cells such as {quoted(amounts[0])} are read as labels. {remedy}"
    if total := next(filter(is_total_word, cells.counts), None):
        yield (
            "total",
            f"rows marked {quoted(total)} are read as data. Remove them if they are sums.",
        )
    spellings: dict[str, str] = {}
    for level in filter(None, (level_of(cell, reading) for cell in cells.counts)):
        first = spellings.setdefault(level.casefold().rstrip("."), level)
        if first != level and len(level) > 1:
            pair = listed([first, level])
            yield "spellings", f"{pair} are two levels. If they are one, spell them alike."
            break
