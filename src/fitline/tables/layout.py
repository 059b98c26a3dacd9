"""Finding the table on a page: its header below any titles, and its end above any totals."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fitline.errors import FitlineError, counted, quoted
from fitline.notes import Note
from fitline.tables.cells import is_missing
from fitline.tables.levels import is_value
from fitline.tables.names import check_names, check_width, unused_name
from fitline.tables.numbers import spelled_number

Row = Sequence[str]
TITLE_ROWS = 50  # the most that may stand above a header
FOOTER_ROWS = 12
_BODY_ROWS = 30  # enough to tell what a column holds
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|gesamtsumme|insgesamt)"
    r"|total général|合\s*计|总\s*计|小计|总和|合\s*計|總計|総計|합계|итого",
    re.IGNORECASE,
)
_AVERAGE = re.compile(r"average|avg|mean|median|count|min|max|平均值?|mittelwert", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    names: dict[int, str]  # by position; columns with neither name nor cells are left out
    width: int  # the cells in each row
    first: int  # the position of the first row of data
    notes: list[Note]


def _filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def is_total_word(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell.strip(" :：*")))


def find_heading(rows: Sequence[Row], table: str, unit: str) -> Heading:
    """`rows` are the first of the page; `unit` is "line" or "row"."""
    used = [position for position, row in enumerate(rows) if any(map(str.strip, row))]
    if not used:
        raise FitlineError(f"There is nothing in {table}. Give a table with a header and rows.")
    check_width(max(len(rows[position]) for position in used), table)
    at = _header_position(rows, used)
    header = [cell.strip() for cell in rows[at]]
    below = [position for position in used if position > at]
    body = [rows[position] for position in below]
    notes = []
    if titles := used.index(at):
        skipped = f"Skipped {counted(titles, unit)} above the header of {table}"
        notes.append(Note("title", None, f"{skipped}, from {quoted(_filled(rows[used[0]])[0])}."))
    first = at + 1
    if not titles and _is_data(header, body):
        header, first, body = [f"x{n + 1}" for n in range(len(header))], at, [rows[at], *body]
        message = f"There is no header in {table}, so its columns are named x1, x2 and so on."
        notes.append(Note("header", None, message))
    elif len(body) > 1 and (reason := _why_not_data(body[0], body[1 : _BODY_ROWS + 1])):
        first, body = below[0] + 1, body[1:]
        notes.append(
            Note(reason, None, f"Skipped the {unit} of {reason}s under the header of {table}.")
        )
    if header[0].startswith("# "):
        header[0] = header[0][2:].strip()
    width = _width(header, body)
    names = _names((header + [""] * width)[:width], body)
    check_names(list(names.values()), table)
    return Heading(names, width, first, notes)


def _header_position(rows: Sequence[Row], used: list[int]) -> int:
    """The fullest of the rows that come before the data."""
    sizes = [len(_filled(rows[position])) for position in used[: TITLE_ROWS + 4 * _BODY_ROWS]]
    usual = max(Counter(sizes[len(sizes) // 2 :]).items(), key=lambda item: item[::-1])[0]
    top = used[:TITLE_ROWS]
    data = next(
        (n for n, at in enumerate(top) if n and 2 * sizes[n] > usual and _holds_values(rows[at])),
        None,
    )
    best = 0
    for n in range(1, len(top) if data is None else data + 1):
        row, leader = rows[top[n]], rows[top[best]]
        if n == data or data is None:
            # Only a bare title gives way to a row that might be data.
            wins = sizes[best] == 1 and sizes[n] > 2 and (n < len(used) - 1 or data is None)
            wins = wins or (
                data is None
                and best == n - 1
                and sizes[best] == 1 < sizes[n]
                and _is_set_apart(leader, top[best], top[n])
            )
        elif sizes[n] > sizes[best]:
            wins = not (sizes[best] == len(leader) - 1 > 1 and not leader[0].strip())
        else:
            wins = sizes[n] >= usual and n == data - 1 and _is_set_apart(leader, top[best], top[n])
        if (wins and not row[0].startswith("# ")) or (wins and n + 1 == data):
            best = n
    return top[best]


def _is_set_apart(title: Row, at: int, header_at: int) -> bool:
    return title[0].startswith("#") or header_at > at + 1


def _holds_values(row: Row) -> bool:
    cells = _filled(row)
    if row[0].startswith("# "):
        return False
    return any(map(is_value, cells)) or all(map(is_missing, cells))


def _number_columns(body: Sequence[Row]) -> set[int]:
    """The positions of the columns that hold numbers or dates."""
    votes: Counter[int] = Counter()
    for row in body[:_BODY_ROWS]:
        for position, cell in enumerate(row[:200]):
            if not is_missing(cell):
                votes[position] += 1 if is_value(cell) else -1
    return {position for position, vote in votes.items() if vote > 0}


def _is_data(header: Row, body: Sequence[Row]) -> bool:
    """Numbers that name columns, such as years or wavelengths, run in order."""
    numbers = [n for cell in header if (n := spelled_number(cell)) and not n.unit]
    values = [float(number.plain(number.marks[0])) for number in numbers]
    if (
        len(values) < 2
        or all(a < b for a, b in pairwise(values))
        or min(values) >= 1900 <= max(values) <= 2100
    ):
        return False
    return all(is_value(header[p]) for p in _number_columns(body) if p < len(header))


def _why_not_data(row: Row, body: Sequence[Row]) -> str | None:
    """Whether the row under the header holds units, or totals."""
    if _is_total(row, body):
        return "total"
    if len(row) < 2 or any(map(is_value, row)):
        return None
    numeric = _number_columns(body)
    if numeric and set(_filled(row)) == {"-"}:
        return "unit"
    words = {position for position, cell in enumerate(row) if not is_missing(cell)}
    bare = {position for position in words - numeric if row[position].strip()[0] not in "(["}
    return "unit" if len(words & numeric) > (1 if bare else 0) else None


def _width(header: Row, body: Sequence[Row]) -> int:
    """A delimiter at the end of the header alone, or of the rows alone, adds no column."""
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    if width < len(header):
        return len(header) if any(header[width:]) else width
    is_spare = not any(cell.strip() for row in body for cell in row[len(header) :])
    return width if is_spare else len(header)


def _names(header: list[str], body: Sequence[Row]) -> dict[int, str]:
    names = {}
    for position, name in enumerate(header):
        if name:
            names[position] = name
        elif any(row[position].strip() for row in body if position < len(row)):
            names[position] = unused_name(f"column {position + 1}", header)
    return names


def _is_total(row: Row, body: Sequence[Row]) -> bool:
    """A row whose only label is a word for "total", which no other row has in that column."""
    labels = [(p, c.strip()) for p, c in enumerate(row) if not is_missing(c) and not is_value(c)]
    if not labels or not all(is_total_word(label) for _, label in labels):
        return False
    position, label = labels[0]
    return not any(position < len(other) and other[position].strip() == label for other in body)


def _is_unlabelled_sum(row: Row, body: Sequence[Row]) -> bool:
    """A row that lacks the labels of the others, and holds the sum of each column."""
    amounts = {p: value for p, cell in enumerate(row) if (value := _amount(cell))}
    lacks_label = any(
        not cell.strip() and all(p < len(other) and other[p].strip() for other in body)
        for p, cell in enumerate(row)
    )
    if len(body) < 3 or not lacks_label or len(amounts) < len(_filled(row)):
        return False
    sums = {p: sum(_amount(other[p]) for other in body if p < len(other)) for p in amounts}
    return all(math.isclose(amounts[p], sums[p], rel_tol=1e-6) for p in amounts)


def _amount(cell: str) -> float:
    number = spelled_number(cell)
    return float(number.plain(number.marks[0])) if number else 0.0


def find_footer(
    last: Sequence[Row], body: Sequence[Row], width: int, table: str, is_whole: bool
) -> tuple[int, list[Note]]:
    """How many of the last rows are not data. `body` is the first rows, or all if `is_whole`."""
    numeric = _number_columns(body[:-FOOTER_ROWS] or body[: max(len(body) // 2, 1)])
    count, notes = 0, []
    for back, row in enumerate(reversed(last[-FOOTER_ROWS:]), start=1):
        cells = _filled(row)
        above = [other for other in (body[:-back] if is_whole else body) if any(other)]
        if not cells:
            continue
        if not above:
            break
        before = last[-back - 1] if back < len(last) else []
        if _is_total(row, above) or (is_whole and _is_unlabelled_sum(row, above)):
            notes.append(Note("total", None, f"Skipped the row of totals at the end of {table}."))
        elif width > 1 and _is_remark(row, before, numeric):
            notes.append(Note("footer", None, f"Skipped {quoted(cells[0])} at the end of {table}."))
        else:
            break
        count = back
    return count, notes[::-1]


def _is_remark(row: Row, before: Row, numeric: set[int]) -> bool:
    """A line such as "Source: ...", or averages that follow the totals."""
    label, *rest = _filled(row)
    if rest:
        follows_total = any(is_total_word(c) or _AVERAGE.fullmatch(c.strip()) for c in before[:1])
        return bool(_AVERAGE.fullmatch(label)) and (
            0 in numeric or (follows_total and before[0] != row[0] and is_total_word(before[0]))
        )
    if is_value(label) or is_missing(label) or not row[0].strip():
        return False
    return not _filled(before) or bool(re.match(r"[#*]|\(\d+ rows|\w[\w ]*[:：]\s*\S", label))
