"""ferry.upload: fields with their settings, in one transfer."""

from collections.abc import Mapping
from functools import partial
from math import gcd
from typing import Any, cast

import numpy as np

from ferry import _ferry
from ferry._collate import collate
from ferry._copies import NameOf, blaming, copy_into
from ferry._ferry import Array, Tensor
from ferry._fields import Field, fields_of
from ferry._inputs import Form, is_scalar_array
from ferry._makers import Layout
from ferry._settings import check_keys, name_field, setting_at
from ferry._tree import Path, Tree

_SETTINGS: tuple[str, ...] = Field._fields[1:8]


def _with_settings(field: Field, path: Path, settings: dict[str, Any]) -> Field:
    own = {name: setting_at(value, path) for name, value in settings.items()}
    given = {name: value for name, value in own.items() if value is not None}
    return field._replace(is_one_of_many=bool(path), **given)


def _is_one_array(field: Field) -> bool:
    """With nothing to convert or lay out."""
    is_rows = field.column >= 0 or isinstance(field.rows, list | tuple)
    has_settings = any(getattr(field, name) is not None for name in _SETTINGS)
    return not (has_settings or field.offsets or is_rows)


def _values_for(array: Array, shape: tuple[int, ...]) -> Tensor:
    """Packed rows of one length also fit a tensor that has an axis for the rows."""
    values = array.values
    is_packed_list = array.fill is None and None in array.shape and None not in array.shape[2:]
    if not is_packed_list or len(shape) != len(array.shape) or shape[0] != len(array):
        return values
    fits = (array.shapes == shape[1:]).all()
    return _ferry.view(values, 0, values.dtype, shape, ()) if fits else values


def _form_for(out: Any, shape: tuple[int, ...], is_padded: bool, depth: int) -> Form:
    """Of empty rows whose values fit a tensor, which has axes for the lists unless it is flat."""
    row_shape = shape[depth:] if is_padded or any(shape[:1]) else shape
    dtype = (out if hasattr(out, "dtype") else np.asarray(out)).dtype
    return Form(depth, False, dtype, row_shape)


def _staged_for(field: Field, out: Any, shape: tuple[int, ...]) -> Field:
    form = partial(_form_for, out, shape, bool(field.pad or field.width))
    return field._replace(out_shape=shape, form=form if field.form is None else field.form)


def _upload_into(
    fields: list[Field], outs: list[Any], name_of: NameOf | None, device: object, stream: object
) -> None:
    """Rows are laid out in an Array first, from which their values are copied."""
    layouts = []
    wanted = None if device is None else _ferry.resolve_device(device)
    for number, out in enumerate(outs):
        with blaming(name_of, number), blaming(lambda _: "out", 0):
            layouts.append(Layout.of(out))
            if wanted and layouts[-1].device != wanted:
                raise ValueError(f"it is on {layouts[-1].device}, not on {wanted}")
    sources = [field.rows for field in fields]
    numbers = [number for number, field in enumerate(fields) if not _is_one_array(field)]
    if numbers:
        staged = tuple(_staged_for(fields[n], outs[n], layouts[n].shape) for n in numbers)
        name_staged = name_of and (lambda at: name_of(numbers[at]))
        arrays = _ferry.upload_all(staged, name_staged, layouts[numbers[0]].device, stream)
        for number, array in zip(numbers, arrays, strict=True):
            sources[number] = _values_for(array, layouts[number].shape)
    copy_into(outs, sources, name_of, stream)


def upload(
    rows: Any,
    *,
    offsets: Any = None,
    indices: Any = None,
    pad: bool | Mapping[Any, Any] = False,
    width: int | Mapping[Any, Any] | None = None,
    fill: float | Mapping[Any, Any] | None = None,
    dtype: object = None,
    ragged: int | tuple[int, ...] | Mapping[Any, Any] | None = None,
    offsets32: bool | Mapping[Any, Any] = False,
    pointers: bool | Mapping[Any, Any] = False,
    device: object = None,
    stream: object = None,
    out: Any = None,
) -> Any:
    """Copies rows, a column or one array to the GPU as an Array; a mapping or table as a dict.

    A row is a NumPy array, tensor, buffer, string or list of numbers. Rows may differ in their
    shapes and strides. They are packed one after another, or with `pad` or `width` padded to a
    rectangle with `fill`, or 0. With `offsets`, `rows` holds the rows' values, already packed.
    `indices` selects rows. For a mapping or table, each setting may be a mapping by field.

    Without a `stream`, the call follows the current stream of PyTorch or CuPy, or else waits for
    the device, and the data is in place when it returns. With `out`, it is written into an existing
    Array or tensor, which is returned.
    """
    if fill is not None and is_scalar_array(fill):
        fill = cast(Any, fill).item()
    values = (pad, width, fill, dtype, ragged, offsets32, pointers)
    if type(rows) in (list, tuple) and offsets is None and indices is None and out is None:
        return _ferry.upload_all((Field(rows, *values),), None, device, stream)[0]

    named = zip(_SETTINGS, values, strict=True)
    defaults = (False, None, None, None, None, False, False)
    settings = {n: v for (n, v), default in zip(named, defaults, strict=True) if v is not default}
    found = fields_of(rows, indices, offsets)
    tree = Tree(found, lambda cls: cls is Field)
    paths = tree.paths()
    for name, value in settings.items():
        check_keys(name, value, paths)
    fields = [
        _with_settings(field, path, settings)
        for field, path in zip(tree.leaves, paths, strict=True)
    ]
    uses_fill = pad or width or out is not None or any(field.column >= 0 for field in fields)
    if fill is not None and not uses_fill:
        raise ValueError("fill needs pad=True or a width")
    name_of = partial(name_field, paths) if isinstance(found, dict) else None
    if out is None:
        return tree.rebuild(_ferry.upload_all(tuple(fields), name_of, device, stream))
    outs = tree.leaves_of(out, "out")
    if any(isinstance(each, Array) for each in outs):
        fields = [field._replace(out=each) for field, each in zip(fields, outs, strict=True)]
        _ferry.upload_all(tuple(fields), name_of, device, stream)
    else:
        _upload_into(fields, outs, name_of, device, stream)
    return out


def upload_like(rows: Any, settings: dict[str, Any], device: object) -> Any:
    """With the settings of another Array."""
    if settings.get("pad") != "left" and "multiple" not in settings:
        return upload(rows, **settings, device=device)
    rows = rows.download() if isinstance(rows, Array) else rows
    return collate(rows, **{"ragged": 0, **settings}, device=device)


def _rounding_of(array: Array) -> int:
    """The `multiple` with which collate pads its blocks as they are; or 0, if none is needed."""
    if len(array.ragged) < 2 or not len(array) or array.has_pointers:
        return 0
    widths = [array.values.shape[1 + axis] for axis in array.ragged]
    longest = array.shapes.max(axis=0)[list(array.ragged)].tolist()
    return 0 if widths[:-1] == longest[:-1] else gcd(*widths)


def settings_of(array: Array) -> dict[str, Any]:
    """The keywords with which upload_like of its rows makes another like it."""
    settings: dict[str, Any] = {"dtype": str(array.dtype)}
    if array.has_pointers:
        settings["pointers"] = True
    if not array.nested_offsets:
        return settings
    settings["offsets32"] = array.offsets.dtype == np.int32
    if array.ragged != (0,):
        settings["ragged"] = array.ragged
    if array.fill is not None:
        last_jagged = max(axis for axis, extent in enumerate(array.shape) if extent is None)
        width = array.values.shape[last_jagged] or None
        settings.update(pad="left" if array.pads_left else True, fill=array.fill, width=width)
        if multiple := _rounding_of(array):
            settings["multiple"] = multiple
    return settings
