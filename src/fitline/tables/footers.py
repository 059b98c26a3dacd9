"""Finding the end of a table, above any totals and remarks."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import starmap

from fitline.errors import quoted
from fitline.notes import Note
from fitline.tables.cells import is_missing
from fitline.tables.evidence import is_plain
from fitline.tables.levels import is_value
from fitline.tables.numbers import spelled_number

Row = Sequence[str]
FOOTER_ROWS = 12
_DWARFS = 20
_TOTAL = re.compile(
    r"(((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|gesamtsumme|insgesamt)( général)?"
    r"|合\s*计|总\s*计|小计|总和|合\s*計|總計|総計|합계|итого)\b",
    re.IGNORECASE,
)
_AVERAGE = re.compile(r"average|avg|mean|median|count|min|max|平均值?|mittelwert", re.IGNORECASE)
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
    blanks = next((n for n, row in enumerate(reversed(last)) if filled(row)), 0)
    for back, row in enumerate(reversed(last[-FOOTER_ROWS - blanks :]), start=1):
        if not filled(row):
            continue
        above = [other for other in (body[:-back] if is_whole else body) if any(other)]
        before = last[-back - 1] if back < len(last) else []
        if not above:
            break
        if _is_last_total(row, above, last[:-back], is_whole):
            skipped = f"Skipped the row of totals at the end of {table}"
            note = Note("total", None, f"{skipped}, from {quoted(filled(row)[0])}.")
        elif width > 1 and _is_remark(row, before, above):
            note = Note("footer", None, f"Skipped {quoted(filled(row)[0])} at the end of {table}.")
        else:
            break
        count, notes = back, [note, *notes]
    return count, notes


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
        # Only the ends of the table are at hand, and a sum dwarfs the rows at both.
        amounts = _amounts(row, [*body[:100], *near[-FOOTER_ROWS:]])
        huge = sum(abs(amount) > _DWARFS * max(map(abs, parts)) > 0 for amount, parts in amounts)
        return huge >= max(len(amounts) / 2, 1 if label or lacks_label else 2)
    if not label and len(body) < (3 if lacks_label else 8):
        return False
    if label:
        return any(starmap(_is_sum, _amounts(row, body)))
    # Among a few small numbers, one may be the sum of the others by chance.
    amounts = _amounts(row, body)
    is_telling = any(amount >= 50 for amount, _ in amounts) and len(amounts) * len(body) >= 6
    return is_telling and all(starmap(_is_sum, amounts))


def _total_label(row: Row, body: Sequence[Row]) -> str:
    """The row's first words, if they start like Total and no other row has them."""
    at = next((p for p, cell in enumerate(row) if not is_missing(cell) and not is_value(cell)), 0)
    label = row[at].strip()
    return label if _TOTAL.match(label.lstrip("* ")) and label not in _column(body, at) else ""


def _is_sum(amount: float, parts: list[float]) -> bool:
    return sum(map(bool, parts)) > 1 and math.isclose(amount, sum(parts), rel_tol=1e-6)


def _column(body: Sequence[Row], position: int) -> list[str]:
    return [row[position].strip() if position < len(row) else "" for row in body]


def _amounts(row: Row, body: Sequence[Row]) -> list[tuple[float, list[float]]]:
    """Each of the row's first numbers, with those above it."""
    found = [(p, amount) for p, cell in enumerate(row) if (amount := _amount(cell))]
    return [(amount, list(map(_amount, _column(body, p)))) for p, amount in found[:10]]


def _amount(cell: str) -> float:
    if is_plain(cell):
        return float(cell)
    number = spelled_number(cell)
    return float(number.plain(number.marks[0])) if number else 0.0


def _is_remark(row: Row, before: Row, body: Sequence[Row]) -> bool:
    """A line such as "Source: ...", or a row of averages."""
    label, *rest = filled(row)
    if _AVERAGE.fullmatch(label) and label == row[0].strip():
        return 0 in number_columns(body) or any(map(is_total_word, before[:1]))
    if rest or is_value(label) or is_missing(label) or not row[0].strip():
        return False
    return label not in _column(body, 0) and bool(_REMARK.match(label) or not filled(before))
