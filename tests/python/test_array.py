"""What an Array and its Tensors can do."""

import copy
import ctypes
import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import ferry
import numpy as np
import pytest
from samples import assert_same, make_rows


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("trailing", [(), (2, 3)])
def test_indexing(pad: bool, trailing: tuple[int, ...]) -> None:
    rows = make_rows(12, "int32", trailing)
    batch = ferry.upload(rows, pad=pad)
    assert len(batch) == 12
    assert_same(list(batch), rows)
    assert_same(batch[-2], rows[-2])
    assert_same(batch[np.int8(3)], rows[3])
    assert_same(batch[9:1:-3], rows[9:1:-3])
    longest = int(batch.lengths.argmax())
    assert_same(batch[longest, -1], rows[longest][-1])
    assert_same(batch[longest, 1::2], rows[longest][1::2])
    assert_same(batch[longest][5:2], rows[longest][5:2])


def test_nested_indexing() -> None:
    batch = ferry.upload([[[1, 2], [3]], [], [[], [4, 5, 6]]])
    assert [row.download().tolist() for row in batch[2]] == [[], [4, 5, 6]]
    assert (batch[1], batch[0][1][0], batch[-1, -1, -1]) == ([], 3, 6)
    words = ferry.upload([["ab", ""], ["çd"]])
    assert (words[0], words[1, 0], words[:]) == (["ab", ""], "çd", [["ab", ""], ["çd"]])
    assert ferry.upload(np.eye(3))[1:][0].download().tolist() == [0, 1, 0]


def test_bad_subscripts() -> None:
    batch = ferry.upload([[1, 2], [3]])
    for key in (2, -3, (1, 1), (0, 0, 0), 2**70):
        with pytest.raises(IndexError):
            batch[key]
    for wrong in ("a", 1.0, (slice(None), 0)):
        with pytest.raises(TypeError):
            batch[wrong]
    with pytest.raises(ValueError, match="step must be positive"):
        batch.values[::-1]


def test_repr(device: str) -> None:
    batch = ferry.upload([np.arange(length, dtype="int8") for length in range(8)])
    assert repr(batch).splitlines() == [
        "ferry.Array([[],",
        "             [0],",
        "             [0, 1],",
        "             ...,",
        "             [0, 1, 2, 3, 4],",
        "             [0, 1, 2, 3, 4, 5],",
        "             [0, 1, 2, ..., 4, 5, 6]],",
        f"            shape=(8, None), dtype=int8, device='{device}')",
    ]
    assert repr(batch[2]) == f"ferry.Tensor([0, 1], shape=(2,), dtype=int8, device='{device}')"
    assert "[['a', 'b']]" in repr(ferry.upload([["a", "b"]]))
    assert "fill=-1)" in repr(ferry.upload([[0.5]], pad=True, fill=-1))


@pytest.mark.parametrize("name", ["sum", "min", "max", "mean"])
@pytest.mark.parametrize("dtype", ["int8", "uint32", "float32", "float64"])
@pytest.mark.parametrize("pad", [False, True])
def test_reductions(name: str, dtype: str, pad: bool) -> None:
    rows = [row for row in make_rows(200, dtype, longest=300) if len(row)]
    expected = np.array([getattr(row, name)() for row in rows])
    actual = getattr(ferry.upload(rows, pad=pad, fill=120 if pad else None), name)().download()
    assert actual.dtype == expected.dtype
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


def test_reductions_keep_the_other_axes() -> None:
    rows = make_rows(9, "float64", (3,))
    assert_same(ferry.upload(rows).sum().download(), [row.sum(-1) for row in rows])
    assert_same(ferry.upload([[1, 2], []]).sum(dtype="int8"), np.array([3, 0], "int8"))
    with pytest.raises(TypeError, match="complex"):
        ferry.upload([[1j]]).max()


def test_downloads_are_independent_copies() -> None:
    batch = ferry.upload([[1, 2], [3]])
    rows = batch.download()
    rows[0][:] = 0
    assert batch.values.download().tolist() == [1, 2, 3]
    last = rows[1]
    del batch, rows
    ferry.upload([[7, 8], [9]]).download()
    ferry.trim()
    assert last.tolist() == [3]


@pytest.mark.parametrize(
    "options", [{}, {"width": 11, "fill": 5}, {"offsets32": True}, {"dtype": "bfloat16"}]
)
def test_pickle(options: dict[str, Any]) -> None:
    batch = ferry.upload(make_rows(6, trailing=(2,)), **options)
    restored = pickle.loads(pickle.dumps(batch))
    assert repr(restored) == repr(batch)
    assert_same(restored.values, batch.values.download())
    assert_same(copy.deepcopy(restored.offsets), batch.offsets.download())


def test_pickle_keeps_the_shape_of_no_rows() -> None:
    batch = ferry.from_dlpack(np.zeros((0, 3), "int8"), np.array([0]))
    restored = pickle.loads(pickle.dumps(batch))
    assert (restored.shape, restored.dtype) == ((0, None, 3), "int8")


def test_pickles_of_version_1_still_open() -> None:
    """Ferry 0.1.0 wrote the file, on the CPU backend. Never make it again."""
    stored = pickle.loads(Path(__file__).with_name("version1.pickle").read_bytes())
    assert {name: type(item).__name__ for name, item in stored.items()} == {
        **dict.fromkeys(["jagged", "padded", "text", "block", "no_rows"], "Array"),
        **dict.fromkeys(["row", "offsets"], "Tensor"),
    }
    assert_same(stored["jagged"].values, np.array([1, 2, 3, 4], "int16"))
    for offsets in (stored["jagged"].offsets, stored["offsets"]):
        assert_same(offsets, np.array([0, 3, 3, 4], "int32"))
    assert_same(stored["row"], np.array([1, 3], "int16"))
    padded = [[[1.5, -1, -1], [2, 3, -1]], [[4, -1, -1], [-1, -1, -1]]]
    assert_same(stored["padded"].values, np.array(padded))
    assert (stored["padded"].fill, stored["padded"].lengths.tolist()) == (-1, [1, 2, 1])
    assert stored["text"].download() == ["Fähre", ""]
    assert stored["block"].dtype == "bfloat16"
    assert stored["block"].download().tolist() == [[1, 2], [3, 256]]
    assert (stored["no_rows"].shape, stored["no_rows"].dtype) == ((0, None, 3), "int8")


def test_classes_cannot_be_made_directly() -> None:
    for kind in (ferry.Array, ferry.Tensor):
        with pytest.raises(TypeError):
            kind()


def test_stubs_match_the_extension(tmp_path: Path) -> None:
    if not find_spec("mypy"):
        pytest.skip("mypy is not installed")
    environment = {**os.environ, "PYTHONPATH": str(Path(ferry.__file__).resolve().parents[1])}
    command = [sys.executable, "-m", "mypy.stubtest", "ferry._ferry"]
    subprocess.run(command, check=True, cwd=tmp_path, env=environment)


def follow(address: int, subscripts: tuple[int, ...]) -> int:
    """What a[i][j]... reads in a kernel, given int64 elements."""
    for subscript in subscripts:
        address = ctypes.c_int64.from_address(address + 8 * subscript).value
    return address


@pytest.mark.parametrize(
    ("rows", "options", "subscripts"),
    [
        ([[1, 2], [], [3, 7]], {}, (2, 1)),
        ([[1, 2], [], [3, 7]], {"width": 5}, (2, 1)),
        ([[[1]], [[2], [3, 7]]], {}, (1, 1, 1)),
        ([np.ones((2, 3), int), np.array([[1], [7]])], {}, (1, 1, 0)),
        ([np.ones((2, 2), int), np.array([[1, 2], [3, 7]])], {}, (1, 3)),
        (np.arange(8).reshape(2, 2, 2), {}, (1, 1, 1)),
    ],
)
def test_pointers(rows: Any, options: dict[str, Any], subscripts: tuple[int, ...]) -> None:
    batch = ferry.upload(rows, pointers=True, device="cpu", **options)
    pointers = pickle.loads(pickle.dumps(batch)).pointers
    for table in (np.from_dlpack(pointers), np.from_dlpack(batch.pointers)):
        assert (table.shape, table.dtype) == ((len(rows),), "int64")
        assert follow(table.ctypes.data, subscripts) == 7
    with pytest.raises(ValueError, match="upload with pointers=True"):
        _ = ferry.upload(rows).pointers
