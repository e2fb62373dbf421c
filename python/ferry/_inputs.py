"""Recognises the objects that callers pass in, without importing their libraries.

The extension reads exact lists, tuples and NumPy arrays, and strings, by itself. Any other class
is given a Kind here first. Only kinds that are known to be read rightly are accepted: iterating
over a mapping gives its keys, for one, and the memory of a masked array lacks its mask.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Set, ValuesView
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ferry._ferry import Array


class Kind(Enum):
    PLAIN = auto()  # a list, tuple or NumPy array, or a subclass that leaves its values alone
    TENSOR = auto()  # of PyTorch
    COLUMN = auto()  # of pandas, Polars or pyarrow, which may hold nulls
    CONVERTIBLE = auto()  # it has __array__
    ARRAY = auto()  # Ferry's own
    OTHER = auto()  # read only if it offers a buffer or DLPack, or is a sequence of rows
    MAPPING = auto()
    SET = auto()
    TABLE = auto()
    SPARSE = auto()
    MASKED = auto()
    SCALAR = auto()
    CUSTOM_LIST = auto()
    CUSTOM_ARRAY = auto()
    CUSTOM_TENSOR = auto()


_REFUSALS = {
    Kind.MAPPING: "it is a mapping; upload one mapping of lists, or use ferry.to",
    Kind.ARRAY: "it holds rows itself; pass its values, or a list of its rows",
    Kind.SET: "it is a set, whose items have no positions; pass a list of them",
    Kind.TABLE: "it is a table; upload it alone, in a form that exports Arrow data",
    Kind.SPARSE: "it is sparse; call its toarray() first",
    Kind.MASKED: "its mask would be lost; call its filled() first",
    Kind.SCALAR: "it is a single value, and not one that a list of numbers can hold",
    Kind.CUSTOM_LIST: "it redefines its items; pass a plain list of them",
    Kind.CUSTOM_ARRAY: "it redefines its values; if its memory holds them, pass numpy.asarray(it)",
    Kind.CUSTOM_TENSOR: "it redefines its values; pass plain tensors (a nested one has unbind())",
}


def _has_any(cls: type, *names: str) -> bool:
    return any(hasattr(cls, name) for name in names)


def _overrides(cls: type, base: type, *names: str) -> bool:
    return any(getattr(cls, name, None) is not getattr(base, name, None) for name in names)


def _kind_of_ndarray(cls: type) -> Kind:
    if _has_any(cls, "mask", "_mask"):
        return Kind.MASKED
    base = next(known for known in (np.matrix, np.memmap, np.ndarray) if issubclass(cls, known))
    is_custom = _overrides(cls, base, "__getitem__", "__array_ufunc__", "__array_function__")
    return Kind.CUSTOM_ARRAY if is_custom else Kind.PLAIN


@lru_cache
def _kind_of(cls: type) -> Kind:
    """The order matters, as a table also has a column's methods, and a column an array's."""
    if cls is Array:
        return Kind.ARRAY
    torch = sys.modules.get("torch")
    if torch and issubclass(cls, torch.Tensor):
        is_custom = _overrides(cls, torch.Tensor, "__torch_dispatch__")
        return Kind.CUSTOM_TENSOR if is_custom else Kind.TENSOR
    if torch and cls is torch.Size:  # which redefines only its slices
        return Kind.PLAIN
    if issubclass(cls, np.ndarray):
        return _kind_of_ndarray(cls)
    if issubclass(cls, list | tuple):
        base = list if issubclass(cls, list) else tuple
        return Kind.CUSTOM_LIST if _overrides(cls, base, "__iter__", "__getitem__") else Kind.PLAIN
    if issubclass(cls, np.generic):
        is_time_or_record = issubclass(cls, np.datetime64 | np.timedelta64 | np.void)
        return Kind.SCALAR if is_time_or_record else Kind.OTHER
    if hasattr(cls, "toarray"):
        return Kind.SPARSE
    if issubclass(cls, Mapping):
        return Kind.MAPPING
    if issubclass(cls, Set):
        return Kind.SET
    if _has_any(cls, "columns", "column_names"):
        return Kind.TABLE
    if hasattr(cls, "__array__") and _has_any(cls, "isna", "is_null"):
        return Kind.COLUMN
    if hasattr(cls, "__array__") and not hasattr(cls, "__dlpack__"):
        return Kind.CONVERTIBLE
    return Kind.OTHER


def _accepted_kind(cls: type) -> Kind:
    kind = _kind_of(cls)
    if kind in _REFUSALS:
        raise TypeError(f"{cls.__name__} is refused: {_REFUSALS[kind]}")
    return kind


def _check_tensor(tensor: Any) -> None:
    if tensor.is_nested:
        raise TypeError("a nested tensor is refused; call its unbind() first")
    if str(tensor.layout) != "torch.strided":
        raise TypeError(f"the layout {tensor.layout} is refused; call its to_dense() first")
    if tensor.is_quantized:
        raise TypeError("a quantized tensor is refused; call its dequantize() first")
    if tensor.is_meta:
        raise TypeError("a tensor on the meta device has no values")


def _from_tensor(tensor: Any) -> Any:
    _check_tensor(tensor)
    return tensor.detach().resolve_conj().resolve_neg()


def _from_convertible(data: Any) -> Any:
    array = np.asanyarray(data)
    _accepted_kind(type(array))
    return array


def _from_column(column: Any) -> Any:
    """Converting to NumPy turns nulls into NaN, at any depth, unless NumPy holds the column."""
    if isinstance(getattr(column, "dtype", None), np.dtype):
        return np.asarray(column)
    name = type(column).__name__
    nulls = np.flatnonzero(column.isna() if hasattr(column, "isna") else column.is_null())
    if len(nulls):
        raise ValueError(f"item {nulls[0]} of the {name} is null")
    array = np.asarray(column)
    holds_objects = array.dtype == object and not all(isinstance(x, str | bytes) for x in array)
    if holds_objects or array.ndim != 1:
        raise TypeError(f"{name} is refused unless it holds numbers or strings; pass a list")
    return array


_CONVERTERS = {
    Kind.TENSOR: _from_tensor,
    Kind.COLUMN: _from_column,
    Kind.CONVERTIBLE: _from_convertible,
}


def _has_buffer(data: Any) -> bool:
    try:
        memoryview(data)
    except TypeError:
        return False
    return True


def is_scalar_array(data: Any) -> bool:
    """A plain array or tensor of numbers with no dimensions, whose `item` loses nothing."""
    cls: type = type(data)
    is_numpy = cls is np.ndarray and data.dtype.kind in "biufc"
    return (is_numpy or _kind_of(cls) is Kind.TENSOR) and not data.ndim


class Form(NamedTuple):
    """What nests of empty lists cannot tell. The extension reads it by position, in input.c."""

    depth: int  # the lists above each row
    is_text: bool
    dtype: object
    row_shape: tuple[int, ...]  # its extents in ragged axes do not matter


# A function is given the least depth that the lists need.
FormSource = Array | Callable[[int], Form | None]


def form_of(array: Array) -> Form:
    shape = array.shape
    depth = len(shape) - 1 - shape[::-1].index(None) if array.ragged == (0,) else 1
    return Form(depth, array.is_text, array.dtype, tuple(n or 0 for n in shape[depth:]))


# ---- What the extension calls ----


def form_from(source: FormSource, depth: int) -> Form | None:
    return form_of(source) if isinstance(source, Array) else source(depth)


@lru_cache
def converter_for(cls: type) -> Callable[[Any], Any] | None:
    """What makes a row of this class readable; None if it is readable as it is."""
    return _CONVERTERS.get(_accepted_kind(cls))


def plain_rows(rows: Any) -> Any:
    """The argument of upload, as a list or tuple of rows, or else as one array."""
    kind = _accepted_kind(type(rows))
    if kind is Kind.TENSOR:
        return rows
    if kind in _CONVERTERS:
        rows = _CONVERTERS[kind](rows)
    if isinstance(rows, np.ndarray):
        return list(rows) if rows.dtype.kind in "OUST" else rows
    if kind is Kind.PLAIN or hasattr(rows, "__dlpack__") or _has_buffer(rows):
        return rows
    if isinstance(rows, Iterator | Sequence | ValuesView) and not isinstance(rows, str):
        return list(rows)
    name = type(rows).__name__
    raise TypeError(f"rows must be a list of rows, one array or a table in memory, not {name}")


def check_shareable(data: Any) -> None:
    """Refuses an argument of from_dlpack whose memory does not hold its values."""
    if _accepted_kind(type(data)) is Kind.TENSOR:
        _check_tensor(data)
        if data.is_neg() or data.is_conj():
            raise ValueError(
                "the tensor is negated or conjugated lazily, so its memory cannot be shared; "
                "call its resolve_neg() and resolve_conj() first"
            )


def refuse_recorded_write(_: Any) -> None:
    """For a tensor that requires gradients."""
    if sys.modules["torch"].is_grad_enabled():
        raise RuntimeError("it requires gradients, so it can be written only under torch.no_grad()")


def announce_writes(tensors: list[Any]) -> None:
    """So that a backward pass that needs their old values fails, as after any write in place."""
    torch = sys.modules["torch"]
    if torch.__version__ >= "2.5":
        torch.autograd.graph.increment_version(tensors)
    else:
        for tensor in tensors:
            tensor.detach()[None][:0].zero_()  # writes no element


def stream_handle(stream: Any) -> Any:
    """The cudaStream_t of another library's stream; None for PyTorch's stream of the CPU."""
    torch = sys.modules.get("torch")
    if torch and isinstance(stream, torch.Stream):
        if stream.device.type == "cpu":
            return None
        if stream.device.type == "cuda":
            identity = ("stream_id", "device_index", "device_type")
            return torch.cuda.Stream(**{key: getattr(stream, key) for key in identity}).cuda_stream
    elif hasattr(stream, "__cuda_stream__"):
        return stream.__cuda_stream__()[1]
    elif hasattr(stream, "ptr") and hasattr(stream, "wait_event"):  # older CuPy
        return stream.ptr
    raise TypeError(f"stream must be a CUDA stream or its handle, not {stream!r}")
