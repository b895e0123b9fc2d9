"""Check that a server can host wvsdb, and say exactly what it lacks."""

import json
import re
from typing import Any

import psycopg
from psycopg.rows import tuple_row

from wvsdb import __version__
from wvsdb.errors import ServerError
from wvsdb.fingerprint import science_digest
from wvsdb.server.apt import extension_packages
from wvsdb.server.installation import OLDEST_POSTGRESQL, OLDEST_PYTHON

_EMBEDDED_RUNTIME = re.compile(r"/servers/[0-9a-f]{12}$")
# A DO block returns nothing, so it leaves its findings in a setting that ends with the transaction.
_PROBE = """
DO LANGUAGE plpython3u $$
import json, sys
found = {"python": sys.version_info[:2], "environment": sys.prefix if sys.prefix != sys.base_prefix else None}
try:
    import wvsdb
    found["version"] = wvsdb.__version__
    import wvsdb.science.kernels.compiler, wvsdb.fingerprint
    found["digest"] = wvsdb.fingerprint.science_digest()
except Exception as error:
    found["error"] = f"{type(error).__name__}: {error}"
plpy.execute(plpy.prepare("SELECT set_config('wvsdb.probe', $1, true)", ["text"]), [json.dumps(found)])
$$
"""


def require_extensions(conn: psycopg.Connection[Any]) -> None:
    """Raise ServerError unless this role can create q3c and PL/Python on this server. Changes nothing."""
    major = conn.info.server_version // 10000
    if major < OLDEST_POSTGRESQL:
        raise ServerError(f"The server runs PostgreSQL {major}; wvsdb needs {OLDEST_POSTGRESQL} or later.")
    if (encoding := conn.info.parameter_status("server_encoding")) != "UTF8":
        raise ServerError(
            f"Database {conn.info.dbname} is encoded in {encoding}, which cannot hold every star's name. "
            "Make one with `createdb --encoding=UTF8 --template=template0 NAME`."
        )
    with conn.transaction(force_rollback=True), conn.cursor(row_factory=tuple_row) as cursor:
        available = {name for (name,) in cursor.execute("SELECT name FROM pg_available_extensions")}
    missing = {name: package for name, package in extension_packages(major).items() if name not in available}
    if missing:
        raise ServerError(
            f"The PostgreSQL {major} server lacks {' and '.join(missing)}. On its machine, if that runs "
            f"Debian or Ubuntu: `sudo apt-get install {' '.join(missing.values())}`. Then run `wvsdb init`."
        )
    _require_superuser(conn)


def require_server_package(conn: psycopg.Connection[Any]) -> None:
    """Raise ServerError unless the server's PL/Python imports this version of wvsdb. Changes nothing."""
    require_extensions(conn)
    with conn.transaction(force_rollback=True), conn.cursor(row_factory=tuple_row) as cursor:
        cursor.execute("CREATE EXTENSION IF NOT EXISTS plpython3u")
        cursor.execute(_PROBE)
        [(report,)] = cursor.execute("SELECT current_setting('wvsdb.probe')")
    found = json.loads(report)
    python = "python{}.{}".format(*found["python"])
    if tuple(found["python"]) < OLDEST_PYTHON:
        raise ServerError(f"The server's PL/Python runs {python}; wvsdb needs 3.11 or later.")
    if found.get("version", __version__) != __version__:
        problem = f"has wvsdb {found['version']}, and this client is {__version__}"
    elif "error" in found:
        problem = f"cannot import wvsdb ({found['error']})"
    elif found["digest"] != science_digest():
        problem = f"has other code than this client, though both are wvsdb {__version__}"
    else:
        return
    remedy = _remedy(python, found["environment"], conn.info.server_version // 10000)
    raise ServerError(f"The server's PL/Python {problem}. {remedy}")


def _remedy(python: str, environment: str | None, major: int) -> str:
    if environment and _EMBEDDED_RUNTIME.search(environment):
        return (
            "It is an embedded server: `wvsdb server start` with its WVSDB_HOME gives it this client's code."
        )
    if environment:
        steps = [f"{environment}/bin/python3 -m pip install --upgrade ."]
    else:
        steps = [
            f"apt-get install {python}-venv",
            f"/usr/bin/{python} -m venv /opt/wvsdb && /opt/wvsdb/bin/pip install .",
            f"echo \"PATH = '/opt/wvsdb/bin:/usr/bin:/bin'\" >> /etc/postgresql/{major}/main/environment",
            f"pg_ctlcluster {major} main restart",
        ]
    where = f"As root on its machine, in the source folder of wvsdb {__version__}:"
    return "\n  ".join([where, *steps]) + "\nThen run `wvsdb init` again."


def _require_superuser(conn: psycopg.Connection[Any]) -> None:
    if conn.info.parameter_status("is_superuser") != "on":
        raise ServerError(
            f"Role {conn.info.user} is not a superuser, and only a superuser may create PL/Python functions. "
            "Run `wvsdb init` with a superuser's URL; other commands need none."
        )
