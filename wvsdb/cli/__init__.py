"""The `wvsdb` command. Modules here parse, call and show, and import the rest only when run."""

import logging
import os
import sys

from wvsdb.errors import WvsdbError


def main() -> None:
    # Work is spread over processes; idle BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from wvsdb.cli.app import app
    from wvsdb.cli.output import tell

    log = logging.getLogger("wvsdb")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app()
    except Exception as error:
        # Looked up, not imported: commands without a database never load psycopg.
        psycopg = sys.modules.get("psycopg")
        if not isinstance(error, (WvsdbError, OSError, *([psycopg.Error] if psycopg else []))):
            raise
        tell(f"Error: {error}")
        sys.exit(1)
