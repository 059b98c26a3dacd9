"""What a cluster must know of an item of work: its file, its worker, and what reading it taught."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from fitline.errors import FitlineError
from fitline.passes.blocks import Part
from fitline.passes.cluster.parking import Parked
from fitline.tables.formats.folders import ReorderedPiece
from fitline.tables.formats.parquet import ParquetPiece
from fitline.tables.formats.text_pieces import TextPiece

_PROBES, _PROBE_BYTES = 8, 4_096
Counts = tuple[int | None, int]


def _piece(item: object) -> object:
    match item:
        case Part(source=inner) | Parked(source=inner) | ReorderedPiece(piece=inner):
            return _piece(inner)
    return item


def home_of(item: object) -> str | None:
    """The worker that holds the item's parsed rows."""
    source = item.source if isinstance(item, Part) else item
    return source.worker if isinstance(source, Parked) and source.key else None


def counts_of(item: object) -> Counts | None:
    """A piece of text counts its rows as it is read, and the table's notes rest on that."""
    piece = _piece(item)
    return (piece.rows, piece.empty_rows) if isinstance(piece, TextPiece) else None


def restore_counts(item: object, counts: Counts | None) -> None:
    piece = _piece(item)
    if counts and isinstance(piece, TextPiece):
        piece.rows, piece.empty_rows = counts


@dataclass(frozen=True)
class InputFile:
    path: Path
    name: str

    @staticmethod
    def of(item: object) -> "InputFile | None":
        piece = _piece(item)
        if isinstance(piece, TextPiece | ParquetPiece):
            return InputFile(piece.file.path, piece.file.name)
        return None

    def fingerprint(self) -> bytes | None:
        """Of its size and a few spans, so that a faithful copy on another machine will do."""
        try:
            with self.path.open("rb", buffering=0) as stream:
                size = stream.seek(0, os.SEEK_END)
                digest = hashlib.sha256(str(size).encode())
                for probe in range(_PROBES + 1):
                    stream.seek(max(size - _PROBE_BYTES, 0) * probe // _PROBES)
                    digest.update(stream.read(_PROBE_BYTES))
        except OSError:
            return None
        return digest.digest()

    def check(self, expected: bytes | None, worker: str) -> None:
        """Refuse unless this process sees the file that the client saw."""
        found = self.fingerprint()
        if found and found == expected:
            return
        if found:
            raise FitlineError(
                f"The worker {worker} finds other contents at {self.path} than fitline did. "
                f"Give every worker the same {self.name}, and leave it unchanged meanwhile."
            )
        if self.path.parent.name.startswith("fitline-") and self.path.name.isdecimal():
            raise FitlineError(
                f"The worker {worker} cannot read {self.name}, which fitline had to copy to a "
                "temporary file here. Save it as Parquet or as unzipped UTF-8 text in a folder "
                "that the workers share, or leave --scheduler out."
            )
        raise FitlineError(
            f"The worker {worker} cannot read {self.path}. Put the data where every worker "
            "finds it under the same path, or leave --scheduler out."
        )
