"""A search's sky map and period-amplitude diagram, with a link over each point."""

import base64
import functools
import io
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Request, Response

from wvsdb.store.search import read_points
from wvsdb.web.search import form_of, read_search
from wvsdb.web.site import ThisSite

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INCHES = (6.2, 3.0)
_DOTS_PER_INCH = 200
_UNCLASSIFIED = "not yet"
_drawing = threading.Lock()  # matplotlib's settings are global

Star = tuple[Any, ...]  # as in `Points`

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Diagram:
    title: str
    png_base64: str
    size: tuple[int, int]
    spots: list[tuple[int, int, int, str]]  # x, y, source_id and name


@router.get("/diagrams")
def diagrams(site: ThisSite, request: Request) -> Response:
    with site.reading() as conn:
        search = read_search(conn, form_of(request))
        points = read_points(conn, search)
    with _drawing:
        drawn = draw_diagrams(points.rows)
    return site.page("diagrams", diagrams=drawn, points=points, is_cone=search.cone is not None)


@functools.lru_cache(16)
def draw_diagrams(stars: tuple[Star, ...]) -> list[Diagram]:
    import matplotlib

    from wvsdb.plots import catalogue
    from wvsdb.plots.style import STYLE

    placed = [
        (*star[:2], star[2], star[3], star[4] or _UNCLASSIFIED) for star in stars if star[2] is not None
    ]
    periodic = [
        (*star[:2], star[5], star[6], star[4] or _UNCLASSIFIED) for star in stars if star[5] and star[6]
    ]
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # a user's class may be in any script
        return [
            _linked(title, draw(*([star[column] for star in shown] for column in (2, 3, 4))), shown)
            for title, draw, shown in (
                ("Sky map", catalogue.sky_map, placed),
                ("Period-amplitude diagram", catalogue.period_amplitude, periodic),
            )
        ]


def _linked(title: str, figure: "Figure", stars: Sequence[Star]) -> Diagram:
    """The figure has a line for each class, with that class's stars in the order given."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from wvsdb.plots.style import literal

    figure.set(size_inches=_INCHES, dpi=_DOTS_PER_INCH)
    canvas, png = FigureCanvasAgg(figure), io.BytesIO()
    canvas.print_png(png, pil_kwargs={"compress_level": 2})  # type: ignore[no-untyped-call]
    width, height = canvas.get_width_height()
    axes = figure.axes[0]
    places = {
        line.get_label(): iter(axes.transData.transform(line.get_xydata()).tolist()) for line in axes.lines
    }
    spots = []
    for source_id, name, _, _, code in stars:
        x, y = next(places[literal(code)])
        spots.append((round(x), round(height - y), source_id, f"{name} ({code})"))
    return Diagram(title, base64.b64encode(png.getvalue()).decode(), (width, height), spots)
