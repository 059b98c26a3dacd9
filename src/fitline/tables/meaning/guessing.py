"""Deciding how to read a column of text, from the cells seen so far."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from fitline.errors import quoted
from fitline.tables.meaning.cells import AMBIGUOUS_POINT
from fitline.tables.meaning.dates import (
    EITHER,
    MONTH,
    SERIAL,
    Date,
    are_months,
    is_serial,
    spelled_date,
)
from fitline.tables.meaning.evidence import Ambiguous, Context, Evidence, Stray, is_whole
from fitline.tables.meaning.numbers import (
    MEASURES,
    ZERO_LED,
    Number,
    is_plain,
    spelled_number,
    unit_of,
)
from fitline.tables.meaning.truths import TRUE_AND_FALSE, truth_of, truth_pair
from fitline.tables.table import Kind, Reading

_DATE_NAME = re.compile(r"(?i)(?<![a-z])(date|datum)$|^date(?![a-z])|(?-i:[a-z]Date$)|日期$").search
_MONTH_NAME = re.compile(r"(?i)(month|period|yyyymm|年月|月份|时间|時間)$").search
_SHORT_DATE = re.compile(r"(\d\d)([-/.])(\d\d?)\2(\d\d?)(?!\d)").match
_MULTIPLES = {"", "k", "万", "亿"}
_MANY_VALUES = 12  # fewer than this, with an unknown suffix, are labels such as 1Story


def guess(name: str, cells: Evidence, wanted: Reading | Kind | None, context: Context) -> Reading:
    learned = wanted if isinstance(wanted, Reading) else None
    kind = wanted.kind if isinstance(wanted, Reading) else wanted or _kind(name, cells, context)
    if kind == "date":
        return _date_reading(cells, learned, context)
    if kind == "category":
        return _category_reading(cells, learned, context, demanded=wanted is not None)
    reading = _number_reading(cells, wanted, context)
    if learned:
        return _in_learned_unit(name, cells, reading, learned, context)
    return replace(reading, tentative=wanted is None and cells.is_whole)


def is_named_like_date(name: str) -> bool:
    return bool(_DATE_NAME(name) or _MONTH_NAME(name))


def _kind(name: str, cells: Evidence, context: Context) -> Kind:
    date_format = context.options.date_format
    if date_format and cells.are_most(cells.written_as(date_format)):
        return "date"
    if cells.is_plain:
        if _DATE_NAME(name) and cells.counts and _are_days(cells):
            return "date"
        if is_named_like_date(name) and are_months(cells.counts, were_floats=False):
            return "date"
        return "category" if cells.is_zero_padded else "number"
    if len(cells.counts) > 1 and all(map(_is_season, cells.counts)):
        return "category"
    if cells.are_most(cell for cell in cells.dates if not cell.isdigit()):
        return "date"
    units = Counter(number.unit for number in cells.numbers.values())
    if cells.is_numeric and len(units) == 1:
        return "number"
    enough = _MANY_VALUES if len(units) > 1 else _MANY_VALUES // 2
    measures = MEASURES | _MULTIPLES | {unit for unit, count in units.items() if count >= enough}
    amounts = [cell for cell, number in cells.numbers.items() if number.unit in measures]
    return "number" if cells.are_most(amounts) and not _are_codes(cells, amounts) else "category"


def _is_season(cell: str) -> bool:
    """As in 2010-11, which is otherwise a November."""
    years = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", cell)
    return bool(years and (int(years[1]) + 1) % 100 == int(years[2]))


def _are_days(cells: Evidence) -> bool:
    """Numbers like 20240131, or a spreadsheet's 45322."""
    return all(map(is_serial, cells.counts)) or len(cells.dates) == len(cells.counts)


def _are_codes(cells: Evidence, amounts: list[str]) -> bool:
    """Tickets and postcodes: some happen to be all digits, and a good share of them are not."""
    if not all(map(is_whole, amounts)):
        return False
    others = [c for c in cells.counts if not is_whole(c) and any(map(str.isdigit, c))]
    if others and any(map(ZERO_LED.fullmatch, amounts)):
        return True
    others = [c for c in others if c not in cells.numbers]
    return len(others) >= _MANY_VALUES and 6 * len(others) >= len(cells.counts)


def _number_reading(cells: Evidence, wanted: Reading | Kind | None, context: Context) -> Reading:
    learned = wanted if isinstance(wanted, Reading) else None
    if not cells.is_numeric:
        may_be_flag = not learned or learned.fractions is not False
        if may_be_flag and all(truth_of(cell) is not None for cell in cells.counts):
            return Reading("number", truths=TRUE_AND_FALSE)
        stray = next(cell for cell in cells.counts if cell not in cells.numbers)
        raise Stray(stray, not_a("number", stray, wanted))
    if _is_ordinary(cells, context):
        return Reading("number", fractions=all(abs(float(cell)) <= 1 for cell in cells.counts))
    numbers = cells.numbers
    unit = _unit(numbers, wanted)
    decimal = "." if cells.stored else _decimal(numbers, learned, context)
    sizes = (abs(float(number.plain(decimal))) for number in numbers.values())
    return Reading(
        "number",
        decimal=decimal,
        grouped=any(number.is_grouped(decimal) for number in numbers.values()),
        unit=unit,
        approximate=any(number.approximate for number in numbers.values()),
        bracketed=any(number.bracketed for number in numbers.values()),
        fractions=all(size <= 1 for size in sizes) if numbers else None,
    )


def _is_ordinary(cells: Evidence, context: Context) -> bool:
    """Most columns are bare numbers whose point is surely decimal, and need no closer look."""
    if not (cells.is_plain and cells.counts) or context.options.decimal:
        return False
    if cells.is_whole:
        return context.delimiter == ","
    return any("." in cell and not AMBIGUOUS_POINT.fullmatch(cell) for cell in cells.counts)


def not_a(kind: Kind, cell: str, wanted: Reading | Kind | None) -> str:
    is_endless = cell.lstrip("+-").casefold() in ("inf", "infinity", "∞") or is_plain(cell)
    if kind == "number" and is_endless:
        return "which is infinite. Correct the cell, or leave it empty."
    if kind == wanted:
        return f"where a {kind} is needed. Correct the cell, or choose a column of {kind}s."
    remedy = "Correct the cell or leave it empty"
    if kind == "date":
        remedy += ", or give its form with --date-format"
    if not wanted:
        remedy += "; if the column holds labels, name it in --categorical"
    return f"which is not a {kind}. {remedy}."


def _unit(numbers: Mapping[str, Number], wanted: Reading | Kind | None) -> str:
    """The unit of every cell, in its most common spelling."""
    units = [unit for unit, _ in Counter(n.unit for n in numbers.values()).most_common()] or [""]
    for unit in units:
        if all(number.has_unit(unit) for number in numbers.values()):
            written = Counter(n.written_unit for n in numbers.values() if n.unit == unit)
            return max(written, key=written.__getitem__, default="")
    usual = next(cell for cell, number in numbers.items() if number.unit == units[0])
    odd = next(cell for cell, number in numbers.items() if not number.has_unit(units[0]))
    labels = "" if wanted else "; if it holds labels, name it in --categorical"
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
    if context.decimal:
        return context.decimal
    if mark == "." and context.delimiter == ",":
        return "."
    # Semicolons suggest a country in which 1.200 is over a thousand.
    is_doubtful = context.delimiter == ";" and numbers[cell].unit not in ("$", "£")
    was_whole = learned and learned.tentative
    if learned and (learned.decimal == mark or learned.grouped) and not (is_doubtful and was_whole):
        return learned.decimal
    if not is_doubtful and not (learned and learned.decimal == ","):
        return "."
    sign, other_mark = ("comma", ".") if mark == "," else ("point", ",")
    raise Ambiguous(
        cell,
        f"where the {sign} may mark decimals or thousands. "
        f"Give --decimal {mark} for decimals, or --decimal {other_mark} for thousands.",
        lambda other: bool((number := spelled_number(other)) and len(number.marks) == 1),
    )


def _in_learned_unit(
    name: str, cells: Evidence, reading: Reading, learned: Reading, context: Context
) -> Reading:
    unit = unit_of(reading.unit)
    example = next((cell for cell, n in cells.numbers.items() if n.unit == unit), "")
    if learned.unit == "%" and not reading.unit and reading.fractions and not learned.fractions:
        if context.is_workbook:  # which stores 12% as 0.12
            return replace(reading, shift=2)
        if doubtful := [c for c, n in cells.numbers.items() if n.digits.strip("01")]:
            problem = "where the model learned percentages. Write each with its sign, as in 12%."
            raise Ambiguous(doubtful[0], problem, lambda other: bool(re.match(r"-?[1-9]", other)))
    if unit in ("", unit_of(learned.unit)):
        return reading
    if not learned.unit:
        if reading.unit == "%" and learned.fractions is not None:
            return replace(reading, shift=-2 if learned.fractions else 0)
        if _is_harmless(unit, name):
            return reading
    known = f"in {quoted(learned.unit)}" if learned.unit else "with no unit"
    raise Stray(example, f"but the model learned numbers {known}. Write them the same way.")


def _is_harmless(unit: str, name: str) -> bool:
    """Whether a unit can be taken for the one that the model's bare numbers were in."""
    named = {n.unit for word in re.findall(r"[^\W_]+", name) if (n := spelled_number(f"1 {word}"))}
    if unit == "%":
        return False
    return unit in named or (unit in MEASURES and not (named & MEASURES) - {"in"})


def _date_reading(cells: Evidence, learned: Reading | None, context: Context) -> Reading:
    date_format = context.options.date_format or ""
    if not date_format and learned and len(cells.dates) < len(cells.counts):
        date_format = learned.date_format
    covered = set(cells.written_as(date_format)) if date_format else set()
    rest = [cell for cell in cells.counts if cell not in covered]
    if rest and all(map(is_serial, rest)):
        return Reading("date", date_order=SERIAL)
    if not covered and are_months(rest, cells.stored):
        return Reading("date", date_order=MONTH)
    for cell in rest:
        if cell not in cells.dates:
            raise Stray(cell, not_a("date", cell, learned))
    if covered:
        order = "".join(dict.fromkeys(re.findall("%-?([dmy])", date_format.lower())))
        return Reading("date", date_order=order or "ymd", date_format=date_format)
    return Reading("date", date_order=_date_order(cells.dates, learned, context))


def _date_order(dates: Mapping[str, Date], learned: Reading | None, context: Context) -> str:
    _check_year_is_last(dates)
    witnesses = {date.only_order: cell for cell, date in reversed(list(dates.items()))}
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
        lambda other: bool((date := spelled_date(other)) and date.only_order),
    )


def _check_year_is_last(cells: Iterable[str]) -> None:
    """Dates like 24/01/05 may start with the year: few first numbers, and many last ones."""
    short = [found for cell in cells if (found := _SHORT_DATE(cell))]
    firsts, middles, lasts = ({int(found[n]) for found in short} for n in (1, 3, 4))
    # The first or last day of each month, over many years, would look the same.
    is_recent = bool(short) and 12 < min(firsts) < 28 and max(middles) <= 12
    if is_recent and len(lasts) > 2 * len(firsts) and lasts <= set(range(1, 32)):
        mark = short[0][2]
        raise Stray(
            short[0].string,
            "which may have its year first or last. Give --date-format "
            f"'%y{mark}%m{mark}%d' or --date-format '%d{mark}%m{mark}%y'.",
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
    has_codes = any(map(ZERO_LED.fullmatch, cells.counts))
    if cells.is_numeric and not has_codes and not any(n.has_words for n in cells.numbers.values()):
        if decimal := _decimal_of_labels(cells, None, context):
            return Reading("category", numeric=True, decimal=decimal, tentative=True)
    elif len(cells.dates) == len(cells.seen) and not all(map(_is_season, cells.counts)):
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
