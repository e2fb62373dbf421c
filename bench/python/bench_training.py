"""Whole training steps with ferry.torch.DataLoader, beside PyTorch's loader at its best.

That pads straight into shared memory, pins its batches and copies with non_blocking. "Resident"
steps take the same batches from a list on the device. A figure is the mean step of the best round.
"""

import os
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from timing import DEVICE, SIZE, ferry, finished, np, report, run_case, torch

Batch = dict[str, Any]
Step = Callable[[Batch], object]

IS_SMALL = SIZE == "brief" or DEVICE == "cpu"
WORKERS = 1 if IS_SMALL else max(len(os.sched_getaffinity(0)) // 2, 1)
DISTINCT_BATCHES = 4

nn = torch.nn
warnings.filterwarnings("ignore", ".*fork")


def small(count: int) -> int:
    return count // 64 if IS_SMALL else count


def trainer(model: Any, loss_of: Callable[[Batch], Any]) -> Step:
    optimizer = torch.optim.AdamW(model.to(DEVICE).parameters(), 1e-4, fused=DEVICE == "cuda")

    def step(batch: Batch) -> None:
        with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
            loss = loss_of(batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


@dataclass
class Training:
    samples: list[Batch]
    by_hand: Callable[[list[Batch]], Batch]
    settings: dict[str, Any]
    step: Step

    def loaders(self) -> dict[str, Iterable[Batch]]:
        size = len(self.samples) // DISTINCT_BATCHES
        numbers = [range(at, at + size) for at in range(0, len(self.samples), size)]
        options = {"batch_sampler": numbers * 1000, "num_workers": WORKERS}
        own = ferry.torch.DataLoader(self.samples, device=DEVICE, **options, **self.settings)
        usual = torch.utils.data.DataLoader(
            self.samples, collate_fn=self.by_hand, pin_memory=DEVICE == "cuda", **options
        )
        resident = [moved(self.by_hand([self.samples[n] for n in each])) for each in numbers]
        return {"ferry": own, "resident": cycle(resident), "usual": map(moved, usual)}

    def time(self, steps: int, resident: float = 0, usual: float = 0) -> None:
        """The methods take turns, so that a GPU that warms up treats them alike."""
        batches = {method: iter(loader) for method, loader in self.loaders().items()}
        for _ in range(DISTINCT_BATCHES):
            own, *others = map(next, batches.values())
            for other in others:
                torch.testing.assert_close(own, other, rtol=0, atol=0)
            self.step(own)
        best = dict.fromkeys(batches, float("inf"))
        for _ in range(1 if IS_SMALL else 4 if SIZE == "full" else 2):
            for method, source in batches.items():
                best[method] = min(best[method], self.mean_step(source, 2 if IS_SMALL else steps))
        size = sum(tensor.nbytes for tensor in own.values())
        for method, target in (("ferry", 0), ("resident", resident), ("usual", usual)):
            report(method, "up", size, best[method], target)

    def mean_step(self, source: Any, steps: int) -> float:
        """The first steps use up the batches that a slow loader has made while it was idle."""

        @finished
        def run() -> None:
            for _ in range(steps):
                self.step(next(source))

        for _ in range(0 if IS_SMALL else min(steps // 2, 3 * WORKERS)):
            self.step(next(source))
        finished(lambda: None)()
        start = time.perf_counter()
        run()
        return (time.perf_counter() - start) / steps


def moved(batch: Batch) -> Batch:
    return {key: tensor.to(DEVICE, non_blocking=True) for key, tensor in batch.items()}


def shared(rows: list[Any], shape: Iterable[int], fill: float = 0) -> Any:
    """A padded batch. A worker makes it in shared memory, as default_collate does."""
    batch = torch.empty(0, dtype=rows[0].dtype)
    sizes = (len(rows), *shape)
    if torch.utils.data.get_worker_info():
        batch.set_(torch.UntypedStorage._new_shared(int(np.prod(sizes)) * batch.itemsize))
    batch = batch.resize_(sizes).fill_(fill)
    for canvas, row in zip(batch, rows, strict=True):
        canvas[tuple(map(slice, row.shape))] = row
    return batch


def padded(samples: list[Batch], key: str, fill: float = 0) -> Any:
    rows = [sample[key] for sample in samples]
    return shared(rows, np.max([row.shape for row in rows], 0).tolist(), fill)


def labels_of(samples: list[Batch]) -> Any:
    return torch.tensor([sample["label"] for sample in samples])


def time_transformer() -> None:
    words, width = small(32_000), 12 * small(64)
    lengths = np.random.default_rng(1).integers(1, small(512) + 1, 32 * DISTINCT_BATCHES).tolist()
    samples = [{key: torch.randint(1, words, (n,)) for key in ("ids", "labels")} for n in lengths]
    layer = nn.TransformerEncoderLayer(width, 12, 4 * width, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 6, enable_nested_tensor=False)
    model = nn.ModuleList([nn.Embedding(words, width), encoder, nn.Linear(width, words)])

    def loss_of(batch: Batch) -> Any:
        hidden = encoder(model[0](batch["ids"]), src_key_padding_mask=~batch["mask"])
        return nn.functional.cross_entropy(
            model[2](hidden).flatten(0, 1), batch["labels"].flatten()
        )

    def by_hand(samples: list[Batch]) -> Batch:
        ids = padded(samples, "ids")
        return {"ids": ids, "labels": padded(samples, "labels", -100), "mask": ids > 0}

    settings = {"pad": True, "fill": {"labels": -100}, "extras": {"mask": ("mask", "ids")}}
    Training(samples, by_hand, settings, trainer(model, loss_of)).time(12, resident=0.995)


def time_classifier(shapes: Iterable[tuple[int, ...]], model: Any) -> None:
    samples = [{"x": torch.rand(shape), "label": n % 10} for n, shape in enumerate(shapes)]

    def loss_of(batch: Batch) -> Any:
        return nn.functional.cross_entropy(model(batch["x"]).flatten(2).mean(2), batch["label"])

    def by_hand(samples: list[Batch]) -> Batch:
        return {"x": padded(samples, "x"), "label": labels_of(samples)}

    Training(samples, by_hand, {"pad": True}, trainer(model, loss_of)).time(40, usual=2)


def time_audio() -> None:
    """Clips of 5 to 15 seconds at 16 kHz, and a front end of strided convolutions."""
    lengths = np.random.default_rng(1).integers(80_000, 240_001, 32 * DISTINCT_BATCHES).tolist()
    width = small(256)
    layers = [nn.Unflatten(1, (1, -1)), nn.Conv1d(1, width, 400, 160), nn.GELU()]
    for _ in range(3):
        layers += [nn.Conv1d(width, width, 3, 2, 1), nn.GELU()]
    time_classifier([(small(n),) for n in lengths], nn.Sequential(*layers, nn.Conv1d(width, 10, 1)))


def time_images() -> None:
    """Floats of 3 x 300 x 300 to 3 x 640 x 640, and a small convolutional network."""
    sides = np.random.default_rng(1).integers(300, 641, (16 * DISTINCT_BATCHES, 2)).tolist()
    width = small(64)
    layers = [nn.Conv2d(3, width, 4, 4), nn.GELU()]
    for _ in range(3):
        layers += [nn.Conv2d(width, width, 3, 2, 1), nn.GELU()]
    shapes = [(3, small(height), small(width)) for height, width in sides]
    time_classifier(shapes, nn.Sequential(*layers, nn.Conv2d(width, 10, 1)))


run_case("training: a transformer on 32 rows of tokens", time_transformer)
run_case("training: 32 audio clips", time_audio)
run_case("training: 16 images", time_images)
