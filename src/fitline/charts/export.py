"""Vega-Lite to pictures, with no browser and no network."""

import hashlib
import re
from pathlib import Path

from fitline.charts.theme import Spec
from fitline.errors import FitlineError
from fitline.files import PathLike

_DOT = re.compile(r'<path transform="translate\(([^,]+),([^)]+)\)" d="M([\d.]+),0A[^"]*"([^<>]*)/>')
_DOTS = re.compile(f"(?:{_DOT.pattern}){{8,}}")
_TAG = re.compile(r"<(?:clipPath|g) [^<>]*>")


def check_picture(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg"):
        raise FitlineError(f"Cannot draw a chart as {path}. End the name with .png or .svg.")


def png(spec: Spec, scale: float) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(svg(spec), scale=scale)


def svg(spec: Spec) -> str:
    import vl_convert

    drawn = vl_convert.vegalite_to_svg(_without_tooltips(spec), allowed_base_urls=[])
    picture = _DOTS.sub(_as_circles, drawn)
    # Pictures that share a page share its ids, and Vega numbers its clip paths from 1.
    own = hashlib.sha256(picture.encode()).hexdigest()[:8]
    return _TAG.sub(lambda tag: re.sub(r'(id="|#)clip', rf"\1c{own}-", tag[0]), picture)


def _without_tooltips(view: Spec) -> Spec:
    """A picture cannot show them, yet Vega would format one for every point."""
    for key in view.keys() & {"layer", "concat"}:
        return view | {key: [_without_tooltips(part) for part in view[key]]}
    return view | {"encoding": {k: v for k, v in view["encoding"].items() if k != "tooltip"}}


def _as_circles(run: re.Match[str]) -> str:
    """Vega spends 200 bytes on a point. Points of one style need 35 each."""
    found = _DOT.findall(run[0])
    if len({style for *_, style in found}) > 1:
        return run[0]
    style = found[0][3].replace(' opacity="', ' fill-opacity="')
    circles = "".join(
        f'<circle cx="{float(x):.1f}" cy="{float(y):.1f}" r="{float(r):.2g}"/>'
        for x, y, r, _ in found
    )
    return f"<g{style}>{circles}</g>"
