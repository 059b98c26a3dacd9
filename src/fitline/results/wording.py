"""A result in words and small tables of text, for the terminal, the report and the studio alike."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fitline.errors import counted, listed
from fitline.notes import Note
from fitline.results.equation import equation
from fitline.results.result import Result, Scores, term_columns

BLANK = "–"
# A summary shows the equation, then the table of terms, only up to these many terms.
EQUATION_TERMS, TABLE_TERMS = 10, 20
LEADING_COLUMNS = 10
_SCORES = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
}
_STATISTICS = {
    "residual_sd": "residual SD",
    "df_residual": "residual df",
    "df_model": "model df",
    "adjusted_r2": "adjusted R²",
    "uncentred_r2": "uncentred R²",
    "f": "F",
    "f_p_value": "p of F",
    "aic": "AIC",
    "bic": "BIC",
}
_LOSSES = {"mse": "least squares", "mae": "median (MAE) regression", "huber": "Huber regression"}
# How several notes of one kind read as one.
_GROUPS = {
    "filled": "Blanks in {columns} are filled from the other features, and marked. "
    "--missing drop leaves those rows out.",
    "blank_level": "Blanks in {columns} are a level of their own.",
    "identifier": "{columns} only count or identify the rows, and are left out. "
    "--features keeps them.",
    "empty": "{columns} have no values, and are left out.",
    "aliased": "{count} terms of {columns} are aliased: earlier terms determine them.",
}


@dataclass(frozen=True)
class TextTable:
    """The first column holds names, and the others figures."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def figure(value: float | None, digits: int = 4) -> str:
    if value is None or not math.isfinite(value):
        return BLANK
    if isinstance(value, int) or 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:#,.{digits}g}".rstrip(".") if value else "0"


def p_value(value: float | None) -> str:
    if value is None or math.isnan(value):
        return BLANK
    return "<0.0001" if value < 1e-4 else f"{value:.4f}"


def model_name(result: Result) -> str:
    method, classes = result.method, result.blueprint.target.classes
    name = _LOSSES.get(method.loss) or (
        "softmax regression" if classes[2:] else "logistic regression"
    )
    if method.hidden:
        name = f"a {'-'.join(map(str, method.hidden))} network on {method.loss} loss"
    if method.penalty != "none":
        name += f" with a {method.penalty} penalty".replace(" a e", " an e")
        name += f" (alpha {method.alpha:.3g})" if method.alpha else ""
    if method.optimizer:
        name += f", by {method.optimizer} in {counted(len(result.history), 'epoch')}"
    if method.errors not in (None, "classical"):
        name += f", with {'clustered' if method.errors == 'cluster' else method.errors} errors"
    return name


def title(result: Result) -> str:
    return f"{result.blueprint.target.name}: {model_name(result)}"


def short_equation(result: Result, most_terms: int = EQUATION_TERMS) -> str | None:
    return equation(result) if len(result.terms.names) <= most_terms else None


def extent(result: Result) -> str:
    read, used = result.rows["read"], result.rows["used"]
    parts = [
        counted(used, "row") if used == read else f"{used:,} of {read:,} rows",
        counted(len(result.blueprint.features), "column"),
    ]
    if result.terms.names:
        parts.append(counted(len(result.terms.names), "term"))
    if result.blueprint.weights:
        parts.append(f"weighted by {result.blueprint.weights}")
    return ", ".join(parts)


def score_table(result: Result) -> TextTable:
    guess = "the commonest class" if result.blueprint.target.classes else "the mean"
    labels = {
        "held_out": f"Held out ({result.method.validation})",
        "baseline": f"Always predicting {guess}",
        "train": "On the training rows",
    }
    return scores_as_table({label: s for key, label in labels.items() if (s := result.scores[key])})


def scores_as_table(sets: dict[str, Scores]) -> TextTable:
    keys = [key for key in _SCORES if any(key in scores for scores in sets.values())]

    def cell(key: str, value: float | None) -> str:
        shares = key in ("r2", "accuracy", "auc") and value is not None and value > -10
        return f"{value:.4f}" if shares else figure(value)

    rows = [[label, *(cell(k, scores.get(k)) for k in keys)] for label, scores in sets.items()]
    sampled = any("sample_rows" in scores for scores in sets.values())
    headings = [_SCORES[k] + " (sampled)" * (sampled and k in ("mae", "auc")) for k in keys]
    return TextTable(["", *headings], rows)


def term_table(result: Result) -> TextTable:
    columns = term_columns(result)
    names = columns["term"]
    if "class" in columns:
        names = [f"{group}: {name}" for group, name in zip(columns["class"], names, strict=True)]
    estimates = ["aliased" if math.isnan(x) else figure(x, 5) for x in columns["estimate"].tolist()]
    shown = {"Term": names, "Estimate": estimates}
    if "odds_ratio" in columns:
        shown["Odds ratio"] = list(map(figure, columns["odds_ratio"].tolist()))
    if result.method.errors:
        shown["Std. error"] = list(map(figure, columns["std_error"].tolist()))
        statistic = "t" if result.method.loss == "mse" else "z"
        shown[statistic] = [figure(x, 3) for x in columns["statistic"].tolist()]
        shown["p"] = list(map(p_value, columns["p_value"].tolist()))
        ends = zip(columns["low"].tolist(), columns["high"].tolist(), strict=True)
        shown["95% interval"] = [
            BLANK if math.isnan(low) else f"{figure(low)} to {figure(high)}" for low, high in ends
        ]
    return TextTable(list(shown), list(zip(*shown.values(), strict=True)))


def importance_table(result: Result, most: int | None = None) -> TextTable:
    """Each column's typical effect, with its slope or its number of levels."""
    blueprint, terms = result.blueprint, result.terms
    slopes = (
        {} if terms.classes else dict(zip(terms.names, terms.figures[:, 0].tolist(), strict=True))
    )
    powered = {term.source for term in blueprint.numbers if term.power > 1}

    def detail(name: str) -> str:
        if name in blueprint.coded and blueprint.readings[name].kind == "category":
            return counted(len(blueprint.coded[name].levels), "level")
        known = name in slopes and name not in powered and not math.isnan(slopes[name])
        return f"{figure(slopes[name])} per unit" if known else ""

    ranked = list(result.diagnostics.importance.items())[:most]
    rows = [[name, f"± {figure(size)}", detail(name)] for name, size in ranked]
    return TextTable(["Column", "Typical effect", ""], rows)


def inflation_table(result: Result) -> TextTable:
    ranked = sorted(result.diagnostics.variance_inflation.items(), key=lambda pair: -pair[1])
    return TextTable(["Term", "Factor"], [[name, figure(factor, 3)] for name, factor in ranked])


def influence_heading(result: Result) -> str:
    examined = result.diagnostics.influence_rows_examined
    whole = examined == result.training_rows
    return "Most influential rows" + ("" if whole else f", in a sample of {examined:,}")


def influence_table(result: Result) -> TextTable:
    found = result.diagnostics.influential_rows
    rows = [[f"{each.row:,}", figure(each.cooks_distance, 3)] for each in found]
    return TextTable(["Data row", "Cook's distance"], rows)


def confusion_table(classes: Sequence[str], scores: Scores) -> TextTable:
    rows = zip(classes, scores["confusion"], strict=True)
    return TextTable(["Actual \\ predicted", *classes], [[c, *map(figure, row)] for c, row in rows])


def statistics_line(result: Result) -> str:
    named = {
        **_STATISTICS,
        **{key: key.replace("_", " ") for key in result.statistics},
        **_STATISTICS,
    }
    values = ((key, label, result.statistics.get(key)) for key, label in named.items())
    return ", ".join(
        f"{label} {p_value(value) if key.endswith('p_value') else figure(value)}"
        for key, label, value in values
        if value is not None
    )


def grouped_notes(notes: Sequence[Note]) -> list[str]:
    """One message for each kind of note that comes more than twice."""
    kinds: dict[str, list[Note]] = defaultdict(list)
    for note in notes:
        kinds[note.kind].append(note)
    messages = []
    for kind, same in kinds.items():
        if len(same) <= 2 or (kind == "unit" and len(same) <= 6):
            messages += [note.message for note in same]
        elif kind in _GROUPS:
            columns = listed(dict.fromkeys(note.column for note in same), 3)
            messages.append(_GROUPS[kind].format(columns=columns, count=len(same)))
        else:
            messages.append(f"{same[0].message} There are {len(same) - 1} more like this.")
    return messages
