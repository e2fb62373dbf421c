"""Carries variable-length rows to a CUDA GPU and back in one call.

batch = ferry.upload(rows)
values, offsets = torch.from_dlpack(batch.values), torch.from_dlpack(batch.offsets)
rows = batch.download()
"""

from ferry._ferry import Array, Tensor, __version__, from_dlpack, trim, upload

__all__ = ["Array", "Tensor", "__version__", "from_dlpack", "trim", "upload"]
