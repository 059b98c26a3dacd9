"""The settings form: its fields, and how their text becomes the options of `fitline fit`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from fitline import losses
from fitline.descent.layers import ACTIVATIONS
from fitline.errors import FitlineError, quoted, suggestion
from fitline.fitting.options import OPTIMIZERS, PENALTIES, flag
from fitline.studio import limits

_OPTIMIZERS = tuple(sorted(OPTIMIZERS))  # Adam first, as the default
_READERS: dict[str, Callable[[str], Any]] = {"whole": int, "number": float, "switch": bool}


@dataclass(frozen=True)
class Field:
    keyword: str
    label: str
    group: str  # reading, model, descent or more
    kind: str = "text"  # or whole, number, switch, choice, column, columns
    blank: str = ""  # what leaving it empty means
    choices: tuple[str, ...] = ()
    # Shown only if another field has one of these values or, if none is listed, any value.
    needs: tuple[str, ...] = ()
    most: int | None = None
    exact_only: bool = False


FIELDS = (
    Field("sheet", "Sheet", "reading", blank="auto"),
    Field("encoding", "Encoding", "reading", blank="auto"),
    Field("delimiter", "Delimiter", "reading", blank="auto"),
    Field("decimal", "Decimal mark", "reading", "choice", "auto", (".", ",")),
    Field("date_format", "Date format", "reading", blank="auto"),
    Field("loss", "Loss", "model", "choice", "auto", losses.NAMES),
    Field("penalty", "Penalty", "model", "choice", PENALTIES[0], PENALTIES[1:]),
    Field("alpha", "Strength", "model", "number", "auto", needs=("penalty", *PENALTIES[2:])),
    Field("l1_ratio", "Lasso share", "model", "number", "0.5", needs=("penalty", "elastic-net")),
    Field("optimizer", "Optimizer", "descent", "choice", choices=_OPTIMIZERS),
    Field("lr", "Learning rate", "descent", "number", "auto"),
    Field("batch_size", "Batch size", "descent", "whole", "auto"),
    Field("epochs", "Epochs", "descent", "whole", "auto", most=limits.EPOCHS),
    Field("hidden", "Hidden layers", "descent", blank="none, or 16,8"),
    Field("momentum", "Momentum", "descent", "number", "0", needs=("optimizer", "sgd", "rmsprop")),
    Field("activation", "Activation", "descent", "choice", "relu", ACTIVATIONS[1:], ("hidden",)),
    Field("no_scale", "Train on unscaled values", "descent", "switch"),
    Field("degree", "Degree", "more", "whole", "1"),
    Field("missing", "Blanks", "more", "choice", "fill", ("drop",)),
    Field("cv", "Folds", "more", "whole", "5", most=limits.FOLDS, exact_only=True),
    Field("test_size", "Test share", "more", "number", "none"),
    Field("order_by", "Validate later by", "more", "column", "none"),
    Field("seed", "Seed", "more", "whole", "0"),
    Field("weights", "Weights", "more", "column", "none"),
    Field("errors", "Std. errors", "more", "choice", "classical", ("hc1", "hc3"), exact_only=True),
    Field("cluster", "Cluster by", "more", "column", "none", exact_only=True),
    Field("categorical", "Treat as categories", "more", "columns", "as in: zip, year"),
    Field("formula", "Formula", "more", "columns", "as in: y ~ log(a) + b*c"),
    Field("no_intercept", "No intercept", "more", "switch"),
)
_BY_KEYWORD = {field.keyword: field for field in FIELDS}


def keywords_in(*groups: str) -> set[str]:
    return {field.keyword for field in FIELDS if field.group in groups}


def read_values(values: Mapping[str, str], *groups: str) -> dict[str, Any]:
    """Options from the text of fields. An option with no field, like a scheduler, is refused."""
    known = keywords_in(*groups)
    for keyword in sorted(values.keys() - known):
        raise FitlineError(f"There is no setting {quoted(keyword)}. {suggestion(keyword, known)}")
    return {k: _value(_BY_KEYWORD[k], text) for k, text in values.items() if text.strip()}


def as_text(value: Any) -> str:
    """An option's value as its field holds it."""
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _value(field: Field, text: str) -> Any:
    if field.kind not in _READERS:
        return text if field.kind == "column" else text.strip()
    try:
        value = _READERS[field.kind](text)
    except ValueError:
        expected = "a whole number" if field.kind == "whole" else "a number, as in 0.01"
        raise FitlineError(
            f"{flag(field.keyword)} must be {expected}, not {quoted(text)}."
        ) from None
    if field.most and value > field.most:
        raise FitlineError(
            f"{flag(field.keyword)} may be up to {field.most:,} in the studio. "
            "Lower it, or use `fitline fit`."
        )
    return value
