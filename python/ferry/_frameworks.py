"""Makes Ferry a guest of PyTorch or CuPy, whose memory it borrows and whose stream it follows.

Neither is imported here. The extension calls the functions at the end, some from any thread.
"""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any, Literal

# The address of some memory, its owner, and what to call with the owner when it is given back.
Loan = tuple[int, Any, Callable[[Any], object]]


def _drop(_: Any) -> None:
    """For an owner that frees its memory when it ends."""


class _PyTorch:
    # torch.cuda.Stream() hands out this many streams in turn.
    POOL_STREAMS = 32

    def __init__(self) -> None:
        self.torch = import_module("torch")
        self.cuda = self.torch.cuda
        self.has_gpu: bool = self.cuda.is_available() and not self.torch.version.hip
        self.pools: dict[int, list[int]] = {}
        self.raw_stream = getattr(self.torch._C, "_cuda_getCurrentRawStream", None)

    def device(self) -> int:
        return int(self.cuda.current_device())

    def stream(self, device: int) -> int:
        if self.raw_stream and self.cuda.is_initialized():  # it makes no object, and is quicker
            return int(self.raw_stream(device))
        return int(self.cuda.current_stream(device).cuda_stream)

    def allocate(self, size: int, device: int, stream: int) -> Loan:
        try:
            address = self.cuda.caching_allocator_alloc(size, device, stream)
        except self.cuda.OutOfMemoryError:
            return self._allocate_in_current_stream(size, device, stream)
        return address, address, self.cuda.caching_allocator_delete

    def _allocate_in_current_stream(self, size: int, device: int, stream: int) -> Loan:
        """The unused part of a block that PyTorch has split serves only that block's stream."""
        try:
            tensor = self.torch.empty(size, dtype=self.torch.uint8, device=f"cuda:{device}")
        except self.cuda.OutOfMemoryError:
            raise MemoryError from None
        self.cuda.current_stream(device).synchronize()
        tensor.record_stream(self.cuda.ExternalStream(stream, device))
        return tensor.data_ptr(), tensor, _drop

    def make_room(self) -> None:
        self.cuda.empty_cache()

    def capturable_streams(self, device: int) -> list[int]:
        """Another thread's capture is in that thread's current stream, which is one of the pool."""
        if not self.cuda.is_initialized():
            return []
        if device not in self.pools:
            streams = [self.cuda.Stream(device) for _ in range(self.POOL_STREAMS)]
            self.pools[device] = [stream.cuda_stream for stream in streams]
        return [self.stream(device), *self.pools[device]]


class _CuPy:
    def __init__(self) -> None:
        self.cupy = import_module("cupy")
        self.cuda = self.cupy.cuda
        self.has_gpu: bool = self.cuda.is_available() and not self.cuda.runtime.is_hip

    def device(self) -> int:
        return int(self.cuda.runtime.getDevice())

    def stream(self, device: int) -> int:
        return int(self.cuda.get_current_stream(device).ptr)

    def _wrap(self, stream: int) -> Any:
        if not hasattr(self.cuda.Stream, "from_external"):  # before CuPy 14
            return self.cuda.ExternalStream(stream)
        return self.cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, stream)))

    def allocate(self, size: int, device: int, stream: int) -> Loan:
        with self.cuda.Device(device), self._wrap(stream):
            memory = self.cuda.alloc(size)
        return memory.ptr, memory, _drop

    def make_room(self) -> None:
        self.cupy.get_default_memory_pool().free_all_blocks()

    def capturable_streams(self, device: int) -> list[int]:
        return [self.stream(device)]


_CLASSES: dict[str, type[_PyTorch | _CuPy]] = {"torch": _PyTorch, "cupy": _CuPy}
_candidates = tuple(_CLASSES)


@cache
def _framework(name: str) -> _PyTorch | _CuPy:
    return _CLASSES[name]()


def _imported() -> list[_PyTorch | _CuPy]:
    return [_framework(n) for n in _CLASSES if sys.modules.get(n) and _framework(n).has_gpu]


def _chosen() -> _PyTorch | _CuPy | None:
    for name in _candidates:
        if sys.modules.get(name) and (framework := _framework(name)).has_gpu:
            return framework
    return None


def set_framework(name: Literal["auto", "torch", "cupy"] | None) -> None:
    """Chooses whose allocator, current device and current stream Ferry uses from now on.

    The default, "auto", is PyTorch if the program has imported it, or else CuPy if it has imported
    that. With None, Ferry keeps a pool of its own.
    """
    global _candidates
    if name not in ("auto", *_CLASSES, None):
        raise ValueError(f"the framework must be 'auto', 'torch', 'cupy' or None, not {name!r}")
    if name in _CLASSES:
        import_module(name)
    _candidates = tuple(each for each in _CLASSES if name in ("auto", each))


# ---- What the extension calls ----


def current_place(device: int) -> tuple[int, int, bool] | None:
    """The device, or for -1 the current one; its current stream; and whether that is PyTorch's."""
    framework = _chosen()
    if not framework:
        return None
    if device < 0:
        device = framework.device()
    return device, framework.stream(device), type(framework) is _PyTorch


def torch_stream(device: int) -> int:
    return _framework("torch").stream(device)


def allocate(size: int, device: int, stream: int) -> Loan | None:
    framework = _chosen()
    return framework.allocate(size, device, stream) if framework else None


def make_room() -> None:
    for framework in _imported():
        framework.make_room()


def capturable_streams(device: int) -> list[int]:
    return [stream for each in _imported() for stream in each.capturable_streams(device)]
