"""Times Python cases as ../harness/bench.cpp does the others, and prints the same records."""

import gc
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

__all__ = [
    "DEVICE",
    "SIZE",
    "Outcome",
    "ferry",
    "finished",
    "measure",
    "measure_bus",
    "np",
    "report",
    "run_case",
    "scaled",
    "torch",
]

# The cases take these from here, so that they skip where one is missing.
try:
    import ferry
    import numpy as np
    import torch
except ImportError as problem:
    print(f"skipped the Python cases: {problem}")
    sys.exit(0)

ROUNDS, ROUND_RUNS, ROUND_SECONDS, MOST_SECONDS = 3, 3, 0.012, 0.12
SIZE = os.environ.get("BENCH_SIZE")
DEVICE = os.environ.get("FERRY_BACKEND") or ("cuda" if torch.cuda.is_available() else "cpu")


@dataclass
class Outcome:
    """Spoiling the warm-up's result keeps an allocator from handing it back, still right."""

    spoil: Callable[[Any], object]
    is_right: Callable[[Any], bool]


def scaled(count: int) -> int:
    return count // 64 if SIZE == "brief" else count


def run_case(name: str, body: Callable[[], None]) -> None:
    if not name.startswith(tuple(os.environ.get("BENCH_ONLY", "").split(","))):
        return
    device = torch.cuda.get_device_name() if DEVICE == "cuda" else "the CPU backend"
    print("case", name, f"{device}, PyTorch {torch.__version__}", sep="\t", flush=True)
    gc.disable()
    try:
        body()
    except Exception as problem:
        print("failed", repr(problem), sep="\t", flush=True)
    gc.enable()


def best_median(run: Callable[[], Any]) -> tuple[float, Any]:
    """Also returns the last result. Dropping a result is not timed."""
    patience = {"brief": 0, "full": 2}.get(SIZE or "", 1)
    now = time.perf_counter
    end = now() + patience * MOST_SECONDS
    medians: list[float] = []
    while not medians or (len(medians) < ROUNDS and now() < end):
        round_end = now() + patience * ROUND_SECONDS
        times: list[float] = []
        while not times or now() < (end if len(times) < ROUND_RUNS else round_end):
            result = None
            start = now()
            result = run()
            times.append(now() - start)
        medians.append(statistics.median_low(times))
    return min(medians), result


def measure(
    method: str,
    direction: str,
    size: int,
    run: Callable[[], Any],
    outcome: Outcome,
    target: float = 0,
) -> None:
    """`run` must wait for the device. `target` is the least for Ferry's rate over this rival's."""
    if method != "ferry" and os.environ.get("BENCH_FERRY_ONLY"):
        return
    result = run()
    outcome.spoil(result)
    if outcome.is_right(result):
        raise AssertionError(f"{method} {direction}: the check passes a spoiled result")
    del result
    seconds, result = best_median(run)
    if not outcome.is_right(result):
        raise AssertionError(f"{method} {direction}: the result is wrong")
    report(method, direction, size, seconds, target)


def report(method: str, direction: str, size: int, seconds: float, target: float) -> None:
    target = target if DEVICE == "cuda" and SIZE != "brief" else 0
    print("time", method, direction, size, f"{seconds:.9f}", target, sep="\t", flush=True)


def finished(run: Callable[[], Any]) -> Callable[[], Any]:
    """For a rival that only queues its work."""

    def run_and_wait() -> Any:
        result = run()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return result

    return run_and_wait


def measure_bus(direction: str, size: int, target: float = 0) -> None:
    """One copy of pinned memory."""
    ends = [torch.empty(size, dtype=torch.uint8, pin_memory=DEVICE == "cuda")]
    ends.append(torch.empty_like(ends[0], device=DEVICE))
    source, to = ends if direction == "up" else ends[::-1]
    source.copy_(torch.randint(1, 256, (4096,), dtype=torch.uint8).repeat(size // 4096 + 1)[:size])
    outcome = Outcome(torch.Tensor.zero_, lambda got: got.to(DEVICE).equal(source.to(DEVICE)))
    measure("bus", direction, size, lambda: to.copy_(source), outcome, target)
