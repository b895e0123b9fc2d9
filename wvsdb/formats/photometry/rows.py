"""Turn chunks of a table into exposure records, setting impossible rows aside."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wvsdb.formats.photometry.identity import Identity
from wvsdb.formats.photometry.layout import Layout, Magnitudes
from wvsdb.formats.photometry.wise import first_given
from wvsdb.formats.table import Chunk, Column
from wvsdb.formats.table.positions import is_impossible
from wvsdb.science.arrays import Floats, Floats32, Ints, Mask, Records
from wvsdb.science.lightcurve.curve import UNNAMED_BAND, UNNAMED_SURVEY, WISE, WISE_BANDS
from wvsdb.science.lightcurve.exposures import build_exposures
from wvsdb.science.sky import separation_arcsec

LATEST_MJD = 88_069  # 2100
EARLIEST_TRUE_MJD = 15_020  # 1900; times below it count from some survey's own zero
LARGEST_MAG = 50.0  # files write a missing magnitude as 99.99 or -999
LARGEST_ERR_MAG = 9.0
MAX_BANDS = 1000

# Channels number the pairs of survey and band. These are the same in every file.
WISE_PAIR, W1_ALONE, W2_ALONE, UNNAMED = range(4)
_NOT_ANALYSED = -1
_WISE_SURVEY = re.compile(r"(?i)(neo|all)?wise[-_ ]?(r|mep)?")
_WISE_BAND = re.compile(r"(?i)(?:(?:neo|all)?wise[-_ .:/]?w?|w)([1-4])")


class Rows(NamedTuple):
    """Parallel arrays."""

    exposures: Records
    label: NDArray[np.int32]  # an index into `Converter.labels`; -1 for none
    channel: NDArray[np.int16]
    from_target_arcsec: Floats32  # NaN except in the reply to an upload

    @property
    def size(self) -> int:
        return len(self.label)

    @property
    def is_half_frame(self) -> Mask:
        """Rows of a long-format table, each with one band of a WISE frame."""
        halves: Mask = (self.channel == W1_ALONE) | (self.channel == W2_ALONE)
        return halves

    def take(self, indices: Ints) -> "Rows":
        return Rows._make(array.take(indices) for array in self)

    def where(self, keep: Mask) -> "Rows":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def span(self, start: int, stop: int) -> "Rows":
        return Rows._make(array[start:stop] for array in self)


def joined(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    # As bytes, since numpy copies records one field at a time.
    columns = zip(*parts, strict=True)
    return Rows._make(
        np.concatenate([a.view(np.uint8) for a in same]).view(same[0].dtype) for same in columns
    )


@dataclass
class Converter:
    layout: Layout
    identity: Identity
    survey: str | None
    set_aside: Counter[str]
    labels: list[str] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)  # by label
    channels: list[tuple[str, str]] = field(
        default_factory=lambda: [
            (WISE, WISE_BANDS),
            (WISE, "W1"),
            (WISE, "W2"),
            (UNNAMED_SURVEY, UNNAMED_BAND),
        ]
    )
    _label_codes: dict[str, int] = field(default_factory=dict)

    def convert(self, chunk: Chunk, mjd: Floats) -> Rows:
        layout, identity = self.layout, self.identity
        label = self._labels(chunk)
        shared: dict[str, Any] = {"time_scale": layout.time.scale}
        faults = {"no time": np.isnan(mjd), "impossible time": _is_impossible_time(mjd)}
        if identity.label and not identity.by_position:
            faults["no star id"] = label < 0
        from_target = np.full(chunk.n_rows, np.nan, np.float32)
        if identity.position:
            ra, dec = identity.position.degrees(chunk)
            faults["impossible position"] = off_sky = is_impossible(ra, dec)
            unplaced = off_sky | np.isnan(ra) | np.isnan(dec)
            shared["ra_deg"], shared["dec_deg"] = np.where(unplaced, np.nan, [ra, dec])
            if identity.target:
                target = np.nan_to_num(identity.target.degrees(chunk), nan=np.nan, posinf=0, neginf=0)
                from_target[:] = separation_arcsec(shared["ra_deg"], shared["dec_deg"], *target)
                faults = {"uploaded target with no match": np.isnan(mjd) & unplaced} | faults
        usable = np.ones(chunk.n_rows, bool)
        for reason, is_faulty in faults.items():
            self._drop(usable, is_faulty, reason)

        measured = [_measured(chunk, magnitudes) for magnitudes in layout.magnitudes]
        if layout.is_wise_pair:
            mags, errs, limits = zip(*measured, strict=True)
            flags = layout.wise.arguments(chunk, mjd)
            exposures = build_exposures(mjd, mags, errs, is_limit=limits, **shared, **flags)
            return Rows(exposures, label, np.full(chunk.n_rows, WISE_PAIR, np.int16), from_target).where(
                usable
            )

        self._drop(usable, np.all([np.isnan(mag) for mag, _, _ in measured], axis=0), "no magnitude")
        self._drop(usable, layout.ground.is_undetected(chunk), "a flux below three times its error")
        parts = []
        for magnitudes, (mag, err, is_bound) in zip(layout.magnitudes, measured, strict=True):
            channel = self._channels(chunk, magnitudes.band)
            self._drop(usable, channel == _NOT_ANALYSED, "a WISE band other than W1 and W2")
            is_wise = (channel == W1_ALONE) | (channel == W2_ALONE)
            is_limit = is_bound | layout.ground.is_limit(chunk)
            shared["is_limit"] = [is_limit & (channel != W2_ALONE), is_limit & (channel == W2_ALONE)]
            flags = {"qual_frame": layout.ground.qual_frame(chunk)}
            wise_flags = layout.wise.arguments(chunk, mjd) if is_wise.any() else flags
            exposures = build_exposures(mjd, [mag], [err], **shared, **wise_flags)
            if is_wise.any() and not is_wise.all():
                exposures[~is_wise] = build_exposures(mjd, [mag], [err], **shared, **flags)[~is_wise]
            parts.append(Rows(exposures, label, channel, from_target).where(usable & np.isfinite(mag)))
        return joined(parts)

    def _drop(self, usable: Mask, is_faulty: Mask, reason: str) -> None:
        if n_dropped := np.count_nonzero(is_faulty & usable):
            self.set_aside[reason] += int(n_dropped)
            usable &= ~is_faulty

    def _labels(self, chunk: Chunk) -> NDArray[np.int32]:
        if self.identity.label is None:
            return np.full(chunk.n_rows, -1 if self.identity.by_position else 0, np.int32)
        codes, ids = chunk.id_categories(self.identity.label)
        for text in ids:
            if text not in self._label_codes:
                self._label_codes[text] = len(self.labels)
                self.labels.append(text)
        label = np.array([*map(self._label_codes.get, ids), -1], np.int32)[codes]
        if self.identity.name:
            name_codes, names = chunk.categories(self.identity.name)
            named = np.flatnonzero(name_codes >= 0)
            for code, first in zip(*np.unique(label[named], return_index=True), strict=True):
                self.names.setdefault(int(code), names[name_codes[named[first]]])
        return label

    def _channels(self, chunk: Chunk, column_band: str | None) -> NDArray[np.int16]:
        band_codes, bands = _categories(chunk, self.layout.band, column_band)
        survey_codes, surveys = _categories(chunk, self.layout.survey, self.survey or self.layout.ground.name)
        if len(bands) * len(surveys) > MAX_BANDS or len(self.channels) > MAX_BANDS:
            column = self.layout.band or self.layout.survey or self.layout.time.time
            raise chunk.error(0, column, f"the table has more than {MAX_BANDS} bands. Check this column.")
        channels = np.array([[self._channel(survey, band) for band in bands] for survey in surveys], np.int16)
        return np.broadcast_to(channels[survey_codes, band_codes], chunk.n_rows).copy()

    def _channel(self, survey: str | None, band: str | None) -> int:
        is_wise_survey = bool(survey and _WISE_SURVEY.fullmatch(survey))
        wise_band = _WISE_BAND.fullmatch(band or "")
        if wise_band or is_wise_survey:
            number = wise_band[1] if wise_band else (band or "1")
            return {"1": W1_ALONE, "2": W2_ALONE}.get(number, _NOT_ANALYSED)
        survey = survey or UNNAMED_SURVEY
        as_first_spelled = next(
            (known for known, _ in self.channels if known.lower() == survey.lower()), survey
        )
        pair = (as_first_spelled, band or UNNAMED_BAND)
        if pair not in self.channels:
            self.channels.append(pair)
        return self.channels.index(pair)


def _categories(chunk: Chunk, column: Column | None, default: str | None) -> tuple[Any, list[str | None]]:
    """Indices into a list whose last entry, index -1, stands for a cell or a column that is missing."""
    codes, texts = chunk.id_categories(column) if column else (-1, [])
    return codes, [*texts, default]


def _measured(chunk: Chunk, magnitudes: Magnitudes) -> tuple[Floats, Floats, Mask]:
    """Magnitudes, errors, and which are written as limits: `>17.1`, or with an error of 99.99."""

    def in_mag(columns: list[Column]) -> Floats:
        numbers = first_given(chunk, columns)
        if numbers is None:
            return np.full(chunk.n_rows, np.nan)
        return numbers / 1000 if columns[0].unit == "mmag" else numbers

    bounds = [chunk.read_bounds(column) for column in magnitudes.mag]
    mag, err = in_mag(magnitudes.mag), in_mag(magnitudes.err)
    is_given = (abs(mag) < LARGEST_MAG) & (mag != -9.999) & (mag != -9.99)
    is_limit = is_given & np.logical_or.reduce([err >= LARGEST_ERR_MAG, *bounds])
    has_error = (err > 0) & (err < LARGEST_ERR_MAG) & ~is_limit
    return np.where(is_given, mag, np.nan), np.where(has_error, err, np.nan), is_limit


def _is_impossible_time(mjd: Floats) -> Mask:
    are_true_mjds = 2 * np.count_nonzero(mjd > 2 * EARLIEST_TRUE_MJD) > len(mjd)
    return (mjd > LATEST_MJD) | (mjd < (EARLIEST_TRUE_MJD if are_true_mjds else 0))
