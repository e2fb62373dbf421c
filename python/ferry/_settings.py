"""Keywords whose value is either for every field, or a mapping by field."""

from collections.abc import Mapping, Sequence
from typing import Any

from ferry._tree import Path, name_path


def setting_at(value: Any, path: Path) -> Any:
    for key in path:
        if not isinstance(value, Mapping):
            break
        value = value.get(key)
    return value


def check_keys(name: str, value: Any, paths: Sequence[Path], above: Path = ()) -> None:
    """Refuses a mapping with a key that leads to none of the fields at `paths`."""
    if not isinstance(value, Mapping):
        return
    if above in paths:
        raise TypeError(f"{name_path(name, above)} is a mapping, but there is only one field")
    for key in value:
        own = (*above, key)
        if not any(path[: len(own)] == own for path in paths):
            raise ValueError(f"{name_path(name, own)} names no field")
        check_keys(name, value[key], paths, own)


def name_field(paths: Sequence[Path], number: int) -> str:
    return "field " + ": field ".join(map(repr, paths[number]))
