"""A model as a notebook shows it: tables and a picture, which need no script and no network."""

from base64 import b64encode
from contextlib import suppress

from fitline.charts import catalogue, markup
from fitline.charts.markup import escape, tag
from fitline.charts.subject import Subject
from fitline.errors import FitlineError
from fitline.results import wording

# Colours are the notebook's own, whatever its theme.
_STYLE = (
    ".fitline>*{margin:0 0 .8em}.fitline .quiet{opacity:.7}.fitline .scroll{overflow-x:auto}"
    ".fitline table{margin:0;font-variant-numeric:tabular-nums}"
    ".fitline td,.fitline th{text-align:right}.fitline th:first-child{text-align:left}"
    ".fitline tbody th{font-weight:400}.fitline img{max-width:100%}"
)


def model_html(subject: Subject) -> str:
    result, count = subject.result, len(subject.result.terms.names)
    parts = [
        tag("h4", wording.title(result)),
        tag("p", wording.extent(result), "quiet"),
        markup.table(wording.score_table(result)),
    ]
    if text := wording.short_equation(result):
        parts.append(f"<p>{tag('code', text)}</p>")
    if 0 < count <= wording.TABLE_TERMS:
        parts.append(markup.table(wording.term_table(result)))
    else:
        parts.append(markup.table(wording.importance_table(result), wording.LEADING_COLUMNS))
    parts.append(markup.bullets(wording.grouped_notes(result.notes)))
    with suppress(FitlineError):  # a loaded model has no rows to draw
        chart = catalogue.draw(subject, "fit")
        # As an image, since a notebook that is not trusted strips inline SVG.
        picture = b64encode(chart.to_png(scale=1.5)).decode()
        parts.append(
            f'<img alt="{escape(chart.title)}" width="640" src="data:image/png;base64,{picture}">'
        )
    # These classes keep MathJax from reading the dollar signs in a column's name.
    classes = "fitline tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}"><style>{_STYLE}</style>{"".join(parts)}</div>'
