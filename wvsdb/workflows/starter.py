"""Build the starter model: `python -m wvsdb.workflows.starter`. The same code gives the same model."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from wvsdb.science.classification import Model
from wvsdb.science.features import Measurement, measure
from wvsdb.science.learning import train_model
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.simulate.training import training_star
from wvsdb.starter import STARTER_PATH

SEED = 2014
N_STARS = 20_000
N_TREES = 240
M_TRY = 16
MOST_ANOMALOUS = 0.02  # of any one class


def _rounded(measurement: Measurement) -> Measurement:
    """To 8 bits, or 0.4 %. A model keeps its training stars, and this halves the room that they take."""
    fraction, exponent = np.frexp(measurement.values)
    return dataclasses.replace(measurement, values=np.ldexp(np.round(fraction * 256) / 256, exponent))


def _sparing_every_class(model: Model) -> Model:
    """Raise the anomaly limit of a class that is spread thinly over period, as the Cepheids are."""
    truth = np.take(model.label_classes, model.targets)
    limits = {
        code: max(
            model.anomaly_limits[code],
            float(np.quantile(model.training_anomaly[truth == index], 1 - MOST_ANOMALOUS)),
        )
        for index, code in enumerate(model.classes)
    }
    return dataclasses.replace(model, anomaly_limits=limits)


def train_starter(
    measurements: Sequence[Measurement], labels: Sequence[str], n_trees: int = N_TREES
) -> Model:
    usable = [index for index, each in enumerate(measurements) if "too_few_points" not in each.flags]
    model = train_model(
        [_rounded(measurements[index]) for index in usable],
        [labels[index] for index in usable],
        title="starter-simulated",
        n_trees=n_trees,
        m_try=M_TRY,
        seed=SEED,
        simulated=True,
        metadata={"training_set": f"{len(usable)} simulated WISE light curves, seed {SEED}"},
    )
    return _sparing_every_class(model)


def build_starter(n_stars: int = N_STARS, n_trees: int = N_TREES) -> Model:
    stars = (training_star(index, SEED) for index in range(n_stars))
    measurements, labels = zip(
        *((measure(prepare(star.curve)), star.truth.label) for star in stars), strict=True
    )
    return train_starter(measurements, labels, n_trees)


if __name__ == "__main__":
    starter = build_starter()
    print(f"Wrote {starter.name} ({STARTER_PATH.write_bytes(starter.to_bytes()):,} bytes) to {STARTER_PATH}")
