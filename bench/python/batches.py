"""Times ferry.upload and download beside the usual ways of batching rows for PyTorch.

Every upload starts from a list of rows, and ends with values and offsets as tensors on the device.
--full adds the sweep from 100 bytes to 2.5 GB.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import ferry
import numpy as np
from harness import Bench, median_seconds

try:
    import torch
except ImportError:
    print("skipped: the baselines need PyTorch")
    raise SystemExit(0) from None

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
bench = Bench("python", __doc__)


@dataclass
class Data:
    count: int
    shortest: int
    longest: int
    target: float = 0
    nested_target: float = 0

    def __str__(self) -> str:
        return f"{self.count} rows of {self.shortest} to {self.longest} floats"

    @cached_property
    def offsets(self) -> Any:
        lengths = np.random.default_rng(1).integers(self.shortest, self.longest + 1, self.count)
        return np.concatenate([[0], lengths.cumsum()])

    @cached_property
    def values(self) -> Any:
        return np.random.default_rng(2).random(self.offsets[-1], np.float32)

    @cached_property
    def arrays(self) -> list[Any]:
        return [row.copy() for row in split(self.values, self.offsets)]

    @cached_property
    def tensors(self) -> list[Any]:
        return [torch.from_numpy(row) for row in self.arrays]

    @cached_property
    def on_device(self) -> tuple[Any, Any]:
        return torch.from_numpy(self.values).to(DEVICE), torch.from_numpy(self.offsets).to(DEVICE)

    def is_packed(self, result: tuple[Any, Any]) -> bool:
        return all(map(torch.equal, result, self.on_device))

    def is_padded(self, result: tuple[Any, Any]) -> bool:
        padded, offsets = result
        used = torch.arange(padded.shape[1], device=DEVICE) < offsets.diff()[:, None]
        return self.is_packed((padded[used], offsets)) and not padded[~used].any()

    def is_downloaded(self, rows: list[Any]) -> bool:
        lengths = np.diff(self.offsets).tolist()
        return list(map(len, rows)) == lengths and np.array_equal(np.concatenate(rows), self.values)


def split(values: Any, offsets: Any) -> list[Any]:
    """Several times faster than np.split."""
    return [values[a:b] for a, b in pairwise(offsets.tolist())]


def send_offsets(rows: list[Any]) -> Any:
    """len of a tensor is a Python function, and several times slower than its numel."""
    length = len if isinstance(rows[0], np.ndarray) else torch.Tensor.numel
    offsets = np.zeros(len(rows) + 1, np.int64)
    np.fromiter(map(length, rows), np.int64, len(rows)).cumsum(out=offsets[1:])
    return torch.from_numpy(offsets).to(DEVICE)


def by_concatenate(rows: list[Any]) -> tuple[Any, Any]:
    return torch.from_numpy(np.concatenate(rows)).to(DEVICE), send_offsets(rows)


def by_cat(rows: list[Any]) -> tuple[Any, Any]:
    return torch.cat(rows).to(DEVICE), send_offsets(rows)


def by_pad_sequence(rows: list[Any]) -> tuple[Any, Any]:
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(DEVICE), send_offsets(rows)


def by_nested_tensor(rows: list[Any]) -> Any:
    """Building it on the host and then moving it is far faster than passing `device`."""
    return torch.nested.nested_tensor(rows, layout=torch.jagged).to(DEVICE)


def by_ferry(rows: list[Any], pad: bool = False) -> tuple[Any, Any]:
    batch = ferry.upload(rows, pad=pad, device=DEVICE)
    return batch.values.to_torch(), batch.offsets.to_torch()


def by_ferry_and_from_dlpack(rows: list[Any]) -> tuple[Any, Any]:
    batch = ferry.upload(rows, device=DEVICE)
    return torch.from_dlpack(batch.values), torch.from_dlpack(batch.offsets)


def measure(method: str, data: Data, run: Callable[[], Any], check: Callable[[Any], bool]) -> float:
    return bench.report(method, data.values.nbytes, median_seconds(run, check))


def time_packed(data: Data, with_tensors: bool = True) -> None:
    def upload(method: str, run: Callable[[list[Any]], Any], rows: list[Any]) -> float:
        return measure(method, data, lambda: run(rows), data.is_packed)

    fastest = upload("np.concatenate, .cuda()", by_concatenate, data.arrays)
    if with_tensors:
        fastest = min(fastest, upload("torch.cat, .cuda()", by_cat, data.tensors))
    own = upload("ferry, NumPy rows", by_ferry, data.arrays)
    bench.at_least("NumPy rows against the fastest", fastest / own, data.target)
    if not with_tensors:
        return
    own = upload("ferry, tensor rows", by_ferry, data.tensors)
    bench.at_least("tensor rows against the fastest", fastest / own, data.target)
    own = upload("ferry, NumPy rows, torch.from_dlpack", by_ferry_and_from_dlpack, data.arrays)
    bench.at_least("with torch.from_dlpack against the fastest", fastest / own, data.target)


def time_padded(data: Data) -> None:
    tensors, arrays = data.tensors, data.arrays
    usual = measure("pad_sequence, .cuda()", data, lambda: by_pad_sequence(tensors), data.is_padded)
    for kind, rows in (("NumPy", arrays), ("tensor", tensors)):
        own = measure(f"ferry, {kind} rows", data, lambda r=rows: by_ferry(r, True), data.is_padded)
        bench.at_least(f"{kind} rows against pad_sequence", usual / own, data.target)


def time_nested(data: Data) -> None:
    def check(nested: Any) -> bool:
        return data.is_packed((nested.values(), nested.offsets()))

    def by_to_torch(rows: list[Any]) -> Any:
        return ferry.upload(rows, device=DEVICE).to_torch()

    tensors, arrays = data.tensors, data.arrays
    by_nested_tensor(tensors[:2])  # its first call imports much of PyTorch
    usual = measure("torch.nested.nested_tensor", data, lambda: by_nested_tensor(tensors), check)
    for kind, rows in (("NumPy", arrays), ("tensor", tensors)):
        own = measure(f"ferry, {kind} rows", data, lambda r=rows: by_to_torch(r), check)
        bench.at_least(f"{kind} rows against nested_tensor", usual / own, data.nested_target)


def time_download(data: Data) -> None:
    values, offsets = data.on_device
    batch = ferry.upload(data.arrays, device=DEVICE)

    def by_slicing() -> list[Any]:
        return split(values.to("cpu", copy=True).numpy(), offsets.cpu())

    usual = measure(".cpu(), then slices", data, by_slicing, data.is_downloaded)
    own = measure("ferry", data, batch.download, data.is_downloaded)
    bench.at_least("against slices", usual / own)


def sweep() -> None:
    sizes = [(2, 1, 25), (4, 1, 125), *((4 * 10**power, 58, 1211) for power in range(5))]
    for size in [*sizes, (1_000_000, 58, 1211)]:
        data = Data(*size)
        if bench.case(f"sweep: {data}"):
            time_packed(data, with_tensors=False)
            time_download(data)


def main() -> None:
    bench.start(DEVICE == "cuda")
    kinds = {
        "upload": time_packed,
        "padded": time_padded,
        "nested": time_nested,
        "download": time_download,
    }
    for size in ((64, 58, 1211, 1.5), (100_000, 58, 1211, 5, 20), (500_000, 1, 19, 2, 20)):
        data = Data(*size)
        for kind, time_kind in kinds.items():
            if bench.case(f"{kind}: {data}"):
                time_kind(data)
    if bench.arguments.full:
        sweep()
    bench.finish()


if __name__ == "__main__":
    main()
