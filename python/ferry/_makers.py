"""Makes the empty results of ferry.to for each library, shared as their sources are."""

import sys
from collections.abc import Sequence
from importlib import import_module
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

import numpy as np

from ferry import _ferry


def pick(items: Sequence[Any], numbers: Sequence[int]) -> tuple[Any, ...]:
    return itemgetter(*numbers)(items) if len(numbers) > 1 else tuple(items[n] for n in numbers)


class Layout(NamedTuple):
    """Where an array's elements lie. Its span is from `low` up to `end`."""

    device: str
    first: int
    low: int
    end: int
    element_bytes: int
    shape: tuple[int, ...]
    step_bytes: tuple[int, ...]

    @classmethod
    def of(cls, data: Any) -> "Layout":
        return cls._make(_ferry.layout_of(data, False))

    @property
    def bytes(self) -> int:
        return self.element_bytes * prod(self.shape)

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(step // self.element_bytes for step in self.step_bytes)

    @property
    def is_plain(self) -> bool:
        """Whether any library can have such a view: aligned, forwards, and with no repeats."""
        if any(n < 0 or n % self.element_bytes for n in (self.first, *self.step_bytes)):
            return False
        reach = self.element_bytes
        for step, extent in sorted(zip(self.step_bytes, self.shape, strict=True)):
            if extent > 1 and step < reach:
                return False
            reach += (extent - 1) * step
        return True


class Maker(Protocol):
    def empty_like(self, sources: Sequence[Any]) -> list[Any]: ...

    def alias(self, result: Any) -> Any:
        """Another object over the same elements."""

    def allocate(self, size: int) -> Any: ...

    def view(self, memory: Any, offset: int, source: Any, layout: Layout) -> Any:
        """With the source's dtype and layout, `offset` bytes into what `allocate` gave."""


class TorchMaker:
    """Each tensor has a storage of its own, so that saving one saves no other.

    The memory is from PyTorch's allocator, except for hundreds of small tensors on a GPU, where
    that would take twice as long as the transfer. Those lie in Ferry's slabs. Slabs of PyTorch's
    would be unsafe, as record_stream ignores a tensor that is made over them.
    """

    def __init__(self, device: str) -> None:
        self.torch = sys.modules["torch"]
        self.device = device

    def uses_slabs(self) -> bool:
        return self.device != "cpu"

    def empty_like(self, sources: Sequence[Any]) -> list[Any]:
        empty_like, device = self.torch.empty_like, self.torch.device(self.device)
        made: list[Any] = [None] * len(sources)
        if self.uses_slabs():
            made = _ferry.empty_in_slabs(tuple(sources), self.device, True)
        pairs = zip(made, sources, strict=True)
        return [empty_like(old, device=device) if new is None else new for new, old in pairs]

    def alias(self, result: Any) -> Any:
        return result.detach()

    def allocate(self, size: int) -> Any:
        return self.torch.empty(size, dtype=self.torch.uint8, device=self.device).untyped_storage()

    def view(self, memory: Any, offset: int, source: Any, layout: Layout) -> Any:
        empty = self.torch.empty(0, dtype=source.dtype, device=self.device)
        return empty.set_(memory, offset // layout.element_bytes, layout.shape, layout.strides)


class NumpyMaker:
    @staticmethod
    def _dtype(source: Any) -> Any:
        if isinstance(source.dtype, np.dtype):
            return source.dtype
        return import_module("ml_dtypes").bfloat16  # NumPy has none of its own

    def empty_like(self, sources: Sequence[Any]) -> list[Any]:
        return [np.empty(source.shape, self._dtype(source)) for source in sources]

    def alias(self, result: Any) -> Any:
        return result.view()

    def allocate(self, size: int) -> Any:
        return np.empty(size, np.uint8)

    def view(self, memory: Any, offset: int, source: Any, layout: Layout) -> Any:
        return np.ndarray(layout.shape, self._dtype(source), memory, offset, layout.step_bytes)


class TensorMaker:
    def __init__(self, device: str) -> None:
        self.device = device

    def empty_like(self, sources: Sequence[Any]) -> list[Any]:
        return _ferry.empty_in_slabs(tuple(sources), self.device, False)

    def alias(self, result: Any) -> Any:
        return result

    def allocate(self, size: int) -> Any:
        return _ferry.allocate(size, self.device)

    def view(self, memory: Any, offset: int, source: Any, layout: Layout) -> Any:
        return _ferry.view(memory, offset, source.dtype, layout.shape, layout.strides)


class Results:
    """A result for each source, which starts as the source itself. Both are known by number."""

    def __init__(self, sources: list[Any]) -> None:
        self.sources = sources
        self.made = sources.copy()
        self.to_copy: list[int] = []

    def make(self, maker: Maker, numbers: Sequence[int], overlaps: list[list[int]]) -> None:
        """`overlaps` are the groups of `numbers` whose spans overlap."""
        repeats: dict[int, int] = {}  # to the first source that is the same view
        for group in overlaps:
            views: dict[tuple[Layout, Any], int] = {}
            for number in group:
                source = self.sources[number]
                first = views.setdefault((Layout.of(source), source.dtype), number)
                if first != number:
                    repeats[number] = first
            self._share(maker, [(n, layout) for (layout, _), n in views.items() if layout.is_plain])
        if overlaps:
            numbers = [n for n in numbers if self.made[n] is self.sources[n] and n not in repeats]
        separate = maker.empty_like(pick(self.sources, numbers))
        for number, result in zip(numbers, separate, strict=True):
            self.made[number] = result
        self.to_copy += numbers
        aliases = {id(self.sources[first]): self.made[first] for first in repeats.values()}
        for number, first in repeats.items():
            identity = id(self.sources[number])
            if identity not in aliases:
                aliases[identity] = maker.alias(self.made[first])
            self.made[number] = aliases[identity]

    def _share(self, maker: Maker, views: list[tuple[int, Layout]]) -> None:
        """Makes them views of one block, if that is smaller than separate copies would be.

        Then they must have elements in common. Two columns of a large matrix have none, and should
        not bring the matrix along.
        """
        low = min((layout.low for _, layout in views), default=0)
        end = max((layout.end for _, layout in views), default=0)
        if len(views) < 2 or end - low >= sum(layout.bytes for _, layout in views):
            return
        low -= low % max(layout.element_bytes for _, layout in views)
        memory = maker.allocate(end - low)
        filled = low  # each byte from the present view's start up to here has been copied
        for number, layout in sorted(views, key=lambda view: (view[1].low, -view[1].end)):
            source = self.sources[number]
            self.made[number] = maker.view(memory, layout.first - low, source, layout)
            if layout.end > filled:
                self.to_copy.append(number)
                if layout.end - layout.low == layout.bytes:
                    filled = layout.end
