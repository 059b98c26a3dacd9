"""Finding the end of a table, above any totals and remarks."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice, starmap

from fitline.errors import FitlineError, quoted
from fitline.notes import Note
from fitline.tables.meaning.cells import is_missing
from fitline.tables.meaning.levels import is_value
from fitline.tables.meaning.numbers import is_plain, spelled_number

Row = Sequence[str]
FOOTER_ROWS = 12
_DWARFS = 20
_MANY_ROWS = 8  # among fewer, one row may be the sum of the others by chance
_LARGE = 50  # and so may a smaller number
_TOTAL = re.compile(
    r"(((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|gesamtsumme|insgesamt)( général)?"
    r"|\w{0,8}([合总總総共]\s*[计計]|汇\s*总|匯總|彙總)|小计|总和|합계|итого)\b",
    re.IGNORECASE,
)
_HINTS_AT_TOTAL = re.compile(r"(?i)\btotals?\W*$|^(all|overall|全[部体国省市区县校年])$").search
_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    r"average|avg|mean|mittelwert|\w{0,4}(?:平均[值数]?|均值)": statistics.mean,
    "median|中位[数值]": statistics.median,
    r"std|stdev|sd|std\.? dev|标准差": statistics.stdev,
    "min|minimum|最小值": min,
    "max|maximum|最大值": max,
    "count|计数": len,
}
_STATISTIC = re.compile("|".join(f"({words})" for words in _STATISTICS), re.IGNORECASE)
_REMARK = re.compile(r"[#*]|```|\(\d+ rows|\w[\w ]*[:：]\s*\S")


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def number_columns(body: Sequence[Row]) -> set[int]:
    """The positions of the columns that start with numbers or dates."""
    votes: Counter[int] = Counter()
    for row in body[:30]:
        for position, cell in enumerate(row[:200]):
            if not is_missing(cell):
                votes[position] += 1 if is_value(cell) else -1
    return {position for position, vote in votes.items() if vote > 0}


def is_total_word(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell.strip(" :：*")))


def find_footer(
    last: Sequence[Row], body: Sequence[Row], width: int, table: str, is_whole: bool
) -> tuple[int, list[Note]]:
    """How many of the last rows are not data. `body` is the first rows, or all if `is_whole`."""
    count, notes = 0, list[Note]()
    unsure = list[Note]()  # on rows of words, which are a sign-off if a total stands above them
    blanks = next((n for n, row in enumerate(reversed(last)) if filled(row)), 0)
    for back, row in enumerate(reversed(last[-FOOTER_ROWS - blanks :]), start=1):
        if not filled(row):
            continue
        above = [other for other in (body[:-back] if is_whole else body) if any(other)]
        before = last[-back - 1] if back < len(last) else []
        if not above:
            break
        start = quoted(filled(row)[0])
        note = Note("footer", None, f"Skipped {start} at the end of {table}.")
        if _is_last_total(row, above, last[:-back], is_whole):
            message = f"Skipped the row of totals at the end of {table}, from {start}."
            count, notes, unsure = back, [Note("total", None, message), *unsure, *notes], []
        elif width > 1 and _is_statistic(row, before, above, is_whole):
            count, notes, unsure = back, [note, *unsure, *notes], []
        elif width > 1 and not unsure and _is_remark(row, before, above):
            count, notes = back, [note, *notes]
        elif width > 1 and not any(map(spelled_number, row)) and number_columns(above):
            unsure.insert(0, note)
        else:
            if is_whole and _looks_summed(row, above):
                message = (
                    f"The row from {start} at the end of {table} holds the sums of those above "
                    "it, and is read as data. Remove it if it is a total."
                )
                notes.insert(0, Note("total", None, message))
            break
    _refuse_inner_total(last[: len(last) - count], body, table, is_whole)
    return count, notes


def _refuse_inner_total(
    rows: Sequence[Row], body: Sequence[Row], table: str, is_whole: bool
) -> None:
    """The rows below a total may be more data or more summaries, and only the user knows."""
    labels = (next(filter(None, row), "") for row in rows)
    at = next((at for at, label in enumerate(labels) if is_total_word(label)), None)
    if at is None or re.search("(?i)sub|小计", label := _total_label(rows[at], [])):
        return  # subtotals are refused wherever they stand, once every row is read
    if is_whole:
        is_total = _looks_summed(rows[at], rows[:at])
    else:
        is_total = _dwarfs(rows[at], body, rows[:at], 1)
    if is_total:
        raise FitlineError(
            f"The row marked {quoted(label)} in {table} holds totals, and other rows follow it. "
            "Remove it, with any other row that is not data."
        )


def is_first_total(row: Row, body: Sequence[Row]) -> bool:
    """Under the header, the word alone is not enough: Total is also the name of a company."""
    label = _total_label(row, body)
    if not label:
        return False
    amounts = _amounts(row, body)
    is_largest = all(abs(amount) > max(map(abs, parts), default=0) for amount, parts in amounts)
    return (is_total_word(label) and is_largest) or any(starmap(_is_sum, amounts))


def _is_last_total(row: Row, body: Sequence[Row], near: Sequence[Row], is_whole: bool) -> bool:
    """A row that says it is a total, or whose numbers show it to be one."""
    label = _total_label(row, body)
    if is_total_word(label):
        return True
    gaps = (position for position, cell in enumerate(row) if not cell.strip())
    lacks_label = any(all(_column(body[:100], position)) for position in gaps)
    if not is_whole:
        return _dwarfs(row, body, near, 1 if label or lacks_label else 2)
    if not label and len(body) < (3 if lacks_label else _MANY_ROWS):
        return False
    amounts = _amounts(row, body)
    sums = [(amount, parts) for amount, parts in amounts if _is_sum(amount, parts)]
    if label or not sums:
        return bool(sums)
    # In a series that doubles, each number is the sum of those before it.
    sure = sum(amount >= _LARGE and amount != 2 * parts[-1] for amount, parts in sums)
    if len(sums) == len(amounts):
        return sure > 0 and len(amounts) * len(body) >= 6
    is_set_apart = lacks_label or bool(_new_label(row, body))
    return len(body) >= _MANY_ROWS and sure >= (1 if is_set_apart else 2)


def _dwarfs(row: Row, body: Sequence[Row], near: Sequence[Row], least: int) -> bool:
    """Only the ends of a long table are at hand, and a sum dwarfs the rows at both."""
    amounts = _amounts(row, [*body[:100], *near[-FOOTER_ROWS:]])
    huge = sum(abs(amount) > _DWARFS * max(map(abs, parts)) > 0 for amount, parts in amounts)
    return huge >= (1 if _total_label(row, body) else max(len(amounts) / 2, least))


def _looks_summed(row: Row, body: Sequence[Row]) -> bool:
    if len(body) < 3 and not _total_label(row, body):
        return False
    amounts = _amounts(row, body)
    sums = [amount for amount, parts in amounts if _is_sum(amount, parts)]
    return 2 * len(sums) > len(amounts) or any(amount >= _LARGE for amount in sums)


def _new_label(row: Row, body: Sequence[Row]) -> str:
    """The row's first words, if no other row has them."""
    for at, cell in enumerate(row):
        if not is_value(cell) and not is_missing(cell):
            return "" if cell.strip() in _column(body, at) else cell.strip()
    return ""


def _total_label(row: Row, body: Sequence[Row]) -> str:
    label = _new_label(row, body)
    return label if _TOTAL.match(label.lstrip("* ")) or _HINTS_AT_TOTAL(label) else ""


def _is_sum(amount: float, parts: list[float]) -> bool:
    return sum(map(bool, parts)) > 1 and math.isclose(amount, sum(parts), rel_tol=1e-6)


def _column(body: Sequence[Row], position: int) -> list[str]:
    return [row[position].strip() if position < len(row) else "" for row in body]


def _amounts(row: Row, body: Sequence[Row]) -> list[tuple[float, list[float]]]:
    """Each of the row's first numbers, with those above it."""
    found = islice(((p, amount) for p, cell in enumerate(row) if (amount := _amount(cell))), 10)
    return [(amount, list(map(_amount, _column(body, p)))) for p, amount in found]


def _amount(cell: str) -> float:
    if is_plain(cell):
        return float(cell)
    number = spelled_number(cell)
    return float(number.plain(number.marks[0])) if number else 0.0


def _is_statistic(row: Row, before: Row, body: Sequence[Row], is_whole: bool) -> bool:
    """A row of averages or the like. Average is also a grade, and Max a name."""
    label = _new_label(row, body).strip(" :：*")
    if not (word := _STATISTIC.fullmatch(label)):
        return False
    is_among_numbers = label == row[0].strip() and 0 in number_columns(body)
    if not label.isascii() or is_among_numbers or any(map(is_total_word, before[:1])):
        return True
    statistic = list(_STATISTICS.values())[(word.lastindex or 1) - 1]
    if not is_whole:
        return statistic not in (min, max)
    data = [r for r in body if not any(map(_is_summary_word, filled(r)[:1]))]
    agree = []
    for position, cell in islice(((p, c) for p, c in enumerate(row) if _amount(c)), 10):
        parts = [_amount(part) for part in _column(data, position) if spelled_number(part)]
        parts = list(filter(math.isfinite, parts))
        places = len(f"{_amount(cell):.9f}".rstrip("0").partition(".")[2])
        rounding = 0.5 * 10.0**-places * (1.001 if places else 1)
        agree.append(len(parts) > 1 and abs(statistic(parts) - _amount(cell)) < rounding)
    return 2 * sum(agree) > len(agree)


def _is_summary_word(cell: str) -> bool:
    return is_total_word(cell) or bool(_STATISTIC.fullmatch(cell))


def _is_remark(row: Row, before: Row, body: Sequence[Row]) -> bool:
    """A line such as "Source: ...", or several such cells side by side."""
    label, *rest = cells = filled(row)
    if rest or not row[0].strip():
        are_remarks = all(map(_REMARK.match, cells)) and not any(map(is_value, cells))
        return are_remarks and not any(map(_REMARK.match, body[0]))
    if is_value(label) or is_missing(label):
        return False
    return label not in _column(body, 0) and bool(_REMARK.match(label) or not filled(before))
