"""Time every feature through every interface, beside what a user would otherwise do, and print one table.

python -m benchmarks [FEATURE ...] [--small] [--write]
"""

import argparse
import sys
import time
import traceback

from benchmarks.speed import (
    archives,
    classes,
    commands,
    files,
    forecast,
    periods,
    positions,
    releases,
    stored,
    table,
)
from benchmarks.speed.inputs import made_on_demand

FEATURES = {
    "start": commands.start,
    "read": files.read,
    "period": periods.period,
    "features": periods.features,
    "classify": classes.classify,
    "votes": classes.votes,
    "forecast": forecast.forecast,
    "ingest": files.ingest,
    "work": files.work,
    "fetch": archives.fetch,
    "scan": archives.scan,
    "cone": positions.cone,
    "crossmatch": positions.crossmatch,
    "fold": stored.fold,
    "explain": stored.explain,
    "similar": stored.similar,
    "review": stored.review,
    "train": classes.train,
    "export": releases.export,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__.splitlines()[0])
    parser.add_argument("features", nargs="*", help=f"any of {', '.join(FEATURES)}; by default all")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument("--write", action="store_true", help="put these features' rows in docs/speed.md")
    options = parser.parse_args()
    if unknown := set(options.features) - set(FEATURES):
        parser.error(f"there is no feature {', '.join(sorted(unknown))}; choose from {', '.join(FEATURES)}")
    if options.small and options.write:
        parser.error("--write would drop the rows that --small leaves out")

    started, failed = time.monotonic(), []
    print(table.HEADER)
    with made_on_demand() as inputs:
        for feature in options.features or FEATURES:
            rows = []
            try:
                for is_large in (False,) if options.small else (False, True):
                    for race in FEATURES[feature](inputs, is_large):
                        rows.append(table.row(feature, race, *race.run()))
                        print(rows[-1], flush=True)
            except Exception:  # one failure does not cost the figures of the features after it
                traceback.print_exc()
                failed.append(feature)
            else:
                if options.write:
                    table.replace_rows(feature, rows, list(FEATURES))
            print(f"({feature} ended at {time.monotonic() - started:.0f} s)", file=sys.stderr)
    if failed:
        raise SystemExit(f"Failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
