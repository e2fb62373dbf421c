"""Batches that are nothing but lists, which cannot tell a dtype, a depth or a trailing shape."""

import pickle
from typing import Any

import ferry
import numpy as np
import pytest

FRAMES = np.ones((2, 3), "int32")

# Rows of which the second is empty, and the shape and dtype below their first axis.
FORMS = [
    ([[1, 2], []], (None,), "int64"),
    ([FRAMES, []], (None, 3), "int32"),
    ([[FRAMES], []], (None, None, 3), "int32"),
    ([[[FRAMES * 1j]], [[]]], (None, None, None, 3), "complex128"),
    ([["a"], []], (None, None), "uint8"),
]


def facts(array: ferry.Array) -> tuple[Any, ...]:
    return array.shape, str(array.dtype), array.is_text, array.fill, array.values.shape


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.parametrize(("rows", "shape", "dtype"), FORMS)
def test_they_keep_their_form(rows: Any, shape: Any, dtype: str, count: int, pad: bool) -> None:
    expected = (count, *shape), dtype, dtype == "uint8"
    whole = ferry.upload(rows, pad=pad)
    for data in rows, whole:
        empty = ferry.upload(data, indices=[1] * count, pad=pad)
        assert facts(empty)[:3] == expected
    for same in pickle.loads(pickle.dumps(empty)), ferry.to(empty, empty.device, copy=True):
        assert facts(same) == facts(empty)
    empty.download(out=empty.download())

    ferry.upload([rows[1]] * count, out=whole)
    assert facts(whole)[:3] == expected
    assert not whole.lengths.any()


def test_no_blocks() -> None:
    images = [np.ones((3, 4, 5), "uint8")]
    empty = ferry.upload(images, ragged=(1, 2), indices=[])
    for same in empty, pickle.loads(pickle.dumps(empty)), ferry.upload(empty):
        assert (same.shape, same.dtype) == ((0, 3, None, None), "uint8")


def test_into_tensors() -> None:
    for out in np.zeros((2, 4), "int32"), np.zeros((2, 4, 3), "float32"):
        assert (ferry.upload([[], []], pad=True, fill=7, out=out) == 7).all()
    for out in np.zeros((0, 3), "int8"), np.zeros((2, 0, 3), "int8"):
        assert ferry.upload([[], []], out=out) is out
    with pytest.raises(ValueError, match="out has shape"):
        ferry.upload([[], []], out=np.zeros((2, 4)))


def test_lists_that_are_too_deep_for_out() -> None:
    with pytest.raises(ValueError, match="rank 3, but the array has rank 2"):
        ferry.upload([[[]]], out=ferry.upload([[1]]))
