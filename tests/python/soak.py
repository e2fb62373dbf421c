"""Usage: soak.py SECONDS

Mixes loaders, collate, to and upload for that long, on the GPU if there is one, and checks every
result. It fails unless memory, descriptors and shared memory stay flat, in this process and in the
workers that outlive a round.
"""

import gc
import itertools
import multiprocessing
import os
import statistics
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import ferry
import ferry.torch
import numpy as np
import pyarrow as pa
import torch

DEVICE = os.environ.get("FERRY_BACKEND") or ("cuda" if torch.cuda.is_available() else "cpu")
SETTINGS = {"pad": True, "extras": {"mask": ("mask", "tokens")}, "device": DEVICE}
FEWEST_ROUNDS = 20

# How far each measure may rise. Allocators keep some memory, and a worker may add a block.
SLACK = {"resident bytes": 8 << 20, "descriptors": 2, "shared bytes": 2 << 20, "device bytes": 0}

warnings.filterwarnings("ignore", ".*fork")


def sample(number: int) -> dict[str, Any]:
    return {
        "number": number,
        "tokens": [number + 1] * (1 + number * 7 % 50),
        "frames": np.full((1 + number * 13 % 90, 16), number, "float32"),
    }


SAMPLES = [sample(number) for number in range(200)]
TABLE = pa.Table.from_pylist([{"tokens": each["tokens"]} for each in SAMPLES])


class Failing(list[Any]):
    def __getitem__(self, number: Any) -> Any:
        if number == 40:
            raise KeyError("no such sample")
        return super().__getitem__(number)


def check_batch(batch: dict[str, Any]) -> None:
    own = [SAMPLES[number] for number in batch["number"].tolist()]
    assert batch["tokens"][batch["mask"]].tolist() == [t for each in own for t in each["tokens"]]
    assert batch["frames"].sum((1, 2)).tolist() == [each["frames"].sum() for each in own]


def must_fail(error: type[Exception], call: Any) -> None:
    try:
        call()
    except error:
        return
    raise AssertionError(f"no {error.__name__} was raised")


def use_loaders(random: np.random.Generator, persistent: Any) -> None:
    """Epochs that end, that are left early and that fail."""
    size = int(random.integers(1, 40))
    fresh = ferry.torch.DataLoader(SAMPLES, size, shuffle=True, num_workers=2, **SETTINGS)
    for loader in (fresh, persistent):
        for batch in itertools.islice(loader, None if random.integers(2) else 3):
            check_batch(batch)
    failing = ferry.torch.DataLoader(Failing(SAMPLES), size, num_workers=1, **SETTINGS)
    must_fail(KeyError, lambda: list(failing))


def use_calls(random: np.random.Generator) -> None:
    numbers = random.integers(0, len(SAMPLES), random.integers(1, 100))
    chosen = [SAMPLES[number] for number in numbers]
    batch = ferry.torch.collate(chosen, **SETTINGS)
    check_batch(batch)
    must_fail(ValueError, lambda: ferry.collate([*chosen, SAMPLES[1]], width=1, device=DEVICE))

    saved = ferry.to({"batch": batch, "step": 1}, "cpu", copy=True)
    for tensor in batch.values():
        tensor.zero_()
    check_batch(ferry.to(saved["batch"], DEVICE, out=batch))
    check_batch(ferry.to(saved, DEVICE, copy=True)["batch"])
    must_fail(ValueError, lambda: ferry.to(saved, None, out={"batch": batch}))

    tokens = ferry.upload(TABLE, indices=numbers, pad=True, device=DEVICE)["tokens"]
    assert tokens.to_torch().equal(batch["tokens"])
    frames = [each["frames"] for each in chosen]
    assert all(map(np.array_equal, ferry.upload(frames, device=DEVICE).download(), frames))
    must_fail(IndexError, lambda: ferry.upload(TABLE, indices=[len(TABLE)], device=DEVICE))


def shared_bytes(process: Path) -> int:
    """Mapped, whether or not /dev/shm has a name for it."""
    lines = (line.split() for line in (process / "maps").read_text().splitlines())
    ranges = (fields[0].split("-") for fields in lines if fields[1].endswith("s"))
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


def measure() -> dict[str, int]:
    gc.collect()
    owners = [os.getpid(), *(child.pid for child in multiprocessing.active_children())]
    processes = [Path(f"/proc/{pid}") for pid in owners]
    pages = sum(int((each / "statm").read_text().split()[1]) for each in processes)
    return {
        "resident bytes": pages * os.sysconf("SC_PAGE_SIZE"),
        "descriptors": sum(len(os.listdir(each / "fd")) for each in processes),
        "shared bytes": sum(map(shared_bytes, processes)),
        "device bytes": torch.cuda.memory_allocated() if DEVICE == "cuda" else 0,
    }


def main(seconds: float) -> None:
    torch.set_num_threads(1)
    random = np.random.default_rng(1)
    persistent = ferry.torch.DataLoader(
        SAMPLES, 16, shuffle=True, num_workers=2, persistent_workers=True, **SETTINGS
    )
    history: list[dict[str, int]] = []
    end = time.monotonic() + seconds
    while len(history) < FEWEST_ROUNDS or time.monotonic() < end:
        use_loaders(random, persistent)
        for _ in range(50):
            use_calls(random)
        history.append(measure())

    # The first quarter fills the caches. Medians leave out a worker that has yet to end.
    quarter = len(history) // 4
    print(f"{len(history)} rounds on {DEVICE}, from their second quarter to their last:")
    grown = []
    for name, slack in SLACK.items():
        values = [each[name] for each in history]
        early = statistics.median_low(values[quarter : 2 * quarter])
        late = statistics.median_low(values[-quarter:])
        print(f"  {name}: {early:,} to {late:,}")
        if late > early + slack:
            grown.append(name)
    if grown:
        sys.exit(f"these have grown: {', '.join(grown)}")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    main(int(sys.argv[1]))
