"""PyTorch's DataLoader, yielding batches that are on the GPU already.

loader = ferry.torch.DataLoader(dataset, batch_size=32, num_workers=4, pad=True)
"""

import copy
import traceback
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
from torch.utils.data import default_collate
from typing_extensions import TypeVar  # which PyTorch requires

from ferry import _ferry
from ferry._batches import Batcher, Uploaded, to_tensor
from ferry._collate import assemble, upload_samples
from ferry._packets import Inbox, Outbox
from ferry._plan import Settings
from ferry._samples import refuse_table

__all__ = ["DataLoader", "collate"]

_Sample_co = TypeVar("_Sample_co", covariant=True, default=Any)


def collate(
    samples: Iterable[Any], *, device: object = None, stream: object = None, **settings: Any
) -> Any:
    """ferry.collate, with a PyTorch tensor in place of each Array, as the DataLoader yields."""
    own = Settings(**settings)
    tree, numbers, results = upload_samples(samples, own, device, stream)
    return assemble(tree, numbers, list(map(to_tensor, results)), own.extras)


class _Prefetcher:
    """Keeps one batch ahead of the loop, which a thread uploads while the step runs.

    Only the loop's thread advances PyTorch's iterator. So samplers, timeouts and Ctrl-C work as
    they do there, and the other thread never waits for a worker.
    """

    def __init__(
        self, packets: Any, inbox: Inbox, batcher: Batcher, device: str, stream: object
    ) -> None:
        self._packets, self._batcher = packets, batcher
        self._inbox: Inbox | None = inbox  # None once the last batch has been taken
        self._device, self._stream = device, stream
        self._thread = ThreadPoolExecutor(1, "ferry-upload")
        self._ahead: list[Future[Uploaded] | Exception] = []

    def __iter__(self) -> "_Prefetcher":
        return self

    def __len__(self) -> int:
        return len(self._packets)

    def _fetch(self) -> Future[Uploaded] | Exception:
        """An error is kept until its batch's turn, and so is the end."""
        try:
            packet = next(self._packets)
        except Exception as error:
            return _without_frames(error)
        return self._thread.submit(self._batcher.upload_packet, packet, self._device, self._stream)

    def _take(self) -> Any:
        if not self._inbox:
            raise StopIteration
        if not self._ahead:
            self._ahead.append(self._fetch())
        if isinstance(self._ahead[0], Future) and len(self._ahead) == 1:
            self._ahead.append(self._fetch())
        turn = self._ahead.pop(0)
        if isinstance(turn, StopIteration):
            self._inbox = None
            self._thread.shutdown()
        if isinstance(turn, Exception):
            raise turn
        return self._batcher.finish(turn.result(), self._device)

    def __next__(self) -> Any:
        """An error that the program keeps must not keep the workers alive through its frames."""
        try:
            return self._take()
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)
            del self
            raise


def _without_frames(error: Exception) -> Exception:
    """Its frames lead back to the iterator that keeps it, which would then outlive its loop."""
    if hasattr(error, "add_note") and not isinstance(error, StopIteration):
        frames = "".join(traceback.format_tb(error.__traceback__, limit=-3))
        error.add_note(f"It was raised while the batch was being fetched, at:\n{frames}")
    cause: BaseException | None = error
    while cause and cause.__traceback__:
        cause = cause.with_traceback(None).__cause__
    return error


class DataLoader(torch.utils.data.DataLoader[_Sample_co]):  # type: ignore[misc]
    """Takes the arguments of PyTorch's DataLoader, and the keywords of ferry.collate.

    Each batch has a sample's structure, with tensors on `device`: by default the current GPU. A
    ragged field that is not padded or concatenated is a jagged nested tensor. With a `collate_fn`,
    the batch is what that returns, moved to the device. `pin_memory` has no effect.
    """

    def __init__(
        self, *arguments: Any, device: object = None, stream: object = None, **keywords: Any
    ) -> None:
        given = {name: keywords.pop(name) for name in Settings._fields if name in keywords}
        super().__init__(*arguments, **keywords)
        refuse_table(self.dataset)
        self.device, self.stream = device, stream
        self._settings = Settings(**given)
        self._inbox: Inbox | None = None  # of persistent workers
        self._streams: dict[str, Any] = {}
        self._batcher()

    def _batcher(self) -> Batcher:
        if self.collate_fn is default_collate and self.batch_sampler is not None:
            return Batcher(self._settings, None)
        for name, value in self._settings._asdict().items():
            if value is not None:
                raise ValueError(f"{name} cannot go with a collate_fn or with batch_size=None")
        return Batcher(self._settings, self.collate_fn)

    def _iterate_with(self, collate_fn: Any) -> Any:
        """PyTorch's iterator is made from a copy, as other threads may be using the loader."""
        stand_in = copy.copy(self)
        stand_in.collate_fn, stand_in.pin_memory = collate_fn, False
        iterator = super(DataLoader, stand_in).__iter__()
        self._iterator: Any = stand_in._iterator  # where PyTorch keeps persistent workers
        return iterator

    def _stream_on(self, device: str) -> Any:
        """Its priority lets the kernel that pads a batch in between those of the step."""
        if device == "cpu" or self.stream is not None:
            return self.stream
        if device not in self._streams:
            self._streams[device] = torch.cuda.Stream(device, priority=-1).cuda_stream
        return self._streams[device]

    def __iter__(self) -> Iterator[Any]:
        device, batcher = _ferry.resolve_device(self.device), self._batcher()
        if not self.num_workers:
            batches: Iterator[Any] = self._iterate_with(partial(batcher.load, device, self.stream))
            return batches
        inbox = self._inbox or Inbox()
        if self.persistent_workers:
            self._inbox = inbox
        packets = self._iterate_with(partial(batcher.pack, Outbox(inbox)))
        return _Prefetcher(packets, inbox, batcher, device, self._stream_on(device))
