"""How a batch gets from a DataLoader's worker to the main process.

The worker packs the batch's fields into a shared block, and sends a small "packet" through
PyTorch's queue. Fresh shared memory costs a page fault every 4 KiB on both sides, which takes
several times as long as the copy. So each worker keeps a few blocks, and uses one again once the
main process has released it. A block's descriptor crosses only with its first packet.
"""

import itertools
import os
from multiprocessing.reduction import DupFd
from typing import Any
from weakref import WeakValueDictionary

from ferry import _ferry
from ferry._copies import NameOf
from ferry._ferry import SharedBlock

_SMALLEST_BLOCK_BYTES = 1 << 16


class Inbox:
    """The main process's mappings of the blocks of one set of workers."""

    def __init__(self) -> None:
        self.number = next(_inbox_numbers)
        self.blocks: dict[tuple[int, int], SharedBlock] = {}  # by process and slot
        _inboxes[self.number] = self


_inbox_numbers = itertools.count()
_inboxes: WeakValueDictionary[int, Inbox] = WeakValueDictionary()


class Packet:
    """As the main process gets it. PyTorch drops those that a loop leaves unread."""

    def __init__(self, block: SharedBlock, contents: Any) -> None:
        self.block: SharedBlock | None = block
        self.contents = contents

    def release(self) -> None:
        """Lets the worker use the block again."""
        block, self.block = self.block, None
        if block:
            block.release()

    __del__ = release


def _receive(inbox: int, key: tuple[int, int], size: int, descriptor: Any, contents: Any) -> Packet:
    blocks = _inboxes[inbox].blocks
    if descriptor:
        blocks[key] = SharedBlock(size, descriptor.detach())
    return Packet(blocks[key], contents)


class _Sent:
    """As the worker makes it. Unpickling turns it into a Packet."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, self.arguments


class Outbox:
    """A worker's blocks. It is made empty in the main process, and each worker gets a copy."""

    def __init__(self, inbox: Inbox) -> None:
        self.inbox = inbox.number
        self.blocks: list[SharedBlock] = []
        self.unsent: set[int] = set()  # the slots whose blocks the main process has not mapped

    def _block_for(self, size: int) -> SharedBlock:
        """Pages take memory only once they are written, so a block has room to spare."""
        free = [slot for slot, block in enumerate(self.blocks) if not block.is_busy]
        for slot in free:
            if self.blocks[slot].size >= size:
                return self.blocks[slot]
        block = SharedBlock(max(2 * size, _SMALLEST_BLOCK_BYTES))
        slot = free[0] if free else len(self.blocks)
        self.blocks[slot : slot + 1] = [block]
        self.unsent.add(slot)
        return block

    def send(self, fields: tuple[Any, ...], name_of: NameOf | None, contents: Any) -> object:
        """What the worker is to return. `contents` is pickled along."""
        block = _ferry.pack(fields, name_of, self._block_for)
        slot = self.blocks.index(block)
        descriptor = DupFd(block.descriptor) if slot in self.unsent else None
        self.unsent.discard(slot)
        return _Sent(self.inbox, (os.getpid(), slot), block.size, descriptor, contents)
