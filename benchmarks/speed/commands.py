"""What every command pays before it does anything."""

import sys

from benchmarks.plain import files
from benchmarks.speed.timing import Program, Race, command, script

COUNTS = "SELECT class, count(*) FROM wvsdb.catalog GROUP BY class"


def start(inputs, is_large):
    if not is_large:
        numpy = Program(sys.executable, "-c", "import numpy")
        yield Race("`--help`", "", "`import numpy`", command("--help"), numpy, goal=1 / 3)
    url, name = inputs.catalogue(is_large), inputs.catalogue_name(is_large)
    theirs = script(files.print_query, url, COUNTS)
    for interface, arguments in (("`sql`", ("sql", COUNTS)), ("`status`", ("status",))):
        yield Race(interface, name, "psycopg, counting classes", command(*arguments, "--url", url), theirs)
