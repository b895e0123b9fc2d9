"""Sort what IRSA sent into sources, and decide which of them each target means."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wvsdb.archives.detections import group_exposures, source_curve
from wvsdb.archives.irsa import Holdings
from wvsdb.formats import CatalogueEntry
from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.lightcurve import quality
from wvsdb.science.lightcurve.curve import LightCurve, PositionOrigin, median_position
from wvsdb.science.lightcurve.quality import Origin
from wvsdb.science.lightcurve.sameness import WISE_RADIUS_ARCSEC
from wvsdb.science.sky import matches_within, separation_arcsec
from wvsdb.workflows.fetch_targets import Pick, Target

BEAM_ARCSEC = 6.0
BLEND_MAG = 3.0  # a neighbour fainter than the star by more adds under 6 % to it
MIN_DETECTIONS = 5  # fewer, with no catalogue row, are noise or a passing asteroid
_STRAY_SHARE = 0.1  # of the exposures of the best-seen source nearby
_SCATTER_ARCSEC = 3.0  # of a faint star's detections


@dataclass(frozen=True, slots=True)
class Found:
    curve: LightCurve
    entry: CatalogueEntry | None
    positions: Floats  # (RA, Dec) in the catalogue and among the exposures, which a moving star sets apart
    w1_mag: float
    n_detections: int  # without the photometry of entries that AllWISE rejected


@dataclass(frozen=True, slots=True)
class Match:
    outcome: str
    sources: list[int]  # indices of those to store, the target's own first
    separation_arcsec: float | None = None
    note: str | None = None


def query_radius_arcsec(target: Target) -> float:
    """Wide enough for all the detections of a source at the limit, and to show a neighbour in the beam."""
    return max(target.radius_arcsec + _SCATTER_ARCSEC, BEAM_ARCSEC + 1)


def find_sources(holdings: Holdings) -> list[Found]:
    exposures, starts = group_exposures(holdings.exposures)
    curves = [source_curve(exposures[start:stop]) for start, stop in itertools.pairwise(starts)]
    found = []
    for curve, entry in zip(curves, _pair_entries(curves, holdings.entries), strict=True):
        rows = curve.series[0].exposures
        mags = rows["mag1"][np.isfinite(rows["mag1"])]
        positions = [(curve.ra, curve.dec)]
        if entry:
            positions.append((entry.ra, entry.dec))
            curve = replace(
                curve,
                name=entry.designation,
                ra=entry.ra,
                dec=entry.dec,
                position_origin=PositionOrigin.CATALOGUE,
            )
        n_detections = np.count_nonzero(quality.ORIGIN.codes(rows["quality"]) != Origin.ALLWISE_REJECT)
        w1_mag = float(np.median(mags)) if len(mags) else np.inf
        found.append(Found(curve, entry, np.array(positions, np.float64), w1_mag, int(n_detections)))
    return found


def match_targets(targets: Sequence[Target], found: Sequence[Found]) -> list[Match]:
    ra, dec = np.array([(target.ra, target.dec) for target in targets], np.float64).T
    owners = np.repeat(np.arange(len(found)), [len(each.positions) for each in found])
    places = np.concatenate([np.empty((0, 2)), *(each.positions for each in found)])
    reach_arcsec = max(BEAM_ARCSEC, *(target.radius_arcsec for target in targets))
    nearby: list[dict[int, float]] = [{} for _ in targets]
    for index, place, separation in _nearest_first(ra, dec, places, reach_arcsec):
        nearby[index].setdefault(int(owners[place]), separation)
    return [_match(target, near, found) for target, near in zip(targets, nearby, strict=True)]


def _match(target: Target, near: dict[int, float], found: Sequence[Found]) -> Match:
    """`near` holds the separations of the sources around the target, nearest first."""
    inside = [index for index, separation in near.items() if separation <= target.radius_arcsec]
    most = 0 if target.pick is Pick.ALL else max((found[index].n_detections for index in near), default=0)
    real = {
        index
        for index in near
        if found[index].entry or found[index].n_detections >= max(MIN_DETECTIONS, _STRAY_SHARE * most)
    }
    stored = [index for index in inside if index in real]
    if not real and target.pick is not Pick.ALL:
        stored = inside[:1]  # the target itself may be at the limit of detection
    if not stored:
        outside = [separation for index, separation in near.items() if index in real]
        return Match(
            "no data", [], note=f"The nearest source is {outside[0]:.1f} arcsec away." if outside else None
        )

    if target.pick is Pick.BRIGHTEST:
        stored.sort(key=lambda index: found[index].w1_mag)
    own = stored[0]
    rivals = [
        index
        for index, separation in near.items()
        if index in real and index != own and target.pick is not Pick.ALL
        if separation <= max(BEAM_ARCSEC, target.radius_arcsec)
        and found[index].w1_mag < found[own].w1_mag + BLEND_MAG
    ]
    if not rivals:
        return Match("matched", stored, near[own])
    rival = found[rivals[0]]
    note = f"{rival.curve.name}, W1 {rival.w1_mag:.1f}, is {near[rivals[0]]:.1f} arcsec from the target."
    return Match("blended", stored, near[own], note)


def _pair_entries(
    curves: Sequence[LightCurve], entries: Sequence[CatalogueEntry]
) -> list[CatalogueEntry | None]:
    """One to one, nearest first. Multi-epoch rows carry their entry's position, however far the star has moved."""
    entries = list({entry.designation: entry for entry in entries}.values())
    anchors = []
    for curve in curves:
        rows = curve.series[0].exposures
        forced = rows.compress(quality.ORIGIN.codes(rows["quality"]) == Origin.ALLWISE_MEP)
        anchors.append(median_position(forced) or (curve.ra, curve.dec))
    ra, dec = np.array(anchors, np.float64).reshape(-1, 2).T
    places = np.array([(entry.ra, entry.dec) for entry in entries]).reshape(-1, 2)
    paired: list[CatalogueEntry | None] = [None] * len(curves)
    taken: set[int] = set()
    for index, place, _ in _nearest_first(ra, dec, places, WISE_RADIUS_ARCSEC):
        if paired[index] is None and place not in taken:
            paired[index] = entries[place]
            taken.add(place)
    return paired


def _nearest_first(
    ra: Floats, dec: Floats, places: Floats, radius_arcsec: float
) -> list[tuple[int, int, float]]:
    pairs: tuple[Ints, Ints] = matches_within(ra, dec, places[:, 0], places[:, 1], radius_arcsec)
    separations = separation_arcsec(ra[pairs[0]], dec[pairs[0]], *places[pairs[1]].T)
    order = separations.argsort(kind="stable")
    return list(
        zip(pairs[0][order].tolist(), pairs[1][order].tolist(), separations[order].tolist(), strict=True)
    )
