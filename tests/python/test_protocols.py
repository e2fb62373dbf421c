"""DLPack against NumPy, and the Arrow capsules against pyarrow."""

import ctypes
import weakref
from typing import Any

import ferry
import numpy as np
import pyarrow as pa
import pytest
from samples import DTYPES, OldProducer, assert_same, make_rows, offsets_of


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_shares_host_memory(dtype: str) -> None:
    rows = make_rows(7, dtype, (2,))
    batch = ferry.upload(rows, device="cpu")
    values, offsets = np.from_dlpack(batch.values), np.from_dlpack(batch.offsets)
    assert np.shares_memory(values, np.from_dlpack(batch[int(batch.lengths.argmax())]))
    assert not np.shares_memory(values, np.from_dlpack(batch.values, copy=True))
    del batch
    ferry.upload([row * 0 for row in rows], dtype=dtype, device="cpu")
    assert_same(values, np.concatenate(rows))
    assert offsets.tolist() == offsets_of(rows)


def test_capsules(device: str) -> None:
    values = ferry.upload([[1, 2], [3]]).values
    assert values.__dlpack_device__() == ((1, 0) if device == "cpu" else (2, 0))
    assert hasattr(values, "__cuda_array_interface__") == (device != "cpu")
    assert '"dltensor"' in repr(values.__dlpack__())
    assert '"dltensor"' in repr(values.__dlpack__(max_version=(0, 8), stream=-1))
    assert '"dltensor_versioned"' in repr(values.__dlpack__(max_version=(1, 0)))
    assert np.from_dlpack(values[1:], device="cpu").tolist() == [2, 3]
    for options in ({"stream": 0}, {"dl_device": (2, 5)}):
        with pytest.raises(BufferError):
            values.__dlpack__(**options)


def test_from_dlpack_shares_and_then_lets_go() -> None:
    values = np.arange(12.0).reshape(6, 2).copy()
    batch = ferry.from_dlpack(values, np.array([1, 1, 4, 6], "int32"))
    values[1, 0] = -1
    assert_same(batch.download(), [values[1:1], values[1:4], values[4:6]])
    assert_same(batch.offsets, np.array([0, 0, 3, 5], "int32"))
    assert_same(ferry.from_dlpack(values.T[:, ::2]).download(), values.T[:, ::2])

    alive, row = weakref.ref(values), batch[1]
    del values, batch
    assert alive() is not None
    del row
    assert alive() is None


def test_from_dlpack_refuses() -> None:
    values = np.arange(3)
    with pytest.raises(ValueError, match="offsets end at 4, but the values have length 3"):
        ferry.from_dlpack(values, np.array([0, 4]))
    with pytest.raises(ValueError, match="axis 0 of the values has a negative stride"):
        ferry.from_dlpack(values[::-1])
    with pytest.raises(TypeError, match="list has no __dlpack__"):
        ferry.from_dlpack(values, [0, 3])
    alive = weakref.ref(values)
    del values
    assert alive() is None


def test_copy_takes_any_truth_value() -> None:
    values = ferry.upload([[1, 2]], device="cpu").values
    for copy in (1, np.True_, 0, np.False_):
        taken = np.from_dlpack(values, copy=copy)
        assert np.shares_memory(taken, np.from_dlpack(values)) == (not copy)
    with pytest.raises(ValueError, match="a download is a copy"):
        values.__array__(copy=np.False_)
    assert_same(values.__array__("float32"), np.array([1, 2], "float32"))


def test_read_only_memory_never_becomes_writable() -> None:
    values, offsets = np.arange(3), np.array([0, 2, 3])
    frozen = np.frombuffer(offsets.tobytes(), offsets.dtype)
    with pytest.raises(ValueError, match="the values are read-only"):
        ferry.from_dlpack(frozen)
    for source in (frozen, pa.array(offsets), OldProducer(offsets)):
        batch = ferry.from_dlpack(values, source)
        assert_same(batch.download(), [values[:2], values[2:]])
        assert not np.shares_memory(np.from_dlpack(batch.offsets), np.from_dlpack(source))
    assert np.shares_memory(np.from_dlpack(ferry.from_dlpack(values, offsets).offsets), offsets)


def test_values_of_unknown_writability_stay_so() -> None:
    values = np.arange(3)
    batch = ferry.from_dlpack(OldProducer(values), np.array([0, 2, 3]))
    row = np.from_dlpack(batch[1])
    assert np.shares_memory(row, values)
    assert not row.flags.writeable
    assert '"dltensor_versioned"' in repr(batch.values.__dlpack__(max_version=(1, 0), copy=True))
    assert batch.sum().download().tolist() == [1, 2]


class HostOnly:
    """pyarrow prefers the device protocol wherever it is offered."""

    def __init__(self, batch: ferry.Array) -> None:
        self.__arrow_c_array__ = batch.__arrow_c_array__


def to_arrow(batch: ferry.Array, **options: Any) -> Any:
    on_host = batch if batch.device == "cpu" else batch.cpu()
    by_device, by_host = pa.array(on_host, **options), pa.array(HostOnly(batch), **options)
    by_device.validate(full=True)
    assert by_device.equals(by_host)
    return by_host


@pytest.mark.parametrize("dtype", [name for name in DTYPES if "int" in name or "float" in name])
@pytest.mark.parametrize("pad", [False, True])
def test_arrow_lists(dtype: str, pad: bool) -> None:
    rows = make_rows(20, dtype)
    exported = to_arrow(ferry.upload(rows, pad=pad))
    assert exported.equals(pa.array(rows, pa.large_list(pa.from_numpy_dtype(dtype))))


def test_arrow_shares_and_outlives() -> None:
    batch = ferry.upload([[1, 2], [3]], device="cpu")
    exported = pa.array(batch)
    assert exported.values.buffers()[1].address == np.from_dlpack(batch.values).ctypes.data
    del batch
    ferry.upload([[7, 8], [9]], device="cpu")
    assert exported.to_pylist() == [[1, 2], [3]]


def test_arrow_nesting() -> None:
    rows = make_rows(3, "int8", (2,))
    exported = to_arrow(ferry.upload([rows[:2], [], rows[2:]], offsets32=True))
    assert exported.type == pa.list_(pa.list_(pa.list_(pa.int8(), 2)))
    assert exported.to_pylist() == [[rows[0].tolist(), rows[1].tolist()], [], [rows[2].tolist()]]
    assert to_arrow(ferry.upload([])).to_pylist() == []


def test_arrow_strings() -> None:
    words = ["ferry", "", "渡し船"]
    assert to_arrow(ferry.upload(words)).equals(pa.array(words, pa.large_string()))
    assert to_arrow(ferry.upload([words, []], pad=True)).to_pylist() == [words, []]


def test_arrow_booleans() -> None:
    exported = to_arrow(ferry.upload([[True, False], [True]]))
    assert exported.type == pa.large_list(pa.bool8())
    assert exported.to_pylist() == [[True, False], [True]]


@pytest.mark.parametrize("wanted", [pa.list_(pa.int64()), pa.large_list(pa.int64()), pa.string()])
@pytest.mark.parametrize("offsets32", [False, True])
def test_arrow_offsets_on_request(wanted: Any, offsets32: bool) -> None:
    rows = ["ab", "c"] if wanted == pa.string() else [[1, 2], [3]]
    capsules = ferry.upload(rows, offsets32=offsets32).__arrow_c_array__(
        wanted.__arrow_c_schema__()
    )
    assert pa.Array._import_from_c_capsule(*capsules).equals(pa.array(rows, wanted))


def test_arrow_device(device: str) -> None:
    _, capsule = ferry.upload([[1]]).__arrow_c_device_array__(future_keyword=None)
    prototype = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int32), ctypes.py_object, ctypes.c_char_p)
    words = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"arrow_device_array")
    assert (words[20], words[22]) == ((-1, 1) if device == "cpu" else (0, 2))  # its id and type


def test_arrow_refuses() -> None:
    with pytest.raises(TypeError, match="Arrow has no type for complex128"):
        pa.array(ferry.upload([[1j]]))
    with pytest.raises(ValueError, match="an Array has no fields"):
        ferry.upload([[1]]).__arrow_c_array__(pa.struct([("a", pa.int8())]).__arrow_c_schema__())
    with pytest.raises(NotImplementedError, match="future_keyword"):
        ferry.upload([[1]]).__arrow_c_device_array__(future_keyword=1)
