"""The model that ships with the package. It is trained on simulated stars only.

`python -m wvsdb.workflows.starter` rebuilds it.
"""

import functools
from pathlib import Path

from wvsdb.science.classification import Model

STARTER_PATH = Path(__file__).with_name("starter-simulated.model")


def starter_bytes() -> bytes:
    return STARTER_PATH.read_bytes()


@functools.cache
def starter_model() -> Model:
    return Model.from_bytes(starter_bytes())
