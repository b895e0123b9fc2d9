import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.database_fixtures"]

# No test may reach the databases of whoever runs it.
os.environ.pop("WVSDB_URL", None)
# Nor a real archive: with no stand-in named, these are refused before any connection is made.
for variable in ("WVSDB_IRSA_URL", "WVSDB_RESOLVER_URL", "WVSDB_S3_URL"):
    os.environ[variable] = "no-stand-in"

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

PUBLIC_DATA = Path(os.environ.get("WVSDB_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def public_data():
    """The folder of real light curves and catalogues, which the repository does not hold."""
    if not PUBLIC_DATA.is_dir():
        reason = f"no public test data in {PUBLIC_DATA}; set WVSDB_TEST_DATA"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return PUBLIC_DATA
