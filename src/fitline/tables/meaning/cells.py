"""What cells of every kind share: padding, the words for "missing", and disagreement."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import TypeVar

import polars as pl

V = TypeVar("V")

MISSING_SPELLINGS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "<na>", "null", "(null)", "\\n"}
    | {"none", "nil", "missing", "(blank)", "?", ".", "..", "-", "--", "---", "–", "—", "——", "/"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
    | {"k.a.", "n.d.", "n/d", "无", "無", "暂无", "暂无数据", "缺失", "空", "なし", "欠損"}
    | {
        "unknown",
        "not available",
        "未知",
        "不详",
        "不詳",
        "不明",
        "未填",
        "未填写",
        "暂缺",
        "无数据",
    }
)
FEW = 48  # up to this many cells, Python is quicker than a call to polars
MANY = 4_000  # and under this many, at finding the distinct ones
EXAMPLES = 200  # the most cells that one disagreement carries for a column

_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x2212: "-", 0x2019: "'"}
_NARROW |= dict.fromkeys((0xA0, 0x2009, 0x200B, 0x200E, 0x200F, 0x202F, 0x3000, 0xFEFF), " ")
AMBIGUOUS_POINT = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Misfit(Exception):
    """These cells of a column do not fit its reading."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.cells = list(islice(cells, EXAMPLES))


class Disagreement(Exception):
    """A piece holds cells, listed by column, that the readings do not cover."""

    def __init__(self, cells: Mapping[str, list[str]]) -> None:
        super().__init__(cells)
        self.cells = cells


def narrowed(cell: str) -> str:
    """The cell with plain signs for full-width and typographic ones, at the same positions."""
    return cell if cell.isascii() else cell.translate(_NARROW)


def is_missing(cell: str) -> bool:
    return narrowed(cell).strip().casefold() in MISSING_SPELLINGS


def float_text(value: float) -> str:
    """A stored number as text that no rule for thousands can misread."""
    text = repr(float(value)).removesuffix(".0")
    return text + "0" if AMBIGUOUS_POINT.fullmatch(text) else text


def distinct(cells: pl.Series) -> list[str]:
    found = (cells if len(cells) < MANY else cells.unique(maintain_order=True)).to_list()
    return [cell for cell in dict.fromkeys(found) if cell is not None]


def meanings_of(cells: Iterable[str], meaning: Callable[[str], V | None]) -> dict[str, V | None]:
    """What each cell means. One that has no meaning must be a word for "missing"."""
    meanings = {cell: meaning(cell) for cell in cells}
    if strays := [
        cell for cell, value in meanings.items() if value is None and not is_missing(cell)
    ]:
        raise Misfit(strays)
    return meanings


def translated(cells: pl.Series, meanings: Mapping[str, object], dtype: pl.DataType) -> pl.Series:
    if len(cells) <= FEW or not meanings:
        return pl.Series(cells.name, [meanings.get(cell) for cell in cells.to_list()], dtype)
    values = pl.Series(list(meanings.values()), dtype=dtype)
    return cells.replace_strict(list(meanings), values, default=None, return_dtype=dtype)
