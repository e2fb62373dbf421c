"""What upload takes, with which options, and what it refuses."""

import array
import ctypes
import os
import re
from pathlib import Path
from typing import Any

import ferry
import numpy as np
import pytest
from samples import DTYPES, LONG_LIST, OldProducer, assert_same, make_rows, offsets_of


def test_first_example() -> None:
    # [first]
    rows = [np.array([1, 2, 3]), np.array([4]), np.array([5, 6])]
    batch = ferry.upload(rows)

    assert batch.values.download().tolist() == [1, 2, 3, 4, 5, 6]
    assert batch.offsets.download().tolist() == [0, 3, 4, 6]
    assert batch.sum().download().tolist() == [6, 4, 11]
    rows = batch.download()  # a list of NumPy arrays again
    # [/first]
    assert [row.tolist() for row in rows] == [[1, 2, 3], [4], [5, 6]]


@pytest.mark.parametrize("dtype", [*DTYPES, "longlong"])
@pytest.mark.parametrize("trailing", [(), (3,), (2, 1, 5), (0,)])
def test_round_trip(dtype: str, trailing: tuple[int, ...], device: str) -> None:
    rows = make_rows(40, dtype, trailing)
    batch = ferry.upload(rows)
    assert (batch.shape, batch.dtype, batch.device) == ((40, None, *trailing), dtype, device)
    assert_same(batch.values, np.concatenate(rows))
    assert_same(batch.offsets, np.array(offsets_of(rows)))
    assert_same(batch.lengths, np.array([len(row) for row in rows]))
    assert_same(batch.download(), rows)


@pytest.mark.parametrize(("count", "longest"), [(30_000, 19), (300, 20_000)])
def test_large(count: int, longest: int) -> None:
    rows = make_rows(count, "int32", longest=longest)
    batch = ferry.upload(rows)
    assert_same(batch.values, np.concatenate(rows))
    assert batch.offsets.download().tolist() == offsets_of(rows)
    assert_same(np.concatenate(batch.download()), np.concatenate(rows))


VIEWS = {
    "every other": lambda row: row[::2],
    "reversed": lambda row: row[::-1, ::-1],
    "one column": lambda row: row[:, 1],
    "cropped": lambda row: row[:, 1:3],
    "Fortran": np.asfortranarray,
    "broadcast": lambda row: np.broadcast_to(row[:, :1], row.shape),
    "unaligned": lambda row: np.frombuffer(b"." + row.tobytes(), row.dtype, offset=1),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("copies", [0, 100, 280])
def test_strides(view: str, dtype: str, copies: int) -> None:
    rows = [VIEWS[view](row) for row in make_rows(300, dtype, (4,), longest=150)]
    rows[10 : 10 + copies] = [row.copy() for row in rows[10 : 10 + copies]]
    for nested in (rows, [rows[:7], [], rows[7:]]):
        assert_same(ferry.upload(nested).values, np.concatenate(rows))


def test_nested_lists() -> None:
    a, b, c, d = make_rows(4, "int16", (2,))
    rows = [[[], []], [], [[a, b], [], [c]], [[d]]]
    batch = ferry.upload(rows)
    assert batch.shape == (4, None, None, None, 2)
    assert [offsets.download().tolist() for offsets in batch.nested_offsets] == [
        [0, 2, 2, 5, 6],
        [0, 0, 0, 2, 2, 3, 4],
        offsets_of([a, b, c, d]),
    ]
    assert batch.offsets.download().tolist() == offsets_of([a, b, c, d])
    assert_same(batch.download(), rows)


def test_strings() -> None:
    words = ["ferry", "", "Fähre", "渡し船"]
    batch = ferry.upload(words)
    assert batch.values.download().tobytes() == "".join(word + "\0" for word in words).encode()
    assert batch.download() == words
    assert ferry.upload([[], words, ["x"]]).download() == [[], words, ["x"]]
    assert ferry.upload(words, width=16).download() == words


def test_buffers() -> None:
    rows = [b"a\0b", bytearray(b"cd"), memoryview(b"e.f.g")[::2], array.array("B", [7]), b""]
    assert [row.tobytes() for row in ferry.upload(rows).download()] == [bytes(r) for r in rows]
    rows = [array.array("d", [1.5]), (ctypes.c_double * 2)(2, 3), np.array([4.0])]
    assert_same(ferry.upload(rows).values, np.array([1.5, 2, 3, 4]))
    for dtype in DTYPES:
        rows = make_rows(3, dtype, (2,))
        assert_same(ferry.upload([row.data for row in rows]).download(), rows)


class Convertible:
    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.arange(3)


def test_other_protocols() -> None:
    class Subclass(np.ndarray):
        pass

    rows = [OldProducer(np.arange(6)[::2]), Convertible(), np.arange(2).view(Subclass)]
    assert ferry.upload(rows).values.download().tolist() == [0, 2, 4, 0, 1, 2, 0, 1]


@pytest.mark.parametrize(
    "rows",
    [
        [[1, -2], [], (2**63 - 1,)],
        [[True], [False, np.True_]],
        [[True], [2], [np.int8(3)]],
        [[1, 2], [3], [-1.0, np.float32(0.5)]],
        [[1], [2.5], [1j]],
    ],
)
def test_lists_of_numbers(rows: list[Any]) -> None:
    batch = ferry.upload(rows)
    assert_same(batch.values, np.array([number for row in rows for number in row]))
    assert batch.offsets.download().tolist() == offsets_of(rows)


def test_unsigned_numbers() -> None:
    assert ferry.upload([[2**64 - 1]], dtype="uint64")[0, 0] == 2**64 - 1


def test_one_array() -> None:
    block = np.arange(24.0).reshape(2, 3, 4)
    for view in (block, block.T, block[::-1, :, ::2], np.broadcast_to(block[0], (5, 3, 4))):
        batch = ferry.upload(view)
        assert (batch.shape, batch.nested_offsets) == (view.shape, ())
        assert_same(batch.download(), view)
    assert_same(ferry.upload([1, 2]).download(), np.array([1, 2]))
    with pytest.raises(ValueError, match="no jagged axis"):
        _ = batch.offsets


def test_nothing() -> None:
    batch = ferry.upload([], dtype="int32")
    assert (len(batch), batch.shape, batch.dtype, batch.download()) == (0, (0, None), "int32", [])
    assert batch.offsets.download().tolist() == [0]
    assert ferry.upload([[], []], pad=True, fill=None).values.shape == (2, 0)
    assert ferry.upload([[[]], []]).shape == (2, None, None)
    assert ferry.upload([[], np.ones((1, 3), "int8")]).download()[0].shape == (0, 3)


@pytest.mark.parametrize("trailing", [(), (3,)])
@pytest.mark.parametrize("width", [None, 12])
def test_padding(trailing: tuple[int, ...], width: int | None) -> None:
    rows = make_rows(50, "float32", trailing)
    expected = np.full((50, width or max(map(len, rows)), *trailing), -np.inf, "float32")
    for line, row in zip(expected, rows, strict=True):
        line[: len(row)] = row
    batch = ferry.upload(rows, pad=not width, width=width, fill=-np.inf)
    assert_same(batch.values, expected)
    assert batch.offsets.download().tolist() == offsets_of(rows)
    assert_same(batch.download(), rows)


def test_padding_is_exact_and_nests() -> None:
    fill = 2**63 - 1
    batch = ferry.upload([[[1], [2, 3]], [[4]]], pad=True, fill=fill)
    assert batch.values.download().tolist() == [[[1, fill], [2, 3]], [[4, fill], [fill, fill]]]


@pytest.mark.parametrize("dtype", ["float16", np.float32, np.dtype("uint8"), "i2", float])
def test_conversion(dtype: Any) -> None:
    rows = make_rows(20, "int64")
    converted = [row.astype(dtype) for row in rows]
    assert_same(ferry.upload(rows, dtype=dtype).download(), converted)
    assert_same(ferry.upload(rows).download(dtype=dtype), converted)


def test_bfloat16_comes_back_as_float32() -> None:
    batch = ferry.upload([[1.0, 257.0], [-0.5]], dtype="bfloat16")
    assert batch.dtype == "bfloat16"
    assert_same(batch.values, np.array([1, 256, -0.5], "float32"))


def test_offsets32() -> None:
    rows = make_rows(20)
    batch = ferry.upload(rows, offsets32=True)
    assert_same(batch.offsets, np.array(offsets_of(rows), "int32"))
    assert_same(batch.cpu().offsets[3:], np.array(offsets_of(rows)[3:], "int32"))


def test_device(device: str) -> None:
    assert ferry.upload([[1]], device="cpu").device == "cpu"
    for name in ("cuda", "cuda:0", 0):
        if device == "cpu":
            with pytest.raises(RuntimeError, match="names a GPU"):
                ferry.upload([[1]], device=name)
        else:
            assert ferry.upload([[1]], device=name).device == "cuda:0"


ONES = np.ones(2, "float32")
LOOP: list[Any] = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        ([ONES, ONES, np.ones(2)], TypeError, "rows[2] has dtype float64, but rows[0] has dtype f"),
        ([[], [ONES], [ONES, [1]]], TypeError, "rows[2][1] has dtype int64, but rows[1][0] has"),
        (["a", b"b"], TypeError, "rows[1] has dtype uint8, but rows[0] has dtype str"),
        ([ONES, ONES[None]], ValueError, "rows[1] has shape (1, 2), but rows[0] has shape (2,)"),
        ([ONES, None], TypeError, "rows[1]: a row must be an array"),
        ([ONES, np.float32(1)], TypeError, "rows[1]: a row must be an array"),
        ([ONES, ONES[0, ...]], ValueError, "rows[1] has shape (), but rows[0] has shape (2,)"),
        ([ONES, ONES.astype(">f4")], TypeError, "rows[1]: its dtype, >f4, is no numeric type"),
        ([ONES.astype(">f4").data], TypeError, "rows[0]: its format, '>f', is no numeric type"),
        ([np.zeros(1, "i4,f4")], TypeError, "rows[0]: its dtype"),
        ([np.zeros(1, "M8[s]")], TypeError, "rows[0]: its dtype"),
        ([np.array([None])], TypeError, "rows[0]: its dtype, object"),
        ([[ONES], ONES], TypeError, "rows[1] is of type numpy.ndarray"),
        ([[1], [2, "3"]], TypeError, "rows[1]: item 1 is of type str"),
        ([[1], [2**63]], OverflowError, "rows[1]: "),
        (["a", "b\0"], ValueError, "rows[1]: the string holds a NUL"),
        (["\ud800"], ValueError, "rows[0]: 'utf-8' codec"),
        ([[np.ones((1,) * 7)]], ValueError, "rows[0][0] there are more than 8 axes"),
        (LOOP, ValueError, "nested too deeply"),
        ("text", TypeError, "not str"),
        (3, TypeError, "not int"),
    ],
)
def test_bad_rows(rows: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=re.escape(message)):
        ferry.upload(rows)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"width": 1}, ValueError, "rows[1] has length 2, but the array has room for 1; width"),
        ({"width": 0}, ValueError, "width must be positive"),
        ({"pad": True, "fill": 0.5}, ValueError, "fill, 0.5, does not fit int64"),
        ({"pad": True, "fill": 2**63}, ValueError, "does not fit int64"),
        ({"pad": True, "fill": 2j}, TypeError, "fill must be a real number, not 2j"),
        ({"pad": True, "fill": np.complex64(2j)}, TypeError, "fill must be a real number"),
        ({"pad": True, "fill": np.array(0.5)}, ValueError, "fill, 0.5, does not fit int64"),
        ({"pad": True, "fill": np.array([1])}, TypeError, "fill must be a real number"),
        ({"pad": "left"}, TypeError, "pad must be True or False, not 'left'"),
        ({"pad": 8}, TypeError, "pad must be True or False, not 8"),
        ({"offsets32": "no"}, TypeError, "offsets32 must be True or False"),
        ({"width": True}, TypeError, "width must be an integer, not True"),
        ({"stream": True}, TypeError, "stream must be"),
        ({"fill": 7}, ValueError, "fill needs pad=True or a width"),
        ({"dtype": "uint8"}, ValueError, "rows[1][1]"),
        ({"dtype": "complex64"}, TypeError, "int64 cannot be converted to complex64"),
        ({"dtype": "opaque"}, TypeError, "dtype must be a numeric type"),
        ({"dtype": object}, TypeError, "dtype must be a numeric type"),
        ({"device": "tpu"}, ValueError, "device must be"),
        ({"device": -1}, ValueError, "device must be"),
        ({"device": 999}, RuntimeError, "no device 999"),
        ({"stream": "main"}, TypeError, "stream must be"),
        ({"stream": 7}, ValueError, "not the handle of a CUDA stream"),
    ],
)
def test_bad_options(options: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=re.escape(message)):
        ferry.upload([[1], [2, 300]], **options)


@pytest.mark.parametrize("options", [{"pad": True}, {"width": 4}, {"offsets32": True}])
def test_keywords_that_need_rows(options: dict[str, Any]) -> None:
    for block in (np.eye(2), [1, 2]):
        with pytest.raises(ValueError, match=f"{next(iter(options))} needs a list of rows"):
            ferry.upload(block, **options)


def test_numpy_booleans_as_keywords() -> None:
    batch = ferry.upload([[1], [2, 3]], pad=np.True_, offsets32=np.False_)
    assert (batch.values.shape, batch.offsets.dtype) == ((2, 2), "int64")


def test_real_baskets() -> None:
    path = Path(os.environ.get("FERRY_DATA", ""), "groceries.rows")
    if not path.exists():
        pytest.skip("FERRY_DATA does not name a folder with the real data")
    batch = ferry.upload([[int(item) for item in line.split()] for line in path.open()])
    assert (len(batch), len(batch.values), batch.lengths.max()) == (9_835, 43_367, 32)
    assert batch.values.download().sum() == 1_848_868


ODD_PLACES = [1, 2, 512, 513, 514, 1025, LONG_LIST // 2, LONG_LIST - 1]


def make_long_list() -> list[Any]:
    """Arrays after the first are read in bulk, for as long as they are like it."""
    block = np.arange(6 * LONG_LIST, dtype="int32").reshape(LONG_LIST, 3, 2)
    return [rows[: (number + 3) % 4] for number, rows in enumerate(block)]


@pytest.mark.parametrize("places", [[], *([place] for place in ODD_PLACES), ODD_PLACES])
def test_a_long_list_with_rows_of_other_kinds(places: list[int]) -> None:
    odd = np.arange(12, dtype="int32").reshape(6, 2)
    for row in (odd[::-2], np.asfortranarray(odd), odd.data):
        rows = make_long_list()
        for place in places:
            rows[place] = row
        for nested in (rows, [rows[:700], rows[700:]]):
            batch = ferry.upload(nested)
            assert_same(batch.values, np.concatenate(rows))
            assert batch.offsets.download().tolist() == offsets_of(rows)


@pytest.mark.parametrize("place", ODD_PLACES)
def test_a_long_list_names_its_first_wrong_row(place: int) -> None:
    rows = make_long_list()
    rows.append(None)
    for wrong in (
        np.ones((2, 2), "uint32"),
        np.ones((2, 2), np.dtype("int32").newbyteorder()),
        np.ones((2, 3), "int32"),
        np.ones((2, 2, 1), "int32"),
        np.ones((), "int32"),
        np.ma.masked_array(np.ones((2, 2), "int32")),
    ):
        rows[place] = wrong
        with pytest.raises((TypeError, ValueError), match=rf"^rows\[{place}\]"):
            ferry.upload(rows, ragged=0)


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("longest", [3, 600])
def test_a_long_list_with_options(step: int, longest: int) -> None:
    """Short rows are first copied on the host, and longer ones are read where they lie."""
    numbers = np.arange(2 * longest, dtype="int16")[::step]
    rows = [numbers[i % 2 : 1 + i % longest] for i in range(LONG_LIST // 2)]
    batch = ferry.upload([rows[:9], [], rows[9:]], dtype="int32", offsets32=True)
    assert_same(batch.values, np.concatenate(rows).astype("int32"))
    assert [level.download().tolist() for level in batch.nested_offsets] == [
        [0, 9, 9, len(rows)],
        offsets_of(rows),
    ]
    rows[-1] = np.array([1, -1, 1], "int16").repeat(step)[::step]
    assert ferry.upload(rows, width=longest + 1, fill=7).values[-1][3] == 7
    with pytest.raises(ValueError, match=rf"rows\[{len(rows) - 1}\]\[1\]"):
        ferry.upload(rows, dtype="uint16")


def test_contiguous_rows_after_strided_ones_keep_their_own_steps() -> None:
    values = np.arange(8)
    rows = [values[::2], values[:1], values[:3], values[:4]]
    assert_same(ferry.upload(rows).download(), rows)
    rows = [values[::2], values[:3]]
    assert_same(ferry.upload(rows).download(), rows)


def test_an_empty_list_among_strings() -> None:
    assert ferry.upload([[], "a", (), "b"]).download() == ["", "a", "", "b"]
    assert ferry.upload([["a", []], ["b"]]).download() == [["a", ""], ["b"]]
