"""Map completeness: inject simulated stars at the times of stored sources, and classify them."""

import csv
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wvsdb.errors import InputError
from wvsdb.plots.recovery import plot_recovery
from wvsdb.science.classification import decide
from wvsdb.science.lightcurve.curve import WISE
from wvsdb.science.simulate.field import (
    WHOLE_SKY,
    FieldDesign,
    SimulatedStar,
    draw_population,
    simulate_on_cadence,
)
from wvsdb.science.simulate.recovery import Recovery, RecoveryMap, host_cadence
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.reading import read_curves, read_model
from wvsdb.workflows.analysis import measure_curves, or_none
from wvsdb.workflows.simulate import TRUTH_COLUMNS, Progress, check_star_count, new_folder, truth_row

RECOVERY_COLUMNS = (
    "class",
    "axis",
    "low",
    "high",
    "injected",
    "right_class",
    "recovered",
    "share",
    "share_low",
    "share_high",
)
DEFAULT_W1_MAGS = (7.0, 16.0)
_FOUND_COLUMNS = (
    "host_source_id",
    "found_class",
    "found_probability",
    "found_period_days",
    "period_verdict",
    "recovered",
    "model_version",
)
_BATCH_STARS = 200


def recovery_row(each: Recovery) -> list[Any]:
    """The values of `RECOVERY_COLUMNS`."""
    return [*dataclasses.astuple(each), *(round(share, 4) for share in (each.share, *each.share_interval))]


def _choose_hosts(conn: Connection, n_hosts: int, seed: int, design: FieldDesign) -> list[int]:
    """A seeded sample of the sources that have a position and WISE photometry."""
    ra_deg, dec_deg, radius_deg = design.cone_deg
    sources = "wvsdb.sources" if design.cone_deg == WHOLE_SKY else "wvsdb.cone(%(ra)s, %(dec)s, %(radius)s)"
    rows = conn.execute(
        f"""SELECT source_id FROM {sources} AS s
        WHERE ra IS NOT NULL
            AND EXISTS (SELECT FROM wvsdb.photometry AS p WHERE p.source_id = s.source_id AND survey = %(wise)s)
        ORDER BY md5(%(seed)s || name) LIMIT %(n)s""",
        {
            "ra": ra_deg,
            "dec": dec_deg,
            "radius": 3600 * radius_deg,
            "wise": WISE,
            "seed": f"{seed} ",
            "n": n_hosts,
        },
    )
    return [source_id for (source_id,) in rows]


def _injections(
    conn: Connection, n_stars: int, seed: int, design: FieldDesign
) -> Iterator[list[tuple[int, SimulatedStar]]]:
    """Batches of (host, star). Hosts are used in turn, and again if there are fewer than stars."""
    hosts, index, position = _choose_hosts(conn, max(n_stars, _BATCH_STARS), seed, design), 0, 0
    while index < n_stars:
        if position >= len(hosts) and index == 0:
            raise InputError(
                "No stored source has a position and WISE exposures in that field and span, so there is no "
                "cadence to inject into. Run `wvsdb ingest` first."
            )
        chosen = [hosts[(position + step) % len(hosts)] for step in range(_BATCH_STARS)]
        stored, batch = read_curves(fetcher(conn), chosen), []
        position += _BATCH_STARS
        for source_id in filter(stored.__contains__, chosen):
            host = stored[source_id].curve
            cadence = host_cadence(host, design.span)
            if index < n_stars and len(cadence.mjd) and host.ra is not None and host.dec is not None:
                rng, name = np.random.default_rng([seed, index, 3]), f"SIM-{seed}-{index:06d}"
                star = simulate_on_cadence(
                    rng, draw_population(rng, design), cadence, name, host.ra, host.dec, design
                )
                batch.append((source_id, star))
                index += 1
        yield batch


def map_recovery(
    conn: Connection,
    folder: Path,
    n_stars: int,
    seed: int = 0,
    design: FieldDesign | None = None,
    *,
    jobs: int | None = None,
    progress: Progress = lambda done, total: None,
) -> RecoveryMap:
    """Write `injections.csv`, `recovery.csv` and `recovery.png` for the current model. Nothing is stored."""
    check_star_count(n_stars)
    design = design or FieldDesign()
    if design.min_signal_to_noise:
        raise InputError("A completeness map must count the stars that are too faint to see. Omit --min-snr.")
    design = dataclasses.replace(design, w1_mags=design.w1_mags or DEFAULT_W1_MAGS)
    model, recovery, n_done = read_model(fetcher(conn)), RecoveryMap(), 0
    with new_folder(folder) as staging:
        with (staging / "injections.csv").open("w", newline="") as stream:
            injections = csv.writer(stream, lineterminator="\n")
            injections.writerow(TRUTH_COLUMNS + _FOUND_COLUMNS)
            for batch in _injections(conn, n_stars, seed, design):
                decisions = decide(model, list(measure_curves((star.curve for _, star in batch), jobs)))
                for (host, star), found in zip(batch, decisions, strict=True):
                    result = (found.class_code, found.probability, found.period_days, found.period_verdict)
                    is_recovered = recovery.add(star.truth, found)
                    injections.writerow(
                        [*truth_row(star), host, *map(or_none, result), is_recovered, model.name]
                    )
                n_done += len(batch)
                progress(n_done, n_stars)
        with (staging / "recovery.csv").open("w", newline="") as stream:
            table = csv.writer(stream, lineterminator="\n")
            table.writerow([*RECOVERY_COLUMNS, "simulated", "model_version"])
            rows = map(recovery_row, [*recovery.by_class(), *recovery.by_bin()])
            table.writerows([*row, True, model.name] for row in rows)
        title = f"Share recovered of {n_stars:,} simulated stars on stored cadences ({model.name})"
        plot_recovery(recovery, title, staging / "recovery.png")
    return recovery
