"""Numbers as people type them: 1.234,5 and $1,200 and 12% and 59.1平米."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from fitline.tables.meaning.cells import FEW, distinct, meanings_of, narrowed, translated
from fitline.tables.meaning.truths import truth_of
from fitline.tables.table import Reading

_CODES = {"usd": "$", "us$": "$", "eur": "€", "euro": "€", "gbp": "£", "inr": "₹", "rs": "₹"}
_CODES |= dict.fromkeys(("jpy", "cny", "rmb", "元", "円"), "¥")
_SPELLINGS = {
    "m2": "平米 平方米 平 平方 平方公尺 sqm sq.m m^2",
    "sqft": "ft2 sq.ft 平方英尺",
    "万": "万元 萬 萬元 ¥万 ¥万元",
    "亿": "亿元 億 億元 ¥亿 ¥亿元",
    "¥": "块 ¥元",
    "kg": "公斤 千克",
    "g": "克",
    "t": "吨",
    "km": "公里 千米",
    "m": "米",
    "cm": "厘米 公分",
    "mm": "毫米",
    "岁": "周岁 歲",
}
_SAME_UNIT = _CODES | {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_MONEY = "$ € £ ¥ ₹ ₩ ₽ ₺ ₪ ₫ ฿ ₱ r$ a$ c$ hk$ nt$ s$ chf cad aud kr zł"
_PHYSICAL = (
    "% ‰ ° °c °f mg g kg t lb oz mm cm m km in ft mi m2 m3 sqft ml l ms s sec min h hr day "
    "w kw kwh v hz kb mb gb tb km/h mph cc 斤 岁 年 层"
)
CURRENCIES = frozenset(_MONEY.split())
MEASURES = CURRENCIES | frozenset(_PHYSICAL.split())

_SIGNS = "|".join(map(re.escape, sorted(CURRENCIES | set(_CODES), key=len, reverse=True)))
_NUMBER = re.compile(
    rf"""\s*(?:(?P<about>[~≈]|大?[约約]|approx(?:\.|imately)?|about|around|circa|ca\.)\s*)?
    (?P<open>\()?(?P<sign>[-+–])?\s*(?:(?P<currency>{_SIGNS}|￥|￡)\.??\s*)?
    (?P<late_open>\()?(?P<late_sign>-)?
    (?P<digits>[0-9](?:[0-9.,]|[ '](?=[0-9]))*|[.,][0-9]+)(?P<exponent>e[-+]?[0-9]+)?
    (?P<minus>-)?\s*(?P<unit>(?:[^\W\d_]|[%‰°℃℉$€£¥₹₩₽₺￥㎡㎏㎞/])[^\d()+,;:<>=_-]{{0,11}}[23]?)??
    \s*(?P<close>\))?\s*""",
    re.VERBOSE | re.IGNORECASE,
)
_MEGA = re.compile(r"M(Wh?|V|Pa|J)").fullmatch
_ACCOUNTED_ZERO = re.compile(r"\s*(?:[$€£¥]\s*-|-\s*[$€£¥])\s*").fullmatch
# These two tables are read by both Python's and polars' engines.
_BARE = {".": r"[0-9]+\.?[0-9]*|\.[0-9]+", ",": r"[0-9]+(?:,[0-9]+)?|,[0-9]+"}
_GROUPED = {
    ".": r"[1-9][0-9]{0,2}(?:(?:_[0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]*)?",
    ",": r"[1-9][0-9]{0,2}(?:_[0-9]{3})+(?:,[0-9]+)?",
}
_THOUSANDS = {".": ", '", ",": ". '"}  # the marks that _ stands for
_IS_BARE = {mark: re.compile(pattern).fullmatch for mark, pattern in _BARE.items()}
_IS_GROUPED = {
    mark: re.compile(pattern.replace("_", f"[{_THOUSANDS[mark]}]")).fullmatch
    for mark, pattern in _GROUPED.items()
}
_UNMARK = {mark: str.maketrans(mark, ".", others) for mark, others in _THOUSANDS.items()}
is_plain = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?").fullmatch
ZERO_LED = re.compile(r"0[0-9]+")
_SPELLINGS_TRIED = 4


class Number(NamedTuple):
    digits: str  # with its marks, as in 1.234,5
    exponent: str
    negative: bool
    bracketed: bool
    approximate: bool
    written_unit: str
    unit: str  # the same for each of its spellings
    marks: str  # the decimal marks under which the digits make sense
    span: tuple[int, int]  # of the digits in the cell

    @property
    def has_words(self) -> bool:
        return bool(self.unit) or self.approximate

    def is_grouped(self, decimal: str) -> bool:
        return not _IS_BARE[decimal](self.digits)

    def plain(self, decimal: str) -> str:
        """As Python would write it."""
        digits = self.digits.translate(_UNMARK[decimal])
        return f"{'-' * self.negative}{digits}{self.exponent}"

    def has_unit(self, unit: str) -> bool:
        """Zero is the same in any unit, and people leave out a currency's sign."""
        return self.unit == unit or (
            not self.unit and (unit in CURRENCIES or not self.digits.strip("0.,"))
        )


def spelled_number(cell: str) -> Number | None:
    match = _NUMBER.fullmatch(narrowed(cell)) if len(cell) < 400 else None
    if match is None:
        return spelled_number(cell.replace("-", "0")) if _ACCOUNTED_ZERO(cell) else None
    about, opened, sign, currency, late_open, late_sign, digits, exponent, minus, unit, closed = (
        match.groups("")
    )
    negations = len(opened + late_open + late_sign + minus + sign.strip("+"))
    marks = "".join(
        m for m in ".," if _IS_BARE[m](digits) or (not exponent and _IS_GROUPED[m](digits))
    )
    if not marks or negations > 1 or bool(opened or late_open) != bool(closed):
        return None
    written = (currency + unit).strip()
    traits = bool(negations), bool(closed or minus), bool(about)
    return Number(digits, exponent, *traits, written, unit_of(written), marks, match.span("digits"))


@lru_cache(256)
def unit_of(written: str) -> str:
    unit = unicodedata.normalize("NFKC", written).casefold().replace(" ", "").rstrip(".")
    if _MEGA(written.strip()):  # and not milli
        return f"M{unit[1:]}"
    if len(unit) > 2 and not unit.endswith("/s"):
        unit = unit.removesuffix("s")  # 1 year, 2 years
    return "/".join(_SAME_UNIT.get(part, part) for part in unit.split("/"))


def number_of(cell: str, reading: Reading) -> float | None:
    """The cell's value, if it is written as the reading says."""
    number = spelled_number(cell)
    if number is None:
        truth = truth_of(cell) if reading.truths else None
        return None if truth is None else float(truth)
    if (
        reading.decimal not in number.marks
        or not number.has_unit(unit_of(reading.unit))
        or number.bracketed > reading.bracketed
        or number.approximate > reading.approximate
        or number.is_grouped(reading.decimal) > reading.grouped
        or (reading.tentative and ZERO_LED.fullmatch(cell.strip()))
    ):
        return None
    value = float(number.plain(reading.decimal))
    return value if math.isfinite(value) else None


def is_bare(reading: Reading) -> bool:
    """Whether a parser of floats can read such cells, given the decimal mark."""
    return not (reading.grouped or reading.unit or reading.truths or reading.approximate)


def to_numbers(cells: pl.Series, reading: Reading) -> pl.Series:
    """Whole columns take each common spelling at once, and Python reads what is left."""
    return _one_by_one(cells, reading) if len(cells) <= FEW else _in_bulk(cells, reading)


def _one_by_one(cells: pl.Series, reading: Reading) -> pl.Series:
    meanings = meanings_of(distinct(cells), lambda cell: number_of(cell, reading))
    return translated(cells, meanings, pl.Float64())


def _in_bulk(cells: pl.Series, reading: Reading) -> pl.Series:
    values = _cast(cells, reading) if is_bare(reading) else _like_the_first(cells, reading)
    for attempt in range(_SPELLINGS_TRIED + 1):
        if values.null_count() == cells.null_count():
            break
        unread = (values.is_null() & cells.is_not_null()).arg_true()
        rest = cells.gather(unread)
        if attempt == _SPELLINGS_TRIED or rest.head(10 * FEW).n_unique() <= FEW:
            return values.scatter(unread, _one_by_one(rest, reading))
        values = values.scatter(unread, _like_the_first(rest, reading))
    return values


def _cast(cells: pl.Series, reading: Reading) -> pl.Series:
    text = pl.first()
    fits = ~text.str.contains(r"^0[0-9]+$") if reading.tentative else pl.lit(True)
    if reading.decimal == ",":
        fits &= ~text.str.contains(".", literal=True)
        text = text.str.replace(",", ".", literal=True)
    return _floats(cells, text, fits)


def _like_the_first(cells: pl.Series, reading: Reading) -> pl.Series:
    """The values of the cells that have the same text around their digits as the first."""
    first = next((cell for cell in cells.head(FEW) if cell and number_of(cell, reading)), "")
    number = spelled_number(first)
    if number is None or number.exponent:
        return cells.clear(len(cells)).cast(pl.Float64)
    start, stop = number.span
    before, after = first[:start], first[stop:]
    # A leading minus sign may come and go, so that one spelling serves the whole column.
    is_signed = before in ("", "-") and not number.bracketed
    opening = "-?" if is_signed else pl.escape_regex(before)
    text = pl.first() if is_signed else pl.first().str.strip_prefix(before)
    text = text.str.strip_suffix(after) if after else text
    digits = "0|[1-9][0-9]*" if reading.tentative else _BARE[reading.decimal]
    if reading.grouped:
        marks = [c for c in first[start:stop] if narrowed(c) in _THOUSANDS[reading.decimal]]
        mark = marks[0] if marks else _THOUSANDS[reading.decimal][0]
        digits += "|" + _GROUPED[reading.decimal].replace("_", f"[{mark}]")
        text = text.str.replace_all(mark, "", literal=True)
    if reading.decimal == ",":
        text = text.str.replace(",", ".", literal=True)
    fits = pl.first().str.contains(f"^{opening}(?:{digits}){pl.escape_regex(after)}$")
    values = _floats(cells, text, fits)
    return -values if number.negative and not is_signed else values


def _floats(cells: pl.Series, text: pl.Expr, fits: pl.Expr) -> pl.Series:
    frame = cells.to_frame().select(value=text.cast(pl.Float64, strict=False), fits=fits)
    is_read = pl.col("fits") & pl.col("value").is_finite()
    return frame.select(pl.when(is_read).then("value")).to_series()
