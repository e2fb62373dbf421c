"""The methods of Array and Tensor that only call other Python code. The extension forwards here."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from ferry._ferry import Array, Tensor, from_dlpack, upload


def to_torch(array: Array) -> Any:
    values = array.values.to_torch()
    if array.fill is not None or not array.nested_offsets:
        return values
    if len(array.nested_offsets) > 1:
        raise ValueError(
            f"a nested tensor has one jagged axis, but the shape is {array.shape}: "
            "upload with pad=True, or use values and nested_offsets"
        )
    # Given these, PyTorch need not wait for the device to find them.
    lengths = array.lengths
    shortest, longest = (int(lengths.min()), int(lengths.max())) if len(lengths) else (0, 0)
    return import_module("torch").nested.nested_tensor_from_jagged(
        values, array.offsets.to_torch(), min_seqlen=shortest, max_seqlen=longest
    )


def to_jax(tensor: Tensor) -> Any:
    """Without this, jax.numpy.asarray would take __cuda_array_interface__, aligned or not."""
    return import_module("jax.numpy").from_dlpack(tensor)


# Stored pickles name the next two functions, so keep their names and arguments.
def _restore(rows: Any, options: dict[str, Any], is_tensor: bool) -> Array | Tensor:
    array = upload(rows, **options)
    return array.values if is_tensor else array


def _restore_no_rows(values: Tensor, offsets_dtype: str) -> Array:
    return from_dlpack(values, np.zeros(1, offsets_dtype))


def reduce(data: Array | Tensor) -> tuple[Callable[..., Array | Tensor], tuple[Any, ...]]:
    """Pickles a download, which unpickling uploads again."""
    options: dict[str, Any] = {"dtype": str(data.dtype), "device": data.device}
    if isinstance(data, Array) and data.nested_offsets:
        if not len(data) and len(data.shape) > 2:  # an empty list cannot tell the trailing shape
            return _restore_no_rows, (data.values, str(data.offsets.dtype))
        options["offsets32"] = data.offsets.dtype == "int32"
        if data.fill is not None:
            width = data.values.shape[len(data.nested_offsets)]
            options.update(pad=True, fill=data.fill, width=width or None)
    return _restore, (data.download(), options, isinstance(data, Tensor))


def _show(data: Any, edge: int, separator: str = ", ") -> str:
    """Fetches only the items that it shows: `edge` of them at each end of each axis."""
    if isinstance(data, str):
        return repr(data if len(data) <= 60 else data[:57] + "...")
    parts = [data[:edge], data[-edge:]] if len(data) > 2 * edge else [data[:]]
    texts = [
        separator.join(map(str, part.download()))
        if isinstance(part, Tensor) and len(part.shape) == 1
        else separator.join(_show(item, edge) for item in part)
        for part in parts
    ]
    return "[" + f"{separator}...{separator}".join(texts) + "]"


def represent(data: Array | Tensor) -> str:
    start = f"ferry.{type(data).__name__}("
    rank = len(data.shape)
    separator = ",\n " + " " * len(start) if rank > 1 else ", "
    try:
        items = _show(data, 3 if rank <= 3 else 1, separator)
    except RuntimeError:  # after a fork, or a failed kernel
        items = "<unreadable>"
    facts = f"shape={data.shape}, dtype={data.dtype}, device={data.device!r}"
    if isinstance(data, Array) and data.fill is not None:
        facts += f", fill={data.fill}"
    return f"{start}{items}{separator[:-1] if rank > 1 else separator}{facts})"
