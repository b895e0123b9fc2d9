"""How long a user waits for the command line, on one simulated star, beside plain scripts.

python -m benchmarks.commands
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wvsdb.science.simulate.field import FieldDesign
from wvsdb.workflows.simulate import write_field

ASTROPY_SCRIPT = """
import sys
from astropy.table import Table
from astropy.timeseries import LombScargle
rows = Table.read(sys.argv[1], format="ascii.ipac")
frequency, power = LombScargle(rows["mjd"].value, rows["w1mpro"].value, rows["w1sigmpro"].value).autopower(
    minimum_frequency=0.1, maximum_frequency=1 / 0.126)
print(1 / frequency[power.argmax()])
"""


def seconds(arguments, **environment):
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True, env=os.environ | environment
    )
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as folder:
        design = FieldDesign(classes=["RRAB"], span="neowise", w1_mags=(10, 12))
        [star] = write_field(Path(folder, "field"), 1, 0, design, file_format="tbl").photometry_files
        classify = ["-m", "wvsdb", "classify", star]
        print(f"{'least of five runs':20}{'wvsdb s':>9}{'baseline s':>12}{'ratio':>7}  baseline")
        for what, ours, theirs, baseline in (
            ("--help", ["-m", "wvsdb", "--help"], ["-c", "import numpy"], "Python's start with numpy"),
            ("classify", classify, ["-c", ASTROPY_SCRIPT, star], "astropy: read the file, find the peak"),
        ):
            ours_s, theirs_s = map(
                min, zip(*((seconds(ours), seconds(theirs)) for _ in range(5)), strict=True)
            )
            print(f"{what:20}{ours_s:9.2f}{theirs_s:12.2f}{theirs_s / ours_s:7.1f}  {baseline}")
        print(
            f"The first classify on a machine, which compiles: {seconds(classify, WVSDB_CACHE=folder):.0f} s"
        )


if __name__ == "__main__":
    main()
