"""Pieces of HTML for the report and the notebook. Every text that goes in is escaped here."""

from collections.abc import Iterable
from dataclasses import replace
from html import escape as _escape
from itertools import groupby

from fitline.charts import export
from fitline.charts.chart import Chart
from fitline.charts.marks import printable
from fitline.results.wording import TextTable

_WIDTHS = {"alone": 520, "paired": 466, "halves": 466, "thirds": 312}


def escape(text: str) -> str:
    return _escape(printable(text))


def tag(name: str, text: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{escape(text)}</{name}>"


def table(shown: TextTable, most: int | None = None) -> str:
    head = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in shown.headings)
    body = "".join(
        f'<tr><th scope="row">{escape(name)}</th>{"".join(tag("td", c) for c in cells)}</tr>'
        for name, *cells in shown.rows[:most]
    )
    whole = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    count = len(shown.rows)
    cut = tag("p", f"The first {most:,} of {count:,}.", "quiet") if most and count > most else ""
    return f'<div class="scroll" tabindex="0">{whole}</div>{cut}'


def card(heading: str, content: str) -> str:
    return f'<div class="card">{tag("h3", heading)}{content}</div>'


def bullets(messages: Iterable[str]) -> str:
    items = "".join(tag("li", message) for message in messages)
    return f"<ul>{items}</ul>" if items else ""


def figures(charts: Iterable[Chart]) -> str:
    """Charts of one panel go in pairs. One without a partner stands beside its caption."""
    found = []
    for is_grid, run in groupby(charts, lambda chart: bool(chart.parts)):
        group = list(run)
        if is_grid:
            found += [_figure(c, "halves" if len(c.parts) in (2, 4) else "thirds") for c in group]
            continue
        for pair in (group[start : start + 2] for start in range(0, len(group), 2)):
            height, style = max(c.height for c in pair), "paired" if pair[1:] else "alone"
            found += [_figure(replace(chart, height=height), style) for chart in pair]
    return f'<div class="figures">{"".join(found)}</div>' if found else ""


def _figure(chart: Chart, style: str) -> str:
    panels = "".join(_panel(chart, part, _WIDTHS[style]) for part in chart.panels)
    caption = f"<figcaption>{tag('h3', chart.title)}{tag('p', chart.caption)}</figcaption>"
    content = f'{caption}<div class="panels">{panels}</div>'
    return f'<figure id="{chart.name}" class="{style}">{content}</figure>'


def _panel(chart: Chart, part: Chart, width: int) -> str:
    picture = export.svg(part.spec(width=width, titled=False))
    title = tag("h4", part.title) if chart.parts and part.title else ""
    label = escape(f"{chart.title}: {part.title or part.name}" if chart.parts else chart.title)
    return f'<div>{title}<div class="picture" role="img" aria-label="{label}">{picture}</div></div>'
