"""Python's arrays, frames, dicts and lists, as columns."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from fitline.errors import FitlineError, counted, listed, quoted
from fitline.tables.batches import as_text
from fitline.tables.formats.memory import Array, Column, Columns
from fitline.tables.meaning.cells import float_text
from fitline.tables.names import check_names, check_width, unused_name

_NUMERIC = "fiu"


def columns_of(source: Any, names: Sequence[str] | None) -> Columns:
    """`names` are for sources that have none of their own."""
    if isinstance(source, np.ndarray):
        return _from_array(source, names)
    if isinstance(source, pl.DataFrame):
        return Columns(source.height, {column.name: column for column in source.get_columns()})
    if isinstance(source, pl.LazyFrame):
        return columns_of(source.collect(), names)
    if _is_pandas(source, "DataFrame"):
        return _from_pandas(source, names)
    if isinstance(source, Mapping):
        return _from_mapping(source)
    if isinstance(source, pl.Series) or _is_pandas(source, "Series"):
        name = names[0] if names and len(names) == 1 else _own_name(source) or "x1"
        return _from_mapping({name: source})
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        check_names(source.schema.names, "the table")
        return columns_of(pl.DataFrame(source), names)
    if isinstance(source, list | tuple | range):
        return _from_rows(source, names)
    if hasattr(source, "__array__"):
        return _from_array(np.asarray(source), names)
    remedy = (
        "Make it dense with .toarray()."
        if hasattr(source, "toarray")
        else "Give a file's path, a data frame, an array, or a dict of columns."
    )
    raise FitlineError(f"A value of the type {type(source).__name__} is not a table. {remedy}")


def add_column(columns: Columns, values: Any, role: str, default_name: str) -> None:
    """Append the target or the weights, under a name that no other column has."""
    if _is_pandas(values, "DataFrame") or isinstance(values, pl.DataFrame):
        if values.shape[1] == 1:
            values = values[values.columns[0]]
    elif isinstance(values, list | tuple) and values and isinstance(values[0], list | tuple):
        values = _as_array(values)
    if len(getattr(values, "shape", ())) > 1:
        if values.shape[1:] != (1,):
            raise FitlineError(
                f"The {role} has the shape {tuple(values.shape)}. Give one value for each row."
            )
        values = np.asanyarray(values)[:, 0] if not isinstance(values, np.matrix) else values.A1
    if not _is_column(values):
        raise FitlineError(f"The {role} {quoted(values)} is not a column. Give its name or values.")
    taken = columns.positions.keys() | columns.alone.keys()
    name = unused_name(_own_name(values) or default_name, taken)
    column = _column(name, values)
    if len(column) != columns.height:
        raise FitlineError(
            f"The table has {counted(columns.height, 'row')} but the {role} has "
            f"{counted(len(column), 'value')}. Give one value for each row."
        )
    columns.alone[name] = column


def _is_pandas(value: object, kind: str) -> bool:
    # Whoever holds one of its objects has imported it.
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _own_name(column: object) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) else ""


def _is_column(value: object) -> bool:
    is_sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return is_sized and not isinstance(value, str | bytes | Mapping | set)


@lru_cache(8)
def _default_positions(width: int) -> dict[str, int]:
    return {f"x{position + 1}": position for position in range(width)}


def _positions(width: int, names: Sequence[str] | None) -> dict[str, int]:
    check_width(width, "the array")
    if names is None:
        return _default_positions(width)
    if len(names) != width:
        raise FitlineError(
            f"The array has {counted(width, 'column')}, where {len(names):,} are needed: "
            f"{listed(names)}. Give rows of that length; a single row is [[1, 2, ...]]."
        )
    check_names(names, "the array")
    return {name: position for position, name in enumerate(names)}


def _from_array(array: Array, names: Sequence[str] | None) -> Columns:
    if array.dtype.names:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2):
        raise FitlineError(
            f"The array has the shape {array.shape}. Give it one row for each observation, "
            "and one column for each feature."
        )
    array = _unmasked(array)
    matrix = array[:, None] if array.ndim == 1 else array
    positions = _positions(matrix.shape[1], names)
    if matrix.dtype.kind in _NUMERIC + "b":
        return Columns(
            len(matrix), {}, matrix.view(np.uint8) if matrix.dtype == bool else matrix, positions
        )
    return _from_mapping({name: matrix[:, position] for name, position in positions.items()})


def _unmasked(array: Array) -> Array:
    if hasattr(array, "mask"):
        kind = np.float64 if array.dtype.kind in _NUMERIC else object
        return np.asarray(np.ma.filled(array.astype(kind), np.nan))
    return np.asarray(array)


def _from_rows(rows: Sequence[Any], names: Sequence[str] | None) -> Columns:
    if not rows:
        raise FitlineError("The table has no rows. Give a table that holds data.")
    if all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return _from_mapping({key: [row.get(key) for row in rows] for key in keys})
    return _from_array(_as_array(rows), names)


def _as_array(rows: Sequence[Any]) -> Array:
    try:
        array = np.asarray(rows)
    except ValueError:
        sizes = [len(row) if _is_column(row) else 1 for row in rows]
        odd = next((row for row, size in enumerate(sizes) if size != sizes[0]), 0)
        raise FitlineError(
            f"Row {odd + 1:,} has {counted(sizes[odd], 'value')} and the first has {sizes[0]:,}. "
            "Give every row one plain value for each column."
        ) from None
    # NumPy would make text of every number that stands beside text.
    return np.array(rows, dtype=object) if array.dtype.kind in "US" else array


def _from_mapping(source: Mapping[Any, Any]) -> Columns:
    """Values that stand alone make one row, or are repeated beside whole columns."""
    check_names([str(name) for name in source], "the table")
    heights = {name: len(values) for name, values in source.items() if _is_column(values)}
    first, height = next(iter(heights.items()), ("", 1))
    for name, other in heights.items():
        if other != height:
            raise FitlineError(
                f"Column {quoted(name)} has {counted(other, 'value')} but {quoted(first)} has "
                f"{height:,}. Give columns of one length."
            )
    columns = ((str(n), v if n in heights else [v] * height) for n, v in source.items())
    return Columns(height, {name: _column(name, values) for name, values in columns})


def _from_pandas(frame: Any, names: Sequence[str] | None) -> Columns:
    if (
        _is_pandas(frame.columns, "RangeIndex")
        and names
        and len(names) == frame.shape[1]
        and "0" not in names
    ):
        labels = list(names)  # numbered columns stand by position, as an array's do
    else:
        labels = [str(label) for label in frame.columns.tolist()]
    check_names(labels, "the table")
    corner = frame.iloc[:1].to_numpy() if len(frame) > 1 else frame.to_numpy()
    if (
        len(frame) > 1
        and corner.dtype.kind in _NUMERIC
        and np.may_share_memory(corner, frame.iloc[:, 0].to_numpy())
    ):
        return _from_array(frame.to_numpy(), labels)  # one block, so this is a view
    columns = zip(labels, frame.items(), strict=True)
    return Columns(len(frame), {label: _pandas_column(label, c) for label, (_, c) in columns})


def _pandas_column(name: str, column: Any) -> Column:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return _array_column(name, column.to_numpy())
    if dtype.name == "category":
        levels = _column(name, dtype.categories.to_series())
        codes = pl.Series(column.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None)
        texts = as_text(pl.Series(levels), name)
        return texts.cast(pl.Categorical).gather(codes).alias(name)
    if dtype.kind in _NUMERIC:
        return _array_column(name, column.to_numpy(np.float64, na_value=np.nan))
    if getattr(dtype, "tz", None):
        return _array_column(name, column.dt.tz_convert(None).to_numpy())
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(name, column.array.__arrow_array__())
    return _object_column(name, column.to_numpy(object, na_value=None).tolist())


def _column(name: str, values: Any) -> Column:
    if isinstance(values, list | tuple):
        return _object_column(name, values)
    if isinstance(values, pl.Series):
        return values.alias(name)
    if _is_pandas(values, "Series"):
        return _pandas_column(name, values)
    return _array_column(name, _unmasked(np.asanyarray(values)))


def _array_column(name: str, array: Array) -> Column:
    kind = array.dtype.kind
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or kind == "c":
        held = "complex numbers" if kind == "c" else f"an array of the shape {array.shape}"
        raise FitlineError(f"Column {quoted(name)} holds {held}. Give one real value for each row.")
    if kind in _NUMERIC:
        return array
    if kind in "Mm":
        return pl.Series(name, array.astype(f"{kind}8[us]"))
    if kind in "bU":
        return pl.Series(name, array)
    return _object_column(name, array.tolist())


def _object_column(name: str, values: Sequence[Any]) -> Column:
    types = set(map(type, values))
    if types <= {float, int}:
        array = np.array(values)
        is_held = array.dtype.kind in _NUMERIC  # or else some integer has over 64 bits
        return array if is_held else pl.Series(name, list(map(_text, values)))
    if types <= {str, type(None)} and str in types:
        return pl.Series(name, values, pl.String)
    values = [None if _is_blank(value) else value for value in values]
    types = set(map(type, values)) - {type(None)}
    if types and _all_are(types, bool, np.bool_):
        return pl.Series(name, [None if v is None else bool(v) for v in values], pl.Boolean)
    if _all_are(types, Real, Decimal):
        return np.array([np.nan if value is None else float(value) for value in values])
    if any(map(_is_nested, values)):
        return pl.Series(name, values, pl.Object)
    return pl.Series(name, [_text(value) for value in values], pl.String)


def _all_are(types: Iterable[type], *kinds: type) -> bool:
    return all(issubclass(found, kinds) for found in types)


def _is_nested(value: object) -> bool:
    return isinstance(value, list | tuple | set | dict | np.ndarray | complex | Iterator)


def _is_blank(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _text(value: object) -> str | None:
    if isinstance(value, float | np.floating):
        return float_text(float(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
