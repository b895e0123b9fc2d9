"""An export's manifest: what the release is, and the checksum of each file."""

import json
from datetime import UTC
from importlib.metadata import version
from pathlib import Path
from typing import Any

import wvsdb
from wvsdb.errors import InputError
from wvsdb.store.files import checksum
from wvsdb.store.releases import Release

MANIFEST = "manifest.json"
_FORMAT = "wvsdb release 1"
_WRITING_LIBRARIES = ("astropy", "pyarrow")


def describe(release: Release) -> dict[str, Any]:
    """The part of a manifest that is the same in every export of the release."""
    return {
        "release": release.release,
        "title": release.title,
        "warnings": release.warnings,
        "note": release.note,
        "created_at": release.created_at.astimezone(UTC).isoformat(),
        "created_by": release.created_by,
        "wvsdb_version": release.wvsdb_version,
        "model_version": release.model_version,
        "simulated_model": release.simulated,
        "feature_version": release.feature_version,
        "selection": release.selection,
        "n_stars": release.n_stars,
        "counts": {"classes": release.classes, "flags": release.flags, "left_out": release.omitted},
    }


def write_manifest(folder: Path, release: Release, n_rows: dict[str, int]) -> None:
    """It holds no time or place of its own, so a repeated export has the same one."""
    manifest = {
        "format": _FORMAT,
        **describe(release),
        "n_rows": n_rows,
        "written_with": {"wvsdb": wvsdb.__version__} | {name: version(name) for name in _WRITING_LIBRARIES},
        "files": {
            name: {"bytes": path.stat().st_size, "sha256": checksum(path)}
            for name, path in files_in(folder).items()
        },
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "ascii")


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        is_sound = (
            manifest["format"] == _FORMAT
            and isinstance(manifest["release"], str)
            and all({"bytes", "sha256"} <= entry.keys() for entry in manifest["files"].values())
        )
    except FileNotFoundError:
        raise InputError(f"{folder} has no {MANIFEST}, so it is not an export of a release.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        is_sound = False
    if not is_sound:
        raise InputError(f"{folder / MANIFEST} is damaged, or is not the manifest of a wvsdb release.")
    return manifest


def files_in(folder: Path) -> dict[str, Path]:
    """Every file but the manifest, by its name there."""
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if not path.is_dir()}
    return {name: found[name] for name in sorted(found) if name != MANIFEST}
