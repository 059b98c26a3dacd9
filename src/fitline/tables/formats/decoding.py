"""Bytes become text: the encoding and the delimiter, each from one library call."""

import codecs
import io
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from fitline.errors import FitlineError, quoted

_EVIDENCE_LINES = 500
_DELIMITERS = ",;\t| "


class Undecodable(FitlineError):
    """Bytes that are not text in the file's encoding."""


def undecodable(place: str, encoding: str) -> Undecodable:
    return Undecodable(
        f"The text in {place} is not {encoding}. Name the file's encoding with --encoding, "
        "such as gbk, big5, shift-jis or windows-1252."
    )


def checked_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise FitlineError(
            f"--encoding {quoted(encoding)} is not an encoding. Try utf-8, gbk or windows-1252."
        ) from None
    return encoding


def guess_encoding(lines: Iterable[bytes], name: str) -> str | None:
    """None if the lines are all ASCII. Only the others are evidence: digits would drown them."""
    telling = (line for line in lines if not line.isascii() or b"\0" in line)
    evidence = b"".join(islice(telling, _EVIDENCE_LINES))
    if not evidence:
        return None
    if b"\0" in evidence:  # UTF-16 or UTF-32, whose last character the line feed has cut
        evidence = evidence[: len(evidence) // 4 * 4]
    import chardet

    # What spreadsheets write today. With a short header, a DOS code page might win by chance.
    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
    encoding = chardet.detect(evidence, encoding_era=era, prefer_superset=True)["encoding"]
    if encoding is None:
        raise FitlineError(
            f"The contents of {name} are not text, a workbook or Parquet. "
            "Save it as one of those; if it is text, name its --encoding."
        )
    return encoding


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def splits_at_newlines(encoding: str) -> bool:
    """Whether each line of bytes can be decoded by itself."""
    return is_utf8(encoding) or "a\n".encode(encoding) == b"a\n"


def transcode(path: Path, encoding: str, name: str, copy: BinaryIO) -> None:
    """Write the text as UTF-8, with a line feed at the end of each line."""
    with path.open("rb") as stream, io.TextIOWrapper(stream, encoding) as text:
        try:
            while part := text.read(1 << 20):
                copy.write(part.encode())
        except UnicodeError:
            raise undecodable(name, encoding) from None


def guess_delimiter(sample: str) -> str | None:
    """None if the text has one column."""
    import clevercsv

    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=list(_DELIMITERS))
    return (dialect.delimiter or None) if dialect else None
