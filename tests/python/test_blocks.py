"""Rows that differ in any axis, rows of no axes, and rows on a GPU."""

import pickle
import re
from typing import Any

import ferry
import numpy as np
import pytest
from samples import assert_same, padded

SHAPES = {
    "channels first": (3, None, None),
    "channels last": (None, None, 3),
    "edges": (2, None),
    "clips": (3, None, None, None),
    "fixed between": (None, 2, None),
}


def scrambled(block: Any, random: Any) -> Any:
    """The same values, cropped from a larger array whose axes are in any order and direction."""
    order = random.permutation(block.ndim)
    room = np.full([2 * block.shape[axis] + 1 for axis in order], -1, block.dtype)
    steps = random.choice([1, 2, -1], block.ndim)
    view = room.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(map(slice, block.shape))]
    view[...] = block
    return view


def make_blocks(pattern: tuple[int | None, ...], shortest: int = 0, count: int = 12) -> list[Any]:
    random = np.random.default_rng(len(pattern))
    shapes = [[size or random.integers(shortest, 6) for size in pattern] for _ in range(count)]
    return [random.integers(0, 999, shape).astype("int32") for shape in shapes]


def test_images_example() -> None:
    # [images]
    images = [np.ones((3, 4, 6), "float32"), np.ones((3, 5, 2), "float32")]
    assert ferry.upload(images, pad=True).values.shape == (2, 3, 5, 6)

    packed = ferry.upload(images, ragged=(1, 2))
    assert packed.values.shape == (3 * 4 * 6 + 3 * 5 * 2,)
    assert packed.shapes.tolist() == [[3, 4, 6], [3, 5, 2]]
    assert packed[1].shape == packed.download()[1].shape == (3, 5, 2)
    # [/images]


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("strided", [0, 1, 12])
def test_round_trip(name: str, pad: bool, strided: int) -> None:
    blocks, random = make_blocks(SHAPES[name]), np.random.default_rng(1)
    rows = [scrambled(block, random) for block in blocks[:strided]] + blocks[strided:]
    batch = ferry.upload(rows, pad=pad, fill=-7 if pad else None)
    assert batch.shape == (12, *SHAPES[name])
    assert batch.shapes.tolist() == [list(block.shape) for block in blocks]
    if pad:
        assert_same(batch.values, padded(blocks, -7))
    else:
        assert_same(batch.values.download().ravel(), np.concatenate(blocks, None))
    restored = pickle.loads(pickle.dumps(batch))
    assert_same(restored.values, batch.values.download())
    for same in (batch, restored, batch.cpu(), ferry.upload(batch)):
        assert same.shape == batch.shape
        assert_same(same.download(), blocks)
        assert_same(list(same), blocks)
    outs = [scrambled(np.zeros_like(block), random) for block in blocks]
    assert batch.download(out=outs) is outs
    assert_same(outs, blocks)
    sums = [block.sum(-1) for block in blocks]
    assert_same(list(batch.sum().download()), sums)


def test_subscripts_and_repr() -> None:
    edges = [np.array([[0, 1, 2], [3, 4, 5]]), np.array([[6], [7]])]
    batch = ferry.upload(edges)
    assert (batch[0, 1, 2], batch[-1, 1, 0], batch.ragged) == (5, 7, (1,))
    assert_same(batch[::-1], edges[::-1])
    assert [level.download().tolist() for level in batch.nested_offsets] == [[0, 3, 6, 7, 8]]
    assert "[[6], [7]]" in repr(batch)


def test_ragged_gives_the_same_form_whatever_the_shapes() -> None:
    edges = [np.arange(6).reshape(2, 3)] * 2
    assert ferry.upload(edges).shape == (2, None, 3)
    batch = ferry.upload(edges, ragged=1, width=5)
    assert (batch.shape, batch.values.shape) == ((2, 2, None), (2, 2, 5))
    assert pickle.loads(pickle.dumps(batch)).values.shape == (2, 2, 5)
    assert_same(ferry.upload(edges, ragged=()).download(), np.stack(edges))
    assert ferry.upload([], ragged=(0, 1)).shape == (0, None, None)
    assert ferry.upload(edges).shapes.tolist() == [[2, 3], [2, 3]]


def test_a_first_dimension_that_differs_late() -> None:
    rows = [np.ones((2, 3))] * 600 + [np.ones((4, 3)), np.ones((2, 5)), np.ones((2, 5)), []]
    assert_same(ferry.upload(rows).download(), [*rows[:-1], np.ones((0, 3))])


@pytest.mark.parametrize(
    ("rows", "ragged", "message"),
    [
        ([np.ones((2, 3)), np.ones((2, 4))], 0, "rows[1] has shape (2, 4), but rows[0] has shape"),
        ([np.ones((2, 3)), np.ones((2, 3)), np.ones((3, 3))], 1, "rows[2] has shape (3, 3)"),
        ([np.ones(2), np.ones(3)], (), "rows[1] has shape (3,)"),
        ([np.ones(2), []], (), "row 1 is an empty list"),
        ([np.ones(2)], 1, "rows[0] has 1 dimensions, too few"),
        ([[np.ones((2, 3)), np.ones((2, 4))]], None, "in nested lists, only the first dimension"),
        (np.ones((2, 3)), 1, "ragged blocks need one list of arrays"),
        (["a"], 0, "ragged blocks need one list of arrays"),
        ([np.ones(2)], -1, "a ragged axis must be 0 to 6"),
    ],
)
def test_refusals(rows: Any, ragged: Any, message: str) -> None:
    with pytest.raises(ValueError, match=re.escape(message)):
        ferry.upload(rows, ragged=ragged)


def test_the_most_axes() -> None:
    block = np.arange(128.0).reshape((2,) * 7)
    rows = [block.T, block, block, block[..., :1]]
    assert_same(ferry.upload(rows).download(), rows)
    spread = np.broadcast_to(block, (2,) * 8)
    assert_same(ferry.upload(spread).download(), spread)


def test_rows_of_no_dimensions() -> None:
    numbers = [np.array(number, "int8") for number in range(5)]
    assert_same(ferry.upload(numbers).download(), np.arange(5, dtype="int8"))
    nested = ferry.upload([numbers[:2], [], numbers[2:]], pad=True, dtype="float32")
    assert nested.values.download().tolist() == [[0, 1, 0], [0, 0, 0], [2, 3, 4]]
    with pytest.raises(ValueError, match="an Array needs an axis"):
        ferry.upload(numbers[0])


def test_torch_images(torch: Any) -> None:
    images = [torch.rand(height, width, 3).permute(2, 0, 1) for height, width in ((4, 6), (5, 2))]
    batch = ferry.upload(images, pad=True).to_torch()
    assert_same(batch.cpu().numpy(), padded([image.numpy() for image in images], 0))
    with pytest.raises(ValueError, match="one jagged axis"):
        ferry.upload(images).to_torch()


def on_device(block: Any, step: int) -> Any:
    return (
        ferry.to(np.repeat(block, step, 0), None)[::step] if block.ndim else ferry.to(block, None)
    )


@pytest.mark.parametrize("pattern", [(), (None,), (None, 2), *SHAPES.values()])
@pytest.mark.parametrize("step", [1, 2])
def test_rows_on_the_device(pattern: tuple[int | None, ...], step: int, device: str) -> None:
    blocks = make_blocks(pattern, shortest=1)
    rows = [on_device(block, 1 + number % step) for number, block in enumerate(blocks)]
    for place in (None, "cpu"):
        batch = ferry.upload(rows, device=place, dtype="int64")
        assert batch.device == (place or device)
        assert_same(list(batch.download(dtype="int32")), blocks)
        if pattern:
            assert_same(ferry.upload(rows, device=place, pad=True).values, padded(blocks, 0))
    changed = [np.asarray(block + 1) for block in blocks]
    ferry.upload(changed).download(out=rows)
    assert_same(rows, changed)


@pytest.mark.usefixtures("gpu")
def test_cuda_tensors_as_rows(torch: Any) -> None:
    scalars = [torch.tensor(float(number), device="cuda") for number in range(5)]
    assert ferry.upload(scalars, device="cpu").download().tolist() == [0, 1, 2, 3, 4]
    block = torch.arange(24.0, device="cuda").reshape(4, 6)
    rows = [block.T[2:], block[1:, 1:5], block[0, :4].expand(2, 4), block[:0, :4]]
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.current_stream().wait_stream(torch.cuda.default_stream())
        torch.cuda._sleep(50_000_000)
        block += 1
    for nested in (rows, [rows[:1], rows[1:]]):
        assert torch.equal(ferry.upload(nested).values.to_torch(), torch.cat(rows))
    for one in rows:
        assert ferry.upload(one, device="cpu").download().tolist() == one.tolist()
    with pytest.raises(ValueError, match=r"rows\[1\] is on cpu, but rows\[0\] is on cuda:0"):
        ferry.upload([block, block.cpu()])
