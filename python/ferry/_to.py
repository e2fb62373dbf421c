"""ferry.to. It sorts a tree's leaves by library, and copies them all in one call."""

import sys
from collections.abc import Sequence
from enum import IntEnum, auto
from functools import lru_cache, partial
from itertools import chain
from operator import attrgetter, is_
from types import GeneratorType
from typing import Any

import numpy as np

from ferry import _ferry
from ferry._copies import NameOf, apart_from, blaming
from ferry._ferry import Array, Tensor
from ferry._fields import field_of_array
from ferry._inputs import form_of
from ferry._makers import Layout, Maker, NumpyMaker, Results, TensorMaker, TorchMaker, pick
from ferry._tree import Tree, is_tensor_dict
from ferry._upload import settings_of, upload_like


class _Leaf(IntEnum):
    TORCH = auto()
    TORCH_CUSTOM = auto()  # only its own `to` can rebuild it
    NUMPY = auto()
    TENSOR = auto()
    ARRAY = auto()
    HOLDER = auto()  # of tensors, which would stay behind unnoticed if it were passed through
    OTHER = auto()


@lru_cache(maxsize=1024)
def _kind_of(cls: type) -> _Leaf:
    torch = sys.modules.get("torch")
    if torch and cls in (torch.Tensor, torch.nn.Parameter):
        return _Leaf.TORCH
    if (torch and issubclass(cls, torch.Tensor)) or is_tensor_dict(cls):
        return _Leaf.TORCH_CUSTOM
    if cls is GeneratorType or (torch and issubclass(cls, torch.nn.Module | torch.optim.Optimizer)):
        return _Leaf.HOLDER
    if issubclass(cls, np.ndarray):
        return _Leaf.NUMPY
    return _Leaf.TENSOR if cls is Tensor else _Leaf.ARRAY if cls is Array else _Leaf.OTHER


def _refuse_holder(leaf: Any, name: str) -> None:
    cls: type = type(leaf)
    if _kind_of(cls) is _Leaf.HOLDER:
        remedy = "a list of its items" if cls is GeneratorType else "its state_dict()"
        raise TypeError(f"{name}: {cls.__name__} is not a tree of tensors; pass {remedy}")


def _sort_leaves(leaves: list[Any], name_of: NameOf) -> dict[_Leaf, Sequence[int]]:
    """The numbers of the leaves that move, by their kind."""
    kinds = {cls: _kind_of(cls) for cls in set(map(type, leaves))}
    present = dict.fromkeys(kinds.values())
    numbers: dict[_Leaf, Sequence[int]] = {
        kind: [number for number, leaf in enumerate(leaves) if kinds[type(leaf)] is kind]
        if len(present) > 1
        else range(len(leaves))
        for kind in present
        if kind is not _Leaf.OTHER
    }
    for number in numbers.get(_Leaf.HOLDER, ()):
        _refuse_holder(leaves[number], name_of(number))
    if _Leaf.NUMPY in numbers:  # arrays of objects, strings and times are not for a GPU
        numeric = [n for n in numbers[_Leaf.NUMPY] if leaves[n].dtype.kind not in "OUSTMm"]
        numbers[_Leaf.NUMPY] = numeric
    return numbers


def _may_have_tangents() -> bool:
    """Within forward-mode differentiation, which only PyTorch's own copies follow."""
    return getattr(sys.modules.get("torch.autograd.forward_ad"), "_current_level", -1) >= 0


def _records_gradients(tensors: Sequence[Any]) -> bool:
    is_needed = any(map(attrgetter("requires_grad"), tensors))
    return is_needed and bool(sys.modules["torch"].is_grad_enabled())


# ---- Into new arrays ----


def _copy_of_array(array: Array, device: str) -> Array:
    copy: Array = upload_like(array, settings_of(array), device)
    return copy


class _Move:
    def __init__(self, leaves: list[Any], device: object, copy: bool, name_of: NameOf) -> None:
        self.leaves, self.copy, self.name_of = leaves, copy, name_of
        self.device = _ferry.resolve_device(device)
        self.gives_numpy = device is not None and self.device == "cpu"
        self.results = Results(leaves)
        self.moved_alone: dict[int, Any] = {}

    def _move_alone(self, number: int) -> None:
        """For what Ferry cannot copy as one block, such as a sparse tensor."""
        leaf = self.leaves[number]
        if id(leaf) not in self.moved_alone:
            with blaming(self.name_of, number):
                self.moved_alone[id(leaf)] = self._copy_of(leaf)
        self.results.made[number] = self.moved_alone[id(leaf)]

    def _copy_of(self, leaf: Any) -> Any:
        if isinstance(leaf, Array):
            stays = leaf.device == self.device and not self.copy
            return leaf if stays else _copy_of_array(leaf, self.device)
        if isinstance(leaf, np.ndarray | Tensor):
            if self.gives_numpy and isinstance(leaf, np.ndarray):
                return leaf.copy() if self.copy else leaf
            Layout.of(leaf)  # which says what is wrong with it
        moved = leaf.to(self.device)
        return moved.clone() if self.copy and str(leaf.device or "cpu") == self.device else moved

    def _plan(self, numbers: Sequence[int], maker: Maker, may_stay: bool) -> None:
        home = self.device if may_stay and not self.copy else None
        unread, settled, overlaps = _ferry.survey(pick(self.leaves, numbers), home)
        for at in unread:
            self._move_alone(numbers[at])
        groups = [[numbers[at] for at in group] for group in overlaps]
        if left_out := {*unread, *settled}:
            numbers = [number for at, number in enumerate(numbers) if at not in left_out]
        self.results.make(maker, numbers, groups)

    def _connect_gradients(self, numbers: Sequence[int]) -> None:
        from ferry._autograd import Moved

        connected = self.moved_alone.copy()
        for number in numbers:
            source, result = self.leaves[number], self.results.made[number]
            if source.requires_grad and result is not source:
                if id(source) not in connected:
                    connected[id(source)] = Moved.apply(source, [result])
                self.results.made[number] = connected[id(source)]

    def run(self) -> list[Any]:
        sorted_leaves = _sort_leaves(self.leaves, self.name_of)
        for kind, numbers in sorted_leaves.items():
            if kind is _Leaf.TORCH and not _may_have_tangents():
                self._plan(numbers, TorchMaker(self.device), may_stay=True)
            elif kind in (_Leaf.NUMPY, _Leaf.TENSOR):
                maker = NumpyMaker() if self.gives_numpy else TensorMaker(self.device)
                self._plan(numbers, maker, may_stay=self.gives_numpy == (kind is _Leaf.NUMPY))
            else:
                for number in numbers:
                    self._move_alone(number)
        copied = self.results.to_copy
        targets, sources = pick(self.results.made, copied), pick(self.leaves, copied)
        name_of = partial(_name_among, self.name_of, copied)
        _ferry.copy_all(targets, sources, name_of, is_surveyed=True, is_new=True)
        tensors = sorted_leaves.get(_Leaf.TORCH, ())
        if _records_gradients(pick(self.leaves, tensors)):
            self._connect_gradients(tensors)
        return self.results.made


def _name_among(name_of: NameOf, numbers: Sequence[int], at: int) -> str:
    return name_of(numbers[at])


# ---- Into existing arrays ----


def _refuse_gradients(leaves: list[Any], tensors: Sequence[int], name_of: NameOf) -> None:
    if _records_gradients(pick(leaves, tensors)):
        first = next(number for number in tensors if leaves[number].requires_grad)
        raise RuntimeError(
            f"{name_of(first)} requires gradients, which cannot flow through out; "
            "detach it, or use torch.no_grad()"
        )


def _write(leaves: list[Any], outs: list[Any], device: object, name_of: NameOf) -> list[Any]:
    place = None if device is None else _ferry.resolve_device(device)
    groups = _sort_leaves(leaves, name_of)
    arrays = groups.pop(_Leaf.ARRAY, ())
    alone: list[int] = []
    tensors = [*groups.get(_Leaf.TORCH, ()), *groups.get(_Leaf.TORCH_CUSTOM, ())]
    _refuse_gradients(leaves, tensors, name_of)
    numbers = sorted(chain(*groups.values()))
    unread, settled, _ = _ferry.survey(pick(leaves, numbers), place)
    if unread or _may_have_tangents():  # PyTorch writes what Ferry cannot, such as sparse tensors
        left = tensors if _may_have_tangents() else {numbers[at] for at in unread} & {*tensors}
        alone = sorted(number for number in left if hasattr(outs[number], "copy_"))
        numbers = sorted(set(numbers).difference(alone))
    for number in chain(arrays, alone):
        with blaming(name_of, number):
            _check_alone(outs[number], leaves[number], place)
    targets, sources = pick(outs, numbers), pick(leaves, numbers)
    if settled or not place:
        sources = apart_from((*targets, *(outs[number].values for number in arrays)), sources)
    name_pair = partial(_name_among, name_of, numbers)
    copy = partial(
        _ferry.copy_all, targets, sources, name_pair, device=place, is_surveyed=not unread
    )
    if arrays:
        copy(only_checks=True)
        _write_arrays(
            pick(outs, arrays), pick(leaves, arrays), partial(_name_among, name_of, arrays)
        )
    copy()
    for number in alone:
        with blaming(name_of, number):
            outs[number].copy_(leaves[number])
    results = leaves.copy()
    for number in chain(numbers, arrays, alone):
        results[number] = outs[number]
    return results


def _has_shape_for(target: Any, source: Any) -> bool:
    """A copy of an Array is jagged in any fixed list above its rows."""
    shapes = [source.shape]
    if isinstance(source, Array):
        depth = form_of(source).depth
        shapes.append((len(source), *[None] * (depth - 1), *source.shape[depth:]))
    return target.shape in shapes


def _check_alone(target: Any, source: Any, place: str | None) -> None:
    if isinstance(source, Array) and not isinstance(target, Array):
        raise TypeError(f"out must be an Array, not {type(target).__name__}")
    if place and str(target.device) != place:
        raise ValueError(f"out is on {target.device}, not on {place}")
    if target.dtype != source.dtype:
        raise TypeError(f"out has dtype {target.dtype}, but the data has dtype {source.dtype}")
    if not _has_shape_for(target, source):
        shapes = tuple(target.shape), tuple(source.shape)
        raise ValueError("out has shape {}, but the data has shape {}".format(*shapes))


def _write_arrays(targets: Sequence[Array], sources: Sequence[Array], name_of: NameOf) -> None:
    """One upload for each device, so that all its Arrays are checked before any is written."""
    written = set(map(id, targets))
    fields = [
        field_of_array(_copy_of_array(source, source.device) if id(source) in written else source)
        for source in sources
    ]
    for device in dict.fromkeys(target.device for target in targets):
        own = [at for at, target in enumerate(targets) if target.device == device]
        refreshes = tuple(fields[at]._replace(out=targets[at]) for at in own)
        _ferry.upload_all(refreshes, partial(_name_among, name_of, own), None, None)


def _leaves_of_out(whole: Tree, out: Any) -> list[Any]:
    _refuse_holder(out, "out")
    try:
        return whole.leaves_of(out, "out")
    except ValueError as error:
        if "['state'][" in str(error):
            error.args = (
                f"{error}; an optimiser has no state before its first step, so save it then "
                "without out, and restore it with load_state_dict",
            )
        raise


def to(tree: Any, device: object, out: Any = None, *, copy: bool = False) -> Any:
    """Moves every tensor and array in a tree to a device, in one transfer.

    The tree is any nest of mappings, sequences, named tuples and dataclasses, and the result is one
    like it. PyTorch tensors stay PyTorch tensors. NumPy arrays go to a GPU as ferry.Tensor, which
    comes to "cpu" as NumPy. Other leaves pass through, and tied weights stay tied.

    What is on the device already stays as it is, unless `copy` is true. With `out`, a tree with the
    same keys, the elements are written into its tensors and arrays. Keep the result even then, as
    only it has the tree's other leaves, such as a learning rate.
    """
    whole = Tree(tree)
    name_of = partial(whole.name_leaf, "tree")
    if out is None:
        return whole.rebuild(_Move(whole.leaves, device, copy, name_of).run())
    outs = _leaves_of_out(whole, out)
    results = _write(whole.leaves, outs, device, name_of)
    return out if all(map(is_, results, outs)) else whole.rebuild(results)
