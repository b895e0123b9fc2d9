"""A release's summary figures. They are frozen with it, so that no later matplotlib changes their checksums."""

import io
import math
import warnings
from contextlib import closing

import matplotlib
import numpy as np
import pyarrow.compute as pc

from wvsdb.plots import catalogue
from wvsdb.plots.style import STYLE
from wvsdb.store.connection import Connection
from wvsdb.store.releases import Release
from wvsdb.store.streaming import stream_rows

_MOST_POINTS = 50_000
_DOTS_PER_INCH = 150


def summary_figures(conn: Connection, release: Release) -> dict[str, bytes]:
    """PNG files by name. The histograms count every star; of many, the other figures show an even sample."""
    step = max(math.ceil(release.n_stars / _MOST_POINTS), 1)
    rows = stream_rows(
        conn,
        f"""SELECT ra, "dec", period_days, amplitude_mag, class FROM wvsdb.release_stars
        WHERE release_id = {release.release_id} ORDER BY source_id""",
    )
    points = []
    period_counts = {code: catalogue.period_counts([]) for code in release.classes}
    with closing(rows.batches):
        for batch in rows.batches:
            points.append([values.to_numpy(zero_copy_only=False)[::step].copy() for values in batch.columns])
            for code, counts in period_counts.items():
                periods = batch["period_days"].filter(pc.equal(batch["class"], code))
                counts += catalogue.period_counts(periods.to_numpy(zero_copy_only=False))
    ra, dec, periods, amplitudes, classes = (
        np.concatenate([batch[place] for batch in points] or [[]]) for place in range(len(rows.columns))
    )
    sample = f"; 1 in {step} shown" if step > 1 else ""
    files = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # a user's class may be in any script
        for name, figure, shown in (
            ("sky_map", catalogue.sky_map(ra, dec, classes), sample),
            ("period_histograms", catalogue.period_histograms(period_counts), ""),
            ("period_amplitude", catalogue.period_amplitude(periods, amplitudes, classes), sample),
        ):
            heading = "\n".join([f"{release.title} ({release.n_stars:,} stars{shown})", *release.warnings])
            figure.suptitle(heading, fontsize=10)
            image = io.BytesIO()
            figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, metadata={"Title": heading})
            files[f"{name}.png"] = image.getvalue()
    return files
