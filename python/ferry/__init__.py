"""Carries rows, columns and trees of tensors to a CUDA GPU and back in one call.

batch = ferry.upload(rows)
values, offsets = torch.from_dlpack(batch.values), torch.from_dlpack(batch.offsets)
rows = batch.download()

state = ferry.to(model.state_dict(), "cuda")

loader = ferry.torch.DataLoader(dataset, batch_size=32, num_workers=4, pad=True)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ferry._collate import collate, unpad
from ferry._ferry import Array, Tensor, __version__, from_dlpack, trim
from ferry._frameworks import set_framework
from ferry._to import to
from ferry._upload import upload

__all__ = [
    "Array",
    "Tensor",
    "__version__",
    "collate",
    "from_dlpack",
    "set_framework",
    "to",
    "trim",
    "unpad",
    "upload",
]

if TYPE_CHECKING:
    from ferry import torch as torch
else:

    def __getattr__(name: str) -> object:
        """ferry.torch imports PyTorch, so it is loaded only when it is used."""
        if name != "torch":
            raise AttributeError(f"module 'ferry' has no attribute {name!r}")
        return import_module("ferry.torch")
