"""Sorts a list of samples into columns: for each leaf of a sample, that leaf of them all."""

import array
import dataclasses
import sys
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from ferry._inputs import is_scalar_array
from ferry._tree import Tree


class _Role(Enum):
    NUMBERS = auto()
    NUMPY = auto()  # numbers, unless its dtype says otherwise
    LIST = auto()
    OTHER = auto()


def _refuse_arrow(cls: type, *names: str) -> None:
    arrow = sys.modules.get("pyarrow")
    if arrow and issubclass(cls, tuple(getattr(arrow, name) for name in names)):
        raise TypeError(
            f"samples cannot be read from pyarrow's {cls.__name__}; take a batch of a table with "
            "ferry.upload(table, indices=..., pad=True), or make samples with its to_pylist()"
        )


def refuse_table(samples: Any) -> None:
    """Its items are its columns."""
    _refuse_arrow(type(samples), "Table", "RecordBatch")


@lru_cache(maxsize=1024)
def _role_of(cls: type) -> _Role:
    _refuse_arrow(cls, "Scalar")  # a row of them would pass for a list of fields
    if issubclass(cls, np.ndarray | np.generic):
        return _Role.NUMPY
    if issubclass(cls, list):
        return _Role.LIST
    is_array = hasattr(cls, "__array__") or hasattr(cls, "__dlpack__")
    is_buffer = issubclass(cls, array.array | bytearray | memoryview)
    is_number = issubclass(cls, int | float | complex)
    return _Role.NUMBERS if is_array or is_buffer or is_number else _Role.OTHER


def _first_filled(lists: Sequence[Any]) -> Any:
    return next((each for each in lists if not isinstance(each, list) or each), [])


# A list of fields is short, and a row may be too long to look through for each batch.
_TELLING_ITEMS = 32


def _holds_only(items: Any, classes: Any) -> bool:
    """Whether it is lists down to such objects, going by the first items and the last of each."""
    while isinstance(items, list) and items:
        kinds = {*map(type, items[:_TELLING_ITEMS]), type(items[-1])}
        if not all(issubclass(cls, list) for cls in kinds):
            return all(issubclass(cls, classes) for cls in kinds)
        items = _first_filled(items)
    return True


_NUMBERS = (int, float, np.bool_, Number)


def _is_column(column: Sequence[Any]) -> bool:
    """A list of numbers is a row, and one of strings is kept whole. Others are containers."""
    cls: type = type(column[0])
    if _role_of(cls) is not _Role.LIST:
        return False
    first = _first_filled(column)
    return _holds_only(first, _NUMBERS) or _holds_only(first, (str, bytes))


def _of_one_kind(scalars: list[Any]) -> list[Any]:
    """Numbers and arrays of no dimensions may be mixed, and follow the first."""
    if len(set(map(type, scalars))) == 1:
        return scalars
    if isinstance(scalars[0], np.ndarray):
        return [np.asarray(each) if isinstance(each, np.generic) else each for each in scalars]
    return [each.item() if is_scalar_array(each) else each for each in scalars]


def _rows_of(column: list[Any]) -> Any:
    """What a field is read from; None for a column that stays on the host as a list."""
    first = column[0]
    if first is None:
        first = next((each for each in column if each is not None), None)
    cls: type = type(first)
    role = _role_of(cls)
    if role is _Role.NUMPY:
        if first.dtype.kind in "OUSTMm":
            return None
        if isinstance(first, np.generic):
            return np.array(column)
        return column if first.ndim else _of_one_kind(column)
    if issubclass(cls, int | float | complex):
        return _of_one_kind(column)
    if role is _Role.LIST:
        return column if _holds_only(_first_filled(column), _NUMBERS) else None
    return column if role is _Role.NUMBERS else None


class Columns(NamedTuple):
    tree: Tree  # its leaves are the columns
    numbers: list[int]  # of the leaves that are fields
    rows: list[Any]  # of each field


def read_samples(samples: Iterable[Any]) -> Columns:
    if type(samples) is not list:
        if isinstance(samples, Mapping):
            raise TypeError("collate takes a list of samples; for a mapping of lists, use upload")
        refuse_table(samples)
        samples = list(samples)
    if not samples:
        raise ValueError("there are no samples")
    graphs = sys.modules.get("torch_geometric.data")
    if graphs and type(samples[0]) is graphs.Data:
        samples = [graph.to_dict() for graph in samples]
    tree = Tree.of_columns(samples, _is_column)
    every = list(map(_rows_of, tree.leaves))
    numbers = [number for number, rows in enumerate(every) if rows is not None]
    return Columns(tree, numbers, [every[number] for number in numbers])


def with_extras(batch: Any, extras: dict[Any, Any]) -> Any:
    """The batch is new, so it may be changed. A named place that is filled already is refused."""
    if isinstance(batch, dict | MutableMapping):
        for name in extras:
            if name in batch and not _is_vacant(batch[name]):
                raise ValueError(f"extras[{name!r}] would replace a field of the samples")
        batch.update(extras)
        return batch
    if isinstance(batch, Mapping):
        return with_extras(dict(batch), extras)
    if dataclasses.is_dataclass(batch) or hasattr(batch, "_fields"):
        return _with_attributes(batch, extras)
    if isinstance(batch, tuple | list):
        return type(batch)([*batch, *extras.values()])
    return (batch, *extras.values())


def _is_vacant(column: Any) -> bool:
    return isinstance(column, list) and all(each is None for each in column)


def _with_attributes(batch: Any, extras: dict[Any, Any]) -> Any:
    for name in extras:
        if not _is_vacant(getattr(batch, name, None)):
            raise ValueError(
                f"extras[{name!r}] needs a field of that name in {type(batch).__name__}, "
                "which the samples leave as None"
            )
    if isinstance(batch, tuple):
        return batch._replace(**extras)  # type: ignore[attr-defined]
    for name, extra in extras.items():
        object.__setattr__(batch, name, extra)
    return batch
