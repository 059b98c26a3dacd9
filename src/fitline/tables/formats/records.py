"""Splitting delimited text into rows, and checking that each has the right number of cells.

polars fills a short row with blanks in silence, so the shape is checked before it parses.
Regular text is checked on bit masks, at a small part of the cost of parsing. Anything else goes
through Python's csv module, which mends what it can and names the line of what it cannot.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fitline import limits
from fitline.block import Mask

Bits = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Positions = NDArray[np.intp]
_ONE, _LAST = np.uint64(1), np.uint64(63)
_CACHED_BYTES = 1 << 19
_MANY_LINES = 1 << 18
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


@dataclass
class BadRecord(Exception):
    line: int  # from 0, within the text that was given
    cells: int | None = None  # how many it has; None if its quotes are wrong
    oversized: bool = False


@dataclass(frozen=True)
class Records:
    data: bytes  # the rows alone, well formed
    lines: Positions  # the line on which each starts, from 0
    empty: int  # how many rows held nothing, and were left out


def split_rows(lines: Sequence[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the position of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES))
    if delimiter == " ":  # columns aligned with spaces
        lines = [line.strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for row in reader:
            if reader.line_num > start + 1 or (row and row[-1].endswith("\n")):
                # Lenience here would let one stray quotation mark swallow the rows below it.
                span = lines[start : reader.line_num]
                list(csv.reader(span, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield start, row
            start = reader.line_num
    except csv.Error as error:
        raise BadRecord(start, oversized="field limit" in str(error)) from None


def lines_of(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def find_records(data: bytes, delimiter: str, width: int) -> Records:
    """`data` is whole lines of UTF-8. In a single column, an empty line is a row."""
    if data and not data.endswith(b"\n"):
        data += b"\n"
    regular = _regular(data, ord(delimiter), width) if data and delimiter != " " else None
    return regular or _mended(data, delimiter, width)


def _mended(data: bytes, delimiter: str, width: int) -> Records:
    copy = io.StringIO()
    writer = csv.writer(copy, delimiter=delimiter, lineterminator="\r\n")
    lines, empty = [], 0
    for line, row in split_rows(lines_of(data.decode()), delimiter):
        if width > 1 and not any(map(str.strip, row)):
            empty += 1
            continue
        row = row or [""]
        if len(row) != width:
            raise BadRecord(line, len(row))
        if 4 * max(map(len, row)) > limits.CELL_BYTES < max(len(cell.encode()) for cell in row):
            raise BadRecord(line, oversized=True)
        writer.writerow(row)
        lines.append(line)
    return Records(copy.getvalue().encode(), np.array(lines, dtype=np.intp), empty)


def _regular(data: bytes, delimiter: int, width: int) -> Records | None:
    text = np.frombuffer(data, np.uint8)
    newlines, delimiters = _where(text, _NEWLINE, delimiter)
    count = int(np.bitwise_count(newlines).sum())
    # Each line costs some hundred bytes below, which is too much for millions of empty ones.
    if width > 1 and count > max(_MANY_LINES, len(data) // 4):
        if not data.strip(b"\r\n"):
            return Records(b"", np.empty(0, np.intp), count)
        cut = data.index(b"\n", len(data) // 2) + 1
        if cut < len(data) and data.count(b'"', 0, cut) % 2 == 0:
            return _in_halves(data[:cut], data[cut:], delimiter, width)
    ends = _positions(newlines)
    lines = np.arange(len(ends))
    returns = _where(text, _RETURN)[0] if b"\r" in data else np.zeros_like(newlines)
    if b'"' in data:
        quoted = _quoted(_where(text, _QUOTE)[0], delimiters | newlines | returns)
        if quoted is None:
            return None
        delimiters &= ~quoted
        returns &= ~quoted
        closes_row = (quoted[ends >> 6] >> (ends & 63).astype(np.uint64)) & _ONE == 0
        ends, lines = ends[closes_row], np.append(0, lines[closes_row][:-1] + 1)
    starts = np.append(0, ends[:-1] + 1)
    has_lone_return = returns.any() and (_after(returns) & ~newlines).any()
    if has_lone_return or (ends - starts).max() > limits.CELL_BYTES:
        return None
    is_right = np.diff(_count_before(delimiters, ends), prepend=0) == width - 1
    doubtful = np.flatnonzero(~is_right | (ends - starts <= 4 * width))
    empty = _empty_rows(data, doubtful if width > 1 else doubtful[:0], starts, ends, delimiter)
    is_right[empty] = True
    if not is_right.all():
        return None
    if len(empty):
        is_right[empty] = False
        data, lines = text[np.repeat(is_right, ends - starts + 1)].tobytes(), lines[is_right]
    return Records(data, lines, len(empty))


def _in_halves(head: bytes, tail: bytes, delimiter: int, width: int) -> Records | None:
    first, second = _regular(head, delimiter, width), _regular(tail, delimiter, width)
    if first is None or second is None:
        return None
    lines = np.append(first.lines, second.lines + head.count(b"\n"))
    return Records(first.data + second.data, lines, first.empty + second.empty)


def _where(text: Bytes, *wanted: int) -> list[Bits]:
    """For each wanted byte, one bit for each position of the text, set where it stands."""
    masks = np.zeros((len(wanted), -(-len(text) // 64) * 8), np.uint8)
    for start in range(0, len(text), _CACHED_BYTES):
        part = text[start : start + _CACHED_BYTES]
        for mask, byte in zip(masks, wanted, strict=True):
            packed = np.packbits(part == byte, bitorder="little")
            mask[start // 8 : start // 8 + len(packed)] = packed
    return list(masks.view("<u8"))


def _positions(bits: Bits) -> Positions:
    octets = bits.view(np.uint8)
    at = np.flatnonzero(octets != 0)
    found = octets[at]
    if (np.bitwise_count(found) > 1).any():
        return np.flatnonzero(np.unpackbits(octets, bitorder="little").view(bool))
    positions: Positions = at * 8 + np.bitwise_count(found - np.uint8(1))
    return positions


def _after(bits: Bits) -> Bits:
    """The bits moved on by one position."""
    moved = bits << _ONE
    moved[1:] |= bits[:-1] >> _LAST
    return moved


def _between(quotes: Bits) -> Bits:
    """The positions from each odd quote up to the next: a running exclusive or."""
    inside = quotes.copy()
    for step in (1, 2, 4, 8, 16, 32):
        inside ^= inside << np.uint64(step)
    inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> _LAST)
    return inside


def _quoted(quotes: Bits, edges: Bits) -> Bits | None:
    """The positions within quotes, or None unless quotes only ever enclose whole cells."""
    inside = _between(quotes)
    may_open = _after(edges | quotes)
    may_open[0] |= _ONE
    misplaced = (quotes & inside & ~may_open) | (_after(quotes & ~inside) & ~(edges | quotes))
    return None if inside[-1] >> _LAST or misplaced.any() else inside


def _count_before(bits: Bits, positions: Positions) -> Positions:
    counts = np.cumsum(np.bitwise_count(bits), dtype=np.intp)
    at = positions >> 6
    later = np.bitwise_count(bits[at] >> (positions & 63).astype(np.uint64))
    before: Positions = counts[at] - later
    return before


def _empty_rows(
    data: bytes, rows: Positions, starts: Positions, ends: Positions, delimiter: int
) -> Positions:
    is_filler = np.zeros(256, bool)
    is_filler[[delimiter, *b' \t\r\n"']] = True
    text = np.frombuffer(data, np.uint8)
    for offset in range(4):
        rows = rows[is_filler[text[np.minimum(starts[rows] + offset, ends[rows])]]]
    if not len(rows):
        return rows
    (solid,) = _where(np.frombuffer(data.translate(is_filler.tobytes()), np.uint8), False)
    is_empty: Mask = _count_before(solid, starts[rows]) == _count_before(solid, ends[rows])
    return rows[is_empty]


def columns_with(marked: Mask, text: Bytes, delimiter: str, width: int) -> set[int]:
    """The columns of well-formed rows in which any byte is marked."""
    starts = np.flatnonzero(marked[1:] > marked[:-1]) + 1
    starts = np.append(starts, 0) if marked[0] else starts
    if not len(starts):
        return set()
    newlines, delimiters, quotes = _where(text, _NEWLINE, ord(delimiter), _QUOTE)
    edges = (newlines | delimiters) & ~_between(quotes)
    return set(np.flatnonzero(np.bincount(_count_before(edges, starts) % width)).tolist())


def leading_zeros(text: Bytes) -> Mask:
    """Marks the start of what may be a code, such as 02134."""
    is_digit = text - np.uint8(ord("0")) < 10
    marked: Mask = text == ord("0")
    marked[:-1] &= is_digit[1:]
    marked[1:] &= ~(is_digit[:-1] | (text[:-1] == ord(".")))
    return marked


def words(text: Bytes, delimiter: str, decimal: str) -> Mask:
    """Marks most of what is no part of a bare number."""
    marked: Mask = text > ord("9")
    marked |= text == ord(" ")
    if decimal == ",":
        marked |= text == ord(".")
    marked &= text != ord(delimiter)
    return marked
