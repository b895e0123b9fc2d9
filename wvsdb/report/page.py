"""Draw the figures and fill in the page."""

import base64
import io
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2
import matplotlib
from matplotlib.figure import Figure

from wvsdb.plots import examples, samples, scores
from wvsdb.plots.style import STYLE
from wvsdb.science.features import FEATURES
from wvsdb.science.learning.evaluation import BRIGHT_W1_MAG, FEW_STARS, LabelledStar, Results, Trial
from wvsdb.science.lightcurve.curve import PreparedCurve

PAGE_NAME = "report.html"
_DOTS_PER_INCH = 150
_PIXELS_PER_INCH = 100  # as the page shows them


@dataclass(frozen=True, slots=True)
class Examples:
    """Light curves, keyed by their stars' places in the trial."""

    typical: Mapping[int, PreparedCurve]
    mistakes: Mapping[int, PreparedCurve]


def render(
    results: Results, trial: Trial, training: Sequence[LabelledStar], curves: Examples
) -> dict[str, bytes]:
    """The report's files, by name."""
    lost = results["accuracy_lost"]
    ranked = sorted(lost, key=lambda name: -sum(loss or 0 for loss in lost[name].values()))
    stars, classes = [*training, *trial.stars], trial.model.classes
    files, images = {}, {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # a star's name may be in any script
        figures = {
            "confusion": scores.confusion(results),
            "magnitudes": samples.magnitudes(training, trial.stars),
            "periods": samples.periods(stars, classes),
            "feature_planes": samples.feature_planes(stars, classes, ranked),
            "correlations": samples.correlations(results, ranked),
            "tuning": scores.tuning(results),
            "importance": samples.importance(results, ranked),
            "probabilities": scores.probabilities(trial),
            "calibration": scores.calibration(results),
            "roc": scores.roc(results),
            "comparison": scores.comparison(results),
            "examples": examples.light_curves(trial, curves.typical),
            "mistakes": examples.light_curves(trial, curves.mistakes),
        }
        for name, figure in figures.items():
            if figure is None:
                continue
            if trial.model.simulated or results["simulated_test_stars"]:
                figure.supxlabel(
                    "simulated" if results["simulated_test_stars"] else "simulated model",
                    x=0.995,
                    ha="right",
                    fontsize=8,
                    color="0.4",
                )
            files[f"{name}.png"] = png = _saved(figure, "png", {"Software": None})
            figure.set_layout_engine("none")  # laid out already
            files[f"{name}.pdf"] = _saved(figure, "pdf", {"CreationDate": None})
            width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
            images[name] = {"data": base64.b64encode(png).decode(), "width": width}
    page = _template().render(
        results=results,
        model=results["model"],
        images=images,
        ranked=ranked,
        meanings={feature.name: feature.doc for feature in FEATURES},
        bright_mag=BRIGHT_W1_MAG,
        few_stars=FEW_STARS,
    )
    return files | {"results.json": json.dumps(results, indent=1).encode(), PAGE_NAME: page.encode()}


def _saved(figure: Figure, file_format: str, metadata: dict[str, None]) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=_DOTS_PER_INCH, metadata=metadata)
    return buffer.getvalue()


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wvsdb.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["fixed"] = lambda value, digits=3: "n/a" if value is None else f"{value:z,.{digits}f}"
    environment.filters["percent"] = lambda share: "n/a" if share is None else f"{100 * share:z.1f}"
    return environment.get_template("report.html.jinja")
