"""Times ferry.upload and download beside the usual ways of batching rows for PyTorch.

Every upload starts from a list of rows, and ends with values and offsets as tensors on the device.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ferry
import numpy as np
from baselines import by_concatenate, by_slicing, choose_device, send_offsets, split, torch
from harness import Bench, median_seconds

DEVICE = choose_device()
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


def by_cat(rows: list[Any]) -> tuple[Any, Any]:
    return torch.cat(rows).to(DEVICE), send_offsets(rows, DEVICE)


def by_pad_sequence(rows: list[Any]) -> tuple[Any, Any]:
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(DEVICE), send_offsets(
        rows, DEVICE
    )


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


def time_packed(data: Data) -> None:
    def upload(method: str, run: Callable[[list[Any]], Any], rows: list[Any]) -> float:
        return measure(method, data, lambda: run(rows), data.is_packed)

    fastest = upload("np.concatenate, .cuda()", lambda r: by_concatenate(r, DEVICE), data.arrays)
    fastest = min(fastest, upload("torch.cat, .cuda()", by_cat, data.tensors))
    own = upload("ferry, NumPy rows", by_ferry, data.arrays)
    bench.at_least("NumPy rows against the fastest", fastest / own, data.target)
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
    on_device, batch = data.on_device, ferry.upload(data.arrays, device=DEVICE)
    usual = measure(".cpu(), then slices", data, lambda: by_slicing(*on_device), data.is_downloaded)
    own = measure("ferry", data, batch.download, data.is_downloaded)
    bench.at_least("against slices", usual / own)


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
    bench.finish()


if __name__ == "__main__":
    main()
