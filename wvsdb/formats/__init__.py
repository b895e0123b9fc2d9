"""Files in and files out. The readers are imported on first use, since they load pyarrow."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wvsdb.formats.folders import find_files as find_files
    from wvsdb.formats.photometry.catalogue import CatalogueEntry as CatalogueEntry
    from wvsdb.formats.photometry.reader import PhotometryFile as PhotometryFile
    from wvsdb.formats.photometry.reader import read as read
    from wvsdb.formats.photometry.reader import read_photometry as read_photometry
    from wvsdb.formats.sources import PositionList as PositionList
    from wvsdb.formats.sources import SourceTable as SourceTable
    from wvsdb.formats.sources import read_positions as read_positions
    from wvsdb.formats.sources import read_sources as read_sources

_MODULES = {
    "folders": ("find_files",),
    "photometry.catalogue": ("CatalogueEntry",),
    "photometry.reader": ("PhotometryFile", "read", "read_photometry"),
    "sources": ("PositionList", "SourceTable", "read_positions", "read_sources"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
