"""Takes nests of mappings, sequences and dataclasses apart, and puts them together again.

A "branch" is such a container, and a "leaf" is anything else. A "path" is the keys that lead from
the root to one of them.
"""

import array
import copy
import dataclasses
import sys
from collections import OrderedDict, UserString
from collections.abc import Callable, Iterator, Mapping, MutableMapping, MutableSequence, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from ferry import _ferry

Path = tuple[Any, ...]


class Attribute(str):
    """A key that is the name of a field."""


def name_path(root: str, path: Path) -> str:
    """As Python would write it: tree['state'][0].mean"""
    return root + "".join(f".{key}" if isinstance(key, Attribute) else f"[{key!r}]" for key in path)


# ---- The kinds of branch ----


class _Kind(NamedTuple):
    split: Callable[[Any], tuple[Sequence[Any], list[Any]]]  # into its keys and its items
    join: Callable[[Any, Sequence[Any], list[Any]], Any]  # a new one like it, from those


def _split_mapping(mapping: Any) -> tuple[Sequence[Any], list[Any]]:
    return list(mapping.keys()), list(mapping.values())


def _can_copy(branch: Any, builtin: type) -> bool:
    """A copy of any other class might share the container that holds its items."""
    holds_own_items = isinstance(branch, builtin) or hasattr(branch, "__copy__")
    return holds_own_items and getattr(branch, "__dict__", None) is not branch


def _join_mapping(model: Any, keys: Sequence[Any], items: list[Any]) -> Any:
    pairs = zip(keys, items, strict=True)
    if type(model) is dict:
        return dict(pairs)
    if type(model) is OrderedDict:
        ordered = OrderedDict(pairs)
        vars(ordered).update(vars(model))  # where a state dict keeps its modules' versions
        return ordered
    if isinstance(model, MutableMapping) and _can_copy(model, dict):
        try:
            result = copy.copy(model)
            for key, item in zip(keys, items, strict=True):
                result[key] = item
            if result is not model:
                return result
        except TypeError:  # it is frozen
            pass
    return type(model)(dict(pairs))


def _split_sequence(sequence: Any) -> tuple[Sequence[Any], list[Any]]:
    items = list(sequence)
    return range(len(items)), items


def _join_sequence(model: Any, _: Sequence[Any], items: list[Any]) -> Any:
    if type(model) is list:
        return items
    if not isinstance(model, MutableSequence) or not _can_copy(model, list):
        return type(model)(items)
    result = copy.copy(model)
    result.clear()
    result.extend(items)
    return result


def _split_named_tuple(named: Any) -> tuple[Sequence[Any], list[Any]]:
    return list(map(Attribute, named._fields)), list(named)


def _split_packed_sequence(packed: Any) -> tuple[Sequence[Any], list[Any]]:
    """PyTorch needs its batch sizes to stay on the host."""
    names = [Attribute(name) for name in packed._fields if name != "batch_sizes"]
    return names, [getattr(packed, name) for name in names]


def _join_named_tuple(model: Any, keys: Sequence[Any], items: list[Any]) -> Any:
    return model._replace(**dict(zip(keys, items, strict=True)))


def _split_dataclass(instance: Any) -> tuple[Sequence[Any], list[Any]]:
    """Its fields, and then any other attributes, such as those that __post_init__ sets."""
    declared = [
        field.name for field in dataclasses.fields(instance) if hasattr(instance, field.name)
    ]
    others = [name for name in getattr(instance, "__dict__", ()) if not name.startswith("__")]
    names = dict.fromkeys(declared + others)
    return list(map(Attribute, names)), [getattr(instance, name) for name in names]


def _join_dataclass(model: Any, keys: Sequence[Any], items: list[Any]) -> Any:
    """Its __init__ is not run, as that may change its arguments or want others."""
    result = model.__new__(type(model))
    if hasattr(model, "__dict__"):
        vars(result).update(vars(model))
    for key, item in zip(keys, items, strict=True):
        object.__setattr__(result, str(key), item)
    return result


_MAPPING = _Kind(_split_mapping, _join_mapping)
_SEQUENCE = _Kind(_split_sequence, _join_sequence)
_NAMED_TUPLE = _Kind(_split_named_tuple, _join_named_tuple)
_PACKED_SEQUENCE = _Kind(_split_packed_sequence, _join_named_tuple)
_DATACLASS = _Kind(_split_dataclass, _join_dataclass)

_FLAT_SEQUENCES = (str, bytes, bytearray, memoryview, range, array.array, UserString)


def is_tensor_dict(cls: type) -> bool:
    """It is a leaf, as it would take any item that is put into it back to its own device."""
    return issubclass(cls, getattr(sys.modules.get("tensordict"), "TensorDictBase", ()))


@lru_cache(maxsize=1024)
def _kind_of(cls: type) -> _Kind | None:
    if issubclass(cls, Mapping):
        return None if is_tensor_dict(cls) else _MAPPING
    if dataclasses.is_dataclass(cls):
        return _DATACLASS
    if not issubclass(cls, Sequence) or issubclass(cls, _FLAT_SEQUENCES):
        return None
    if cls is getattr(sys.modules.get("torch"), "Size", None):  # which can hold only integers
        return None
    rnn = sys.modules.get("torch.nn.utils.rnn")
    if rnn and issubclass(cls, rnn.PackedSequence):
        return _PACKED_SEQUENCE
    return _NAMED_TUPLE if issubclass(cls, tuple) and hasattr(cls, "_replace") else _SEQUENCE


# ---- Walking ----


class _Branch(NamedTuple):
    model: Any
    kind: _Kind
    keys: Sequence[Any]
    children: "list[_Branch | None] | None"  # None for a leaf, or for all if all are leaves


def _take_apart(
    tree: Any, leaves: list[Any], kind_of: Callable[[type], _Kind | None]
) -> _Branch | None:
    kind = kind_of(type(tree))
    if not kind:
        leaves.append(tree)
        return None
    keys, items = kind.split(tree)
    if any(map(kind_of, set(map(type, items)))):
        return _Branch(tree, kind, keys, [_take_apart(item, leaves, kind_of) for item in items])
    leaves += items
    return _Branch(tree, kind, keys, None)


def _put_together(branch: _Branch | None, leaves: Iterator[Any]) -> Any:
    if not branch:
        return next(leaves)
    model, kind, keys, children = branch
    if children is None:
        items = list(islice(leaves, len(keys)))
    else:
        items = [_put_together(child, leaves) for child in children]
    try:
        return kind.join(model, keys, items)
    except TypeError as error:
        name = (model if isinstance(model, type) else type(model)).__name__
        raise TypeError(f"a {name} cannot be rebuilt from its items") from error


def _paths(branch: _Branch | None, path: Path) -> list[Path]:
    if not branch:
        return [path]
    if branch.children is None:
        return [(*path, key) for key in branch.keys]
    pairs = zip(branch.keys, branch.children, strict=True)
    return [each for key, child in pairs for each in _paths(child, (*path, key))]


def _items_like(model: Any, keys: Sequence[Any], other: Any, root: str, path: Path) -> list[Any]:
    """What another container has under the model's keys, which must be all that it has."""
    cls: type = type(other)
    kind = _kind_of(cls)
    if not kind:
        expected, found = type(model).__name__, type(other).__name__
        raise TypeError(f"{name_path(root, path)} must be like a {expected}, not a {found}")
    own, items = kind.split(other)
    if isinstance(other, list) and root == "samples" and len(own) != len(keys):
        raise ValueError(
            f"{name_path(root, path)} has length {len(own)}, and the first sample's {len(keys)}; "
            "a list is a row only if it holds nothing but numbers, so make it an array"
        )
    return items if own == keys else _in_order(keys, dict(zip(own, items, strict=True)), root, path)


def _match(branch: _Branch, other: Any, leaves: list[Any], root: str, path: Path) -> None:
    items = _items_like(branch.model, branch.keys, other, root, path)
    if branch.children is None:
        leaves += items
        return
    for key, child, item in zip(branch.keys, branch.children, items, strict=True):
        if child:
            _match(child, item, leaves, root, (*path, key))
        else:
            leaves.append(item)


def _in_order(keys: Sequence[Any], items: dict[Any, Any], root: str, path: Path) -> list[Any]:
    for key in keys:
        if key not in items:
            raise ValueError(f"{name_path(root, (*path, key))} is missing")
    ordered = [items.pop(key) for key in keys]
    for key in items:
        raise ValueError(f"{name_path(root, (*path, key))} matches nothing")
    return ordered


def _columns_of(trees: list[Any], keys: Sequence[Any], path: Path) -> list[list[Any]]:
    """For each key, what every tree has there. The usual kinds need no Python call for each."""
    if columns := _ferry.columns_of(tuple(trees), tuple(keys)):
        return columns
    cls: type = type(trees[0])
    if _kind_of(cls) in (_DATACLASS, _NAMED_TUPLE) and set(map(type, trees)) == {cls}:
        with suppress(AttributeError):  # the slow way says which is missing
            return [list(map(attrgetter(key), trees)) for key in keys]
    rows = [_items_like(trees[0], keys, t, "samples", (n, *path)) for n, t in enumerate(trees)]
    return list(map(list, zip(*rows, strict=True)))


def _take_apart_together(
    trees: list[Any], leaves: list[Any], is_leaf: Callable[[list[Any]], bool], path: Path
) -> _Branch | None:
    cls: type = type(trees[0])
    kind = _kind_of(cls)
    if not kind or is_leaf(trees):
        leaves.append(trees)
        return None
    keys, items = kind.split(trees[0])
    columns = _columns_of(trees, keys, path)
    if not any(map(_kind_of, set(map(type, items)))):
        leaves += columns
        return _Branch(trees[0], kind, keys, None)
    pairs = zip(keys, columns, strict=True)
    children = [_take_apart_together(own, leaves, is_leaf, (*path, key)) for key, own in pairs]
    return _Branch(trees[0], kind, keys, children)


# ---- Leaving the items behind ----


def _mapping_of_class(cls: Any, keys: Sequence[Any], items: list[Any]) -> Any:
    return cls(dict(zip(keys, items, strict=True)))


def _sequence_of_class(cls: Any, _: Sequence[Any], items: list[Any]) -> Any:
    return cls._make(items) if hasattr(cls, "_make") else cls(items)


def _emptied(model: Any) -> Any:
    """One that cannot be emptied is still a model, if a larger one."""
    with suppress(Exception):
        result = copy.copy(model)
        if result is not model:
            result.clear()
            return result
    return model


def _without_items(branch: _Branch | None) -> _Branch | None:
    """A container may check or convert its items, so it is never given stand-ins for them."""
    if not branch:
        return None
    model, kind, keys, children = branch
    builtin = dict if kind is _MAPPING else list
    if kind in (_DATACLASS, _PACKED_SEQUENCE):  # whose fields are set directly
        model = kind.join(model, keys, [None] * len(keys))
    elif isinstance(model, MutableMapping | MutableSequence) and _can_copy(model, builtin):
        model = _emptied(model)
    else:
        join = _mapping_of_class if kind is _MAPPING else _sequence_of_class
        model, kind = type(model), kind._replace(join=join)
    return _Branch(model, kind, keys, children and list(map(_without_items, children)))


_TOO_DEEP = "the tree contains itself, or is nested too deeply"


class Tree:
    """The leaves of a tree in order, and what is needed to make another like it.

    `is_leaf` names classes that are not to be taken apart, such as lists that are rows.
    """

    def __init__(self, tree: Any, is_leaf: Callable[[type], bool] | None = None) -> None:
        self.leaves: list[Any] = []
        kind_of = (lambda cls: None if is_leaf(cls) else _kind_of(cls)) if is_leaf else _kind_of
        try:
            self._root = _take_apart(tree, self.leaves, kind_of)
        except RecursionError:
            raise ValueError(_TOO_DEEP) from None

    @classmethod
    def of_columns(cls, samples: list[Any], is_leaf: Callable[[list[Any]], bool]) -> "Tree":
        """A tree like each of the samples, whose leaves are lists of theirs.

        `is_leaf` is asked about each such list of containers, before they are taken apart.
        """
        self = cls.__new__(cls)
        self.leaves = []
        try:
            self._root = _take_apart_together(samples, self.leaves, is_leaf, ())
        except RecursionError:
            raise ValueError(_TOO_DEEP) from None
        return self

    def without(self, numbers: Sequence[int]) -> "Tree":
        """One to pickle and rebuild elsewhere, which has None for those leaves."""
        other = copy.copy(self)
        other._root, other.leaves = _without_items(self._root), self.leaves.copy()
        for number in numbers:
            other.leaves[number] = None
        return other

    def rebuild(self, leaves: list[Any]) -> Any:
        """New containers of the same classes, around other leaves."""
        return _put_together(self._root, iter(leaves))

    def leaves_of(self, other: Any, root: str) -> list[Any]:
        """What another tree with the same keys has in place of each leaf. Errors call it `root`."""
        if not self._root:
            return [other]
        leaves: list[Any] = []
        _match(self._root, other, leaves, root, ())
        return leaves

    def paths(self) -> list[Path]:
        return _paths(self._root, ())

    def name_leaf(self, root: str, number: int) -> str:
        return name_path(root, self.paths()[number])
