"""A chart: layers over named datasets, with the words that explain it."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fitline.charts import export
from fitline.charts.marks import Datasets, breadth, printable
from fitline.charts.theme import PANEL_TITLE, Spec, config, palette, recoloured
from fitline.errors import FitlineError
from fitline.files import PathLike, replacing

if TYPE_CHECKING:
    import altair

Size = int | str | None  # pixels, "container", or the chart's own

_SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
_WIDTH = 620
_PANEL_WIDTHS = {2: 380, 3: 270}
_AXIS_ROOM = 50
_LETTER_WIDTH = 6


class InapplicableError(FitlineError):
    """Why this model has no such chart."""


@dataclass(frozen=True, repr=False, eq=False)
class Chart:
    """Save it, show it in a notebook, or take its Vega-Lite specification elsewhere."""

    name: str
    title: str
    caption: str
    layers: list[Spec] = field(default_factory=list)
    datasets: Datasets = field(default_factory=dict)
    height: int = 340
    parts: tuple["Chart", ...] = ()  # instead of layers: small charts, side by side

    @staticmethod
    def of_panels(name: str, title: str, caption: str, parts: Sequence["Chart"]) -> "Chart":
        if len(parts) > 1:
            return Chart(name, title, caption, parts=tuple(parts))
        (only,) = parts
        return Chart(name, title, caption, only.layers, only.datasets, only.height)

    @property
    def panels(self) -> list["Chart"]:
        """Charts of one panel each, for a page that lays them out itself."""
        return list(self.parts) or [self]

    def showing(self, datasets: Datasets) -> "Chart":
        """The same chart, with these datasets replaced."""
        return replace(self, datasets=self.datasets | datasets)

    def spec(
        self,
        theme: str = "light",
        width: Size = None,
        height: Size = None,
        *,
        titled: bool = True,
        filled: bool = True,
    ) -> Spec:
        """Vega-Lite. Untitled, a chart is transparent; unfilled, its datasets are empty."""
        view, datasets, across = self._grid() if self.parts else self._single(width, height)
        spec = {"$schema": _SCHEMA, **recoloured(view, theme), "config": config(theme)}
        spec["datasets"] = datasets if filled else {name: [] for name in datasets}
        if not titled:
            return spec | {"background": "transparent", "padding": 6}
        title = {"text": printable(self.title), "subtitle": _lines(self.caption, across) or ""}
        return spec | {
            "title": title | {"limit": across + 40},
            "background": palette(theme).card,
            "padding": 20,
        }

    def _single(self, width: Size, height: Size) -> tuple[Spec, Datasets, int]:
        view: Spec = {"layer": self.layers, "width": width or _WIDTH}
        view["height"] = height or self.height
        if width:  # a size that is asked for takes in the axes
            view["autosize"] = {"type": "fit" if height else "fit-x", "contains": "padding"}
            view["height"] = height or self.height - _AXIS_ROOM
        return view, self.datasets, width - 40 if isinstance(width, int) else _WIDTH

    def _grid(self) -> tuple[Spec, Datasets, int]:
        columns = 2 if len(self.parts) in (2, 4) else 3
        width, views = _PANEL_WIDTHS[columns], []
        datasets: Datasets = {}
        captions = [_lines(part.caption, width, 5.2) for part in self.parts]
        for index, part in enumerate(self.parts):
            datasets |= {f"{name}_{index}": rows for name, rows in part.datasets.items()}
            layers = [
                each | {"data": {"name": f"{each['data']['name']}_{index}"}} for each in part.layers
            ]
            view: Spec = {"layer": layers, "width": width, "height": part.height - _AXIS_ROOM}
            if part.title:
                # Captions of one length keep the titles of a row level.
                row = captions[index - index % columns :][:columns]
                blanks = ["\u00a0"] * (max(map(len, row)) - len(captions[index]))
                words = {"text": printable(part.title), "subtitle": captions[index] + blanks or ""}
                view["title"] = words | PANEL_TITLE | {"limit": width + _AXIS_ROOM}
            views.append(view)
        apart = {"scale": {"color": "independent", "opacity": "independent"}}
        grid = {"concat": views, "columns": columns, "resolve": apart}
        return grid, datasets, columns * (width + _AXIS_ROOM)

    def to_dict(self) -> Spec:
        return self.spec()

    def to_svg(self, theme: str = "light") -> str:
        return export.svg(self.spec(theme))

    def to_png(self, theme: str = "light", scale: float = 2) -> bytes:
        return export.png(self.spec(theme), scale)

    def to_altair(self, theme: str = "light") -> "altair.LayerChart | altair.ConcatChart":
        """The same chart, to change with Altair."""
        try:
            import altair
        except ImportError:
            raise FitlineError("This needs Altair. Install it with: pip install altair") from None

        kind: Any = altair.ConcatChart if self.parts else altair.LayerChart
        chart: altair.LayerChart | altair.ConcatChart = kind.from_dict(self.spec(theme))
        return chart

    def save(self, path: PathLike, theme: str = "light") -> None:
        """Write a PNG or an SVG, as the name ends."""
        export.check_picture(path)
        is_png = Path(path).suffix.lower() == ".png"
        picture = self.to_png(theme) if is_png else self.to_svg(theme).encode()
        with replacing(path) as file:
            file.write(picture)

    def _repr_svg_(self) -> str:
        """A picture needs neither a network nor a trusted notebook."""
        return self.to_svg()

    def __repr__(self) -> str:
        return f"<fitline chart {self.name}: {self.title}>"


def _lines(caption: str, width: int, letter: float = _LETTER_WIDTH) -> list[str]:
    letters = width / letter * len(caption) / max(1, breadth(caption))
    return textwrap.wrap(printable(caption), max(20, int(letters)))
