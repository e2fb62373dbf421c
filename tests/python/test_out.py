"""The keyword `out` of to, upload and download."""

import re
from typing import Any

import ferry
import numpy as np
import pyarrow as pa
import pytest
from samples import assert_same, make_rows, padded

BLOCK = np.arange(24, dtype="int32").reshape(4, 6)


def on_device(array: Any) -> ferry.Tensor:
    tensor: ferry.Tensor = ferry.to(array, None)
    return tensor


def random_view(random: Any, shape: tuple[int, ...], may_flip: bool) -> tuple[Any, Any]:
    """An array, and how to take a view of that shape from it."""
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, 2, -1] if may_flip else [1, 1, 2], len(shape))
    room = [abs(steps[axis]) * shape[axis] + random.integers(2) for axis in order]
    whole = random.integers(0, 100, room).astype("int16")

    def take(array: Any) -> Any:
        view = array.transpose(np.argsort(order))[(..., *(slice(None, None, s) for s in steps))]
        return view[(..., *map(slice, shape))]

    return whole, take


@pytest.mark.parametrize("ends", ["host to host", "up", "down", "device to device"])
def test_any_strides_on_both_sides(ends: str) -> None:
    """A view goes to the device with its whole array, and so stays a view of it."""
    random = np.random.default_rng(5)
    sources, outs, wholes, expected = [], [], [], []
    for _ in range(150):
        shape = tuple(random.integers(1, 5, random.integers(0, 5)))
        is_from_host, is_to_host = ends in ("host to host", "up"), ends in ("host to host", "down")
        source, take_source = random_view(random, shape, is_from_host)
        whole, take = random_view(random, shape, is_to_host)
        view = take_source(source)
        if shape and not random.integers(5):
            view = np.broadcast_to(view[:1], shape)
        expected.append(whole.copy())
        take(expected[-1])[...] = view
        sources.append(view if is_from_host else ferry.to([source, view], None)[1])
        pair = [whole, take(whole)] if is_to_host else ferry.to([whole, take(whole)], None)
        wholes.append(pair[0])
        outs.append(pair[1])
    assert ferry.to(sources, None, out=outs) is outs
    assert_same(wholes, expected)


def test_other_leaves_come_from_the_tree() -> None:
    out = {"step": 1, "data": np.zeros_like(BLOCK)}
    result = ferry.to({"data": on_device(BLOCK), "step": 2}, "cpu", out=out)
    assert (result["data"] is out["data"], result["step"], out["step"]) == (True, 2, 1)
    assert_same(out["data"], BLOCK)


def test_all_is_read_before_any_is_written() -> None:
    a, b, c = on_device([np.arange(3), np.arange(3, 6), np.arange(6)])
    ferry.to([a, b, c[:5]], None, out=[b, a, c[1:]])
    assert [x.download().tolist() for x in (a, b, c)] == [[3, 4, 5], [0, 1, 2], [0, 0, 1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("wrong", "error", "message"),
    [
        (np.zeros((6, 4), "int32"), ValueError, "out has shape (6, 4), but the data has shape (4,"),
        (np.zeros((4, 6)), TypeError, "out has dtype float64, but the data has dtype int32"),
        (np.broadcast_to(np.int32(0), (4, 6)), ValueError, "it is read-only"),
        (np.ndarray((4, 6), "int32", bytearray(24), 0, (0, 4)), ValueError, "out is broadcast"),
        (None, TypeError, "it must be an array, tensor or buffer, not NoneType"),
        (bytes(96), TypeError, "it must be an array, tensor or buffer, not bytes"),
    ],
)
def test_a_wrong_target_stops_every_write(wrong: Any, error: type[Exception], message: str) -> None:
    tree, out = {"a": BLOCK, "b": BLOCK}, {"a": np.zeros_like(BLOCK), "b": wrong}
    with pytest.raises(error, match=r"^tree\['b'\]: .*" + re.escape(message)):
        ferry.to(tree, "cpu", out=out)
    with pytest.raises(error, match=r"^field 'b': .*" + re.escape(message)):
        ferry.upload(tree, out=out)
    if wrong is not None:
        with pytest.raises(error, match=re.escape(message)):
            ferry.upload(BLOCK).download(out=wrong)
    assert not out["a"].any()


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        ({"a": []}, ValueError, "out['a'][0] is missing"),
        ({"a": [BLOCK], "b": 1}, ValueError, "out['b'] matches nothing"),
        ({"a": BLOCK}, TypeError, "out['a'] must be like a list, not a ndarray"),
    ],
)
def test_trees_that_differ(out: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=re.escape(message)):
        ferry.to({"a": [BLOCK]}, "cpu", out=out)


@pytest.mark.usefixtures("gpu")
def test_out_must_be_on_the_device_that_is_named() -> None:
    with pytest.raises(ValueError, match=r"tree\[0\]: out is on cpu, not on cuda:0"):
        ferry.to([BLOCK], "cuda", out=[BLOCK.copy()])
    for out in (on_device(BLOCK), ferry.upload(BLOCK)):
        with pytest.raises(ValueError, match="is on cuda:0"):
            ferry.upload(BLOCK, device="cpu", out=out)
    with pytest.raises(ValueError, match="out is on cuda:0, but the array is on cpu"):
        ferry.upload([BLOCK], device="cpu").download(out=[on_device(BLOCK)])


def test_upload_into_tensors() -> None:
    rows = make_rows(5, "int32", (2,))
    values = on_device(np.zeros((2 * sum(map(len, rows)), 2), "int32"))
    assert ferry.upload(rows, out=values[::2]).shape == np.concatenate(rows).shape
    assert_same(values[::2], np.concatenate(rows))
    assert not values[1::2].download().any()

    outs = {"rows": on_device(np.zeros((5, 12, 2), "float32")), "labels": np.zeros(5, "int64")}
    fields = {"rows": rows, "labels": [1, 2, 3, 4, 5]}
    assert ferry.upload(fields, pad=True, fill=-1, dtype={"rows": "float32"}, out=outs) is outs
    assert_same(outs["rows"], padded([*rows, np.ones((12, 2))], -1)[:5].astype("float32"))
    assert outs["labels"].tolist() == [1, 2, 3, 4, 5]
    assert_same(ferry.upload(list(BLOCK), out=np.zeros_like(BLOCK)), BLOCK)


def test_upload_into_an_array() -> None:
    # [refresh]
    batch = ferry.upload([[1, 2], [3]], width=4, fill=-1)
    values = batch.values  # stays where it is, as a CUDA graph needs
    ferry.upload([[4], [5, 6, 7]], out=batch)
    assert values.download().tolist() == [[4, -1, -1, -1], [5, 6, 7, -1]]
    # [/refresh]
    assert ferry.upload([[], [8]], width=4, fill=-1, out=batch) is batch
    for rows, options, message in (
        ([[1], [0] * 5], {}, "rows[1] has length 5"),
        ([[1], [2]], {"fill": 0}, "keeps the fill"),
        ([[1], [2]], {"width": 5}, "width does nothing"),
    ):
        with pytest.raises(ValueError, match=re.escape(message)):
            ferry.upload(rows, out=batch, **options)
    assert batch.lengths.tolist() == [0, 1]

    packed = ferry.upload({"a": [[1, 2], [3]], "b": [[4, 5], [6]]})
    ferry.upload({"a": [[7], []], "b": [[], [8, 9]]}, out=packed)
    assert [
        (a.values.download().tolist(), a.offsets.download().tolist()) for a in packed.values()
    ] == [
        ([7], [0, 1, 1]),
        ([8, 9], [0, 0, 2]),
    ]
    images = ferry.upload([np.ones((2, 3)), np.ones((3, 2))], pad=True)
    assert_same(ferry.upload([np.eye(2)] * 2, out=images).download(), [np.eye(2)] * 2)
    with pytest.raises(ValueError, match="ragged blocks need one list of arrays"):
        ferry.upload(pa.array([[[1.0]], [[2.0]]]), out=images)


def test_rows_may_not_be_views_of_their_own_array() -> None:
    batch = ferry.upload([[1, 2], [3, 4]])
    with pytest.raises(ValueError, match="row 0 lies in the array's own memory"):
        ferry.upload(batch[::-1], out=batch)
    with pytest.raises(ValueError, match="row 0 lies in the array's own memory"):
        batch.download(out=batch[::-1])


def test_download_into_one_array() -> None:
    canvas = np.zeros((6, 8), "int32")
    view = canvas[::-1, ::2].T
    assert ferry.upload(BLOCK).download(out=view) is view
    assert_same(view, BLOCK)
    assert canvas.sum() == BLOCK.sum()
    assert_same(on_device(BLOCK)[::2].download(dtype=float, out=np.zeros((2, 6))), BLOCK[::2] * 1.0)
    assert ferry.upload([[1], [2, 3]]).download(out=np.zeros(3, int)).tolist() == [1, 2, 3]
    assert ferry.upload([b"ab", b"c"]).download(out=bytearray(3)) == b"abc"


@pytest.mark.parametrize("step", [1, 2])
def test_download_into_rows(step: int) -> None:
    rows = make_rows(9, "float32", (2,))
    outs = [np.zeros((len(row), 2 * step))[:, ::step] for row in rows]
    outs[3] = outs[3].copy()
    ferry.upload([rows[:4], rows[4:]], pad=True).download(dtype=float, out=[outs[:4], outs[4:]])
    assert_same(outs, [row.astype(float) for row in rows])


def test_wrong_rows_are_not_written() -> None:
    batch, first = ferry.upload([[1], [2, 3]]), np.zeros(1, int)
    frozen = np.zeros(2, int)
    frozen.flags.writeable = False
    for second, error, message in (
        (np.zeros(3, int), ValueError, "rows[1] has length 3 on the host, but 2"),
        (np.zeros(2), TypeError, "out[1] has dtype float64"),
        (frozen, ValueError, "out[1]: it is read-only"),
        ([0, 0], TypeError, "out[1]: it must be an array"),
        (np.ndarray(2, int, bytearray(8), 0, 0), ValueError, "out[1]: it is broadcast"),
    ):
        with pytest.raises(error, match=re.escape(message)):
            batch.download(out=[first, second])
    assert not first.any()


def test_a_copy_with_a_fixed_list_above_its_rows_is_written_again() -> None:
    kind = pa.list_(pa.list_(pa.int64()), 2)
    saved = ferry.to(ferry.upload(pa.array([[[1], [2, 3]]], kind)), "cpu", copy=True)
    ferry.to(ferry.upload(pa.array([[[4, 5], [6]]], kind)), "cpu", out=saved)
    assert_same(saved.download(), [[np.array([4, 5]), np.array([6])]])


@pytest.mark.parametrize(
    ("rows", "pad"), [([[1], [2], [3]], False), ([[1], [2], [3]], True), ([[1, 2], [3, 4]], False)]
)
def test_too_much_for_out_names_no_option_of_c(rows: Any, pad: bool) -> None:
    with pytest.raises(ValueError, match=r"has room for \d; make out from the largest batch$"):
        ferry.upload(rows, out=ferry.upload([[1, 2], [3]], pad=pad))
