"""`wvsdb.classify` on arrays, beside a PL/Python function on astropy and scikit-learn, on simulated stars.

python -m benchmarks.sql_classify [--stars N] [--connections N]

The baseline borrows this environment's libraries, so this Python must be the version that PL/Python embeds.
"""

import argparse
import pickle
import statistics
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks import plain_way
from benchmarks.scratch import memory_mb, scratch_server
from wvsdb.science.learning import train_model
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.simulate.field import FieldDesign, simulate_field
from wvsdb.store import models
from wvsdb.store.connection import connect, scalar
from wvsdb.workflows.analysis import measure_curves

BASELINE = """
CREATE FUNCTION plain_classify(mjd float8[], mag float8[], err float8[]) RETURNS float8[] LANGUAGE plpython3u AS $$
if "forest" not in SD:
    import pickle, sys
    sys.path += {paths!r}
    SD["forest"] = pickle.loads(plpy.execute("SELECT content FROM plain_model")[0]["content"])
import numpy as np
from astropy.timeseries import LombScargle
from benchmarks import plain_way
t, y, dy = np.array([mjd, mag, err])
frequencies = np.linspace(plain_way.MIN_FREQUENCY, plain_way.MAX_FREQUENCY, plain_way.n_frequencies(t))
peak = frequencies[np.nanargmax(LombScargle(t, y, dy).power(frequencies, assume_regular_frequency=True))]
return SD["forest"].predict_proba([plain_way.paper_features(t, y, dy, peak)])[0].tolist()
$$"""
OURS = "SELECT probabilities FROM wvsdb.classify(%b::float8[], %b::float8[], %b::float8[])"
THEIRS = "SELECT plain_classify(%b::float8[], %b::float8[], %b::float8[])"


def milliseconds(conn, query, star):
    started = time.perf_counter()
    scalar(conn, query, star)
    return 1e3 * (time.perf_counter() - started)


def promote_700_trees(conn):
    stars = list(simulate_field(6620, 5, FieldDesign(span="2010")))
    measured = zip(measure_curves(star.curve for star in stars), stars, strict=True)
    usable = [(each, star.truth.label) for each, star in measured if "too_few_points" not in each.flags]
    model = train_model(*zip(*usable, strict=True), title="simulated", n_trees=700, simulated=True)
    models.save(conn, model)
    models.promote(conn, model.name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=40)
    parser.add_argument("--connections", type=int, default=20)
    arguments = parser.parse_args()
    bands = [
        prepare(star.curve).first
        for star in simulate_field(arguments.stars, 4, FieldDesign(min_signal_to_noise=15))
    ]
    stars = [np.array([band.time, band.mag, band.err]).tolist() for band in bands if len(band.time) > 100]
    with scratch_server() as scratch, connect(scratch.url) as conn:
        conn.execute(BASELINE.format(paths=[sysconfig.get_path("purelib"), str(Path(__file__).parents[1])]))
        conn.execute("CREATE TABLE plain_model (content bytea)")
        conn.execute(
            "INSERT INTO plain_model VALUES (%b)", [pickle.dumps(plain_way.forest_like_the_papers())]
        )

        first = {OURS: [], THEIRS: []}
        for star in stars[:5]:
            for query, times in first.items():
                with connect(scratch.url) as fresh:
                    times.append(milliseconds(fresh, query, star))
        warm = {}
        for query in first:
            with connect(scratch.url) as own:
                milliseconds(own, query, stars[0])
                warm[query] = statistics.mean(milliseconds(own, query, star) for star in stars)
        print(
            f"{f'{len(stars)} simulated stars, starter model':40}{'wvsdb ms':>10}{'baseline ms':>13}{'ratio':>7}"
        )
        for what, ours, theirs in (
            ("warm call, mean", warm[OURS], warm[THEIRS]),
            ("first call on a connection, median", *map(statistics.median, first.values())),
        ):
            print(f"{what:40}{ours:10.1f}{theirs:13.1f}{theirs / ours:7.1f}")

        promote_700_trees(conn)
        with ExitStack() as stack, ThreadPoolExecutor(arguments.connections) as pool:
            many = [stack.enter_context(connect(scratch.url)) for _ in range(arguments.connections)]
            both_bands = OURS.replace("[])", "[], %b::float8[], %b::float8[])")
            calls = [[*star, *star[1:]] for star in stars]
            alone = [scalar(conn, both_bands, call) for call in calls]
            together = list(pool.map(lambda own: [scalar(own, both_bands, call) for call in calls], many))
            peak_mb = max(memory_mb(own.info.backend_pid, "RssAnon") for own in many)
        n_right = sum(answers == alone for answers in together)
        print(
            f"{n_right} of {len(many)} connections agree with one alone ({sum(map(bool, alone))} stars voted on)."
        )
        print(f"With 700 trees loaded, the largest holds {peak_mb:.0f} MB of anonymous memory.")


if __name__ == "__main__":
    main()
