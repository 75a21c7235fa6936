import msgpack
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from doxa.codec import FORMAT, Sealed, decode, encode, unpack
from doxa.errors import ConflictError
from doxa.framework.tasks import Round

FRAME = pd.DataFrame(
    {
        "number": [0.1, np.nan, np.inf],
        "count": np.array([1, 2, 3], np.int32),
        "flag": [True, False, True],
        "text": ["é", None, "=1+1"],
        "category": pd.Categorical(["b", None, "a"], ["b", "a"]),
        "maybe": pd.array([True, None, False]),
        "whole": pd.array([1, None, 2**60]),
        "nothing": [None] * 3,
    }
)


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_an_array_comes_back_with_its_layout_and_can_be_written(array):
    for original in (array, array.T):
        restored = decode(encode(original))
        assert (restored.dtype, restored.tobytes()) == (original.dtype, original.tobytes())
        assert (restored.shape, np.isfortran(restored)) == (original.shape, np.isfortran(original))
        assert restored.flags.writeable


@pytest.mark.parametrize("frame", [FRAME, FRAME[:0], FRAME.set_axis([7, 2, 2]), pd.DataFrame()])
def test_a_frame_comes_back(frame):
    frame = frame.copy()
    frame.attrs = {"note": "kept"}
    restored = decode(encode(frame))
    pd.testing.assert_frame_equal(restored, frame, check_exact=True)
    assert restored.attrs == frame.attrs


def test_a_sealed_value_comes_back_as_its_own_bytes():
    before, sealed, after = decode(encode([np.arange(3), Sealed(FRAME), np.arange(2.0)]))
    assert (before.tolist(), after.tolist()) == ([0, 1, 2], [0, 1])
    assert bytes(sealed) == encode(FRAME)


def test_nested_values_come_back():
    value = {"round": Round([(1, "a"), {2: None}], np.float64(0.5)), (1, 2): b"bytes"}
    assert decode(encode(value)) == value


@pytest.mark.parametrize("name", ["subprocess:Popen", "doxa.api:os.getpid"])
def test_stored_bytes_cannot_name_other_code(name):
    with pytest.raises(TypeError, match="not one of"):
        decode(encode(msgpack.ExtType(4, msgpack.packb([name, {}]))))


def test_a_later_format_is_refused():
    with pytest.raises(ConflictError, match="Upgrade"):
        unpack(encode({"format": FORMAT + 1}))


def test_an_array_that_occurs_twice_is_stored_and_read_once():
    array = np.arange(10_000.0)
    data = encode([array, {"again": array}, array.copy()])
    first, again, copy = decode(data)
    assert len(data) < 2.1 * array.nbytes
    assert again["again"] is first and copy is not first
