"""The `wvsdb` command. Modules here parse, call and show, and import the rest only when run."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence

from wvsdb.errors import WvsdbError

_INTERRUPTED = 130  # the status with which typer ends after Ctrl-C


def main() -> None:
    # Work is spread over processes; idle BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # importing makes many objects and no garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name such as "η Aql" in a Latin-1 locale
    log = logging.getLogger("wvsdb")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()  # nor need the exit look through them all


def run(arguments: Sequence[str]) -> int:
    """Run a command and give its exit status. An expected failure is printed without a traceback."""
    from wvsdb.cli.app import make_app
    from wvsdb.cli.output import tell

    try:
        make_app(*arguments[:1])(list(arguments), prog_name="wvsdb")
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            raise KeyboardInterrupt from None
        return int(ending.code or 0)
    except Exception as error:
        # Looked up, not imported: commands without a database never load psycopg.
        psycopg = sys.modules.get("psycopg")
        if not isinstance(error, (WvsdbError, OSError, *([psycopg.Error] if psycopg else []))):
            raise
        tell(f"Error: {error}")
    return 1
