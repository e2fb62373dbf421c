"""Times the Python calls at each size and core count of ../sweep/grid.def, as bench_sweep does C's.

Ferry counts its cores once in a process. So the rows are made first, and then a process is forked
for each core count. The parent must start neither CUDA nor Ferry.
"""

import ast
import multiprocessing
import os
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from baselines import by_concatenate, by_slicing, choose_device, torch
from harness import Bench, median_seconds

SECONDS = 0.01  # for which each call is repeated
NO_SLOWER = 1 / 1.1
HEAD_BYTES = 256_000_000  # baselines are timed on this much at most, and scaled
GAP = 4  # elements between rows, as malloc leaves; Ferry would copy adjacent rows as one
FACTOR = -1640531535  # element number i is i times this, which spreads them over the whole range

bench = Bench("sweep", __doc__)


class Size(NamedTuple):
    name: str
    bytes: int
    shortest: int
    longest: int
    needs_full: bool


def read_grid(kind: str) -> list[Any]:
    text = (Path(__file__).parent.parent / "sweep" / "grid.def").read_text()
    return [ast.literal_eval(entry) for entry in re.findall(rf"^{kind}(\(.*\))$", text, re.M)]


SIZES = [Size(*entry) for entry in read_grid("SIZE")]
CORES = sorted(os.sched_getaffinity(0))
CORE_COUNTS = sorted({min(count, len(CORES)) for count in read_grid("CORES")})


def case_name(size: Size, cores: int) -> str:
    return f"sweep: {size.name} on {cores} core{'s' if cores > 1 else ''}"


class Sample:
    """Rows of int32. They are views of one block, which threads fill."""

    def __init__(self, size: Size) -> None:
        most = size.bytes // 4 // size.shortest + 1
        ends = np.random.default_rng(1).integers(size.shortest, size.longest + 1, most).cumsum()
        self.offsets = np.concatenate([[0], ends[: ends.searchsorted(size.bytes // 4) + 1]])
        self.bytes = 4 * int(self.offsets[-1])
        self.starts = self.offsets + GAP * np.arange(len(self.offsets))
        self.block = np.empty(self.starts[-1], np.int32)
        with ThreadPoolExecutor(len(CORES)) as threads:
            list(threads.map(self.fill, pairwise([*range(0, len(self), 1000), len(self)])))
        self.rows = [self.block[a : b - GAP] for a, b in pairwise(self.starts.tolist())]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def fill(self, rows: tuple[int, int]) -> None:
        first, last = rows
        start, end = self.starts[first], self.starts[last]
        gaps = GAP * np.arange(first, last, dtype=np.int32)
        numbers = np.arange(start, end, dtype=np.int32)
        numbers -= gaps.repeat(np.diff(self.starts[first : last + 1]))
        np.multiply(numbers, np.int32(FACTOR), out=self.block[start:end])


class Point:
    """One size in one process. `rivals` holds the seconds of limits and baselines so far."""

    def __init__(self, data: Sample, device: str, rivals: dict[str, float]) -> None:
        self.data, self.device, self.rivals = data, device, rivals
        self.offsets = torch.from_numpy(data.offsets).to(device)
        self.values = torch.arange(data.bytes // 4, dtype=torch.int32, device=device).mul_(FACTOR)
        self.head_rows = min(len(data), int(data.offsets.searchsorted(HEAD_BYTES // 4)))
        self.head = self.values[: data.offsets[self.head_rows]], self.offsets[: self.head_rows + 1]

    def is_head(self, packed: tuple[Any, Any]) -> bool:
        return all(map(torch.equal, packed, self.head))

    def is_whole(self, batch: Any) -> bool:
        packed = (part.to_torch().to(self.device) for part in (batch.values, batch.offsets))
        return all(map(torch.equal, packed, (self.values, self.offsets)))

    def is_summed(self, sums: Any) -> bool:
        running = self.values.cumsum(0, dtype=torch.int64)[self.offsets[1:] - 1]
        return torch.equal(sums.to_torch().cumsum(0), running)

    def time_head(self, run: Callable[[], Any], check: Callable[[Any], bool]) -> float:
        return median_seconds(run, check, SECONDS) * len(self.values) / len(self.head[0])

    def time_copy(self, to: Any, source: Any) -> float:
        def run() -> Any:
            to.copy_(source, non_blocking=True)
            if self.device == "cuda":
                torch.cuda.synchronize()

        return median_seconds(run, lambda _: True, SECONDS) * len(self.values) / len(to)

    def time_rivals(self) -> None:
        rows, values = self.data.rows[: self.head_rows], self.head[0]
        if self.device == "cuda":
            pinned = torch.empty_like(values, device="cpu", pin_memory=True)
            self.rivals["bus down"] = self.time_copy(pinned, values)
            self.rivals["bus up"] = self.time_copy(torch.empty_like(values), pinned)
        self.rivals["device copy"] = self.time_copy(torch.empty_like(self.values), self.values)
        self.rivals["np.concatenate, .cuda()"] = self.time_head(
            partial(by_concatenate, rows, self.device), self.is_head
        )
        self.rivals[".cpu(), then slices"] = self.time_head(
            partial(by_slicing, *self.head),
            lambda found: self.is_head(by_concatenate(found, self.device)),
        )

    def measure(self, name: str, run: Callable[[], Any], check: Callable[[Any], bool]) -> float:
        return bench.report(name, self.data.bytes, median_seconds(run, check, SECONDS))

    def compare(self, name: str, seconds: float, bus: str, baseline: str, words: str) -> None:
        if bus in self.rivals:
            bench.at_least(f"{name}, over the bus", self.rivals[bus] / seconds)
        bench.at_least(f"{name}, over {words}", self.rivals[baseline] / seconds, NO_SLOWER)

    def time_calls(self, is_largest: bool, has_most_cores: bool) -> None:
        import ferry

        upload = partial(ferry.upload, device=self.device)
        upload(self.data.rows)  # takes the faults that follow a fork, and grows the pool
        seconds = self.measure("Python upload", partial(upload, self.data.rows), self.is_whole)
        self.compare("Python upload", seconds, "bus up", "np.concatenate, .cuda()", "concatenate")
        batch = upload(self.data.rows)
        # Nothing but Ferry can gather millions of rows in good time, and its upload is checked.
        downloads = [("Python download", batch.download, lambda rows: self.is_whole(upload(rows)))]
        if not is_largest:
            downloads.append(("Python cpu", batch.cpu, self.is_whole))
        for name, run, check in downloads:
            seconds = self.measure(name, run, check)
            self.compare(name, seconds, "bus down", ".cpu(), then slices", "slices")
        if has_most_cores or self.device == "cpu":
            seconds = self.measure("Python sum", batch.sum, self.is_summed)
            copy = self.rivals["device copy"]
            bench.at_least("Python sum, over a device copy", copy / 2 / seconds)


SAMPLES: dict[Size, Sample] = {}
Rivals = dict[Size, dict[str, float]]


def time_cores(cores: int, rivals: Rivals) -> tuple[Rivals, list[str]]:
    """Runs in a process of its own. No rival depends on the cores, so the first passes them on."""
    os.sched_setaffinity(0, CORES[:cores])
    torch.set_num_threads(1)
    device = choose_device()
    bench.start(device == "cuda")
    for size, data in SAMPLES.items():
        if not bench.case(case_name(size, cores)):
            continue
        point = Point(data, device, rivals.setdefault(size, {}))
        if not point.rivals:
            point.time_rivals()
        for method, seconds in point.rivals.items():
            bench.report(f"PyTorch: {method}", data.bytes, seconds)
        point.time_calls(size == SIZES[-1], cores == CORE_COUNTS[-1])
    return rivals, bench.verdicts


def main() -> None:
    sizes = [size for size in SIZES if bench.arguments.full or not size.needs_full]
    wanted = [(s, n) for s in sizes for n in CORE_COUNTS if bench.wants(case_name(s, n))]
    SAMPLES.update((size, Sample(size)) for size in dict(wanted))
    rivals: Rivals = {}
    for cores in sorted({cores for _, cores in wanted}):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            rivals, bench.verdicts = child.submit(time_cores, cores, rivals).result()
    bench.finish()


if __name__ == "__main__":
    main()
