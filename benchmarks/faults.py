"""Random SIGKILLs under load, on simulated stars. Afterwards nothing may be lost or doubled.

python -m benchmarks.faults [--kills N]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.scratch import scratch_server
from tests import faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    n_kills, kills, found = parser.parse_args().kills, Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        paths, frames_by_star = faults.overlapping_files(Path(folder), n_stars=600, n_parts=20)
        # A new database each time that the load has run out, so that every kill falls on work under way.
        while kills.total() < n_kills:
            with scratch_server() as scratch:
                kills += faults.load_under_fire(
                    scratch, paths, n_kills - kills.total(), 1.0, seed=kills.total()
                )
                found += faults.check(scratch, frames_by_star)
    print(
        f"{kills.total()} kills: {dict(kills)}; {len(frames_by_star)} stars, {sum(frames_by_star):,} exposures"
    )
    print(f"Faults: {dict(found) or 'none'}")
    raise SystemExit(bool(found))


if __name__ == "__main__":
    main()
