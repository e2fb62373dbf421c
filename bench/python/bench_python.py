"""ferry.upload and download, beside PyTorch as it is usually written and through pinned memory.

An upload starts from a list of float rows, and ends with values and offsets as device tensors.
"""

from functools import cache
from itertools import pairwise
from typing import Any

from timing import DEVICE, Outcome, ferry, measure, np, run_case, scaled, torch

Batch = tuple[Any, Any]


def split(values: Any, offsets: Any) -> list[Any]:
    """Several times faster than np.split."""
    return [values[a:b] for a, b in pairwise(offsets.tolist())]


def send_offsets(rows: list[Any]) -> Any:
    """len of a tensor is a Python function, and several times slower than its numel."""
    length: Any = len if isinstance(rows[0], np.ndarray) else torch.Tensor.numel
    offsets = np.zeros(len(rows) + 1, np.int64)
    np.fromiter(map(length, rows), np.int64, len(rows)).cumsum(out=offsets[1:])
    return torch.from_numpy(offsets).to(DEVICE)


def by_ferry(rows: list[Any], pad: bool = False) -> Batch:
    batch = ferry.upload(rows, pad=pad, device=DEVICE)
    return batch.values.to_torch(), batch.offsets.to_torch()


class Sample:
    def __init__(self, count: int, shortest: int, longest: int) -> None:
        random = np.random.default_rng(1)
        self.lengths = random.integers(shortest, longest + 1, count)
        self.offsets = np.concatenate([[0], self.lengths.cumsum()])
        self.values = random.random(self.offsets[-1], np.float32)
        self.arrays = [row.copy() for row in split(self.values, self.offsets)]
        self.batch = tuple(torch.from_numpy(x).to(DEVICE) for x in (self.values, self.offsets))
        self.pinned = torch.empty(len(self.values), pin_memory=DEVICE == "cuda")
        self.packed = Outcome(lambda batch: batch[0].fill_(-1), self.is_packed)
        self.padded = Outcome(self.packed.spoil, self.is_padded)
        self.downloaded = Outcome(lambda rows: rows[-1].fill(-1), self.is_downloaded)

    def is_packed(self, batch: Batch) -> bool:
        return all(map(torch.equal, batch, self.batch))

    def is_padded(self, batch: Batch) -> bool:
        padded, offsets = batch
        used = torch.arange(padded.shape[1], device=DEVICE) < offsets.diff()[:, None]
        return self.is_packed((padded[used], offsets)) and not padded[~used].any()

    def is_downloaded(self, rows: list[Any]) -> bool:
        has_lengths = list(map(len, rows)) == self.lengths.tolist()
        return has_lengths and np.array_equal(np.concatenate(rows), self.values)

    def time_arrays(self, target: float) -> None:
        rows, size, (values, offsets) = self.arrays, self.values.nbytes, self.batch

        def up_as_usual() -> Batch:
            return torch.from_numpy(np.concatenate(rows)).to(DEVICE), send_offsets(rows)

        def up_pinned() -> Batch:
            np.concatenate(rows, out=self.pinned.numpy())
            return self.pinned.to(DEVICE, non_blocking=True), send_offsets(rows)

        def down_as_usual() -> list[Any]:
            return split(values.to("cpu", copy=True).numpy(), offsets.cpu())

        def down_pinned() -> list[Any]:
            return split(self.pinned.copy_(values).numpy(), offsets.cpu())

        measure("ferry", "up", size, lambda: by_ferry(rows), self.packed)
        measure("ferry", "down", size, ferry.upload(rows, device=DEVICE).download, self.downloaded)
        measure("usual", "up", size, up_as_usual, self.packed, target)
        measure("usual", "down", size, down_as_usual, self.downloaded, 1)
        measure("pinned", "up", size, up_pinned, self.packed)
        measure("pinned", "down", size, down_pinned, self.downloaded)

    def time_tensors(self, target: float) -> None:
        rows, size = list(map(torch.from_numpy, self.arrays)), self.values.nbytes

        def as_usual() -> Batch:
            return torch.cat(rows).to(DEVICE), send_offsets(rows)

        def pinned() -> Batch:
            return torch.cat(rows, out=self.pinned).to(DEVICE, non_blocking=True), send_offsets(
                rows
            )

        measure("ferry", "up", size, lambda: by_ferry(rows), self.packed)
        measure("usual", "up", size, as_usual, self.packed, target)
        measure("pinned", "up", size, pinned, self.packed)

    def time_padded(self, target: float) -> None:
        rows, size = list(map(torch.from_numpy, self.arrays)), self.values.nbytes

        def as_usual() -> Batch:
            padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
            return padded.to(DEVICE), send_offsets(rows)

        measure("ferry", "up", size, lambda: by_ferry(rows, pad=True), self.padded)
        measure("usual", "up", size, as_usual, self.padded, target)


@cache
def long_rows(count: int) -> Sample:
    return Sample(count, 58, 1211)


@cache
def short_rows(count: int) -> Sample:
    return Sample(count, 1, 19)


MANY = scaled(100_000)
run_case("python: 64 arrays", lambda: long_rows(64).time_arrays(1))
run_case("python: 64 tensors", lambda: long_rows(64).time_tensors(1))
run_case("python: 64 tensors with padding", lambda: long_rows(64).time_padded(3))
run_case("python: 100000 arrays", lambda: long_rows(MANY).time_arrays(5))
run_case("python: 100000 tensors", lambda: long_rows(MANY).time_tensors(5))
run_case("python: 100000 short arrays", lambda: short_rows(MANY).time_arrays(2))
run_case("python: 100000 short tensors", lambda: short_rows(MANY).time_tensors(1))
