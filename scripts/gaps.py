"""Ranks the gaps in a benchmark's CSV, worst first: missed targets, then the sweep's ratios."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

Row = dict[str, str]


def read_ratios(path: Path, only: str) -> list[Row]:
    """A later run of a case replaces an earlier one."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = {(row["suite"], row["case"], row["method"]): row for row in csv.DictReader(file)}
    return [row for row in rows.values() if row["ratio"] and only in name_of(row)]


def name_of(row: Row) -> str:
    return f"{row['case']}: {row['method']}"


def share_of_target(row: Row) -> float:
    sign, target = row["target"].split()
    share = float(row["ratio"]) / float(target)
    return share if sign == ">=" else 1 / share


def show(title: str, rows: list[Row], count: int) -> None:
    print(f"\n{title}: the worst {min(count, len(rows))} of {len(rows)}")
    for row in rows[:count]:
        print(f"  {float(row['ratio']):8.3f}  {row['target']:<12} {name_of(row)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("--only", default="", help="text in the case or the method")
    parser.add_argument("--count", type=int, default=15, help="lines to show of each ranking")
    arguments = parser.parse_args()
    rows = read_ratios(arguments.csv, arguments.only)

    missed = [row for row in rows if row["verdict"] == "MISSED"]
    show("Missed targets", sorted(missed, key=share_of_target), arguments.count)
    by_rival: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: float(row["ratio"])):
        if row["suite"] == "sweep":
            by_rival[row["method"].rpartition(", over ")[2]].append(row)
    for rival, ranked in by_rival.items():
        show(f"Speed over {rival}", ranked, arguments.count)


if __name__ == "__main__":
    main()
