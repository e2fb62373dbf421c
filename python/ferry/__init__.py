"""Carries rows, columns and trees of tensors to a CUDA GPU and back in one call.

batch = ferry.upload(rows)
values, offsets = torch.from_dlpack(batch.values), torch.from_dlpack(batch.offsets)
rows = batch.download()

state = ferry.to(model.state_dict(), "cuda")
"""

from ferry._ferry import Array, Tensor, __version__, from_dlpack, trim
from ferry._to import to
from ferry._upload import upload

__all__ = ["Array", "Tensor", "__version__", "from_dlpack", "to", "trim", "upload"]
