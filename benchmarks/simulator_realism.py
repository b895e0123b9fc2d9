"""The simulator's cadence and noise beside real NEOWISE curves.

python -m benchmarks.simulator_realism

Each real source gets a simulated constant twin, at its position and magnitude and over its years. Noise is
compared on the sources that do not change within a visit.
"""

import csv

import numpy as np

from benchmarks.catalina import DATA
from wvsdb.formats import read
from wvsdb.science.lightcurve.noise import MAD_TO_SIGMA
from wvsdb.science.simulate.cadence import NEOWISE_MJD, wise_cadence
from wvsdb.science.simulate.photometry import Columns, observe

QUIET_CLASSES = ("Constant", "Nuclear flare", "AGN")
MAG_RANGES = ((8, 12), (12, 14), (14, 15), (15, 17))


def real_and_twins(data, classes=None):
    """(real exposures, simulated exposures) for each source of these classes, with bad frames left in both."""
    with (data / "wise/objects.csv").open(newline="") as stream:
        labels = {row["object_id"]: row["class"] for row in csv.DictReader(stream)}
    rng, pairs = np.random.default_rng(0), []
    for curve in read(data / "wise/photometry.parquet", data / "wise/objects.csv"):
        rows = curve.series[0].exposures
        rows = rows[rows["mjd"] > NEOWISE_MJD[0]]
        is_wanted = classes is None or labels[curve.object_id] in classes
        if is_wanted and curve.ra is not None and np.isfinite(rows["mag2"]).sum() >= 100:
            cadence = wise_cadence(rng, curve.ra, curve.dec, (rows["mjd"][0] - 10, rows["mjd"][-1] + 10))
            mags = np.nanmedian([rows["mag1"], rows["mag2"]], axis=1).astype(float)
            true_mag = np.outer(mags, np.ones(len(cadence.mjd)))
            pairs.append(
                (rows, observe(rng, cadence, true_mag, curve.ra, curve.dec, Columns(flags=False)).exposures)
            )
    return pairs


def visits(rows):
    return np.split(rows, np.flatnonzero(np.diff(rows["mjd"]) > 30) + 1)


def cadence_figures(rows):
    gaps_days = np.diff(rows["mjd"])
    return {
        "exposures a visit": np.median([len(visit) for visit in visits(rows)]),
        "length of a visit (d)": np.median([np.ptp(visit["mjd"]) for visit in visits(rows)]),
        "share of gaps: 11 s": np.mean(gaps_days < 0.01),
        "share of gaps: one orbit": np.mean(np.abs(gaps_days - 0.065) < 0.01),
        "share of gaps: two orbits": np.mean(np.abs(gaps_days - 0.131) < 0.01),
    }


def noise_figures(rows):
    whole = [visit for visit in visits(rows) if np.isfinite(visit["err1"]).sum() >= 6]
    sigmas = np.concatenate([(v["mag1"] - np.nanmedian(v["mag1"])) / v["err1"] for v in whole])
    sigmas = sigmas[np.isfinite(sigmas)]
    return {
        "quoted W1 error (mag)": np.nanmedian(rows["err1"]),
        "quoted W2 error (mag)": np.nanmedian(rows["err2"]),
        "W1 scatter over quoted error": MAD_TO_SIGMA * np.median(np.abs(sigmas)),
        "share of W1 beyond 4 sigma": np.mean(np.abs(sigmas) > 4),
        "share of W2 upper limits": np.mean(np.isnan(rows["err2"])),
    }


def compare(pairs, figures):
    """Each figure's mean over the real sources and over their twins."""
    sides = [[figures(rows) for rows in side] for side in zip(*pairs, strict=True)]
    return {name: tuple(np.mean([each[name] for each in side]) for side in sides) for name in sides[0][0]}


def away_from_poles(pairs):
    """The real curves near the ecliptic poles were cut short by their queries."""
    return [(rows, twin) for rows, twin in pairs if len(twin) < 100 * len(visits(twin))]


def visit_date_errors_days(pairs):
    """How far the middle of each real visit is from the nearest simulated exposure."""
    return [
        np.abs(twin["mjd"] - np.median(visit["mjd"])).min() for rows, twin in pairs for visit in visits(rows)
    ]


def main():
    complete, pairs = away_from_poles(real_and_twins(DATA)), real_and_twins(DATA, QUIET_CLASSES)
    tables = {f"Cadence, {len(complete)} sources": compare(complete, cadence_figures)}
    for bright, faint in MAG_RANGES:
        chosen = [pair for pair in pairs if bright <= np.nanmedian(pair[0]["mag1"]) < faint]
        tables[f"Noise at W1 {bright}-{faint}, {len(chosen)} sources"] = compare(chosen, noise_figures)
    for title, table in tables.items():
        print(f"{title:<38} {'real':>8} {'simulated':>10}")
        for name, (real, simulated) in table.items():
            print(f"  {name:<36} {real:>8.3f} {simulated:>10.3f}")
    print(f"Median error in the date of a visit: {np.median(visit_date_errors_days(complete)):.2f} d")


if __name__ == "__main__":
    main()
