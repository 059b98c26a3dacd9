"""Finding the table on a page: its header, below any titles."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fitline.errors import FitlineError, counted, quoted
from fitline.notes import Note
from fitline.tables.meaning.cells import is_missing
from fitline.tables.meaning.levels import is_value
from fitline.tables.meaning.numbers import spelled_number
from fitline.tables.names import check_names, check_width, unused_name
from fitline.tables.rows import Row, filled, number_columns
from fitline.tables.summaries import is_first_total, is_statistic

TITLE_ROWS = 50  # the most that may stand above a header
_DETAIL = re.compile(r"\w[\w ]*[:：]")


@dataclass(frozen=True)
class Heading:
    names: dict[int, str]  # by position; columns with neither name nor cells are left out
    width: int  # the cells in each row
    first: int  # the position of the first row of data
    notes: list[Note]


def find_heading(rows: Sequence[Row], table: str, unit: str) -> Heading:
    """`rows` are the first of the page; `unit` is "line" or "row"."""
    used = [position for position, row in enumerate(rows) if any(map(str.strip, row))]
    if not used:
        raise FitlineError(f"There is nothing in {table}. Give a table with a header and rows.")
    check_width(max(len(rows[position]) for position in used), table)
    at = _below_details(rows, used, _header_position(rows, used))
    header = [cell.strip() for cell in rows[at]]
    below = [position for position in used if position > at]
    body = [rows[position] for position in below]
    notes = []
    if titles := used.index(at):
        skipped = f"Skipped {counted(titles, unit)} above the header of {table}"
        notes.append(Note("title", None, f"{skipped}, from {quoted(filled(rows[used[0]])[0])}."))
    first = at + 1
    if not titles and _is_data(header, body):
        header, first, body = [f"x{n + 1}" for n in range(len(header))], at, [rows[at], *body]
        message = f"There is no header in {table}, so its columns are named x1, x2 and so on."
        notes.append(Note("header", None, message))
    elif len(body) > 1 and (reason := _why_not_data(body[0], body[1:])):
        first, body = below[0] + 1, body[1:]
        skipped = f"Skipped the {unit} of {reason}s under the header of {table}"
        notes.append(Note(reason, None, f"{skipped}, from {quoted(filled(rows[below[0]])[0])}."))
    if header[0].startswith("# "):
        header[0] = header[0][2:].strip()
    width = _width(header, body)
    names = _names((header + [""] * width)[:width], body)
    check_names(list(names.values()), table)
    return Heading(names, width, first, notes)


def empty_row_notes(count: int, table: str) -> list[Note]:
    message = f"Skipped {counted(count, 'empty row')} in {table}."
    return [Note("empty-rows", None, message)] if count else []


def is_one_column(lines: Sequence[str], delimiter: str) -> bool:
    """Whether what looks like a delimiter is a part of the cells, as in 1,5 or New York."""
    first, *rest = filled(lines) or [""]
    if delimiter != " " and delimiter in first:
        return False
    if delimiter == " " and " " not in first and len(rest) == len(lines) - 1:
        return True
    split = [line for line in rest if delimiter in line and not is_missing(line)]
    are_values = 2 * sum(map(is_value, split)) > len(split)
    if delimiter != " ":
        return are_values
    has_numbers = any(is_value(word) for line in split for word in line.split())
    return are_values or not has_numbers or 2 * len(split) <= len(rest)


def _header_position(rows: Sequence[Row], used: list[int]) -> int:
    """The fullest of the rows that come before the data."""
    sizes = {at: len(filled(rows[at])) for at in used[: 3 * TITLE_ROWS]}
    later = list(sizes)[len(sizes) // 2 :]
    counts = Counter(sizes[at] for at in later)
    usual = max(counts, key=lambda size: (counts[size], size))
    best = used[0]
    if sizes[best] == max(sizes.values()) and not _is_set_apart(rows, best, max(sizes)):
        return best
    numeric = number_columns([rows[at] for at in reversed(later)])
    full = [at for at in used[1:TITLE_ROWS] if 2 * sizes[at] > usual and not _is_comment(rows[at])]
    data = next((at for at in full if sizes[at] >= usual and _holds_values(rows[at], numeric)), 0)
    for at in used[1 : used.index(data) if data else 0]:
        if _holds_values(rows[at], numeric) or all(map(is_missing, rows[at])):
            continue
        is_fuller = sizes[at] > sizes[best] and not _lacks_only_index(rows[best])
        is_complete = sizes[at] >= usual and not any(map(is_missing, filled(rows[at])))
        if is_fuller or (is_complete and _is_set_apart(rows, best, at)):
            best = at
    # A header may itself hold numbers, such as years; and a table may hold none.
    below = next((at for at in full if at > best and sizes[at] > sizes[best]), None)
    if below is None or sizes[best] >= usual or _lacks_only_index(rows[best]):
        return best
    if sizes[best] == 1 and usual > 2:
        return below
    is_header = sizes[best] == 1 or not _is_data(rows[below], [rows[at] for at in later])
    return below if is_header and _is_set_apart(rows, best, below) else best


def _below_details(rows: Sequence[Row], used: list[int], at: int) -> int:
    """A line such as "Unit: 万元, Date: 2024-01" may be as wide as the header under it."""
    later = [position for position in used if position > at]
    cells = filled(rows[at])
    if len(later) < 2 or 2 * sum(bool(_DETAIL.match(cell)) for cell in cells) < len(cells):
        return at
    following, body = rows[later[0]], [rows[position] for position in later[1:]]
    numeric = number_columns(body)
    is_header = len(filled(following)) >= max(len(cells), len(filled(body[0])))
    is_header &= not any(is_missing(c) or c[0] in "([" for c in filled(following))
    is_titled = at > used[0] or "：" in "".join(cells)
    if is_titled and is_header and numeric and not _holds_values(following, numeric):
        return _below_details(rows, used, later[0])
    return at


def _is_comment(row: Row) -> bool:
    return row[0].startswith("# ")


def _is_set_apart(rows: Sequence[Row], at: int, next_at: int) -> bool:
    return _is_comment(rows[at]) or not all(any(map(str.strip, r)) for r in rows[at:next_at])


def _lacks_only_index(row: Row) -> bool:
    """As in the header that pandas and R write over their row labels."""
    return not row[0].strip() and len(filled(row)) == len(row) - 1 > 1


def _holds_values(row: Row, numeric: set[int]) -> bool:
    """One cell is not enough, since a name such as 1st Floor looks like a number."""
    cells = [row[p] for p in numeric if p < len(row) and not is_missing(row[p])]
    return 2 * sum(map(is_value, cells)) > len(cells)


def _is_data(header: Row, body: Sequence[Row]) -> bool:
    """Numbers that name columns, such as years or wavelengths, run in order."""
    numbers = [n for cell in header if (n := spelled_number(cell)) and not n.unit]
    values = [float(number.plain(number.marks[0])) for number in numbers]
    if all(a < b for a, b in pairwise(values)) or all(1900 <= v <= 2100 for v in values):
        return False
    return all(is_value(header[p]) for p in number_columns(body) if p < len(header))


def _why_not_data(row: Row, body: Sequence[Row]) -> str | None:
    """Whether the row under the header holds units, totals or other statistics."""
    if is_first_total(row, body):
        return "total"
    if len(row) > 1 and any(map(is_value, row)) and is_statistic(row, [], body, is_whole=True):
        return "statistic"
    if len(row) < 2 or any(map(is_value, row)):
        return None
    numeric = number_columns(body)
    if numeric and not "".join(row).strip("-:= "):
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
