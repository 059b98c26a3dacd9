"""What a model leans on: its coefficients, its columns' importance, and the penalty's path."""

import numpy as np

from fitline.block import Floats, Integers
from fitline.charts import marks
from fitline.charts.chart import Chart, InapplicableError
from fitline.charts.marks import layer, rows
from fitline.charts.sample import find_name, term_spreads
from fitline.charts.subject import Subject
from fitline.charts.theme import LIGHT
from fitline.design.blueprint import Blueprint
from fitline.design.terms import Column, parts_of
from fitline.results.diagnostics import sources_of
from fitline.results.result import TERM_FIGURES, Result

_MOST_TERMS = 20
_TERMS_OF_A_CLASS = 10
_MOST_CLASSES = 6
_MOST_COLUMNS = 15
_ENDS = [TERM_FIGURES.index(name) for name in ("estimate", "low", "high")]


def output_name(result: Result) -> str:
    """What a linear model's terms add up to."""
    target = result.blueprint.target
    if len(target.classes) == 2:
        return f"log-odds of {target.column} = {target.classes[1]}"
    return "class score" if target.classes else target.name


def coefficients(subject: Subject, column: str | None = None) -> Chart:
    result, blueprint = subject.result, subject.result.blueprint
    if result.method.hidden:
        raise InapplicableError("a network has weights in layers, not coefficients")
    classes = list(dict.fromkeys(result.terms.classes)) or [""]
    figures = result.terms.figures[:, _ENDS].reshape(len(classes), -1, len(_ENDS))
    positions = np.array(result.terms.positions[: figures.shape[1]], dtype=np.intp)
    most = _TERMS_OF_A_CLASS if len(classes) > 1 else _MOST_TERMS
    steps = _steps(blueprint)[positions]
    shown, count = _leading_terms(blueprint, positions, figures[..., 0], steps, column, most)
    steps = steps[shown]
    names = [
        blueprint.names[position] + (f" (per {step:,.12g})" if step != 1 else "")
        for position, step in zip(positions[shown], steps, strict=True)
    ]
    effects = figures[:, shown] * steps[:, None]
    domain = marks.extent(effects[:_MOST_CLASSES], 0)
    parts = [
        _coefficient_panel(
            name and f"{blueprint.target.column} = {name}", output_name(result), names, own, domain
        )
        for name, own in zip(classes[:_MOST_CLASSES], effects, strict=False)
    ]
    sentences = {
        "So that terms compare, a slope is per step of about one standard deviation.": (
            steps != 1
        ).any(),
        "A level is measured from its category's first.": len(positions)
        < blueprint.layout.size - (not blueprint.intercept)
        and (positions[shown] > blueprint.layout.numbers).any(),
        "Lines are 95% confidence intervals.": np.isfinite(effects[..., 1]).any(),
        "This kind of fit gives no intervals.": not np.isfinite(effects[..., 1]).any(),
        f"The {len(shown)} of {count:,} terms that move the prediction most.": count > len(shown),
        f"The first {_MOST_CLASSES} of {len(classes)} classes.": len(classes) > _MOST_CLASSES,
    }
    caption = " ".join(sentence for sentence, applies in sentences.items() if applies)
    return Chart.of_panels("coefficients", "Coefficients", caption, parts)


def _leading_terms(
    blueprint: Blueprint,
    positions: Integers,
    estimates: Floats,
    steps: Floats,
    column: str | None,
    most: int,
) -> tuple[Integers, int]:
    """Places in the coefficient table, the largest effect first, and how many could be shown."""
    eligible = (positions > 0) & np.isfinite(estimates).any(axis=0)
    if column is not None:
        sources, owners = sources_of(blueprint)
        eligible &= owners[positions] == sources.index(find_name(column, sources))
    if not eligible.any():
        raise InapplicableError("it has no coefficient to draw but the intercept")
    places, estimates = np.flatnonzero(eligible), np.nan_to_num(estimates)
    # A level counts by its share of the rows too, or the rarest and least certain would lead.
    sizes = np.abs(estimates).max(axis=0) * term_spreads(blueprint)[positions]
    shown = places[np.argsort(-sizes[places], kind="stable")[:most]]
    if len(estimates) == 1:
        effects = estimates[0, shown] * steps[shown]
        shown = shown[np.argsort(-effects, kind="stable")]
    return shown, len(places)


def _steps(blueprint: Blueprint) -> Floats:
    """For each position, a round change of about its spread; for an indicator, 1."""
    steps, spread = np.ones(blueprint.layout.size), blueprint.spread
    assert spread is not None
    for index, term in enumerate(blueprint.numbers):
        base = index - term.power + 1  # coefficients are of raw powers, but spreads of shifted ones
        reads_numbers = any(isinstance(part, Column) for part in parts_of(term.expression))
        if reads_numbers and (spread.low[base], spread.high[base]) != (0, 1):
            with np.errstate(over="ignore"):
                slope = term.power * np.hypot(spread.mean[base], spread.sd[base]) ** (
                    term.power - 1
                )
            steps[1 + index] = marks.round_step(float(slope * spread.sd[base]))
    return steps


def _coefficient_panel(
    title: str, output: str, names: list[str], effects: Floats, domain: marks.Domain
) -> Chart:
    x = marks.number("x", f"change in {output}", domain)
    y = marks.named("y", names, grid=True, letters=24 if title else 32)
    dots = marks.dots(1) | {"size": 55, "opacity": 1}
    layers = [
        layer("zero", marks.guide("rule"), x=x),
        marks.whiskers("intervals", x, y),
        layer("estimates", dots, x=x, y=y, tooltip=marks.tips(x="effect")),
    ]
    places, (estimate, low, high) = np.arange(len(names)), effects.T
    datasets = {
        "zero": rows(x=0),
        "intervals": rows(low=low, high=high, y=places),
        "estimates": rows(x=estimate, y=places),
    }
    return Chart("coefficients", title, "", layers, datasets, marks.list_height(len(names)))


def importance(subject: Subject) -> Chart:
    sizes = subject.result.diagnostics.importance
    if len(sizes) < 2:
        raise InapplicableError("it has fewer than two columns to rank")
    names = list(sizes)[:_MOST_COLUMNS]
    lengths = [sizes[name] for name in names]
    title = f"typical effect on {output_name(subject.result)}"
    x = marks.number("x", title, (0, 1.05 * max(lengths) or 1))
    layers = [marks.bars("bars", x, marks.named("y", names))]
    caption = "The standard deviation of each column's part in the prediction."
    caption += f" The leading {len(names)} of {len(sizes):,} columns." * (len(sizes) > len(names))
    datasets, height = {"bars": marks.bar_rows(lengths)}, marks.list_height(len(names))
    return Chart("importance", "The columns that matter most", caption, layers, datasets, height)


def penalty_path(subject: Subject) -> Chart:
    path, method = subject.result.path, subject.result.method
    if path is None:
        cause = "it has no penalty" if method.penalty == "none" else "--alpha fixed its penalty"
        raise InapplicableError(f"{cause}, so no range of strengths was tried")
    alphas, names = path.alphas, path.names[: len(LIGHT.series)]
    x = marks.number("x", "alpha, the penalty's strength (log scale)", log=True, grid=False)
    chosen, picked = layer("chosen", marks.guide("rule"), x=x), rows(x=method.alpha or np.nan)
    lines = [r for n in range(len(names)) for r in rows(x=alphas, y=path.slopes[n], series=n)]
    y = marks.number("y", "standardized coefficient")
    colour = marks.hue(names, columns=3, letters=18, orient="bottom", offset=12)
    slopes = Chart(
        "slopes",
        "Coefficients shrink",
        "The terms that grow largest.",
        [layer("slopes", marks.stroke(strokeWidth=1.7), x=x, y=y, color=colour), chosen],
        {"slopes": lines, "chosen": picked},
    )
    y = marks.number("y", "held-out loss", marks.extent(path.losses))
    losses = Chart(
        "losses",
        "Cross-validation picks",
        "The mean loss on rows that were held out.",
        [layer("losses", marks.stroke(LIGHT.accent), x=x, y=y), chosen],
        {"losses": rows(x=alphas, y=path.losses), "chosen": picked},
    )
    caption = f"The dashed line is the strength in use, {method.alpha:.3g}."
    return Chart.of_panels("penalty-path", f"The {method.penalty} path", caption, [slopes, losses])
