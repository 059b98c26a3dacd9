"""The model file: versioned JSON, with no training rows and no code."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from fitline.block import Block, Layout
from fitline.design.terms import Level, NumberTerm, layout_of, parts_of
from fitline.errors import FitlineError
from fitline.files import PathLike, replacing
from fitline.linear import Linear
from fitline.results.intervals import LEVELS
from fitline.results.result import TERM_FIGURES, Predictor, Result

FORMAT = "fitline-model"
VERSION = 1


class _File(msgspec.Struct):
    format: str
    version: int
    model: msgspec.Raw = msgspec.Raw()


def to_bytes(result: Result) -> bytes:
    model = msgspec.Raw(msgspec.json.encode(result, enc_hook=_from_array))
    return msgspec.json.encode(_File(FORMAT, VERSION, model)) + b"\n"


def save(result: Result, path: PathLike) -> None:
    content = to_bytes(result)
    with replacing(path) as stream:
        stream.write(content)


def load(path: PathLike) -> Result:
    try:
        with Path(path).expanduser().open("rb") as stream:
            # A table given by mistake may be huge, so look before reading on.
            start = stream.read(64).removeprefix(b"\xef\xbb\xbf")
            content = start + stream.read() if start.lstrip().startswith(b"{") else b""
    except OSError as error:
        raise FitlineError(
            f"Cannot read the model {path}: {(error.strerror or str(error)).lower()}. "
            "Give the file that `fitline fit --out` wrote."
        ) from None
    if FORMAT.encode() not in content:
        raise FitlineError(
            f"{path} is not a fitline model. Give the file that `fitline fit --out` wrote."
        )
    try:
        file = msgspec.json.decode(content, type=_File)
        if file.version > VERSION:
            raise FitlineError(
                f"{path} is from a newer fitline: its format is version {file.version}, and this "
                f"one reads up to {VERSION}. Upgrade fitline."
            )
        _require(file.format == FORMAT and file.version == VERSION, "format and version")
        result = msgspec.json.decode(file.model, type=Result, dec_hook=_to_array)
        _check_blueprint(result)
        _check_figures(result)
    except FitlineError:
        raise
    except (msgspec.DecodeError, ValueError, LookupError, OverflowError, RecursionError) as error:
        raise FitlineError(
            f"The model {path} is damaged ({error}). Restore it from a copy, or fit it again."
        ) from None
    return result


def _from_array(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"shape": value.shape, "values": value.ravel().tolist()}
    return value.item()


def _to_array(_: type, value: Any) -> Any:
    if not isinstance(value, dict) or value.keys() != {"shape", "values"}:
        raise ValueError("expected an array")
    return np.array(value["values"], dtype=float).reshape(value["shape"])


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} do not fit the rest")


def _check_blueprint(result: Result) -> None:
    blueprint, fills = result.blueprint, result.blueprint.fills
    kinds = {name: reading.kind for name, reading in blueprint.readings.items()}
    target = blueprint.target
    is_class = kinds[target.column] == "category"
    _require(len(set(target.classes)) == len(target.classes) != 1, "classes")
    _require(target.classes if is_class else kinds[target.column] == "number", "classes")
    _require(blueprint.weights is None or kinds[blueprint.weights] == "number", "weights")
    for term in (*blueprint.terms, *blueprint.factors):
        if not isinstance(term, NumberTerm):
            _require(kinds[term.source] != "number" and term.source in blueprint.coded, "terms")
            continue
        for part in parts_of(term.expression):
            if isinstance(part, Level):
                _require(0 <= part.level < len(blueprint.coded[part.name].levels), "levels")
            else:
                _require(kinds[part.name] != "category", "terms")
    for index, term in enumerate(blueprint.numbers):
        follows = index and blueprint.numbers[index - 1].power == term.power - 1
        _require(term.power == 1 or follows, "powers")
    if blueprint.spread is None:
        raise ValueError("its ranges are missing")
    sizes = [len(blueprint.numbers)] * 4 + [len(blueprint.only_crossed)]
    for values, size in zip(msgspec.structs.astuple(blueprint.spread), sizes, strict=True):
        _require(values.shape == (size,) and np.isfinite(values).all(), "ranges")
    if fills:
        inputs = [t.expression if isinstance(t, NumberTerm) else t.source for t in fills.inputs]
        _require({*inputs, *fills.variables} <= {*blueprint.variables, *blueprint.coded}, "fills")
        _require(set(inputs).isdisjoint(fills.variables), "fills")
        outputs = _outputs(fills.regressions, layout_of(fills.inputs, True))
        _require(outputs == len(fills.variables), "fills")


def _check_figures(result: Result) -> None:
    layout, terms, classes = result.blueprint.layout, result.terms, result.blueprint.target.classes
    _require(_outputs(result.predictor, layout) == (len(classes) if classes[2:] else 1), "weights")
    count = len(terms.names)
    _require(terms.figures.shape == (count, len(TERM_FIGURES)), "terms")
    _require(len(terms.positions) == count and len(terms.classes) in (0, count), "terms")
    _require(all(0 <= position < layout.size for position in terms.positions), "terms")
    _require({"read", "used"} <= result.rows.keys(), "row counts")
    _require(result.scores["train"] and result.scores.keys() >= {"held_out", "baseline"}, "scores")
    for scores in filter(None, result.scores.values()):
        for name, value in scores.items():
            if name == "confusion":
                _require(np.array(value, float).shape == (len(classes),) * 2, "scores")
            else:
                _require(isinstance(value, int | float | None), "scores")
    if result.classical:
        _outputs(result.classical.whitener, layout)
        _require(result.classical.df > 0 and result.classical.mean_weight > 0, "intervals")
    if result.conformal:
        shape = (result.conformal.edges.size + 1, len(LEVELS))
        _require(result.conformal.edges.ndim == 1, "intervals")
        _require(result.conformal.widths.shape == shape, "intervals")
    if path := result.path:
        _require(path.slopes.shape == (len(path.names), *path.alphas.shape), "penalty strengths")
        _require(path.losses.shape == path.alphas.shape == (path.alphas.size,), "penalty strengths")


def _outputs(predictor: Predictor, layout: Layout) -> int:
    """Run a predictor on one row, which shows a wrong shape or a blank among its weights."""
    _require(predictor.levels == layout.levels, "levels")
    if isinstance(predictor, Linear):
        _require(np.isfinite(predictor.weights).all(), "weights")
        _require(np.isfinite(predictor.unseen).all(), "weights")
    codes = np.array([[count - 1 for count in layout.levels]], dtype=np.intp)
    outputs = predictor.outputs(
        Block(np.zeros((1, layout.numbers)), codes, np.zeros(1), np.arange(1))
    )
    _require(outputs.ndim == 2 and np.isfinite(outputs).all(), "weights")
    return int(outputs.shape[1])
