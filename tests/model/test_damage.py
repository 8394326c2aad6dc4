"""A model folder with damaged bytes is refused in one line, or is still the model that it was."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import seaglint
from seaglint.errors import SeaglintError
from seaglint.model.card import card
from seaglint.model.store.serialise import pack, unpack

ARRAYS = arrays.arrays(
    st.sampled_from([np.int8, np.int64, np.float32, np.bool_]), arrays.array_shapes(max_side=3, min_side=0)
)
VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4) | ARRAYS,
    lambda inner: st.tuples(inner, inner) | st.dictionaries(st.sampled_from(["a", "type", "codes"]), inner),
    max_leaves=6,
)


@given(VALUES)
def test_packed_values_unpack_to_themselves(value):
    np.testing.assert_equal(unpack(pack({"value": value})), {"value": value})


@pytest.fixture(scope="module")
def copy(tiny_folder, tmp_path_factory):
    return shutil.copytree(tiny_folder, tmp_path_factory.mktemp("damaged") / "model")


@pytest.mark.parametrize("pattern", ["model.json", "arrays-*", "backbone-*"])
@given(st.integers(0, 10**7), st.integers(0, 3), st.binary(max_size=3))
def test_changed_bytes_give_one_line_or_the_same_network_and_head(tiny_model, copy, pattern, at, cut, new):
    (file,) = copy.glob(pattern)
    whole = file.read_bytes()
    at %= len(whole)
    file.write_bytes(whole[:at] + new + whole[at + cut :])
    try:
        model = seaglint.load(copy)
        weights = model.members[0].backbone.weights.file().read_bytes()
        described = card(model)
    except SeaglintError as error:
        assert str(copy) in str(error) and "\n" not in str(error)
    else:
        assert "oil, plain_sea, wind_farms" in described
        assert weights == tiny_model.members[0].backbone.weights.file().read_bytes()
        assert (model.classes, model.size_px) == (tiny_model.classes, tiny_model.size_px)
        assert np.array_equal(
            model.members[0].head.classifier.weight, tiny_model.members[0].head.classifier.weight
        )
    finally:
        file.write_bytes(whole)
