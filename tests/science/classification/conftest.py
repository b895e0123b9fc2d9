import pytest

from tests.science.toy_stars import toy_stars
from wvsdb.science.features import PAPER_FEATURES
from wvsdb.science.learning import train_model


@pytest.fixture(scope="session")
def toy_training():
    return toy_stars({"EA": 500, "EW": 400, "RRAB": 200, "RRC": 100, "CST": 150})


@pytest.fixture(scope="session")
def toy_model(toy_training):
    return train_model(*toy_training, feature_names=PAPER_FEATURES, n_trees=100)
