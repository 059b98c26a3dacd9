"""Delimited text: opening a file, finding its table, and cutting it into pieces."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, islice, pairwise
from pathlib import Path

from fitline import limits
from fitline.errors import FitlineError, quoted
from fitline.notes import Note
from fitline.tables.batches import oversized_cell
from fitline.tables.footers import FOOTER_ROWS, find_footer
from fitline.tables.formats import decoding
from fitline.tables.formats.records import BadRecord, lines_of, split_rows
from fitline.tables.formats.text_pieces import TextFile, TextPiece, shown
from fitline.tables.layout import TITLE_ROWS, empty_row_notes, find_heading, is_one_column
from fitline.tables.names import check_width
from fitline.tables.scratch import Scratch
from fitline.tables.settling import SAMPLE_ROWS, SettlingTable
from fitline.tables.table import ReadOptions

PIECE_BYTES = 12_000_000
_HEAD_BYTES = 1 << 18
_LONGEST_HEAD = 16 * limits.CELL_BYTES
_DIALECT_CHARACTERS = 3_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


class DelimitedTable(SettlingTable):
    is_text = True

    def __init__(self, path: Path, name: str, options: ReadOptions, scratch: Scratch) -> None:
        super().__init__(name, [], options)
        self._path, self._scratch = path, scratch
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES) + stream.readline(_HEAD_BYTES)
        self._encoding = options.encoding or decoding.guess_encoding(io.BytesIO(head), name)
        path, encoding = self._path, self._encoding or "utf-8"
        if not decoding.splits_at_newlines(encoding) or head.count(b"\r") > 2 * head.count(b"\n"):
            with scratch.new_file() as copy:
                decoding.transcode(path, encoding, name, copy)
            path, encoding = Path(copy.name), "utf-8"
        self._size = path.stat().st_size
        self._open(TextFile(path, name, encoding, ","))
        self.notes = self.layout_notes()

    def _open(self, file: TextFile) -> None:
        start = len(codecs.BOM_UTF8) * (file.read(0, min(3, self._size)) == codecs.BOM_UTF8)
        lines, offsets = self._head(file, start)
        hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
        if hint:
            lines, offsets = lines[1:], offsets[1:]
        self.delimiter = self.options.delimiter or (
            hint[1] if hint else _delimiter(lines, self.name)
        )
        # A single column is read as if by a delimiter that text never holds.
        file = replace(file, delimiter=self.delimiter or "\x1f")
        rows, starts = self._rows(file, lines, offsets)
        heading = find_heading(rows, self.name, "line")
        self.columns = list(heading.names.values())
        positions = {name: position for position, name in heading.names.items()}
        self._file = replace(file, width=heading.width, positions=positions)
        self._notes = heading.notes + self._delimiter_notes()
        self._sample, starts = rows[heading.first :], starts[heading.first :]
        self._first_columns: list[tuple[str, ...]] = []
        stop = self._end_of_data(starts)
        self._pieces = [
            TextPiece(self._file, *span) for span in pairwise(self._cuts(starts[0], stop))
        ]

    def _delimiter_notes(self) -> list[Note]:
        given = self.options.delimiter
        likely = max(",;\t|", key=self.columns[0].count)
        if not given or len(self.columns) > 1 or likely not in self.columns[0] or likely == given:
            return []
        message = (
            f"With --delimiter {quoted(shown(given))}, {self.name} has one column. "
            f"If {quoted(shown(likely))} separates its cells, leave --delimiter out."
        )
        return [Note("delimiter", None, message)]

    def _head(self, file: TextFile, start: int) -> tuple[list[str], list[int]]:
        """The first whole lines, with the offset of each and of what follows."""
        size = _HEAD_BYTES
        while True:
            data = file.read(start, min(start + size, self._size))
            if start + size >= self._size:
                break
            is_in_quotes = (
                data[: data.rfind(b"\n") + 1].count(b'"') % 2
                and data.count(b"\n") < 5 * SAMPLE_ROWS
            )
            if size >= _LONGEST_HEAD or (data.count(b"\n") > 20 and not is_in_quotes):
                data = data[: data.rfind(b"\n") + 1]
                if not data:
                    raise oversized_cell(f"line 1 of {self.name}")
                break
            size *= 2
        return _lines(file, data, start)

    def _rows(
        self, file: TextFile, lines: list[str], offsets: list[int]
    ) -> tuple[list[list[str]], list[int]]:
        """The first rows, with the offset of each and of what follows."""
        rows: list[list[str]] = []
        starts, end = [], offsets[-1]
        try:
            for line, row in split_rows(lines, file.delimiter):
                if len(rows) == SAMPLE_ROWS + TITLE_ROWS:
                    end = offsets[line]
                    break
                rows.append(row)
                starts.append(offsets[line])
        except BadRecord as bad:
            if len(rows) < 2 or offsets[-1] == self._size:
                raise file.refusal(bad, offsets[0]) from None
            end = offsets[bad.line]  # the head may merely end within a cell
        return rows, [*starts, end]

    def _end_of_data(self, starts: list[int]) -> int:
        end = self._end_of_cells(starts[-1])
        is_whole = starts[-1] >= end
        last = self._sample
        if not is_whole:
            reach = max(1 << 14, 2 * FOOTER_ROWS * (starts[-1] - starts[0]) // max(len(last), 1))
            start = self._row_start(max(end - reach, starts[-1]) - 1)
            try:
                lines, offsets = _lines(self._file, self._file.read(start, max(start, end)), start)
                last, starts = self._rows(
                    self._file, lines[-SAMPLE_ROWS:], offsets[-SAMPLE_ROWS - 1 :]
                )
            except FitlineError:
                return self._size  # the last piece will say what is wrong, in its turn
        count, notes = find_footer(last, self._sample, len(self.columns), self.name, is_whole)
        self._notes += notes
        if is_whole and count:
            self._sample = self._sample[:-count]
        return starts[-1 - count] if count else self._size

    def _end_of_cells(self, lowest: int) -> int:
        """The end of the last line that holds something. Excel may add a million that do not."""
        filler = f"{self._file.delimiter} \r\n".encode()
        with self._file.path.open("rb") as stream:
            for stop in range(self._size, lowest, -_HEAD_BYTES):
                start = max(stop - _HEAD_BYTES, lowest)
                if solid := len(self._file.read(start, stop).rstrip(filler)):
                    return stream.seek(start + solid) + len(stream.readline())
        return lowest

    def _cuts(self, start: int, stop: int) -> list[int]:
        count = -(-(stop - start) // PIECE_BYTES)
        if count > 1 or stop - start > PIECE_BYTES // 4:
            count += count % 2
        inner = (self._row_start(start + (stop - start) * n // count) for n in range(1, count))
        return [start, *sorted({cut for cut in inner if start < cut < stop}), stop]

    def _row_start(self, offset: int) -> int:
        """The first line after this offset from which well-formed rows follow.

        A line may also start within a quoted cell. Were one chosen all the same, the piece
        before it would end in an open quote, and be refused.
        """
        file = self._file
        with file.path.open("rb") as stream:
            stream.seek(offset)
            if len(stream.readline(_LONGEST_HEAD)) == _LONGEST_HEAD:
                raise oversized_cell(file.place(offset))
            first = stream.tell()
            lines = stream.readlines(1 << 13)
            if any(b'"' in line for line in lines) or not self._starts_row(lines):
                lines += stream.readlines(2 * limits.CELL_BYTES if len(lines) < 50 else 1 << 16)
        for position, start in enumerate(accumulate(map(len, lines[:-1]), initial=first)):
            if lines[position].strip() and self._starts_row(lines[position:]):
                return start
        return first

    def _starts_row(self, lines: list[bytes]) -> bool:
        texts = (line.decode(self._file.encoding, "replace") for line in lines)
        with suppress(csv.Error):
            reader = csv.reader(texts, delimiter=self._file.delimiter, skipinitialspace=True)
            rows = list(islice(filter(None, reader), 3))
            # Read from within a cell, its closing quote would look like part of the text.
            has_closing_quote = (
                bool(rows) and lines[0].count(b'"') % 2 and reader.line_num == len(rows)
            )
            return not has_closing_quote and all(len(row) == self._file.width for row in rows)
        return False

    def pieces(self) -> Iterator[TextPiece]:
        return iter(self._pieces)

    def first_cells(self, name: str) -> Sequence[str]:
        if not self._first_columns:
            rows = (row for row in self._sample if len(row) == self._file.width)
            self._first_columns = list(zip(*rows, strict=True))
        return self._first_columns[self._file.positions[name]] if self._first_columns else ()

    def forget_first_cells(self) -> None:
        self._sample, self._first_columns = [], []

    def rows_read(self) -> int | None:
        counts = [piece.rows for piece in self._pieces]
        return None if None in counts else sum(filter(None, counts))

    def recover(self, error: FitlineError) -> bool:
        """A file may begin in plain ASCII, and show its encoding only later."""
        if self._encoding or not isinstance(error, decoding.Undecodable):
            return False
        with self._path.open("rb") as lines:
            self._encoding = decoding.guess_encoding(lines, self.name)
        if self._encoding:
            self._open(replace(self._file, encoding=self._encoding))
        return bool(self._encoding)

    def layout_notes(self) -> list[Note]:
        notes = list(self._notes)
        if self._encoding and not self.options.encoding and not decoding.is_utf8(self._encoding):
            message = (
                f"Read {self.name} as {self._encoding}; if its text looks wrong, give --encoding."
            )
            notes.insert(0, Note("encoding", None, message))
        return notes + empty_row_notes(sum(piece.empty_rows for piece in self._pieces), self.name)

    def locate(self, row: int) -> str:
        for piece in self._pieces:
            rows = len(piece.records().lines) if piece.rows is None else piece.rows
            if row < rows:
                return self._file.place(piece.start, int(piece.records().lines[row]))
            row -= rows
        return self.name

    def progress(self, pieces_read: int) -> float:
        return min(pieces_read / len(self._pieces), 1.0)

    def close(self) -> None:
        self._scratch.close()


def _lines(file: TextFile, data: bytes, start: int) -> tuple[list[str], list[int]]:
    lines = lines_of(file.decode(data, start))
    return lines, list(accumulate(map(len, data.splitlines(keepends=True)), initial=start))


def _delimiter(lines: list[str], name: str) -> str | None:
    """The detector is slow, so it gets a few lines: four at least, unless they are very long."""
    if lines:
        check_width(max(map(lines[0].count, ",;\t|")) + 1, name)
    sample, size = list[str](), 0
    for line in lines:
        if size > _DIALECT_CHARACTERS * (1 if len(sample) >= 4 else 10):
            break
        if len(line) < limits.CELL_BYTES // 2 or not sample:
            sample.append(line)
            size += len(line)
    delimiter = decoding.guess_delimiter("".join(sample))
    return None if delimiter is None or is_one_column(sample, delimiter) else delimiter
