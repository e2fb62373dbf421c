"""Turns the keywords of ferry.collate into what the extension needs for each field and extra."""

from collections.abc import Mapping, Sequence
from functools import partial
from operator import index
from typing import Any, NamedTuple

from ferry._copies import NameOf, blaming
from ferry._fields import Collation, Field
from ferry._settings import check_keys, name_field, setting_at
from ferry._tree import Path


class Settings(NamedTuple):
    """The keywords. All but the last may be mappings by field."""

    pad: Any = None
    width: Any = None
    multiple: Any = None
    truncate: Any = None
    fill: Any = None
    dtype: Any = None
    ragged: Any = None
    cat: Any = None
    shift: Any = None
    offsets32: Any = None
    extras: Any = None


# The number of each kind in the core's ferry_extra_kind, and its usual dtype.
_EXTRA_KINDS = {
    "mask": (0, "bool"),
    "positions": (1, "int64"),
    "sample_index": (2, "int64"),
    "lengths": (3, "int64"),
    "offsets": (4, "int64"),
    "cu_seqlens": (4, "int32"),
    "longest": (5, None),
    "shapes": (6, "int64"),
}
SHAPES_KIND = _EXTRA_KINDS["shapes"][0]

_LARGEST_SIZE = 1 << 48


class _Extra(NamedTuple):
    """The extension reads it by position, in upload.c."""

    kind: int
    field: int
    dtype: object


class Plan(NamedTuple):
    fields: list[Field]  # with no rows yet
    extras: tuple[_Extra, ...]
    name_of: NameOf | None


def _number_of(name: str, field: Any, paths: Sequence[Path]) -> int:
    path = field if isinstance(field, tuple) else (field,)
    if path not in paths:
        raise ValueError(f"{name} is {field!r}, which names no field")
    return paths.index(path)


def _read_extra(name: Any, request: Any, paths: Sequence[Path]) -> _Extra:
    """A request is (kind, field) or (kind, field, dtype). Samples that are bare rows have ()."""
    label = f"extras[{name!r}]"
    if not isinstance(request, tuple | list) or len(request) not in (2, 3):
        raise TypeError(f"{label} must be (kind, field) or (kind, field, dtype), not {request!r}")
    if request[0] not in _EXTRA_KINDS:
        raise ValueError(f"{label} asks for {request[0]!r}; the kinds are {[*_EXTRA_KINDS]}")
    kind, dtype = _EXTRA_KINDS[request[0]]
    field = _number_of(f"the field of {label}", request[1], paths)
    return _Extra(kind, field, dtype if len(request) == 2 or request[2] is None else request[2])


def _integer(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not least <= index(value) <= _LARGEST_SIZE:
        raise ValueError(f"{name} must be {least} to 2^48, not {value}")
    return index(value)


def _entries_to_keep(own: Settings) -> int:
    if own.truncate is None or own.truncate is False:
        return 0
    if own.truncate is True and own.width is None:
        raise ValueError("truncate=True needs a width; or give the length to truncate to")
    if own.truncate is True:
        return _integer("width", own.width, 1)
    if not _integer("truncate", own.truncate, -_LARGEST_SIZE):
        raise ValueError("truncate must not be 0")
    return index(own.truncate)


def _pads(own: Settings) -> bool:
    is_side = isinstance(own.pad, str) and own.pad in ("left", "right")
    if not (is_side or own.pad is None or isinstance(own.pad, bool)):
        raise ValueError(f"pad must be True, False, 'left' or 'right', not {own.pad!r}")
    return bool(own.pad) or own.width is not None or own.multiple is not None


def _settings_at(settings: Settings, path: Path) -> Settings:
    """Of padding and concatenating, the one that names the field wins over one for all fields."""
    own = Settings(*(setting_at(value, path) for value in settings[:-1]))
    if own.cat is None or not _pads(own):
        return own
    names_padding = _pads(
        Settings(
            *(
                v if isinstance(all_, Mapping) else None
                for v, all_ in zip(own, settings, strict=True)
            )
        )
    )
    if names_padding == isinstance(settings.cat, Mapping):
        raise ValueError("it cannot be both padded and concatenated")
    if names_padding:
        return own._replace(cat=None)
    return own._replace(
        pad=None,
        width=None,
        multiple=None,
        truncate=own.width if own.truncate is True else own.truncate,
    )


def _plan_field(own: Settings, counted: int, is_measured: bool) -> Field:
    """`is_measured` says that an extra or a shift needs its lengths."""
    ragged = own.ragged if own.cat is None else _integer("cat", own.cat, 0)
    multiple = 0 if own.multiple is None else _integer("multiple", own.multiple, 1)
    kept = _entries_to_keep(own)
    needs_axes = is_measured or counted >= 0 or bool(own.width or multiple or kept)
    pads = _pads(own)
    collation = Collation(
        multiple,
        kept,
        counted,
        own.pad == "left",
        own.cat is not None,
        pads or needs_axes,
        needs_axes,
    )
    return Field(
        None,
        pads,
        own.width,
        own.fill,
        own.dtype,
        ragged,
        own.offsets32,
        is_one_of_many=True,
        collation=collation,
    )


def make_plan(settings: Settings, paths: Sequence[Path]) -> Plan:
    for name, value in zip(Settings._fields[:-1], settings, strict=False):
        check_keys(name, value, paths)
    if settings.extras is not None and not isinstance(settings.extras, Mapping):
        raise TypeError(f"extras must be a mapping from names, not {settings.extras!r}")
    if settings.shift is not None and not isinstance(settings.shift, Mapping):
        raise TypeError("shift must be a mapping, such as {'edge_index': 'x'}")
    extras = tuple(_read_extra(*pair, paths) for pair in (settings.extras or {}).items())
    shifts = [setting_at(settings.shift, path) for path in paths]
    counted = [-1 if by is None else _number_of("a shift", by, paths) for by in shifts]
    measured = {*counted, *(extra.field for extra in extras if extra.kind != SHAPES_KIND)}
    name_of = partial(name_field, paths) if any(paths) else None
    fields = []
    for number, path in enumerate(paths):
        with blaming(name_of, number):
            own = _settings_at(settings, path)
            fields.append(_plan_field(own, counted[number], number in measured))
    if settings.fill is not None and not any(field.pad for field in fields):
        raise ValueError("fill needs pad, width or multiple")
    return Plan(fields, extras, name_of)
