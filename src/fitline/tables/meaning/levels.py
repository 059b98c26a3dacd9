"""A category's levels, which come out the same however the file was saved."""

import re
import string
import unicodedata
from decimal import Decimal

import polars as pl

from fitline.tables.meaning.cells import EXAMPLES, MANY, Misfit, distinct, is_missing, translated
from fitline.tables.meaning.dates import date_text, spelled_date, to_dates
from fitline.tables.meaning.numbers import ZERO_LED, is_plain, spelled_number
from fitline.tables.meaning.truths import truth_of
from fitline.tables.table import Reading

_NARROW_LETTERS = {ord(c) + 0xFEE0: c for c in string.ascii_letters + string.digits} | {0xA0: " "}
_WHOLE_WITH_POINT = re.compile(r"-?[0-9]+\.0+")
# All that `level_of` may change in a column of words, apart from accents written separately.
_UNTIDY = r"(?i)^[\s\x1c-\x1f]|[\s\x1c-\x1f]$|^$|[\xa0０-９ａ-ｚ]|\.0+$|^(true|false)$"
_UNUSUAL = r"[^!-~]|^$|\.0|[eE]$"  # a quicker test, which passes all of those


def level_of(cell: str, reading: Reading) -> str | None:
    text = cell.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_NARROW_LETTERS)
    if reading.numeric:
        text = _number_level(text, reading)
    elif _WHOLE_WITH_POINT.fullmatch(text):
        text = text.partition(".")[0]
    if reading.truths:
        truth = text == "1" if text in ("0", "1") else truth_of(text)
        if truth is not None:
            return reading.truths.split("/")[truth]
    if reading.code_width and text.isdigit():
        return text.zfill(reading.code_width)
    return text.lower() if text.lower() in ("true", "false") else text or None


def _number_level(text: str, reading: Reading) -> str:
    if text.isascii() and text.isdigit():
        return text if reading.zero_padded else text.lstrip("0") or "0"
    number = spelled_number(text)
    if (
        number is None
        or number.has_words
        or reading.decimal not in number.marks
        or len(number.exponent) > 4
    ):
        return text
    plain = f"{Decimal(number.plain(reading.decimal)):f}"
    plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
    return "0" if plain == "-0" else plain


def to_levels(cells: pl.Series, reading: Reading) -> pl.Series:
    if reading.date_order:
        return date_text(to_dates(cells, reading))
    written = _worth_a_look(cells, reading)
    if reading.tentative:
        _check(written, reading)
    levels = {cell: level_of(cell, reading) for cell in written}
    changed = {cell: level for cell, level in levels.items() if level != cell}
    if not changed:
        return cells
    if len(cells) < MANY:
        return translated(cells, levels, pl.String())
    return cells.replace(changed)


def _worth_a_look(cells: pl.Series, reading: Reading) -> list[str]:
    """The distinct cells; but of very many, such as identifiers, only those that may change."""
    if len(cells) < MANY:
        return distinct(cells)
    unique = cells.unique().drop_nulls()
    if len(unique) < MANY or reading.truths:
        return unique.to_list()
    if reading.numeric:
        width = f"{{{reading.code_width}}}" if reading.code_width else "+"
        tidy = f"^[0-9]{width}$" if reading.zero_padded else "^[1-9][0-9]*$"
        return unique.filter(~unique.str.contains(tidy)).to_list()
    unusual = unique.filter(unique.str.contains(_UNUSUAL))
    is_untidy = unusual.str.contains(_UNTIDY) | (unusual != unusual.str.normalize("NFC"))
    return unique.head(EXAMPLES).to_list() + unusual.filter(is_untidy).to_list()


def _check(written: list[str], reading: Reading) -> None:
    """Object to cells that would have led to another reading, had they come first."""
    if reading.truths:
        odd = [
            c
            for c in written
            if truth_of(c) is None and c.strip() and (reading.boolean or not is_missing(c))
        ]
    elif reading.numeric:
        odd = [c for c in written if not _fits_numeric(c.strip(), reading)]
    else:
        return _check_words(written[:EXAMPLES])
    if odd:
        raise Misfit(odd)
    return None


def _fits_numeric(text: str, reading: Reading) -> bool:
    if text.isdigit():
        if reading.zero_padded:
            return reading.code_width in (0, len(text))
        return not ZERO_LED.fullmatch(text)
    number = spelled_number(text)
    if number is None:
        return is_missing(text)
    return not (reading.zero_padded or number.has_words) and reading.decimal in number.marks


def is_value(cell: str) -> bool:
    """Whether the cell looks like a number or a date."""
    return bool(is_plain(cell) or spelled_number(cell) or spelled_date(cell.strip()))


def _check_words(written: list[str]) -> None:
    values = [cell for cell in written if is_value(cell)]
    if 2 * len(values) > len(written):
        raise Misfit(values)
