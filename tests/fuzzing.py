"""Seeded damage to good input. `WVSDB_FUZZ=100 pytest -k fuzz` runs a hundred times as many cases."""

import os
import random

_EFFORT = int(os.environ.get("WVSDB_FUZZ", "1"))
_PIECES = [
    *"\n\r\t \"'|,;:.-+#\\<>/*=0159eEhdT\0",
    *"\N{MINUS SIGN}\N{DEGREE SIGN}\N{SUPERSCRIPT TWO}\N{ARABIC-INDIC DIGIT THREE}\xa0",
    *(
        "e999",
        "1e308",
        "e-320",
        "inf",
        "nan",
        "null",
        "9" * 25,
        "0" * 5000,
        "-0",
        "  ",
        "60",
        "&lt;",
        "<TD/>",
    ),
]


def mutations(samples, n_cases):
    """Each sample, text or bytes, with a few pieces cut out, put in, replaced or repeated."""
    rng = random.Random(0)
    for _ in range(n_cases * _EFFORT):
        case = rng.choice(samples)
        for _ in range(rng.choice((1, 1, 2, 4))):
            start, piece = rng.randint(0, len(case)), rng.choice(_PIECES)
            if isinstance(case, bytes):
                piece = rng.choice((piece.encode(), piece.encode(), rng.randbytes(2)))
            if rng.random() < 0.2:
                piece = rng.choice((case[:0], case[start : start + rng.randint(1, 80)]))
            case = case[:start] + piece + case[start + rng.choice((0, 1, len(piece), len(piece))) :]
        yield case
