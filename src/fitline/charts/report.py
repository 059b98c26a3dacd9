"""One HTML file that explains a model. It runs no script and fetches nothing."""

from collections.abc import Iterator
from dataclasses import asdict
from importlib.resources import files

from fitline.charts import catalogue, markup
from fitline.charts.fit import Curve, picture_of
from fitline.charts.markup import card, escape, tag
from fitline.charts.names import SECTIONS
from fitline.charts.subject import Subject
from fitline.charts.theme import PALETTES, twins
from fitline.errors import capitalized
from fitline.files import PathLike, check_writable, replacing
from fitline.results import wording
from fitline.results.result import Result
from fitline.results.wording import figure

_OPEN_TERMS = 30
_MOST_TERMS = 2_000
_MOST_NOTES = 200
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def write(subject: Subject, path: PathLike) -> None:
    check_writable(path)
    html = render(subject).encode()
    with replacing(path) as file:
        file.write(html)


def render(subject: Subject) -> str:
    result = subject.result
    sections = {"Summary": "".join(_summary(subject))}
    # The line over the points of one column leaves nothing for these two to show.
    is_curve = subject.rows is not None and isinstance(picture_of(subject.rows), Curve)
    for heading, every in SECTIONS.items():
        names = [name for name in every if not (is_curve and name in ("effect", "scatter"))]
        sections[heading] = markup.figures(catalogue.applicable(subject, names))
    sections["Details"] = "".join(_details(result))
    lead = f"{capitalized(wording.model_name(result))}. {wording.extent(result)}."
    return page(f"A model of {result.blueprint.target.column}", lead, sections)


def page(title: str, lead: str, sections: dict[str, str]) -> str:
    """`sections` holds HTML by heading. An empty one is left out."""
    shown = list(enumerate(((escape(h), html) for h, html in sections.items() if html), start=1))
    links = "".join(f'<a href="#part-{n}">{heading}</a>' for n, (heading, _) in shown)
    body = "\n".join(
        f'<section id="part-{n}"><h2>{heading}</h2>{content}</section>'
        for n, (heading, content) in shown
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
{tag("title", title)}
<style>{_styles()}</style>
</head>
<body>
<header>
<p class="brand">fitline report</p>
{tag("h1", title)}
{tag("p", lead, "lead")}
<nav>{links}</nav>
</header>
<main>
{body}
</main>
</body>
</html>
"""


def _styles() -> str:
    """The pictures are drawn once, in the light colours, and restyled for a dark screen."""

    def variables(theme: str) -> str:
        colours = asdict(PALETTES[theme]) | {"series": None, "accent": PALETTES[theme].accent}
        pairs = "".join(f"--{name}:{colour};" for name, colour in colours.items() if colour)
        return f":root{{color-scheme:{theme};{pairs}}}"

    swaps = "".join(
        f'svg [{paint}="{light}"]{{{paint}:{dark}}}'
        for light, dark in twins("dark").items()
        for paint in ("fill", "stroke")
    )
    sheet = files("fitline.charts").joinpath("report.css").read_text(encoding="utf-8")
    dark = f"@media screen and (prefers-color-scheme:dark){{{variables('dark')}{swaps}}}"
    return f"{variables('light')}\n{dark}\n{sheet}"


def _summary(subject: Subject) -> Iterator[str]:
    result = subject.result
    tiles = (
        f'<div class="card">{tag("dt", label)}{tag("dd", value, "big")}{tag("dd", meaning)}</div>'
        for label, value, meaning in _headlines(result)
    )
    yield f'<dl class="tiles">{"".join(tiles)}</dl>'
    yield card("Scores", markup.table(wording.score_table(result)))
    if text := wording.short_equation(result):
        yield card("The equation", tag("p", text, "equation"))
    notes = wording.grouped_notes(result.notes)
    if subject.rows is None:
        notes.append("This report is of a saved model, which holds no rows, so it draws none.")
    elif subject.source is not None:
        notes.append(f"The charts draw the rows of {subject.source}. The scores are from the fit.")
    if notes:
        yield card("Notes", markup.bullets(notes))


def _headlines(result: Result) -> Iterator[tuple[str, str, str]]:
    """A few figures, each with its meaning in plain words."""
    held, baseline = result.scores["held_out"], result.scores["baseline"] or {}
    scores, name = result.leading_scores, result.blueprint.target.column
    rows = "rows that the model had not seen" if held else "the training rows"
    if (r2 := scores.get("r2")) is not None:
        meaning = (
            f"It explains {_percent(r2)} of the variation in {name}"
            if r2 > 0
            else "It does no better than the mean"
        )
        yield "R²", figure(r2, 3) if r2 <= -10 else f"{r2:.3f}", f"{meaning}, on {rows}."
    if (mae := scores.get("mae")) is not None:
        yield "Typical error", f"± {figure(mae)}", f"The mean miss, in units of {name}."
    if (accuracy := scores.get("accuracy")) is not None:
        guess = baseline.get("accuracy")
        meaning = f" Guessing the commonest class gets {_percent(guess)}." if guess else ""
        yield "Accuracy", _percent(accuracy), f"On {rows}.{meaning}"
    if (auc := scores.get("auc")) is not None:
        yield "AUC", f"{auc:.3f}", "How often it ranks a row of each class rightly. Chance is 0.5."
    leading = [column for column, size in result.diagnostics.importance.items() if size > 0]
    if len(leading) > 1:
        yield "Matters most", leading[0], f"Then {' and '.join(leading[1:3])}."


def _percent(share: float) -> str:
    """Only a whole is rounded up to one."""
    return "100%" if share > 1 - 1e-12 else f"{min(share, 0.999):.1%}"


def _details(result: Result) -> Iterator[str]:
    found, count = result.diagnostics, len(result.terms.names)
    if count:
        terms = markup.table(wording.term_table(result), _MOST_TERMS)
        yield (
            card("Terms", terms) if count <= _OPEN_TERMS else _folded(f"Terms ({count:,})", terms)
        )
    if line := wording.statistics_line(result):
        yield card("Statistics", tag("p", f"{capitalized(line)}."))
    if len(found.variance_inflation) > 1:
        yield _folded(
            "Variance inflation", markup.table(wording.inflation_table(result), _OPEN_TERMS)
        )
    if found.influential_rows:
        yield _folded(
            wording.influence_heading(result), markup.table(wording.influence_table(result))
        )
    if len(result.notes) > len(wording.grouped_notes(result.notes)):
        messages = [note.message for note in result.notes[:_MOST_NOTES]]
        whole = len(messages) == len(result.notes)
        yield _folded(
            "Every note" if whole else f"The first {_MOST_NOTES} notes", markup.bullets(messages)
        )


def _folded(heading: str, content: str) -> str:
    return f'<details class="card"><summary>{escape(heading)}</summary>{content}</details>'
