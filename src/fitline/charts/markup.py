"""Pieces of HTML for the report and the notebook. Every text that goes in is escaped here."""

from collections.abc import Iterable
from html import escape as _escape

from fitline.charts import export
from fitline.charts.chart import Chart
from fitline.charts.marks import printable
from fitline.results.wording import TextTable

HALF_WIDTH = 470
THIRD_WIDTH = 310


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


def bullets(messages: Iterable[str]) -> str:
    items = "".join(tag("li", message) for message in messages)
    return f"<ul>{items}</ul>" if items else ""


def figure(chart: Chart) -> str:
    """Each panel is a picture of its own, so that they wrap in a narrow window."""
    width = THIRD_WIDTH if len(chart.parts) in (3, 5, 6) else HALF_WIDTH
    panels = "".join(_panel(chart, part, width) for part in chart.panels)
    style = "" if not chart.parts else "wide thirds" if width == THIRD_WIDTH else "wide halves"
    caption = f"<figcaption>{tag('h3', chart.title)}{tag('p', chart.caption)}</figcaption>"
    return f'<figure id="{chart.name}" class="{style}">{caption}<div class="panels">{panels}</div></figure>'


def _panel(chart: Chart, part: Chart, width: int) -> str:
    picture = export.svg(part.spec(width=width, titled=False))
    title = tag("h4", part.title) if chart.parts and part.title else ""
    label = escape(f"{chart.title}: {part.title or part.name}" if chart.parts else chart.title)
    return f'<div>{title}<div class="picture" role="img" aria-label="{label}">{picture}</div></div>'
