"""The three stages of a batch in ferry.torch.DataLoader: packing, uploading and making tensors.

A worker packs it, a thread of the main process uploads it, and the loop's own thread makes the
tensors. With no workers, the loop's thread uploads the samples where they lie.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from ferry._collate import assemble, plan_for, upload_planned, with_rows
from ferry._ferry import Array
from ferry._packets import Outbox, Packet
from ferry._plan import Plan, Settings
from ferry._samples import Columns, read_samples
from ferry._tree import Tree

# A finished batch travels as a list of one sample, whose fields stack.
_AS_THEY_ARE = Settings(ragged=())

_ARRAY_DTYPES = {
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
}
_MOST_DIMENSIONS = 7


def _can_be_field(leaf: Any) -> bool:
    if type(leaf) is not torch.Tensor or leaf.layout != torch.strided or leaf.is_nested:
        return False
    is_plain = leaf.dtype in _ARRAY_DTYPES and leaf.dim() <= _MOST_DIMENSIONS
    return is_plain and leaf.is_cpu and not leaf.requires_grad


def to_tensor(result: Any) -> Any:
    """Packed blocks that no nested tensor can describe give their flat values."""
    if not isinstance(result, Array):
        return result
    if result.fill is None and None in result.shape[2:]:
        return result.values.to_torch()
    return result.to_torch()


class Uploaded(NamedTuple):
    tree: Tree
    numbers: list[int]
    results: list[Any]


class Batcher:
    """How a loader's batches are made: by the settings, or else by the program's `collate_fn`."""

    def __init__(self, settings: Settings, collate_fn: Callable[[Any], Any] | None) -> None:
        self.settings = _AS_THEY_ARE if collate_fn else settings
        self.collate_fn = collate_fn

    def _read(self, samples: Any) -> tuple[Columns, Plan]:
        if self.collate_fn:
            tree = Tree(self.collate_fn(samples))
            numbers = [number for number, leaf in enumerate(tree.leaves) if _can_be_field(leaf)]
            columns = Columns(tree, numbers, [[tree.leaves[number]] for number in numbers])
        else:
            columns = read_samples(samples)
        return columns, plan_for(self.settings, columns.tree, columns.numbers)

    def pack(self, outbox: Outbox, samples: Any) -> object:
        (tree, numbers, rows), plan = self._read(samples)
        return outbox.send(with_rows(plan, rows), plan.name_of, (tree.without(numbers), numbers))

    def upload_packet(self, packet: Packet, device: str, stream: object) -> Uploaded:
        try:
            tree, numbers = packet.contents
            plan = plan_for(self.settings, tree, numbers)
            fields = tuple(
                field._replace(rows=packet.block, column=at) for at, field in enumerate(plan.fields)
            )
            return Uploaded(tree, numbers, upload_planned(plan, fields, device, stream))
        finally:
            packet.release()

    def load(self, device: str, stream: object, samples: Any) -> Any:
        """All three stages at once."""
        (tree, numbers, rows), plan = self._read(samples)
        results = upload_planned(plan, with_rows(plan, rows), device, stream)
        return self.finish(Uploaded(tree, numbers, results), device)

    def finish(self, uploaded: Uploaded, device: str) -> Any:
        """The tensors are ready for later work in the current stream."""
        tree, numbers, results = uploaded
        if not self.collate_fn:
            return assemble(tree, numbers, list(map(to_tensor, results)), self.settings.extras)
        fields = set(numbers)
        for number, leaf in enumerate(tree.leaves):
            if number not in fields and callable(getattr(leaf, "to", None)):
                moved = leaf.to(device)
                tree.leaves[number] = leaf if moved is None else moved  # some work in place
        # A subscript would give views, which refuse detach_.
        return assemble(tree, numbers, [array.to_torch().squeeze_(0) for array in results], None)
