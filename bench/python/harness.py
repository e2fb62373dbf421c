"""The arguments, timing, table and CSV of bench/support/bench.h, for Python."""

import argparse
import gc
import statistics
import time
from collections.abc import Callable
from typing import Any


class Bench:
    def __init__(self, suite: str, description: str | None) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--only", default="", help="text in the cases' names, with commas")
        parser.add_argument("--csv", help="a file to append the results to")
        parser.add_argument("--full", action="store_true", help="also run the slow cases")
        self.arguments = parser.parse_args()
        self.suite, self.name, self.on_gpu = suite, "", False
        self.verdicts: list[str] = []

    def start(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        print(f"== {self.suite}, on the {'GPU' if on_gpu else 'CPU'} ==", flush=True)

    def finish(self) -> None:
        met, missed = self.verdicts.count("met"), self.verdicts.count("MISSED")
        if met + missed:
            print(f"\n{self.suite}: {met} targets met, {missed} missed")

    def wants(self, name: str) -> bool:
        return any(word in name for word in self.arguments.only.split(","))

    def case(self, name: str) -> bool:
        self.name = name
        if self.wants(name):
            print(f"\n{name}", flush=True)
        return self.wants(name)

    def record(self, what: str, fields: str) -> None:
        if not self.arguments.csv:
            return
        with open(self.arguments.csv, "a") as file:
            if not file.tell():
                file.write("suite,case,method,bytes,seconds,gb_per_second,ratio,target,verdict\n")
            file.write(f'{self.suite},"{self.name}","{what}",{fields}\n')

    def report(self, method: str, size: int, seconds: float) -> float:
        shown, unit = (seconds * 1e6, "us") if seconds < 1e-3 else (seconds * 1e3, "ms")
        rate = size / seconds * 1e-9
        print(f"  {method:<44} {shown:10.2f} {unit} {rate:9.2f} GB/s", flush=True)
        self.record(method, f"{size},{seconds:.9f},{rate:.4f},,,")
        return seconds

    def at_least(self, what: str, ratio: float, target: float = 0) -> None:
        goal = verdict = ""
        if target and self.on_gpu:
            goal, verdict = f">= {target:g}", "met" if ratio >= target else "MISSED"
        self.verdicts.append(verdict)
        print(f"  > {what:<42} {ratio:10.2f}    {goal:<9} {verdict}", flush=True)
        self.record(what, f",,,{ratio:.4f},{goal},{verdict}")


def median_seconds(
    run: Callable[[], Any], check: Callable[[Any], bool], seconds: float = 0.05
) -> float:
    """The median of at least three runs, or one that takes over 50 ms, after one that is checked.

    A run includes dropping its result. One of over 0.4 s has nothing to warm, and is not repeated.
    """
    gc.disable()
    start = time.perf_counter()
    result = run()
    first = time.perf_counter() - start
    if not check(result):
        raise SystemExit("the result is wrong")
    del result
    times: list[float] = [first] if first > 0.4 else []
    end = 0 if times else time.perf_counter() + seconds
    while not times or time.perf_counter() < end or (len(times) < 3 and times[0] < 0.05):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    gc.enable()
    return statistics.median(times)
