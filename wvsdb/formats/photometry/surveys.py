"""The columns particular to ZTF's light curves, ATLAS's forced photometry and VizieR's tables."""

import numpy as np

from wvsdb.formats.table import Chunk, Column, Table
from wvsdb.science.arrays import Floats, Mask

_DETECTION_SIGMAS = 3
_MAX_NEGATIVE_SHARE = 0.1


class SurveyColumns:
    def __init__(self, table: Table) -> None:
        is_atlas = all(map(table.has, ("m", "dm", "ujy", "dujy")))
        self.name = "ATLAS" if is_atlas else "ZTF" if table.has("catflags") else None
        self.band = table.find("f") if table.has("m") and table.has("dm") else None
        # ATLAS's `err` is its fitting program's error code. Both are 0 for a clean measurement.
        self._fault = table.find("err" if is_atlas else "catflags")
        self._limit = table.find("lmag")
        self._flux, self._flux_err = (table.find(key) if is_atlas else None for key in ("ujy", "dujy"))

    @property
    def columns(self) -> list[Column | None]:
        return [self._fault, self._flux, self._flux_err, self._limit]

    def qual_frame(self, chunk: Chunk) -> Floats | None:
        """0, as WISE scores a bad frame, where the survey reports a fault; NaN elsewhere."""
        if self._fault is None:
            return None
        return np.where(np.abs(chunk.numbers(self._fault)) > 0, 0.0, np.nan)

    def is_limit(self, chunk: Chunk) -> Mask:
        if self._limit is None:
            return np.zeros(chunk.n_rows, bool)
        codes, signs = chunk.categories(self._limit)
        return np.array([*(sign[0] in "<>(" for sign in signs), False]).take(codes)

    def is_undetected(self, chunk: Chunk) -> Mask:
        """Forced photometry gives a magnitude, negative for a negative flux, even where it saw nothing."""
        if self._flux is None or self._flux_err is None:
            return np.zeros(chunk.n_rows, bool)
        flux, threshold = chunk.numbers(self._flux), _DETECTION_SIGMAS * chunk.numbers(self._flux_err)
        is_negative = flux < -threshold
        if is_negative.mean() > _MAX_NEGATIVE_SHARE:
            raise chunk.error(
                int(is_negative.argmax()),
                self._flux,
                "many fluxes are negative, so they are differences from a template and not the star's "
                "brightness. Ask ATLAS for photometry on reduced images.",
            )
        return flux < threshold
