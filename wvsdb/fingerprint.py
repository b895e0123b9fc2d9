"""Tell apart two copies of wvsdb that have one version number, as installs from git do."""

import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).parent


def science_digest() -> str:
    """A checksum of the code that decides what a SQL function answers."""
    digest = hashlib.sha256()
    for pattern in ("science/**/*.py", "plpython/*.py"):
        for source in sorted(_PACKAGE.glob(pattern)):
            digest.update(source.read_text(encoding="utf-8").encode())  # with any system's line ends alike
    return digest.hexdigest()
