"""Colours and type. Charts are written in the light colours, and each has a dark twin."""

from dataclasses import astuple, dataclass
from typing import Any

from fitline.errors import FitlineError, quoted, suggestion

Spec = dict[str, Any]

# Liberation Sans ships with the renderer and has Arial's widths, so labels fit wherever they show.
FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
PANEL_TITLE: Spec = {
    "frame": "group",
    "fontSize": 13,
    "subtitleFontSize": 11,
    "subtitleLineHeight": 14,
    "offset": 10,
}
_COLOUR_KEYS = {"color", "fill", "stroke", "range", "category", "value"}


@dataclass(frozen=True)
class Palette:
    page: str
    card: str
    ink: str
    muted: str
    rule: str
    grid: str
    series: tuple[str, ...]

    @property
    def accent(self) -> str:
        return self.series[0]

    @property
    def contrast(self) -> str:
        return self.series[1]

    @property
    def colours(self) -> tuple[str, ...]:
        return (*astuple(self)[:-1], *self.series)


LIGHT = Palette(
    page="#f5f6f9",
    card="#ffffff",
    ink="#1b2130",
    muted="#5d667a",
    rule="#a9b0bf",
    grid="#e9ecf2",
    series=("#2f5fe0", "#e0611d", "#12967f", "#b13fb4", "#b58a00", "#1a9bd0", "#d23558", "#6f7a3c"),
)
DARK = Palette(
    page="#0f1116",
    card="#171a21",
    ink="#e6e9ef",
    muted="#9ba4b7",
    rule="#565f73",
    grid="#272c38",
    series=("#7ea2ff", "#ff9d5c", "#43ceb2", "#df8be2", "#e5c14d", "#62cdf5", "#ff7d98", "#b0bd78"),
)
PALETTES = {"light": LIGHT, "dark": DARK}


def palette(theme: str) -> Palette:
    if theme not in PALETTES:
        raise FitlineError(f"There is no theme {quoted(theme)}. {suggestion(theme, PALETTES)}")
    return PALETTES[theme]


def twins(theme: str) -> dict[str, str]:
    """Each light colour, with what stands for it in this theme."""
    return dict(zip(LIGHT.colours, palette(theme).colours, strict=True))


def recoloured(view: Spec, theme: str) -> Spec:
    """A copy in the theme's colours. A title that happens to spell a colour is left alone."""
    swaps = twins(theme)

    def copy(part: Any, is_colour: bool) -> Any:
        if isinstance(part, dict):
            return {key: copy(value, key in _COLOUR_KEYS) for key, value in part.items()}
        if isinstance(part, list):
            return [copy(value, is_colour) for value in part]
        return swaps.get(part, part) if is_colour else part

    return dict(copy(view, False))


def config(theme: str) -> Spec:
    colours = palette(theme)
    text = {
        "labelColor": colours.muted,
        "labelFontSize": 11,
        "titleColor": colours.ink,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    }
    return {
        "font": FONT,
        # Vega-Lite pastes titles into the expression for each mark's ARIA text, unescaped.
        "aria": False,
        "view": {"stroke": None},
        "concat": {"spacing": 32},
        "range": {"category": list(colours.series)},
        "axis": {
            **text,
            "domain": False,
            "ticks": False,
            "gridColor": colours.grid,
            "labelPadding": 6,
            "labelLimit": 0,  # names come already shortened
            "labelSeparation": 6,
            "titlePadding": 9,
            "titleLimit": 300,
        },
        "legend": {**text, "orient": "top", "labelLimit": 0, "offset": 8, "columnPadding": 14},
        "title": {
            "anchor": "start",
            "color": colours.ink,
            "fontSize": 16,
            "subtitleColor": colours.muted,
            "subtitleFontSize": 12,
            "subtitleLineHeight": 16,
            "subtitlePadding": 6,
            "offset": 20,
        },
        "text": {"color": colours.muted, "fontSize": 11},
        "line": {"strokeWidth": 2, "strokeJoin": "round", "strokeCap": "round"},
    }
