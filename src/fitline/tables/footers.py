"""Finding the end of a table, above any totals and remarks."""

import re
from collections.abc import Sequence

from fitline.errors import FitlineError, quoted
from fitline.notes import Note
from fitline.tables import summaries
from fitline.tables.meaning.cells import is_missing
from fitline.tables.meaning.levels import is_value
from fitline.tables.meaning.numbers import is_plain, spelled_number
from fitline.tables.rows import Row, column_at, filled, number_columns

FOOTER_ROWS = 12
_REMARK = re.compile(r"[#*]|```|\(\d+ rows|\w[\w ]*[:：]\s*\S")
_NUMBERED_REMARK = re.compile(r"[(（]?\d\d?(\. ?|[、)）]\s*)[^\d\s]\D{3}")
_SIGN_OFF = re.compile(
    r"(?i)((制表|填表|填报|审核|复核|经办|负责)人?|(prepared|compiled|checked|approved|signed) by)"
    r"\s*([:：]|$)"
)


def find_footer(
    last: Sequence[Row], body: Sequence[Row], width: int, table: str, is_whole: bool
) -> tuple[int, list[Note]]:
    """How many of the last rows are not data. If `is_whole`, both sequences hold every row."""
    count, notes = 0, list[Note]()
    unsure = list[Note]()  # on rows of words, which are a sign-off if a total stands above them
    total: Row | None = None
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
        if summaries.is_last_total(row, above, last[:-back], is_whole):
            if total and not is_whole and summaries.is_part_of(row, total):
                raise _inner_total(row, table)  # the other groups' totals are out of sight
            message = f"Skipped the row of totals at the end of {table}, from {start}."
            count, notes, unsure = back, [Note("total", None, message), *unsure, *notes], []
            total = row
        elif width > 1 and summaries.is_statistic(row, before, above, is_whole):
            count, notes, unsure = back, [note, *unsure, *notes], []
        elif width > 1 and not unsure and _is_remark(row, before, above):
            count, notes = back, [note, *notes]
        elif width > 1 and not any(map(spelled_number, row)) and number_columns(above):
            unsure.insert(0, note)
        else:
            if is_whole and summaries.looks_summed(row, above):
                message = (
                    f"The row from {start} at the end of {table} holds the sums of those above "
                    "it, and is read as data. Remove it if it is a total."
                )
                notes.insert(0, Note("total", None, message))
            break
    # The rows around a total may be more data or more summaries, and only the user knows.
    kept = last[: len(last) - count]
    inner = summaries.marked_sum(kept if is_whole else body)
    if inner := inner or (None if is_whole else summaries.marked_giant(kept, body)):
        raise _inner_total(inner, table)
    return count, notes


def _inner_total(row: Row, table: str) -> FitlineError:
    return FitlineError(
        f"The row marked {quoted(summaries.first_words(row))} in {table} holds totals, and other "
        "rows follow it. Remove it, with any other row that is not data."
    )


def _is_remark(row: Row, before: Row, body: Sequence[Row]) -> bool:
    """A line such as "Source: ...", several such cells side by side, or a sign-off."""
    label, *rest = cells = filled(row)
    if _SIGN_OFF.match(label) and not any(map(is_plain, cells)):
        return not any(map(_SIGN_OFF.match, body[0]))
    if rest or not row[0].strip():
        are_remarks = all(map(_REMARK.match, cells)) and not any(map(is_value, cells))
        return are_remarks and not any(map(_REMARK.match, body[0]))
    if _NUMBERED_REMARK.match(label):
        return not _NUMBERED_REMARK.match(body[0][0])
    if is_value(label) or is_missing(label):
        return False
    return label not in column_at(body, 0) and bool(_REMARK.match(label) or not filled(before))
