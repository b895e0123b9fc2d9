"""IRSA's Parquet copy of the NEOWISE single-exposure table, in a folder or on S3.

Each of its data sets (eleven years and an addendum) has a folder `healpix_k5=N` for each pixel.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.fs
import pyarrow.parquet as pq

from wvsdb.archives.detections import MEP_COLUMNS, NEOWISE_COLUMNS, read_exposures
from wvsdb.errors import ArchiveError, InputError
from wvsdb.formats.table import Column, Table
from wvsdb.formats.table.arrow import Array
from wvsdb.formats.table.model import CHUNK_ROWS, columns_named
from wvsdb.formats.table.streams import refusing_damage
from wvsdb.science.arrays import Records
from wvsdb.science.sky.cells import N_PIXELS

IRSA_COPY = "s3://nasa-irsa-wise/wise/neowiser/catalogs/p1bs_psd/healpix_k5"
_S3, _REGION = "s3://", "us-west-2"
_S3_ATTEMPTS, _S3_TIMEOUT_S = 8, 120
_PIXEL_FILE = re.compile(r"/healpix_k5=(\d+)/[^/_.][^/]*\.parquet$")
_FLAGS = ("cc_flags", "ph_qual", "moon_masked")


class PixelFile(NamedTuple):
    path: str
    size_bytes: int


@dataclass(frozen=True, slots=True)
class BulkCopy:
    location: str  # an absolute path or an S3 address
    s3_url: str | None = None  # an endpoint other than Amazon's

    @classmethod
    def at(cls, location: str, s3_url: str | None = None) -> "BulkCopy":
        if location.startswith(_S3):
            if s3_url and not s3_url.startswith(("http://", "https://")):
                raise InputError(f"{s3_url} is no service address. It must start with http:// or https://.")
            return cls(location.rstrip("/"), s3_url)
        if not Path(location).is_dir():
            raise InputError(
                f"{location} is neither a folder nor an s3:// address. IRSA's copy is {IRSA_COPY}."
            )
        return cls(str(Path(location).resolve()))

    @property
    def is_local(self) -> bool:
        return not self.location.startswith(_S3)

    def files_by_pixel(self) -> dict[int, list[PixelFile]]:
        """One listing of everything below the location. The large `_metadata` files are not needed."""
        try:
            listing = self._filesystem().get_file_info(
                pyarrow.fs.FileSelector(self.location.removeprefix(_S3), recursive=True)
            )
        except OSError as error:
            raise ArchiveError(f"Cannot list {self.location}: {error}") from error
        found: dict[int, list[PixelFile]] = {}
        for info in sorted(listing, key=lambda info: info.path):
            if info.is_file and (named := _PIXEL_FILE.search(info.path)):
                if int(named[1]) >= N_PIXELS:
                    raise InputError(f"{info.path}: order-5 pixels end at {N_PIXELS - 1}.")
                found.setdefault(int(named[1]), []).append(PixelFile(info.path, info.size))
        if not found:
            raise InputError(
                f"{self.location} has no Parquet files in folders named healpix_k5=N, as IRSA's copy has. "
                "Load other files with `wvsdb ingest`."
            )
        return found

    def exposures(self, file: PixelFile, set_aside: Counter[str]) -> Iterator[Records]:
        """Raises `InputError` if the file cannot be read."""
        with refusing_damage(Path(file.path)):
            source = self._filesystem().open_input_file(file.path)
        with source:
            yield from read_exposures(self._table(Path(file.path), source), set_aside)

    def _table(self, path: Path, source: Any) -> Table:
        """The few of the file's 145 columns that are stored; no others are read."""
        with refusing_damage(path):
            metadata = pq.read_metadata(source)
        present = metadata.schema.names
        wanted = {*NEOWISE_COLUMNS, *MEP_COLUMNS, *(() if "scan_id" in present else ("source_id",))}
        names = [name for name in present if name.lower() in wanted]
        options = {
            "read_dictionary": [name for name in names if name in _FLAGS],
            "pre_buffer": not self.is_local,  # few, parallel requests
        }

        def read(columns: list[Column]) -> Iterator[list[Array]]:
            for group in range(metadata.num_row_groups):
                # Opened anew for each row group, since a reader keeps all that it has buffered.
                file = pq.ParquetFile(source, metadata=metadata, **options)
                for batch in file.iter_batches(
                    CHUNK_ROWS, [group], [c.name for c in columns], use_threads=False
                ):
                    batch.validate(full=True)
                    yield [batch.column(column.name) for column in columns]

        return Table(path, columns_named(names), read)

    def _filesystem(self) -> Any:
        if self.is_local:
            return pyarrow.fs.LocalFileSystem()
        # Access is anonymous, so Amazon's library has no reason to ask the machine for credentials.
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
        return pyarrow.fs.S3FileSystem(
            anonymous=True,
            region=_REGION,
            endpoint_override=self.s3_url,
            request_timeout=_S3_TIMEOUT_S,
            retry_strategy=pyarrow.fs.AwsStandardS3RetryStrategy(_S3_ATTEMPTS),
        )
