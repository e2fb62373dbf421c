"""Runs the benchmarks of a build folder, and reports them all in one table and one CSV.

The programs are bench_native, bench_mpi and each python/bench_<group>.py. They get their settings
from BENCH_* variables, and print records whose fields are separated by tabs:

    case     name, machine
    time     method, direction (up, down or nothing), bytes, seconds, target
    failed   why

A missed target is reported, and is no failure. A wrong result is one.
"""

import argparse
import csv
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

COLUMNS = "case method direction bytes seconds gb_per_second ferry_over_this target verdict machine"


@dataclass
class Timing:
    method: str
    direction: str
    bytes: int
    seconds: float
    target: float

    @property
    def gb_per_second(self) -> float:
        return self.bytes / self.seconds / 1e9


@dataclass
class Case:
    name: str
    machine: str
    start: float = field(default_factory=time.monotonic)
    timings: list[Timing] = field(default_factory=list)
    failure: str = ""

    def ratio(self, rival: Timing) -> float | None:
        """Ferry's rate over a rival's."""
        for own in self.timings:
            if own.method == "ferry" and own.direction == rival.direction and own is not rival:
                return own.gb_per_second / rival.gb_per_second
        return None

    def verdict(self, rival: Timing) -> str:
        ratio = self.ratio(rival)
        if ratio is None or not rival.target:
            return ""
        return "met" if ratio >= rival.target else "MISSED"

    def rows(self) -> Iterator[list[object]]:
        for each in self.timings:
            ratio = self.ratio(each)
            yield [
                *(self.name, each.method, each.direction, each.bytes, f"{each.seconds:.9f}"),
                *(f"{each.gb_per_second:.6g}", f"{ratio:.4f}" if ratio else ""),
                *(each.target or "", self.verdict(each), self.machine),
            ]

    def line(self, method: str) -> str:
        pair = [each for each in self.timings if each.method == method]
        unit, scale = ("us", 1e6) if pair[0].seconds < 1e-3 else ("ms", 1e3)
        times = " / ".join(f"{each.seconds * scale:.4g}" for each in pair)
        rates = " / ".join(f"{each.gb_per_second:.4g}" for each in pair)
        ratios = " / ".join(f"{ratio:.2f}" for ratio in map(self.ratio, pair) if ratio)
        verdicts = " / ".join(f"{v} {each.target:g}" for each in pair if (v := self.verdict(each)))
        return f"  {method:<12} {times:>13} {unit} {rates:>19} {ratios:>15}  {verdicts}".rstrip()

    def show(self) -> None:
        print(f"{self.name} ({time.monotonic() - self.start:.1f} s)")
        for method in dict.fromkeys(each.method for each in self.timings):
            print(self.line(method))
        if self.failure:
            print(f"  FAILED: {self.failure}")
        sys.stdout.flush()


def run_program(command: list[str], environment: dict[str, str]) -> Iterator[Case]:
    """Yields each case when it has ended. A program that dies fails the case that it was in."""
    case = None
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as program:
        for line in program.stdout or ():
            kind, *fields = line.rstrip("\n").split("\t")
            if kind == "case":
                if case:
                    yield case
                case = Case(fields[0], fields[1])
            elif case and kind == "time":
                method, direction, size, seconds, target = fields
                case.timings.append(
                    Timing(method, direction, int(size), float(seconds), float(target))
                )
            elif case and kind == "failed":
                case.failure = fields[0]
            else:
                print(line, end="")
    if program.returncode:
        case = case or Case(Path(command[-1]).name, "")
        case.failure = case.failure or f"the program ended with code {program.returncode}"
    if case:
        yield case


def commands(build: Path, only: str) -> Iterator[list[str]]:
    """MPI and PyTorch are slow to start, so each such program has one group, of its own name."""

    def is_wanted(group: str) -> bool:
        return any(group.startswith(start) or start.startswith(group) for start in only.split(","))

    yield [str(build / "bench/bench_native")]
    if is_wanted("mpi: ") and (build / "bench/bench_mpi").exists():
        yield [str(build / "bench/bench_mpi")]
    for script in sorted(Path(__file__).parent.glob("python/bench_*.py")):
        if is_wanted(script.stem.removeprefix("bench_") + ": "):
            yield [sys.executable, "-B", str(script)]


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("build", type=Path, help="a folder built with -DFERRY_BENCH=ON")
    add("--only", default="", help="starts of the cases' names, with commas between")
    add("--csv", type=Path, help="a file to write the results to")
    add("--input", help="a file of rows, for the cases whose names start with input")
    add("--ferry-only", action="store_true", help="leave the rivals out, to compare two builds")
    add("--full", dest="size", action="store_const", const="full", help="add the slow cases")
    add("--brief", dest="size", action="store_const", const="brief", help="only see that all runs")
    arguments = parser.parse_args()
    if not (arguments.build / "bench/bench_native").exists():
        parser.error(f"there are no benchmarks in {arguments.build}")
    arguments.only = ",".join(filter(None, map(str.strip, arguments.only.split(","))))
    return arguments


def environment_for(arguments: argparse.Namespace) -> dict[str, str]:
    modules = [str(arguments.build / "python"), os.environ.get("PYTHONPATH")]
    settings = {
        "BENCH_ONLY": arguments.only,
        "BENCH_SIZE": arguments.size,
        "BENCH_INPUT": arguments.input,
        "BENCH_FERRY_ONLY": "1" if arguments.ferry_only else "",
        "PYTHONPATH": os.pathsep.join(filter(None, modules)),
    }
    return os.environ | {name: value for name, value in settings.items() if value}


def summarise(cases: list[Case], seconds: float) -> None:
    if not cases:
        sys.exit("no case has run: --only takes the starts of names, and some cases need --full")
    verdicts = [case.verdict(each) for case in cases for each in case.timings]
    print(
        f"{len(cases)} cases in {seconds:.0f} s on {cases[0].machine}:",
        f"{verdicts.count('met')} targets met, {verdicts.count('MISSED')} missed",
    )
    if failed := [case.name for case in cases if case.failure]:
        sys.exit(f"these failed: {'; '.join(failed)}")


def main() -> None:
    arguments = read_arguments()
    print(f"{'':<14}{'time, up / down':>17}{'GB/s':>20}{'Ferry over this':>16}  target")
    cases, start = [], time.monotonic()
    with open(arguments.csv or os.devnull, "w", 1, "utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS.split())
        for command in commands(arguments.build, arguments.only):
            for case in run_program(command, environment_for(arguments)):
                case.show()
                writer.writerows(case.rows())
                cases.append(case)
    summarise(cases, time.monotonic() - start)


if __name__ == "__main__":
    main()
