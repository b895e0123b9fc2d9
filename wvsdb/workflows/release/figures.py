"""An export's summary figures, gathered from its rows as they pass."""

import math
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvsdb.formats.export.table import Batch
from wvsdb.plots import catalogue
from wvsdb.plots.style import STYLE
from wvsdb.science.arrays import Ints
from wvsdb.store.releases import Release

_MOST_POINTS = 50_000
_PLOTTED = ("ra", "dec", "period_days", "amplitude_mag", "class")
_DOTS_PER_INCH = 150


class Summary:
    """Every star's period in bins, and as points an even sample of a bounded size."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._step = max(math.ceil(release.n_stars / _MOST_POINTS), 1)
        self._points: list[Batch] = []
        self._period_counts: dict[str, Ints] = {code: catalogue.period_counts([]) for code in release.classes}

    def gather(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self._points.append(batch.select(_PLOTTED).take(np.arange(0, len(batch), self._step)))
            for code, counts in self._period_counts.items():
                periods = batch["period_days"].filter(pc.equal(batch["class"], code))
                counts += catalogue.period_counts(periods.to_numpy(zero_copy_only=False))
            yield batch

    def draw(self, folder: Path) -> None:
        ra, dec, periods, amplitudes, classes = (self._column(name) for name in _PLOTTED)
        sample = f"; 1 star in {self._step}" if self._step > 1 else ""
        title = f"{self._release.title} ({self._release.n_stars:,} stars{{}})"
        folder.mkdir()
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph .* missing from font"
            )  # a user's class may be in any script
            for name, figure, shown in (
                ("sky_map", catalogue.sky_map(ra, dec, classes), sample),
                ("period_histograms", catalogue.period_histograms(self._period_counts), ""),
                ("period_amplitude", catalogue.period_amplitude(periods, amplitudes, classes), sample),
            ):
                heading = "\n".join([title.format(shown), *self._release.warnings])
                figure.suptitle(heading, fontsize=10)
                metadata = {"Title": heading, "Software": None}
                figure.savefig(folder / f"{name}.png", dpi=_DOTS_PER_INCH, metadata=metadata)

    def _column(self, name: str) -> Any:
        return pa.chunked_array([batch[name] for batch in self._points]).to_numpy() if self._points else []
