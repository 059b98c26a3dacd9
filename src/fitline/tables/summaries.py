"""Telling a row of totals or averages from a row of data, by its label and by its numbers."""

import math
import re
import statistics
from collections.abc import Callable, Sequence
from itertools import accumulate, compress, islice, starmap

from fitline.tables.meaning.cells import is_missing
from fitline.tables.meaning.levels import is_value
from fitline.tables.meaning.numbers import is_plain, spelled_number
from fitline.tables.rows import Row, column_at, filled, number_columns

_DWARFS = 20
_NEAR_ROWS = 12
_MANY_ROWS = 8  # among fewer, one row may be the sum of the others by chance
_LARGE = 50  # and so may a smaller number
_LONG_TABLE = 900  # rows in sight, past which more may follow
_MARKS_TRIED = 5
_ROUNDING = 1e-3  # a total may be shown with fewer digits than its parts
_TOTAL = re.compile(
    r"(((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|gesamtsumme|insgesamt)( général)?"
    r"|\w{0,8}([合总總総共]\s*[计計]|汇\s*总|匯總|彙總)|小计|总和|합계|итого)\b",
    re.IGNORECASE,
)
_HINTS_AT_TOTAL = re.compile(
    r"(?i)(\b(sub)?totals?|小\s*[计計]|汇总|zwischensumme)\W*$"
    r"|^(all|overall|全[部体国省市区县校年])$"
).search
_MAY_MARK = re.compile(r"(?i)tota|sum|gesamt|[计計]|[汇总匯彙]|합계|итого").search
_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    r"average|avg|mean|mittelwert|\w{0,4}(?:平\s*均[值数]?|均[值价])|[套户]均": statistics.mean,
    "median|中位[数值]": statistics.median,
    r"std|stdev|sd|std\.? dev|标准差": statistics.stdev,
    "min|minimum|最小值|最低": min,
    "max|maximum|最大值|最高": max,
    "count|计数": len,
}
_STATISTIC = re.compile("|".join(f"({words})" for words in _STATISTICS), re.IGNORECASE)
_HINTS_AT_STATISTIC = re.compile(f"(?<![a-z])(?:{_STATISTIC.pattern})s?(?![a-z])", re.IGNORECASE)
_SURE_STATISTIC = re.compile(r"[^高低\x00-\x7f]+").fullmatch  # 最高 is also a grade


def is_total_word(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell.strip(" :：*")))


def first_words(row: Row) -> str:
    return _first_words_at(row)[1]


def is_first_total(row: Row, body: Sequence[Row]) -> bool:
    """Under the header, the word alone is not enough: Total is also the name of a company."""
    label = _total_label(row, body)
    if len(body) >= _LONG_TABLE and _dwarfs(row, body, body, 1 if label else 2):
        amounts = _amounts(row, body)
        if any(amount >= sum(parts) > 0 and _are_many(parts) for amount, parts in amounts):
            return True
    if not label:  # reversed, a series that halves is one that doubles
        return len(body) < _LONG_TABLE and _holds_sure_sums(row, body[::-1])
    amounts = _amounts(row, body)
    is_largest = all(abs(amount) > max(map(abs, parts), default=0) for amount, parts in amounts)
    return (is_total_word(label) and is_largest) or any(starmap(_is_sum, amounts))


def is_last_total(row: Row, body: Sequence[Row], near: Sequence[Row], is_whole: bool) -> bool:
    """A row that says it is a total, or whose numbers show it to be one."""
    label = _total_label(row, body)
    if is_total_word(label):
        return True
    if not is_whole:
        return _dwarfs(row, body, near, 1 if label or _lacks_label(row, body) else 2)
    return any(starmap(_is_sum, _amounts(row, body))) if label else _holds_sure_sums(row, body)


def is_part_of(row: Row, total: Row) -> bool:
    """Whether a total is of some group only."""
    return any(0 < amount < whole for amount, (whole,) in _amounts(row, [total]))


def looks_summed(row: Row, body: Sequence[Row]) -> bool:
    if len(body) < 3 and not _total_label(row, body):
        return False
    amounts = _amounts(row, body)
    sums = [amount for amount, parts in amounts if _is_sum(amount, parts)]
    return 2 * len(sums) > len(amounts) or any(amount >= _LARGE for amount in sums)


def marked_sum(rows: Sequence[Row]) -> Row | None:
    """A row that is marked as a total, and does sum a run of the rows next to it."""
    marks = [at for at, row in enumerate(rows) if _is_marked(row)]
    data = [rows[at] for at in sorted({*range(len(rows))} - {*marks})] if marks else []
    edges = [-1, *marks, len(rows)]
    for start, at, stop in zip(edges, marks[:_MARKS_TRIED], edges[2:], strict=False):
        runs = rows[start + 1 : at][::-1], rows[at + 1 : stop]
        if any(_sums_a_run(rows[at], run, data) for run in runs):
            return rows[at]
    return None


def marked_giant(last: Sequence[Row], first: Sequence[Row]) -> Row | None:
    """Of a long table's last rows, one that is marked as a total and is as large as one."""
    at = next((at for at, row in enumerate(last) if _is_marked(row)), None)
    return last[at] if at is not None and _dwarfs(last[at], first, last[:at], 1) else None


def is_statistic(row: Row, before: Row, body: Sequence[Row], is_whole: bool) -> bool:
    """A row of averages or the like. Average is also a grade, and Max a name."""
    label = _new_label(row, body).strip(" :：*")
    word = _STATISTIC.fullmatch(label)
    if not (hint := word or _HINTS_AT_STATISTIC.search(label)):
        return is_whole and not label and _holds_sure_means(row, body)
    if label == row[0].strip() and 0 in number_columns(body):
        return True
    if word and (_SURE_STATISTIC(label) or any(map(is_total_word, before[:1]))):
        return True
    statistic = list(_STATISTICS.values())[(hint.lastindex or 1) - 1]
    if not is_whole:
        may_be_name = statistic in (min, max)
        if word and not may_be_name:
            return True
        return not (may_be_name and label.isascii()) and _lacks_label(row, body)
    agree = _agreements(row, body, statistic)
    return 2 * sum(agree) > len(agree) and bool(word or sum(agree) > 1 or _lacks_label(row, body))


def _holds_sure_means(row: Row, body: Sequence[Row]) -> bool:
    """For a row with no label. A small whole number is often the rounded mean by chance."""
    if len(body) < 3 or not _lacks_label(row, body):
        return False
    telling = sum(amount >= _LARGE or amount % 1 > 0 for amount in map(_amount, row))
    return telling > 1 and all(_agreements(row, body, statistics.mean))


def _agreements(
    row: Row, body: Sequence[Row], statistic: Callable[[list[float]], float]
) -> list[bool]:
    """For each of the row's first numbers, whether it is this statistic, as rounded."""
    data = [other for other in body if not any(map(_is_summary_word, filled(other)[:1]))]
    agree = []
    for position, cell in islice(((p, c) for p, c in enumerate(row) if _amount(c)), 10):
        parts = [_amount(part) for part in column_at(data, position) if spelled_number(part)]
        parts = list(filter(math.isfinite, parts))
        places = len(f"{_amount(cell):.9f}".rstrip("0").partition(".")[2])
        rounding = 0.5 * 10.0**-places * (1.001 if places else 1)
        agree.append(len(parts) > 1 and abs(statistic(parts) - _amount(cell)) < rounding)
    return agree


def _is_summary_word(cell: str) -> bool:
    return is_total_word(cell) or bool(_STATISTIC.fullmatch(cell))


def _holds_sure_sums(row: Row, body: Sequence[Row]) -> bool:
    """For a row with no telling label."""
    lacks_label = _lacks_label(row, body)
    if len(body) < (3 if lacks_label else _MANY_ROWS):
        return False
    amounts = _amounts(row, body)
    sums = [(amount, parts) for amount, parts in amounts if _is_sum(amount, parts)]
    # In a series that doubles, each number is the sum of those before it.
    sure = [parts for amount, parts in sums if amount >= _LARGE and not _doubles(amount, parts)]
    if len(sums) == len(amounts):
        return bool(sure) and len(amounts) * len(body) >= 6
    return sum(map(_are_many, sure)) >= (1 if lacks_label or _new_label(row, body) else 2)


def _sums_a_run(row: Row, neighbours: Sequence[Row], data: Sequence[Row]) -> bool:
    """`neighbours` lead away from the row. An ordinary number often equals some run's sum."""
    amounts = _amounts(row, neighbours)
    stands_out = [amount > max(parts, default=0) for amount, parts in _amounts(row, data)]
    is_telling = len(amounts) > 1 and max(amount for amount, _ in amounts) >= _LARGE
    running = zip(*(accumulate(parts) for _, parts in amounts), strict=True)
    for totals in islice(running, 1, None):
        pairs = zip(amounts, totals, strict=True)
        agree = [math.isclose(amount, total, rel_tol=1e-6) for (amount, _), total in pairs]
        if (is_telling and all(agree)) or any(compress(agree, stands_out)):
            return True
    return False


def _dwarfs(row: Row, body: Sequence[Row], near: Sequence[Row], least: int) -> bool:
    """Only the ends of a long table are at hand, and a sum dwarfs the rows at both."""
    others = [other for other in near[-_NEAR_ROWS:] if not _is_marked(other)]
    amounts = _amounts(row, [*body[:100], *others])
    huge = sum(abs(amount) > _DWARFS * max(map(abs, parts)) > 0 for amount, parts in amounts)
    return huge >= (1 if _total_label(row, body) else max(len(amounts) / 2, least))


def _is_marked(row: Row) -> bool:
    return bool(_MAY_MARK("".join(row)) and _total_label(row, []))


def _lacks_label(row: Row, body: Sequence[Row]) -> bool:
    gaps = (position for position, cell in enumerate(row) if not cell.strip())
    return any(all(column_at(body[:100], position)) for position in gaps)


def _first_words_at(row: Row) -> tuple[int, str]:
    words = ((at, c.strip()) for at, c in enumerate(row) if not is_value(c) and not is_missing(c))
    return next(words, (0, ""))


def _new_label(row: Row, body: Sequence[Row]) -> str:
    """The row's first words, if no other row has them."""
    at, words = _first_words_at(row)
    return "" if words in column_at(body, at) else words


def _total_label(row: Row, body: Sequence[Row]) -> str:
    label = _new_label(row, body)
    return label if _TOTAL.match(label.lstrip("* ")) or _HINTS_AT_TOTAL(label) else ""


def _doubles(amount: float, parts: list[float]) -> bool:
    return math.isclose(amount, 2 * parts[-1], rel_tol=0.01)


def _are_many(parts: list[float]) -> bool:
    return sum(map(bool, parts)) >= _MANY_ROWS


def _is_sum(amount: float, parts: list[float]) -> bool:
    return sum(map(bool, parts)) > 1 and math.isclose(amount, sum(parts), rel_tol=_ROUNDING)


def _amounts(row: Row, body: Sequence[Row]) -> list[tuple[float, list[float]]]:
    """Each of the row's first numbers, with those of its column."""
    found = islice(((p, amount) for p, cell in enumerate(row) if (amount := _amount(cell))), 10)
    return [(amount, list(map(_amount, column_at(body, p)))) for p, amount in found]


def _amount(cell: str) -> float:
    if is_plain(cell):
        return float(cell)
    number = spelled_number(cell)
    return float(number.plain(number.marks[0])) if number else 0.0
