import dataclasses
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.science.toy_stars import typical
from wvsdb.errors import ModelError
from wvsdb.science.classification import Model, container, decide, explain
from wvsdb.science.features import PAPER_FEATURES
from wvsdb.science.learning import train_model


@pytest.fixture(scope="module")
def small_model(toy_training):
    stars, labels = toy_training
    return train_model(stars[:200], labels[:200], feature_names=PAPER_FEATURES, n_trees=25)


def test_a_model_survives_its_file(toy_model, toy_training):
    loaded = Model.from_bytes(toy_model.to_bytes())
    assert loaded.name == toy_model.name
    assert loaded.to_bytes() == toy_model.to_bytes()
    assert repr(decide(loaded, toy_training[0][:50])) == repr(decide(toy_model, toy_training[0][:50]))


def test_the_same_inputs_give_the_same_bytes_and_others_another_name(toy_model, toy_training):
    options = {"feature_names": PAPER_FEATURES, "n_trees": 100}
    assert train_model(*toy_training, **options, jobs=2).to_bytes() == toy_model.to_bytes()
    assert train_model(*toy_training, **options, seed=1).name != toy_model.name
    assert dataclasses.replace(toy_model, thresholds={"EA": 0.5}).name != toy_model.name


@settings(max_examples=200)
@given(where=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255), cut=st.booleans())
def test_damage_is_refused(small_model, where, flip, cut):
    data = bytearray(small_model.to_bytes())
    position = int(where**3 * len(data))
    data[position] ^= flip
    try:
        loaded = Model.from_bytes(bytes(data[:position] if cut else data))
    except ModelError:
        return
    assert loaded.to_bytes() == small_model.to_bytes()  # only padding inside a zlib stream changed


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(-2, 2)
    | st.sampled_from(["EA", "unknown", "", "\0"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from(["EA", "x"]), inner),
    max_leaves=5,
)


@settings(max_examples=400)
@given(data=st.data())
def test_a_file_with_a_good_checksum_is_refused_or_works(small_model, data):
    header, arrays = small_model._parts()
    name = data.draw(st.sampled_from([*header, *arrays]), label="part")
    if name in header and data.draw(st.booleans()):
        header[name] = data.draw(JSON)
    else:
        array = arrays[name := name if name in arrays else "forest.codes"].copy()
        array.view(np.uint8).ravel()[data.draw(st.integers(0, array.nbytes - 1))] = data.draw(
            st.integers(0, 255)
        )
        arrays[name] = data.draw(st.sampled_from([array, array, array[1:], array[:0], array[:, :1]]))
    try:
        model = Model.from_bytes(container.pack(header, arrays))
        decisions = decide(model, [typical("EA"), typical("RRC")] * 5, training_rows=range(-5, 5))
    except ModelError:
        return
    assert all(sum(decision.votes.values()) == pytest.approx(1) for decision in decisions)
    assert sum(explain(model, typical("EA")).votes.values()) == pytest.approx(1)


def test_an_array_that_claims_or_inflates_to_too_much_is_refused():
    stream = zlib.compress(bytes(1 << 22))
    start = struct.pack("<8sII32s", b"WVSDBMDL", container.FORMAT_VERSION, 2, b"") + b"{}"
    for n_rows, message in ((2**32 - 1, "past the limit"), (8, "wrong size")):
        with pytest.raises(ValueError, match=message):
            container.unpack(start + struct.pack("<III", n_rows, 1, len(stream)) + stream, {"a": "u1"})


def test_other_files_and_formats_are_named(small_model):
    with pytest.raises(ModelError, match="not a wvsdb model"):
        Model.from_bytes(b"name,ra,dec\n" * 9)
    data = small_model.to_bytes()
    with pytest.raises(ModelError, match="has format 99"):
        Model.from_bytes(data[:8] + struct.pack("<I", 99) + data[12:])


def test_a_model_of_features_that_are_gone_says_so(small_model, toy_training):
    model = dataclasses.replace(small_model, feature_names=("retired", *PAPER_FEATURES[1:]))
    with pytest.raises(ModelError, match="does not measure: retired"):
        decide(model, toy_training[0][:1])


def test_classifying_imports_no_heavy_library():
    code = "import sys, wvsdb.science.classification; print(*{name for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "scipy.optimize", "astropy", "pandas", "matplotlib"} & set(loaded.split())
