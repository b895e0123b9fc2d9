"""Serve the database in PGDATA to clients with a password, creating it first. Arguments go to postgres."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from wvsdb.server.cluster import initialise
from wvsdb.server.installation import provide_installation
from wvsdb.server.runtime import ONE_THREAD

data = Path(os.environ["PGDATA"])
password = os.environ.pop("WVSDB_PASSWORD", "")
installation = provide_installation()

if not data.exists():
    if not password:
        sys.exit("Set WVSDB_PASSWORD: it becomes the password of role postgres.")
    draft = data.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    with tempfile.NamedTemporaryFile("w", buffering=1) as secret:
        print(password, file=secret)
        initialise(installation, str(draft), ["--auth=scram-sha-256", f"--pwfile={secret.name}"])
    with (draft / "pg_hba.conf").open("a") as rules:
        print("host all all all scram-sha-256", file=rules)
    draft.rename(data)

# PL/Python joins the virtual environment of the first python3 on PATH.
search_path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
environment = {**os.environ, **ONE_THREAD, **installation.library_path(), "PATH": search_path}
postgres = installation.program("postgres")
os.execve(postgres, [postgres, *sys.argv[1:]], environment)
