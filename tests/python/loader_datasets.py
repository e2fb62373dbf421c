"""Datasets for test_loader.py, in a module that spawned workers can import."""

import os
import random
import signal
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch


class Noisy(torch.utils.data.Dataset):
    """Each sample shows the state of the three generators that PyTorch seeds."""

    def __len__(self) -> int:
        return 23

    def __getitem__(self, number: int) -> dict[str, Any]:
        return {
            "ids": [number] * (1 + number % 5),
            "noise": torch.rand(2) + random.random() + np.random.random(),
            "name": f"sample {number}",
        }


class Sharded(torch.utils.data.IterableDataset):
    """The first worker has fewer samples than the second."""

    def __iter__(self) -> Iterator[dict[str, Any]]:
        info = torch.utils.data.get_worker_info()
        return map(Noisy().__getitem__, range(4 + 9 * (info.id if info else 0)))


class Troubled(torch.utils.data.Dataset):
    """Its sample 6 does what `trouble` says."""

    def __init__(self, trouble: str = "") -> None:
        self.trouble = trouble

    def __len__(self) -> int:
        return 40

    def __getitem__(self, number: int) -> Any:
        if number == 6 and self.trouble == "raise":
            raise KeyError("no such sample")
        if number == 6 and self.trouble == "die":
            time.sleep(0.3)  # so that it holds no lock of PyTorch's queue
            os.kill(os.getpid(), signal.SIGKILL)
        if number == 6 and self.trouble == "interrupt":
            time.sleep(0.3)
            os.kill(os.getppid(), signal.SIGINT)
            time.sleep(0.1)
        if number == 6 and self.trouble == "stall":
            time.sleep(1.5)
        return np.full(9 if number == 6 else 1 + number % 3, number)
