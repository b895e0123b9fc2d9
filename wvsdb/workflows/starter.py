"""Build the starter model: `python -m wvsdb.workflows.starter`. The same code gives the same model."""

from collections.abc import Sequence

from wvsdb.science.classification import Model
from wvsdb.science.features import Measurement, measure
from wvsdb.science.learning import train_model
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.simulate.training import training_star
from wvsdb.starter import STARTER_PATH

SEED = 2014
N_STARS = 2500
N_TREES = 60


def train_starter(
    measurements: Sequence[Measurement], labels: Sequence[str], n_trees: int = N_TREES
) -> Model:
    usable = [index for index, each in enumerate(measurements) if "too_few_points" not in each.flags]
    return train_model(
        [measurements[index] for index in usable],
        [labels[index] for index in usable],
        title="starter-simulated",
        n_trees=n_trees,
        seed=SEED,
        simulated=True,
        metadata={"training_set": f"{len(usable)} simulated WISE light curves, seed {SEED}"},
    )


def build_starter(n_stars: int = N_STARS, n_trees: int = N_TREES) -> Model:
    stars = (training_star(index, SEED) for index in range(n_stars))
    measurements, labels = zip(
        *((measure(prepare(star.curve)), star.truth.label) for star in stars), strict=True
    )
    return train_starter(measurements, labels, n_trees)


if __name__ == "__main__":
    starter = build_starter()
    print(f"Wrote {starter.name} ({STARTER_PATH.write_bytes(starter.to_bytes()):,} bytes) to {STARTER_PATH}")
