"""The methods of Array and Tensor that only call other Python code. The extension forwards here."""

from collections.abc import Callable
from importlib import import_module
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ferry._collate import unpad
from ferry._copies import copy_into
from ferry._ferry import Array, Tensor, from_dlpack, view
from ferry._fields import is_only_lists
from ferry._inputs import Form, form_of
from ferry._upload import settings_of, upload, upload_like

# PyTorch combines nested tensors only if they have the very same offsets tensor. The key is where
# that lies, which no other array can take while the tensor lives.
_offsets_tensors: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()


def _shared_offsets(array: Array) -> Any:
    offsets = array.offsets.to_torch()
    key = (offsets.data_ptr(), array.device, len(array), offsets.dtype, offsets.is_inference())
    return _offsets_tensors.setdefault(key, offsets)


def to_nested(array: Array) -> Any:
    if None in array.shape[2:]:
        raise ValueError(
            f"a nested tensor has one jagged axis, its second, but the shape is {array.shape}: "
            "upload with pad=True, or use values and nested_offsets"
        )
    # Given these, PyTorch need not wait for the device to find them.
    lengths = array.lengths
    shortest, longest = (int(lengths.min()), int(lengths.max())) if len(lengths) else (0, 0)
    return import_module("torch").nested.nested_tensor_from_jagged(
        array.values.to_torch(), _shared_offsets(array), min_seqlen=shortest, max_seqlen=longest
    )


def without_left_padding(array: Array, stream: int | None) -> Array:
    return unpad(array, array, stream=stream)


def to_jax(tensor: Tensor) -> Any:
    """Without this, jax.numpy.asarray would take __cuda_array_interface__, aligned or not."""
    return import_module("jax.numpy").from_dlpack(tensor)


def shapes_of_rows(array: Array) -> Any:
    """For rows that differ in their first dimension at most."""
    shape = array.shape
    if None not in shape:
        return np.tile(np.array(shape[1:], np.int64), (len(array), 1))
    lengths, trailing = array.lengths, shape[len(shape) - shape[::-1].index(None) :]
    shapes = np.empty((len(lengths), 1 + len(trailing)), np.int64)
    shapes[:, 0], shapes[:, 1:] = lengths, np.array(trailing)
    return shapes


def without_last_axis(shapes: Any) -> Any:
    return np.ascontiguousarray(shapes[:, :-1])


def download_into(request: tuple[Array | Tensor, Any, object, object]) -> Any:
    """Where `out` is one array, which gets the values."""
    data, out, dtype, stream = request
    values = data.values if isinstance(data, Array) else data
    if dtype is not None:
        flat = values if values.shape else _reshaped(values, (1,))
        converted = upload(flat, dtype=dtype, device=values.device, stream=stream)
        values = _reshaped(converted.values, values.shape)
    copy_into([out], [values], None, stream)
    return out


def _reshaped(dense: Tensor, shape: tuple[int, ...]) -> Tensor:
    return view(dense, 0, dense.dtype, shape, ())


# Stored pickles name the next three functions, so keep their names and arguments.
def _restore(rows: Any, options: dict[str, Any], is_tensor: bool) -> Array | Tensor:
    array: Array = upload_like(rows, options, options.pop("device"))
    return array.values if is_tensor else array


def _restore_no_rows(values: Tensor, offsets_dtype: str) -> Array:
    return from_dlpack(values, np.zeros(1, offsets_dtype))


def _restore_scalar(values: Tensor) -> Tensor:
    return _reshaped(values, ())


def _example_row(form: Form) -> Any:
    row: Any = "" if form.is_text else np.zeros(form.row_shape, np.uint8)
    for _ in range(form.depth - 1):
        row = [row]
    return row


def reduce(data: Array | Tensor) -> tuple[Callable[..., Array | Tensor], tuple[Any, ...]]:
    """Pickles a download, which unpickling uploads again."""
    if isinstance(data, Tensor):
        if not data.shape:
            return _restore_scalar, (_reshaped(data, (1,)),)
        return _restore, (data.download(), {"dtype": str(data.dtype), "device": data.device}, True)
    rows, options = data.download(), {**settings_of(data), "device": data.device}
    if is_only_lists(rows):  # which cannot tell the form, so a row that is not chosen does
        rows, options["indices"] = [*rows, _example_row(form_of(data))], range(len(rows))
    return _restore, (rows, options, False)


def _show(data: Any, edge: int, separator: str = ", ") -> str:
    """Fetches only the items that it shows: `edge` of them at each end of each axis."""
    if isinstance(data, str):
        return repr(data if len(data) <= 60 else data[:57] + "...")
    if isinstance(data, Tensor) and not data.shape:
        return str(data.download())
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
