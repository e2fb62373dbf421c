"""ferry.to on a dict of float tensors, beside the ways that PyTorch and TensorDict have.

Each call ends with the tensors in place, and includes the making of its results.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from timing import (
    DEVICE,
    Outcome,
    ferry,
    finished,
    measure,
    measure_bus,
    np,
    run_case,
    scaled,
    torch,
)

Tree = dict[str, Any]


class Sample:
    def __init__(self, shapes: list[tuple[int, ...]]) -> None:
        self.host = {f"tensor{number}": torch.rand(shape) for number, shape in enumerate(shapes)}
        self.counts = [tensor.numel() for tensor in self.host.values()]
        self.size = 4 * sum(self.counts)
        self.pinned = torch.empty(sum(self.counts), pin_memory=DEVICE == "cuda")
        self.outcome = Outcome(lambda tree: tree["tensor0"].fill_(-1), self.is_right)

    def is_right(self, tree: Tree) -> bool:
        values = torch.cat([tree[key].flatten() for key in self.host]).cpu()
        has_shapes = all(tree[key].shape == tensor.shape for key, tensor in self.host.items())
        return has_shapes and torch.equal(values, self.joined())

    def joined(self, out: Any = None) -> Any:
        return torch.cat([tensor.view(-1) for tensor in self.host.values()], out=out)

    def views_of(self, flat: Any) -> Tree:
        parts = zip(self.host.items(), flat.split(self.counts), strict=True)
        return {key: part.view(tensor.shape) for (key, tensor), part in parts}

    def time_up(self, usual: float = 0, staged: float = 0, bus: float = 0) -> None:
        host, slots = self.host, list(self.views_of(self.pinned).values())

        def each() -> Tree:
            return {key: t.to(DEVICE, non_blocking=True, copy=True) for key, t in host.items()}

        def send_pinned() -> Tree:
            return self.views_of(self.pinned.to(DEVICE, non_blocking=True, copy=True))

        def by_staging() -> Tree:
            for slot, tensor in zip(slots, host.values(), strict=True):
                slot.copy_(tensor)
            return send_pinned()

        def by_joining() -> Tree:
            self.joined(self.pinned)
            return send_pinned()

        measure("ferry", "up", self.size, lambda: ferry.to(host, DEVICE, copy=True), self.outcome)
        measure("usual", "up", self.size, finished(each), self.outcome, usual)
        measure("staged", "up", self.size, finished(by_staging), self.outcome, staged)
        measure("joined", "up", self.size, finished(by_joining), self.outcome)
        measure_bus("up", self.size, bus)
        if find_spec("tensordict"):
            self.time_tensordict()

    def time_tensordict(self) -> None:
        tree = import_module("tensordict").TensorDict(self.host)

        def consolidated() -> Any:
            joined = tree.consolidate(pin_memory=DEVICE == "cuda")
            return joined.to(DEVICE, non_blocking=True)

        measure("consolidate", "up", self.size, finished(consolidated), self.outcome)
        if DEVICE == "cuda":
            measure("tensordict", "up", self.size, finished(lambda: tree.to(DEVICE)), self.outcome)

    def time_down(self, bus: float = 0) -> None:
        """Into pageable tensors that exist already."""
        there = {key: tensor.to(DEVICE, copy=True) for key, tensor in self.host.items()}
        out = {key: torch.zeros_like(tensor) for key, tensor in self.host.items()}

        def each() -> Tree:
            return {key: out[key].copy_(tensor) for key, tensor in there.items()}

        measure("ferry", "down", self.size, lambda: ferry.to(there, "cpu", out=out), self.outcome)
        measure("usual", "down", self.size, each, self.outcome)
        measure_bus("down", self.size, bus)


def time_small_tensors() -> None:
    """Of 1 to 64 KB."""
    heights = np.random.default_rng(1).integers(4, 257, scaled(2000))
    sample = Sample([(height, 64) for height in heights.tolist()])
    sample.time_up(usual=5, staged=3)
    sample.time_down()


def time_model() -> None:
    """The weights of a transformer with 12 layers, and 496 MB in all."""
    width = scaled(768)
    weights = [(3 * width, width), (width, width), (4 * width, width), (width, 4 * width)]
    biases = [(3 * width,), (4 * width,), *[(width,)] * 6]
    sample = Sample([(50_800, width), *weights * 12, *biases * 12])
    sample.time_up(bus=0.85)
    sample.time_down(bus=0.85)


def time_batch() -> None:
    sample = Sample([(32, 512), (32, 512), (32,)])
    sample.time_up()
    sample.time_down()


run_case("trees: 3 tensors of 131 KB in all", time_batch)
run_case("trees: 2000 tensors of 68 MB in all", time_small_tensors)
run_case("trees: 145 tensors of 496 MB in all", time_model)
