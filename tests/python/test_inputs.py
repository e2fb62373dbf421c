"""Containers that could be misread: each is read rightly, or refused by name."""

import collections
import ctypes
import re
import types
from pathlib import Path
from typing import Any

import ferry
import numpy as np
import pyarrow as pa
import pytest
from samples import assert_same, make_rows

ONES = np.ones(2)


def assert_refused_as_row(data: Any, message: str, error: type[Exception] = TypeError) -> None:
    with pytest.raises(error, match=r"^rows\[1\]: .*" + re.escape(message)):
        ferry.upload([ONES, data])


def assert_refused(data: Any, message: str, error: type[Exception] = TypeError) -> None:
    """Both as the whole input, and as a row."""
    with pytest.raises(error, match=re.escape(message)):
        ferry.upload(data)
    assert_refused_as_row(data, message, error)


class Doubling(list[Any]):
    def __getitem__(self, key: Any) -> Any:
        return 2 * super().__getitem__(key)


class Backwards(tuple[Any, ...]):
    def __iter__(self) -> Any:
        return reversed(self)


class Scaled(np.ndarray):
    def __getitem__(self, key: Any) -> Any:
        return 2 * np.asarray(self)[key]


class Keyed:
    """Like a mapping, without saying so."""

    def __iter__(self) -> Any:
        return iter(["a", "b"])


class Masking:
    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.ma.array(ONES, mask=[0, 1])


class Either(ctypes.Union):
    _fields_ = (("real", ctypes.c_double), ("whole", ctypes.c_int64))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a", "b"}, "set is refused: it is a set"),
        ({"a": ONES}.keys(), "dict_keys is refused: it is a set"),
        (Keyed(), "not Keyed"),
        (Doubling([1.0]), "Doubling is refused: it redefines its items"),
        (Backwards([1.0, 2.0]), "Backwards is refused: it redefines its items"),
        (ONES.view(Scaled), "Scaled is refused: it redefines its values"),
        (np.ma.array(ONES, mask=[0, 1]), "MaskedArray is refused: its mask would be lost"),
        (np.ma.array(["a", "b"], mask=[0, 1]), "its mask would be lost"),
        (Masking(), "its mask would be lost"),
        (np.datetime64("2020"), "datetime64 is refused"),
        (np.zeros(1, "i4,i4")[0], "void is refused"),
        ((Either * 2)(), "is no numeric type"),
        (ONES.astype(">f8"), "is no numeric type in native byte order"),
    ],
)
def test_refusals(data: Any, message: str) -> None:
    assert_refused(data, message)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": ONES}, "dict is refused: it is a mapping"),
        (collections.UserDict(a=ONES), "UserDict is refused: it is a mapping"),
        (collections.ChainMap({"a": ONES}), "ChainMap is refused: it is a mapping"),
        (types.MappingProxyType({"a": ONES}), "mappingproxy is refused: it is a mapping"),
        (pa.table({"a": [1.0]}), "Table is refused: it is a table"),
        (pa.record_batch({"a": [1.0]}), "RecordBatch is refused: it is a table"),
        (pa.array([[1, None]]), "ListArray is refused unless it holds numbers or strings"),
        (ferry.upload([[1.0]]), "Array is refused: it holds rows itself"),
    ],
)
def test_containers_that_are_no_rows(data: Any, message: str) -> None:
    assert_refused_as_row(data, message)


def test_a_custom_list_of_rows() -> None:
    with pytest.raises(TypeError, match=r"^rows\[1\]: Doubling is refused"):
        ferry.upload([[ONES], Doubling([ONES])])


@pytest.mark.parametrize("number", [np.timedelta64(1, "s"), np.longdouble(1), np.ma.masked])
def test_numbers_that_would_lose_something(number: Any) -> None:
    with pytest.raises(TypeError, match=r"rows\[0\]: item 1 is of type"):
        ferry.upload([[1, number]])


def test_containers_of_rows() -> None:
    rows = make_rows(2)
    objects = np.empty(2, object)
    objects[:] = rows
    for container in (
        tuple(rows),
        (row for row in rows),
        objects,
        collections.deque(rows),
        collections.UserList(rows),
        collections.namedtuple("Pair", "first second")(*rows),
        dict(enumerate(rows)).values(),
    ):
        assert_same(ferry.upload(container).download(), rows)
    assert ferry.upload(np.array(["a", "bc"])).download() == ["a", "bc"]


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_plain_subclasses(tmp_path: Path) -> None:
    class Tokens(list[Any]):
        pass

    block = np.arange(6.0).reshape(2, 3)
    block.tofile(tmp_path / "block")
    for data in (np.matrix(block), np.memmap(tmp_path / "block", float, "r", shape=(2, 3))):
        assert_same(ferry.upload(data).download(), block)
        assert_same(ferry.upload([data, block]).download(), [block, block])
    assert ferry.upload(Tokens([Tokens([Tokens([1, 2])])]))[0, 0].download().tolist() == [1, 2]


def test_from_dlpack_refuses_a_mask() -> None:
    masked = np.ma.array([0, 2], mask=[0, 1])
    for arguments in ([masked], [ONES, masked]):
        with pytest.raises(TypeError, match="its mask would be lost"):
            ferry.from_dlpack(*arguments)


def assert_column(column: Any, expected: Any) -> None:
    assert_same(ferry.upload(column).download(), expected)
    assert_same(ferry.upload([column]).download(), [expected])


def assert_null_refused(column: Any) -> None:
    with pytest.raises(ValueError, match=r"\b1\b.*null"):
        ferry.upload(column)
    assert_refused_as_row(column, "item 1 of the", ValueError)


def test_arrow_columns() -> None:
    assert_column(pa.array([1, 2, 3], pa.int8())[1:], np.array([2, 3], "int8"))
    assert_column(pa.array([True, False]), np.array([True, False]))
    assert_column(pa.chunked_array([[1], [2]], pa.float32()), np.array([1, 2], "float32"))
    assert ferry.upload(pa.array(["a", "bc"])).download() == ["a", "bc"]
    for column in (pa.array([1, None]), pa.chunked_array([[1.0], [None]], pa.float64())):
        assert_null_refused(column)


def test_pandas() -> None:
    pandas = pytest.importorskip("pandas")
    for dtype in ("float32", "uint8", "Float32", "Int16", "int8[pyarrow]"):
        column = pandas.Series([3, 1], index=[7, 5], dtype=dtype)
        assert_column(column, np.array([3, 1], dtype.lower().removesuffix("[pyarrow]")))
    assert_column(pandas.Series([np.nan], dtype="float32"), np.array([np.nan], "float32"))
    assert_column(pandas.Series([30, 10], dtype="category"), np.array([30, 10]))
    for dtype in ("Int64", "Float32", "boolean", "category", "string", "int64[pyarrow]"):
        column = pandas.Series([1, None], dtype=dtype)
        assert_null_refused(column)
    rows = make_rows(3)
    assert_same(ferry.upload(pandas.Series(rows)).download(), rows)
    assert ferry.upload(pandas.Series(["a", "bc"])).download() == ["a", "bc"]
    lists = pandas.Series([[1, None]], dtype=pandas.ArrowDtype(pa.list_(pa.int64())))
    assert_refused_as_row(lists, "Series is refused unless")
    for frame in (pandas.DataFrame({"rows": rows}), pandas.DataFrame(np.eye(2))):
        assert_refused_as_row(frame, "DataFrame is refused: it is a table")


def test_polars() -> None:
    polars = pytest.importorskip("polars")
    assert_column(polars.Series([3, 1], dtype=polars.Float32), np.array([3, 1], "float32"))
    assert ferry.upload(polars.Series(["a", "bc"])).download() == ["a", "bc"]
    assert_null_refused(polars.Series([1, None]))
    for dtype in (polars.List(polars.Int64), polars.Array(polars.Int64, 2)):
        assert_refused_as_row(polars.Series([[1, None]], dtype=dtype), "Series is refused unless")
    assert_refused_as_row(polars.DataFrame({"a": [1]}), "DataFrame is refused: it is a table")


def test_scipy() -> None:
    sparse = pytest.importorskip("scipy.sparse")
    for kind in (sparse.csr_matrix, sparse.coo_array, sparse.dok_array, sparse.lil_array):
        assert_refused_as_row(kind(np.eye(2)), f"{kind.__name__} is refused: it is sparse")


def test_awkward() -> None:
    awkward = pytest.importorskip("awkward")
    assert_column(awkward.Array(np.eye(2, dtype="float32")), np.eye(2, dtype="float32"))
    for data in ([1, None], [[1, 2], [3]]):
        with pytest.raises(ValueError, match=r"None|regular"):
            ferry.upload([awkward.Array(data)])


def test_a_tokenizer_output() -> None:
    base = pytest.importorskip("transformers.tokenization_utils_base")
    encoded = base.BatchEncoding({"input_ids": [[1, 2], [3]]})
    assert_refused_as_row(encoded, "BatchEncoding is refused: it is a mapping")
    assert ferry.upload(encoded, pad=True)["input_ids"].values.shape == (2, 2)


def test_sizes_and_arrays_of_no_dimensions(torch: Any) -> None:
    expected = [np.array([0]), np.array([1, 2])]
    assert_same(ferry.upload([torch.Size([0]), torch.Size([1, 2])]).download(), expected)
    for make in np.array, torch.tensor:
        offsets = [make(0), make(1), make(3)]
        assert_same(ferry.upload(np.arange(3), offsets=offsets).download(), expected)
        batch = ferry.upload(expected, pad=True, fill=make(7))
        assert (batch.fill, batch.values.download().tolist()) == (7, [[0, 7], [1, 2]])
