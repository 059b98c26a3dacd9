"""Deciding how to read a column of text, from the cells seen so far."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from fitline.errors import quoted
from fitline.tables.cells import is_missing
from fitline.tables.dates import EITHER, SERIAL, Date, is_serial, parsed, spelled_date
from fitline.tables.numbers import CURRENCIES, MEASURES, ZERO_LED, Number, spelled_number
from fitline.tables.table import Kind, Reading, ReadOptions
from fitline.tables.truths import TRUE_AND_FALSE, truth_of, truth_pair

_WHOLE = re.compile(r"[0-9]+").fullmatch
_PLAIN = re.compile(r"-?[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?").fullmatch
_MANY_VALUES = 12  # fewer than this, with an unknown suffix, are labels such as 1Story
_ENOUGH = 40  # plain numbers that stand for the rest


class Stray(Exception):
    """A cell that does not belong. `problem` follows its value and place in the message."""

    def __init__(self, cell: str, problem: str) -> None:
        self.cell, self.problem = cell, problem


class Ambiguous(Stray):
    """A cell with two meanings. Any cell of the column that `settles` accepts would decide."""

    def __init__(self, cell: str, problem: str, settles: Callable[[str], bool]) -> None:
        super().__init__(cell, problem)
        self.settles = settles


class Evidence:
    """The cells of one column that hold something, without their padding."""

    def __init__(self, cells: Iterable[str | None], stored: bool = False) -> None:
        self.seen = Counter(cell.strip() for cell in cells if cell)
        self.seen.pop("", None)
        self.counts = {cell: count for cell, count in self.seen.items() if not is_missing(cell)}
        self.stored = stored  # the source held numbers, which were only made text to be judged

    def adding(self, cells: Iterable[str]) -> "Evidence":
        return Evidence([*self.seen.elements(), *cells])

    @cached_property
    def is_plain(self) -> bool:
        return all(map(_PLAIN, self.counts))

    @cached_property
    def is_whole(self) -> bool:
        return all(map(_WHOLE, self.counts))

    @cached_property
    def is_zero_padded(self) -> bool:
        return self.is_whole and any(map(ZERO_LED.fullmatch, self.counts))

    @cached_property
    def numbers(self) -> dict[str, Number]:
        cells = list(self.counts)
        if self.is_plain and len(cells) > _ENOUGH:
            # Plain numbers differ only in their decimals and size, so one of each shape will do.
            shapes = {(c[0] == "0", c.find("."), len(c)): c for c in reversed(cells)}
            cells = [cells[0], *shapes.values()]
        return {cell: number for cell in cells if (number := spelled_number(cell))}

    @cached_property
    def is_numeric(self) -> bool:
        return self.is_plain or len(self.numbers) == len(self.counts)

    @cached_property
    def dates(self) -> dict[str, Date]:
        return {cell: date for cell in self.counts if (date := spelled_date(cell))}

    def are_most(self, cells: Iterable[str]) -> bool:
        """Whether these are most of the cells, or most of a good many distinct values."""
        counts = [self.counts[cell] for cell in cells]
        if 2 * sum(counts) > sum(self.counts.values()):
            return True
        return len(counts) >= 4 and 2 * len(counts) > len(self.counts) + 1

    def written_as(self, date_format: str) -> list[str]:
        cells = pl.Series(list(self.counts), dtype=pl.String)
        return cells.filter(parsed(cells, date_format).is_not_null()).to_list()


@dataclass(frozen=True)
class Context:
    """What the rest of the table says about a column that cannot speak for itself."""

    options: ReadOptions
    delimiter: str | None
    is_workbook: bool
    columns: Callable[[], Iterable[Evidence]]

    @cached_property
    def decimal(self) -> str | None:
        numeric = (c for c in self.columns() if c.is_numeric and not c.stored)
        marks = {n.marks for column in numeric for n in column.numbers.values()} - {".,"}
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def date_order(self) -> str | None:
        dated = (column for column in self.columns() if not column.is_plain)
        orders = {_only_order(date) for column in dated for date in column.dates.values()} - {""}
        return orders.pop() if len(orders) == 1 else None


def guess(name: str, cells: Evidence, wanted: Reading | Kind | None, context: Context) -> Reading:
    learned = wanted if isinstance(wanted, Reading) else None
    kind = wanted.kind if isinstance(wanted, Reading) else wanted or _kind(cells, context)
    if kind == "date":
        return _date_reading(cells, learned, context)
    if kind == "category":
        return _category_reading(cells, learned, context, demanded=wanted is not None)
    reading = _number_reading(cells, learned, context)
    if learned:
        return _in_learned_unit(name, cells, reading, learned, context)
    return replace(reading, tentative=wanted is None and cells.is_whole)


def _kind(cells: Evidence, context: Context) -> Kind:
    date_format = context.options.date_format
    if date_format and cells.are_most(cells.written_as(date_format)):
        return "date"
    if cells.is_plain:
        return "category" if cells.is_zero_padded else "number"
    if cells.are_most(cell for cell in cells.dates if not cell.isdigit()):
        return "date"
    units = Counter(number.unit for number in cells.numbers.values())
    if cells.is_numeric and len(units) == 1:
        return "number"
    measures = {u for u, count in units.items() if not u or u in MEASURES or count >= _MANY_VALUES}
    amounts = [cell for cell, number in cells.numbers.items() if number.unit in measures]
    return "number" if cells.are_most(amounts) and not _are_codes(cells, amounts) else "category"


def _are_codes(cells: Evidence, amounts: list[str]) -> bool:
    """Tickets and postcodes: some happen to be all digits, and a good share of them are not."""
    if not all(map(_WHOLE, amounts)):
        return False
    others = [c for c in cells.counts if not _WHOLE(c) and any(map(str.isdigit, c))]
    if others and any(map(ZERO_LED.fullmatch, amounts)):
        return True
    others = [c for c in others if c not in cells.numbers]
    return len(others) >= _MANY_VALUES and 6 * len(others) >= len(cells.counts)


def _number_reading(cells: Evidence, learned: Reading | None, context: Context) -> Reading:
    if not cells.is_numeric:
        if all(truth_of(cell) is not None for cell in cells.counts):
            return Reading("number", truths=TRUE_AND_FALSE)
        stray = next(cell for cell in cells.counts if cell not in cells.numbers)
        raise Stray(stray, not_a("number", stray, bool(learned)))
    numbers = cells.numbers
    unit = _unit(numbers, learned)
    decimal = "." if cells.stored else _decimal(numbers, learned, context)
    sizes = (abs(float(number.plain(decimal))) for number in numbers.values())
    return Reading(
        "number",
        decimal=decimal,
        grouped=any(number.is_grouped(decimal) for number in numbers.values()),
        unit=unit,
        bracketed=any(number.bracketed for number in numbers.values()),
        fractions=all(size <= 1 for size in sizes) if numbers else None,
    )


def not_a(kind: Kind, cell: str, learned: bool) -> str:
    if cell.strip().lstrip("+-").casefold() in ("inf", "infinity", "∞") or _PLAIN(cell.strip()):
        if kind == "number":
            return "which is infinite. Correct the cell, or leave it empty."
    remedy = "Correct the cell or leave it empty"
    if kind == "date":
        remedy += ", or give its form with --date-format"
    if not learned:
        remedy += "; if the column holds labels, name it in --categorical"
    return f"which is not a {kind}. {remedy}."


def _unit(numbers: Mapping[str, Number], learned: Reading | None) -> str:
    units = [unit for unit, _ in Counter(n.unit for n in numbers.values()).most_common()] or [""]
    for unit in units:
        if all(number.has_unit(unit) for number in numbers.values()):
            return unit
    usual = next(cell for cell, number in numbers.items() if number.unit == units[0])
    odd = next(cell for cell, number in numbers.items() if not number.has_unit(units[0]))
    labels = "" if learned else "; if it holds labels, name it in --categorical"
    raise Stray(odd, f"unlike {quoted(usual)}. Write the whole column in one unit{labels}.")


def _decimal(numbers: Mapping[str, Number], learned: Reading | None, context: Context) -> str:
    votes = Counter(number.marks for number in numbers.values() if len(number.marks) == 1)
    decimal = context.options.decimal or (votes.most_common(1)[0][0] if votes else None)
    if decimal is None:
        return _decimal_from_elsewhere(numbers, learned, context)
    for cell, number in numbers.items():
        if decimal not in number.marks:
            raise Stray(
                cell,
                f"but its decimal mark is {quoted(decimal)}. "
                "Write the whole column one way, and name the mark with --decimal.",
            )
    return decimal


def _decimal_from_elsewhere(
    numbers: Mapping[str, Number], learned: Reading | None, context: Context
) -> str:
    """The mark for a column in which each cell, like 1,200, makes sense either way."""
    cell = next((c for c, number in numbers.items() if re.search("[.,]", number.digits)), None)
    if cell is None:
        return "." if context.delimiter == "," else context.decimal or "."
    mark = "," if "," in numbers[cell].digits else "."
    if mark == "." and context.delimiter == "," and not numbers[cell].unit:
        return "."
    if context.decimal:
        return context.decimal
    if learned and (learned.decimal == mark or learned.grouped):
        return learned.decimal
    if mark == "." or context.delimiter != ";" or numbers[cell].unit in ("$", "£"):
        return "."
    raise Ambiguous(
        cell,
        "where the comma may mark decimals or thousands. "
        "Give --decimal , for decimals, or --decimal . for thousands.",
        lambda other: bool((number := spelled_number(other)) and len(number.marks) == 1),
    )


def _in_learned_unit(
    name: str, cells: Evidence, reading: Reading, learned: Reading, context: Context
) -> Reading:
    example = next((cell for cell, n in cells.numbers.items() if n.unit == reading.unit), "")
    if learned.unit == "%" and not reading.unit and reading.fractions and not learned.fractions:
        if context.is_workbook:  # which stores 12% as 0.12
            return replace(reading, shift=2)
        if doubtful := [c for c, n in cells.numbers.items() if n.digits.strip("01")]:
            problem = "where the model learned percentages. Write each with its sign, as in 12%."
            raise Ambiguous(doubtful[0], problem, lambda other: bool(re.match(r"-?[1-9]", other)))
    if reading.unit in ("", learned.unit):
        return reading
    if not learned.unit:
        if reading.unit == "%" and learned.fractions is not None:
            return replace(reading, shift=-2 if learned.fractions else 0)
        if _is_harmless(reading.unit, name):
            return reading
    known = f"in {quoted(learned.unit)}" if learned.unit else "with no unit"
    raise Stray(example, f"but the model learned numbers {known}. Write them the same way.")


def _is_harmless(unit: str, name: str) -> bool:
    """Whether a unit can be taken for the one that the model's bare numbers were in."""
    named = {n.unit for word in re.findall(r"[^\W_]+", name) if (n := spelled_number(f"1 {word}"))}
    if unit == "%":
        return False
    return unit in named or (unit in MEASURES | CURRENCIES and not named & MEASURES - {"in"})


def _only_order(date: Date) -> str:
    return next(iter(date.formats)) if len(date.formats) == 1 else ""


def _date_reading(cells: Evidence, learned: Reading | None, context: Context) -> Reading:
    date_format = context.options.date_format or ""
    if not date_format and learned and len(cells.dates) < len(cells.counts):
        date_format = learned.date_format
    covered = set(cells.written_as(date_format)) if date_format else set()
    rest = [cell for cell in cells.counts if cell not in covered]
    if rest and all(map(is_serial, rest)):
        return Reading("date", date_order=SERIAL)
    for cell in rest:
        if cell not in cells.dates:
            raise Stray(cell, not_a("date", cell, bool(learned)))
    if covered:
        order = "".join(dict.fromkeys(re.findall("%-?([dmy])", date_format.lower())))
        return Reading("date", date_order=order or "ymd", date_format=date_format)
    return Reading("date", date_order=_date_order(cells.dates, learned, context))


def _date_order(dates: Mapping[str, Date], learned: Reading | None, context: Context) -> str:
    witnesses = {_only_order(date): cell for cell, date in reversed(list(dates.items()))}
    witnesses.pop("", None)
    if len(witnesses) > 1:
        first, second = (cell for cell in dates if cell in witnesses.values())
        problem = f"but {quoted(first)} has its day and month the other way round."
        raise Stray(second, f"{problem} Write the whole column one way.")
    if witnesses:
        return next(iter(witnesses))
    cell = next((cell for cell, date in dates.items() if "" not in date.formats), None)
    if cell is None:
        return "ymd"
    cell = next((cell for cell, date in dates.items() if date.is_ambiguous), None)
    if cell is None:
        return EITHER
    if context.date_order:
        return context.date_order
    if "." in cell[:3]:
        return "dmy"  # wherever dates are written with points
    if learned and learned.date_order in ("dmy", "mdy"):
        return learned.date_order
    day_first, month_first = (dates[cell].formats[order] for order in ("dmy", "mdy"))
    raise Ambiguous(
        cell,
        "which may have its day or its month first. "
        f"Give --date-format '{day_first}' or --date-format '{month_first}'.",
        lambda other: bool((date := spelled_date(other)) and _only_order(date)),
    )


def _category_reading(
    cells: Evidence, learned: Reading | None, context: Context, demanded: bool
) -> Reading:
    if learned:
        return _replayed_category(cells, learned, context)
    if truths := truth_pair(cells.counts):
        boolean = len(cells.seen) == len(cells.counts)
        return Reading("category", boolean=boolean, truths=truths, tentative=True)
    if cells.is_zero_padded:
        widths = set(map(len, cells.counts))
        width = widths.pop() if len(widths) == 1 else 0
        return Reading("category", zero_padded=True, numeric=True, code_width=width, tentative=True)
    if cells.is_numeric and not any(number.unit for number in cells.numbers.values()):
        if decimal := _decimal_of_labels(cells, None, context):
            return Reading("category", numeric=True, decimal=decimal, tentative=True)
    elif len(cells.dates) == len(cells.counts) == len(cells.seen):
        try:
            return replace(_date_reading(cells, None, context), kind="category")
        except Stray:
            pass  # as labels, they need no order
    return Reading("category", tentative=not (demanded or cells.numbers or cells.dates))


def _replayed_category(cells: Evidence, learned: Reading, context: Context) -> Reading:
    if learned.date_order:
        return replace(_date_reading(cells, learned, context), kind="category")
    decimal = _decimal_of_labels(cells, learned, context) if learned.numeric else None
    return replace(learned, decimal=decimal or ".", tentative=False)


def _decimal_of_labels(cells: Evidence, learned: Reading | None, context: Context) -> str | None:
    try:
        return "." if cells.stored else _decimal(cells.numbers, learned, context)
    except Stray:
        return None
