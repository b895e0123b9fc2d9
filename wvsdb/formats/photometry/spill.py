"""Sort more rows than memory holds, so that a star's rows meet wherever they were in the file."""

import tempfile
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from wvsdb.errors import WvsdbError
from wvsdb.formats.photometry.rows import Rows, joined
from wvsdb.science.arrays import Ints

_BLOCKS_PER_BATCH = 1000
AFTER_EVERY_KEY = np.iinfo(np.int64).max


def in_key_order(
    batches: Iterable[Rows], key_of: Callable[[Rows], Ints], batch_rows: int
) -> Iterator[tuple[Rows, int]]:
    """Batches again, each with a key below which every row has now been given.

    Each incoming batch is sorted and written to a temporary file. Small blocks are then read back in
    the order of their first keys.
    """
    block_rows = max(batch_rows // _BLOCKS_PER_BATCH, 1)
    with tempfile.TemporaryFile(prefix="wvsdb-") as file:
        first_keys, sizes = [], []
        for rows in batches:
            keys = key_of(rows)
            order = keys.argsort(kind="stable")
            kinds = [getattr(rows, name).dtype for name in Rows._fields]
            record = np.dtype({"names": Rows._fields, "formats": [f"V{kind.itemsize}" for kind in kinds]})
            packed = np.empty(rows.size, record)
            for name in Rows._fields:
                packed[name] = getattr(rows, name).view(record[name]).take(order)
            try:
                file.write(packed.data)
                file.flush()
            except OSError as error:
                raise WvsdbError(
                    f"Sorting a large file needs {record.itemsize} bytes a row in {tempfile.gettempdir()}: "
                    f"{error.strerror}. Free some space, or set TMPDIR to another folder."
                ) from error
            first_keys.append(keys[order[::block_rows]])
            sizes.append(np.diff(np.arange(0, rows.size, block_rows), append=rows.size))

        first_key, size = np.concatenate(first_keys), np.concatenate(sizes)
        offset = (size.cumsum() - size) * record.itemsize
        blocks = first_key.argsort(kind="stable")
        for start in range(0, len(blocks), _BLOCKS_PER_BATCH):
            stop = start + _BLOCKS_PER_BATCH
            data = bytearray()
            for block in blocks[start:stop]:
                file.seek(offset[block])
                data += file.read(size[block] * record.itemsize)
            packed = np.frombuffer(data, record)
            rows = Rows._make(
                packed[name].copy().view(kind) for name, kind in zip(Rows._fields, kinds, strict=True)
            )
            yield rows, int(first_key[blocks[stop]]) if stop < len(blocks) else AFTER_EVERY_KEY


def rebatched(chunks: Iterable[Rows], batch_rows: int) -> Iterator[Rows]:
    """Runs of chunks joined until they reach `batch_rows`. None is empty."""
    waiting: list[Rows] = []
    for rows in chunks:
        if rows.size:
            waiting.append(rows)
        if sum(part.size for part in waiting) >= batch_rows:
            batch, waiting = joined(waiting), []
            yield batch
    if waiting:
        yield joined(waiting)
