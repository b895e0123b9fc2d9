"""Cut a batch into light curves, and give each its name and position."""

import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wvsdb.formats.photometry.batching import TooManyRowsError
from wvsdb.formats.photometry.rows import UNNAMED, W2_ALONE, WISE_PAIR, Converter, Rows
from wvsdb.formats.sources import Source, SourceTable
from wvsdb.science.arrays import Floats, Ints, Mask, Records
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.cadence import looks_like_wise
from wvsdb.science.lightcurve.curve import MAX_EXPOSURES, LightCurve, PositionOrigin, Series
from wvsdb.science.lightcurve.exposures import MAS_PER_DEG, NO_POSITION, mark_upper_limits, may_be_wise_limits
from wvsdb.science.lightcurve.merge import SAME_FRAME_DAYS
from wvsdb.science.sky import iau_name

_DOMINANT_SHARE = 2 / 3
_STRAY_SHARE = 0.1  # of the rows of the best-seen star in a target's cone
_FULL_CIRCLE_MAS = 360 * MAS_PER_DEG


class Star(NamedTuple):
    """A curve that has no name yet."""

    series: tuple[Series, ...]
    label: int
    position: tuple[float, float] | None
    n_rows: int


@dataclass
class StarMaker:
    converter: Converter
    sources: SourceTable | None
    stem: str
    unlisted: set[str] = field(default_factory=set)  # ids that `sources` lacks
    found_wise_cadence: bool = False

    def stars(self, rows: Rows, star: Ints) -> list[Star]:
        """In the order of their numbers."""
        rows, star = _by_star_and_channel(rows, star)
        if rows.is_half_frame.any():
            rows, star = _by_star_and_channel(*_paired_by_frame(rows, star))
        new_star = _changes(star)
        star_starts = np.flatnonzero(new_star)
        series_starts = np.flatnonzero(new_star | _changes(rows.channel))
        sizes = np.diff(star_starts, append=rows.size)
        if sizes.max() > MAX_EXPOSURES:
            raise TooManyRowsError
        self._mark_limits(rows, series_starts)

        stops = [*series_starts[1:].tolist(), rows.size]
        series = [
            self._series(channel, rows.exposures[start:stop])
            for channel, start, stop in zip(
                rows.channel[series_starts].tolist(), series_starts.tolist(), stops, strict=True
            )
        ]
        first_series = [*series_starts.searchsorted(star_starts).tolist(), len(series)]
        by_position = self.converter.identity.by_position
        labels = _target_labels(rows, sizes) if by_position else rows.label[star_starts].tolist()
        by_star = (tuple(series[start:stop]) for start, stop in itertools.pairwise(first_series))
        return list(map(Star, by_star, labels, _median_positions(rows.exposures, sizes), sizes.tolist()))

    def curves(self, stars: list[Star], is_whole_file: bool) -> list[LightCurve]:
        placed: list[Source | None] = [None] * len(stars)
        if self.sources and self.converter.identity.by_position:
            placed = self.sources.match([star.position for star in stars])
        dominant_rows = _DOMINANT_SHARE * sum(star.n_rows for star in stars) if is_whole_file else math.inf
        return [
            self._curve(star, star.n_rows >= dominant_rows, source)
            for star, source in zip(stars, placed, strict=True)
        ]

    def _mark_limits(self, rows: Rows, series_starts: Ints) -> None:
        """Another survey's star with no errors has only limits if others in its band do have errors."""
        layout, exposures = self.converter.layout, rows.exposures
        has_column = [bool(each.err) for each in layout.magnitudes]
        expected = may_be_wise_limits(exposures, series_starts)
        if not layout.is_wise_pair:
            has_column = [any(has_column)] * 2
            channels = rows.channel[series_starts]
            has_errors = np.logical_or.reduceat(np.isfinite(exposures["err1"]), series_starts)
            expected = np.where(channels == WISE_PAIR, expected, np.isin(channels, channels[has_errors]))
        by_row = expected.repeat(np.diff(series_starts, append=rows.size))
        mark_upper_limits(exposures, series_starts, has_column, by_row)

    def _series(self, channel: int, exposures: Records) -> Series:
        if channel == UNNAMED and looks_like_wise(exposures["mjd"]):
            channel, self.found_wise_cadence = WISE_PAIR, True
        return Series(*self.converter.channels[channel], exposures)

    def _curve(self, star: Star, is_dominant: bool, source_there: Source | None) -> LightCurve:
        series, label, position, _ = star
        identity = self.converter.identity
        text = self.converter.labels[label] if identity.label and label >= 0 else None
        object_id = text if identity.label_is_id else None
        own_name = self.converter.names.get(label)
        if own_name or object_id or is_dominant:
            name = own_name or object_id or self.stem
        elif position and identity.by_position:
            name = iau_name(*position)
        else:
            name = f"{self.stem} {text}" if text else self.stem

        if source := source_there or self._listed(object_id or name):
            name, object_id = source.name or own_name or source.object_id, source.object_id
            if source.ra is not None:
                return LightCurve(name, series, source.ra, source.dec, PositionOrigin.GIVEN, object_id)
        if position is None:
            return LightCurve(name, series, object_id=object_id)
        return LightCurve(name, series, *position, PositionOrigin.EXPOSURES, object_id)

    def _listed(self, id_or_name: str) -> Source | None:
        if self.sources is None:
            return None
        source = self.sources.get(id_or_name)
        if self.converter.identity.by_position:  # a source with a position has had its chance to match
            return source if source and source.ra is None else None
        if source is None:
            self.unlisted.add(id_or_name)
        return source


def _changes(values: NDArray[np.integer]) -> Mask:
    """Where a run of equal values starts."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _by_star_and_channel(rows: Rows, star: Ints) -> tuple[Rows, Ints]:
    key = (star << 16) | rows.channel
    if (key[1:] >= key[:-1]).all():
        return rows, star
    order = key.argsort(kind="stable")
    return rows.take(order), star[order]


def _paired_by_frame(rows: Rows, star: Ints) -> tuple[Rows, Ints]:
    """Join each W1 row of a long-format table and the W2 row of its frame into one record."""
    exposures, channel = rows.exposures, rows.channel
    halves = np.flatnonzero(rows.is_half_frame)
    halves = halves[np.lexsort((exposures["mag1"][halves], exposures["mjd"][halves], star[halves]))]
    is_new = (np.diff(star[halves]) != 0) | (np.diff(exposures["mjd"][halves]) > SAME_FRAME_DAYS)
    frame = np.r_[0, is_new.cumsum()]
    # Where a frame is repeated, its n-th W1 row goes with its n-th W2 row.
    is_w2 = channel[halves] == W2_ALONE
    keys = [
        (frames << 24) + np.arange(len(frames)) - frames.searchsorted(frames)
        for frames in (frame[~is_w2], frame[is_w2])
    ]
    _, in_w1, in_w2 = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
    w1, w2 = halves[~is_w2], halves[is_w2]

    for first, second in (("mag1", "mag2"), ("err1", "err2")):
        exposures[second][w2], exposures[first][w2] = exposures[first][w2], np.nan
        exposures[second][w1[in_w1]] = exposures[second][w2[in_w2]]
    exposures["quality"][w1[in_w1]] |= exposures["quality"][w2[in_w2]] & quality.UPPER_LIMIT[1].mask
    channel[halves] = WISE_PAIR
    keep = np.ones(rows.size, bool)
    keep[w2[in_w2]] = False
    return rows.where(keep), star[keep]


def _target_labels(rows: Rows, sizes: Ints) -> list[int]:
    """Give each uploaded target's label to the star of its cone that is nearest to it, strays apart."""
    labels = [-1] * len(sizes)
    in_cone = rows.label >= 0
    if not in_cone.any():
        return labels
    star = np.arange(len(sizes)).repeat(sizes)[in_cone]
    pairs, pair, counts = np.unique(
        (star << 32) | rows.label[in_cone], return_inverse=True, return_counts=True
    )
    pair_star, pair_label = pairs >> 32, pairs & 0xFFFFFFFF
    distance = np.bincount(pair, np.nan_to_num(rows.from_target_arcsec[in_cone])) / counts
    most = np.zeros(pair_label.max() + 1, np.int64)
    np.maximum.at(most, pair_label, counts)
    given: set[int] = set()
    for index in np.lexsort((-counts, distance, counts < _STRAY_SHARE * most[pair_label])):
        label = int(pair_label[index])
        if label not in given and labels[pair_star[index]] < 0:
            labels[pair_star[index]] = label
        given.add(label)
    return labels


def _median_positions(exposures: Records, sizes: Ints) -> list[tuple[float, float] | None]:
    """`median_position` of every star at once."""
    placed = exposures["dec_mas"] != NO_POSITION
    if not placed.any():
        return [None] * len(sizes)
    star = np.arange(len(sizes)).repeat(sizes)[placed]
    counts = np.bincount(star, minlength=len(sizes))
    starts = np.minimum(counts.cumsum() - counts, len(star) - 1)

    def medians(values_mas: Ints) -> Floats:
        ordered = (np.sort((star << 32) + values_mas + 2**31) & 0xFFFFFFFF) - 2**31
        middle = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
        return np.where(counts > 0, middle, np.nan)

    ra_mas = exposures["ra_mas"][placed].astype(np.int64)
    origin_mas = ra_mas[starts] - _FULL_CIRCLE_MAS // 2  # opposite each star, so that none is cut in two
    ra = (
        (medians((ra_mas - origin_mas[star]) % _FULL_CIRCLE_MAS) + origin_mas)
        % _FULL_CIRCLE_MAS
        / MAS_PER_DEG
    )
    dec = medians(exposures["dec_mas"][placed].astype(np.int64)) / MAS_PER_DEG
    return [None if math.isnan(pair[0]) else pair for pair in zip(ra.tolist(), dec.tolist(), strict=True)]
