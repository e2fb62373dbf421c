"""Turns what ferry.upload is given into fields: the data of one Array each, with its settings."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ferry import _ferry
from ferry._ferry import Array, Tensor
from ferry._inputs import Form, FormSource, form_of, is_scalar_array, plain_rows

Integers = NDArray[np.int64]


class Collation(NamedTuple):
    """What ferry.collate adds to a field's settings. The extension reads it by position."""

    multiple: int
    truncate: int  # the entries to keep: the last ones if it is negative, and all if it is 0
    counted: int  # the number of the field whose lengths shift this one; or -1
    pads_left: bool
    is_joined: bool  # along its one ragged axis
    keeps_rows: bool  # rows of one dimension stay ragged even if their lengths are equal
    needs_axes: bool  # rows of more dimensions are refused unless `ragged` is given


class Field(NamedTuple):
    """The extension reads it by position, in field.c."""

    rows: Any  # a list or tuple of rows, one array, a table of _ferry.open_table, or a SharedBlock

    # The keywords of ferry.upload.
    pad: object = None
    width: object = None
    fill: object = None
    dtype: object = None
    ragged: object = None
    offsets32: object = None
    pointers: object = None

    offsets: tuple[Integers, ...] = ()  # that split one array into rows, outermost first
    lengths: Integers | None = None  # if given, the one array of `offsets` holds the rows' starts
    column: int = -1  # of the table or the block
    indices: Integers | None = None  # of the table's rows
    out: Array | None = None
    out_shape: tuple[int, ...] | None = None  # of a tensor that the values will be copied into
    is_one_of_many: bool = False
    is_padded: bool = False  # so each start is within its own entry of the array's first axis
    collation: Collation | None = None
    form: FormSource | None = None  # asked only if the rows are nothing but lists; or else `out` is


Fields = Field | dict[Any, "Fields"]


# ---- Offsets and indices ----


def _integers(data: Any, name: str) -> NDArray[Any]:
    if not isinstance(data, list | tuple | range | int) and type(data) is not np.ndarray:
        try:
            rows = plain_rows(data)
        except TypeError as error:
            raise TypeError(
                f"{name} must be integers in a list, range or array, not {type(data).__name__}"
            ) from error
        (array,) = _ferry.upload_all((Field(rows),), None, "cpu", None)
        data = array.download()
    numbers = np.asarray(data)
    if numbers.ndim != 1 or (numbers.dtype.kind not in "iu" and numbers.size):
        raise TypeError(
            f"{name} must be integers of one dimension, not {numbers.dtype}{[*numbers.shape]}"
        )
    return numbers


def _within(numbers: NDArray[Any], lowest: int, highest: int, name: str) -> Integers:
    """A copy, which no other thread can change after this check."""
    if numbers.size and not lowest <= int(numbers.min()) <= int(numbers.max()) <= highest:
        at = int(np.argmax((numbers < lowest) | (numbers > highest)))
        error = IndexError if name == "indices" else ValueError
        raise error(f"{name}[{at}] is {numbers[at]}, which is outside {lowest} to {highest}")
    return numbers.astype(np.int64)


def checked_integers(data: Any, lowest: int, highest: int, name: str) -> Integers:
    return _within(_integers(data, name), lowest, highest, name)


def _checked_indices(indices: Any, count: int) -> Integers:
    """Negative ones count from the end."""
    checked = checked_integers(indices, -count, count - 1, "indices")
    checked[checked < 0] += count
    return checked


def _one_array(data: Any) -> Any:
    values = plain_rows(data)
    if isinstance(values, list | tuple):
        (array,) = _ferry.upload_all((Field(values),), None, "cpu", None)
        if array.nested_offsets and len(array):
            raise TypeError("with offsets, the values must be one array, not a list of rows")
        return array.values
    return values


def _split(data: Any, offsets: Any, indices: Any) -> Field:
    """Row i is values[offsets[i]:offsets[i + 1]]."""
    values = _one_array(data)
    first = offsets[0] if isinstance(offsets, list | tuple) and offsets else None
    is_nested = hasattr(first, "__len__") and not is_scalar_array(first)
    levels = [_integers(level, "offsets") for level in (offsets if is_nested else [offsets])]
    if not all(map(len, levels)):
        raise ValueError("offsets must have at least one entry")
    shape = _ferry.layout_of(values, True)[5]
    counts = [len(level) - 1 for level in levels] + list(shape[:1] or [0])
    if indices is None:
        checked = zip(levels, counts[1:], strict=True)
        return Field(values, offsets=tuple(_within(o, 0, n, "offsets") for o, n in checked))
    if len(levels) > 1:
        raise ValueError("indices cannot select from nested offsets; use an Arrow array")
    chosen = _checked_indices(indices, counts[0])
    starts, ends = (
        _within(levels[0][at], 0, counts[1], "chosen offsets") for at in (chosen, chosen + 1)
    )
    return Field(values, offsets=(starts,), lengths=ends - starts)


# ---- Containers ----


def is_only_lists(rows: Any) -> bool:
    return isinstance(rows, list | tuple) and all(map(is_only_lists, rows))


def _form_of_rows(rows: Sequence[Any], _: int) -> Form | None:
    for row in filterfalse(is_only_lists, rows):
        (array,) = _ferry.upload_all((Field([row]),), None, "cpu", None)
        return form_of(array)._replace(row_shape=tuple(array.shapes[0].tolist()))
    return None


def _from_rows(data: Any, indices: Any) -> Field:
    rows = plain_rows(data)
    if indices is None:
        return Field(rows)
    chosen = _checked_indices(indices, len(rows))
    if isinstance(rows, list | tuple):
        return Field(
            [rows[number] for number in chosen.tolist()], form=partial(_form_of_rows, rows)
        )
    if hasattr(rows, "take"):
        return Field(rows[chosen])
    comes_as_float32 = isinstance(rows, Tensor) and str(rows.dtype) == "bfloat16"
    values = np.asarray(memoryview(rows) if isinstance(rows, bytes) else rows)
    return Field(values[chosen], dtype="bfloat16" if comes_as_float32 else None)


def _from_mapping(mapping: Mapping[Any, Any], indices: Any) -> Fields:
    fields = {}
    for key, data in mapping.items():
        try:
            fields[key] = fields_of(data, indices)
        except (TypeError, ValueError, IndexError) as error:
            error.args = (f"field {key!r}: {error}",)
            raise
    return fields


def _from_csr(matrix: Any, indices: Any) -> Fields:
    if matrix.format != "csr":
        raise TypeError(f"{type(matrix).__name__} is refused: it is sparse; call its tocsr() first")
    parts = {"data": matrix.data, "indices": matrix.indices}
    return {name: _split(values, matrix.indptr, indices) for name, values in parts.items()}


def field_of_array(array: Array, indices: Any = None) -> Field:
    levels = len(array.nested_offsets)
    if not levels:
        return _from_rows(array.values, indices)
    has_plain_rows = array.ragged == (0,) and all(n is None for n in array.shape[1 : 1 + levels])
    if has_plain_rows and not array.is_text and (indices is None or levels == 1):
        packed = array if array.fill is None else array.cpu()
        return _split(packed.values, packed.nested_offsets, indices)
    ragged = None if array.ragged == (0,) else array.ragged
    dtype = None if array.is_text else array.dtype
    return _from_rows(array.download(), indices)._replace(ragged=ragged, dtype=dtype, form=array)


# ---- Columns and tables ----


def _refuse_repeats(names: Sequence[Any]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the table has {count} columns named {name!r}")


def _from_arrow(data: Any, indices: Any) -> Fields:
    is_array = hasattr(data, "__arrow_c_array__")
    capsules = data.__arrow_c_array__() if is_array else (data.__arrow_c_stream__(),)
    table, count, names = _ferry.open_table(*capsules)
    chosen = None if indices is None else _checked_indices(indices, count)
    if names is None:
        return Field(table, column=0, indices=chosen)
    _refuse_repeats(names)
    return {name: Field(table, column=at, indices=chosen) for at, name in enumerate(names)}


def _from_series(series: Any, indices: Any) -> Fields:
    """In a NumPy column of pandas NaN is a value, while its export to Arrow makes that a null."""
    if not isinstance(series.dtype, np.dtype) and hasattr(series, "__arrow_c_stream__"):
        try:
            return _from_arrow(series, indices)
        except ImportError:  # pandas exports through pyarrow
            pass
    return _from_rows(series, indices)


def _from_data_frame(frame: Any, indices: Any) -> Fields:
    _refuse_repeats(frame.columns)
    return _from_mapping(dict(frame.items()), indices)


def _from_polars(data: Any, indices: Any) -> Fields:
    """It would export the addresses of Python objects as binary values."""
    objects = sys.modules["polars"].Object
    for column in data.get_columns() if hasattr(data, "columns") else [data]:
        if column.dtype == objects:
            raise TypeError(f"the Polars column {column.name!r} holds objects; pass its to_list()")
    return _from_arrow(data, indices)


def _from_awkward(array: Any, indices: Any) -> Fields:
    return _from_arrow(sys.modules["awkward"].to_arrow(array, extensionarray=False), indices)


def _dataset_table(dataset: Any, indices: Any) -> tuple[Any, Any]:
    """A shuffled or filtered dataset keeps its table, and lists the rows that it has."""
    if dataset.format["type"] == "custom":
        raise TypeError("a dataset with a transform is refused, as that runs a row at a time")
    if dataset._indices is None:
        return dataset.data.table, indices
    order = dataset._indices.column(0).to_numpy()
    chosen = order if indices is None else order[_checked_indices(indices, len(order))]
    return dataset.data.table, chosen


def _from_dataset(dataset: Any, indices: Any) -> Fields:
    table, chosen = _dataset_table(dataset, indices)
    shown = None if dataset.format["output_all_columns"] else dataset.format["columns"]
    return _from_arrow(table if shown is None else table.select(shown), chosen)


def _from_dataset_column(column: Any, indices: Any) -> Fields:
    names: list[str] = []
    while hasattr(column, "column_name"):  # a field of a struct has another column as its source
        names.insert(0, column.column_name)
        column = column.source
    table, chosen = _dataset_table(column, indices)
    values = table.column(names[0])
    for name in names[1:]:
        values = values.flatten()[values.type.get_field_index(name)]
    return _from_arrow(values, chosen)


Reader = Callable[[Any, Any], Fields]

_LIBRARY_READERS: list[tuple[str, str, Reader]] = [
    ("pandas", "Series", _from_series),
    ("pandas", "DataFrame", _from_data_frame),
    ("polars", "Series", _from_polars),
    ("polars", "DataFrame", _from_polars),
    ("awkward", "Array", _from_awkward),
    ("datasets.arrow_dataset", "Dataset", _from_dataset),
    ("datasets.arrow_dataset", "Column", _from_dataset_column),
]


@lru_cache(maxsize=1024)
def _reader_for(cls: type) -> Reader:
    if cls is Array:
        return field_of_array
    for module, name, reader in _LIBRARY_READERS:
        if issubclass(cls, getattr(sys.modules.get(module), name, ())):
            return reader
    if hasattr(cls, "tocsr"):
        return _from_csr
    if issubclass(cls, Mapping):
        return _from_mapping
    is_arrow = hasattr(cls, "__arrow_c_array__") or hasattr(cls, "__arrow_c_stream__")
    # An image of Pillow's would lose its shape.
    return _from_arrow if is_arrow and not hasattr(cls, "__array_interface__") else _from_rows


def fields_of(data: Any, indices: Any = None, offsets: Any = None) -> Fields:
    """A mapping or table gives a dict. `indices` select rows."""
    cls: type = type(data)
    if offsets is None:
        return _reader_for(cls)(data, indices)
    if isinstance(data, Mapping):
        return {key: fields_of(values, indices, offsets) for key, values in data.items()}
    return _split(data, offsets, indices)
