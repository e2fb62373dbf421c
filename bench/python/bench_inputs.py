"""ferry.upload of one large array, an Arrow column, images and GPU tensors, beside PyTorch."""

import warnings
from functools import cache
from importlib.util import find_spec
from typing import Any

from timing import (
    DEVICE,
    Outcome,
    ferry,
    finished,
    measure,
    measure_bus,
    np,
    run_case,
    scaled,
    torch,
)

warnings.filterwarnings("ignore", "The given NumPy array is not writable")


def send(array: Any) -> Any:
    return torch.from_numpy(array).to(DEVICE, copy=True)


def equal_to(expected: Any) -> Outcome:
    return Outcome(lambda tensor: tensor.fill_(-1), lambda tensor: tensor.cpu().equal(expected))


def time_large_array() -> None:
    array = np.random.default_rng(1).random(scaled(64_000_000), np.float32)
    outcome, size = equal_to(torch.from_numpy(array)), array.nbytes
    measure("ferry", "up", size, lambda: ferry.upload(array, device=DEVICE).to_torch(), outcome)
    measure("usual", "up", size, lambda: send(array), outcome)
    measure_bus("up", size)


@cache
def token_column() -> Any:
    """Rows of 20 to 380 tokens."""
    import pyarrow as pa

    random = np.random.default_rng(1)
    offsets = np.concatenate([[0], random.integers(20, 381, scaled(100_000)).cumsum()])
    return pa.ListArray.from_arrays(offsets, random.integers(0, 50_000, offsets[-1], np.int32))


def time_column(count: int | None, target: float) -> None:
    column = token_column()
    indices = np.random.default_rng(2).permutation(len(column))[:count] if count else None

    def by_ferry() -> list[Any]:
        array = ferry.upload(column, indices=indices, offsets32=True, device=DEVICE)
        return [array.values.to_torch(), array.offsets.to_torch()]

    def as_usual() -> list[Any]:
        rows = column.take(indices) if count else column
        return [send(rows.values.to_numpy()), send(rows.offsets.to_numpy())]

    expected = as_usual()
    outcome = Outcome(
        lambda got: got[0].fill_(-1), lambda got: all(map(torch.equal, got, expected))
    )
    size = sum(tensor.nbytes for tensor in expected)
    measure("ferry", "up", size, by_ferry, outcome)
    measure("usual", "up", size, as_usual, outcome, target)
    measure_bus("up", size)


def time_images() -> None:
    """Floats of (3, H, W), with sides of 480 to 1,333. Rates count the images' own bytes."""
    sides = np.random.default_rng(1).integers(scaled(480), scaled(1334), (16, 2))
    images = [torch.rand(3, height, width) for height, width in sides.tolist()]

    def as_usual() -> Any:
        canvas = torch.zeros(len(images), 3, *sides.max(0), device=DEVICE)
        for place, image in zip(canvas, images, strict=True):
            place[:, : image.shape[1], : image.shape[2]].copy_(image, non_blocking=True)
        return canvas

    def by_ferry() -> Any:
        return ferry.upload(images, pad=True, device=DEVICE).to_torch()

    outcome, size = equal_to(as_usual().cpu()), sum(image.nbytes for image in images)
    measure("ferry", "up", size, by_ferry, outcome)
    measure("usual", "up", size, finished(as_usual), outcome)
    measure_bus("up", size, 0.7)


def time_gathering() -> None:
    """Of 1 to 64 floats each."""
    lengths = np.random.default_rng(1).integers(1, 65, scaled(4096))
    rows = [torch.rand(length, device=DEVICE) for length in lengths.tolist()]

    def by_ferry() -> Any:
        return ferry.upload(rows, device="cpu").values.to_torch()

    outcome, size = equal_to(torch.cat(rows).cpu()), 4 * int(lengths.sum())
    measure("ferry", "down", size, by_ferry, outcome)
    measure("usual", "down", size, lambda: torch.cat(rows).cpu(), outcome, 2)


run_case("inputs: one array of 256 MB", time_large_array)
if find_spec("pyarrow"):
    run_case("inputs: an Arrow list column of 80 MB", lambda: time_column(None, 4))
    run_case("inputs: 8192 shuffled rows of it", lambda: time_column(scaled(8192), 3))
run_case("inputs: 16 images with padding", time_images)
run_case("inputs: 4096 GPU tensors to one host array", time_gathering)
