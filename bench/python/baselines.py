"""The quickest ways to move NumPy rows with NumPy and PyTorch alone."""

import os
from itertools import pairwise
from typing import Any

import numpy as np

try:
    import torch
except ImportError:
    print("skipped: the baselines need PyTorch")
    raise SystemExit(0) from None


def choose_device() -> str:
    """The GPU if there is one, unless FERRY_BACKEND says otherwise."""
    return os.environ.get("FERRY_BACKEND") or ("cuda" if torch.cuda.is_available() else "cpu")


def split(values: Any, offsets: Any) -> list[Any]:
    """Several times faster than np.split."""
    return [values[a:b] for a, b in pairwise(offsets.tolist())]


def send_offsets(rows: list[Any], device: str) -> Any:
    """len of a tensor is a Python function, and several times slower than its numel."""
    length = len if isinstance(rows[0], np.ndarray) else torch.Tensor.numel
    offsets = np.zeros(len(rows) + 1, np.int64)
    np.fromiter(map(length, rows), np.int64, len(rows)).cumsum(out=offsets[1:])
    return torch.from_numpy(offsets).to(device)


def by_concatenate(rows: list[Any], device: str) -> tuple[Any, Any]:
    return torch.from_numpy(np.concatenate(rows)).to(device), send_offsets(rows, device)


def by_slicing(values: Any, offsets: Any) -> list[Any]:
    return split(values.to("cpu", copy=True).numpy(), offsets.cpu())
