"""Draws upload speed against size from the benchmark's CSV.

Usage: python3 scripts/chart.py results.csv docs/speed.svg
"""

import csv
import sys
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import EngFormatter, ScalarFormatter

# The CSV's method, its label, colour and line style.
METHODS = [
    ("bus up", "the bus: one pinned copy", "#555555", "--"),
    ("ferry up", "Ferry", "#0b6bcb", "-"),
    ("expert up", "expert: OpenMP into pinned memory", "#c2570c", "-"),
    ("flatten up", "flatten, then cudaMemcpy", "#2e8540", "-"),
    ("per row up", "a cudaMemcpy a row", "#8b4fb3", "-"),
]
LARGE_CASE = "256 MB, rows of 58 to 1211"


def read_points(path: Path) -> dict[str, dict[int, float]]:
    """Returns each method's GB/s by bytes. A later run of a case replaces an earlier one."""
    points: dict[str, dict[int, float]] = {}
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["bytes"] and (row["case"].startswith("size: ") or row["case"] == LARGE_CASE):
                rates = points.setdefault(row["method"], {})
                rates[int(row["bytes"])] = float(row["gb_per_second"])
    return points


def draw(points: dict[str, dict[int, float]], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ferry", "font.size": 11})
    figure, axes = plt.subplots(figsize=(8, 4.2), layout="constrained")
    for method, label, colour, style in METHODS:
        sizes = sorted(points.get(method, {}))
        rates = [points[method][size] for size in sizes]
        width = 2.8 if method == "ferry up" else 1.5
        axes.plot(sizes, rates, style, color=colour, label=label, linewidth=width, marker=".")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(EngFormatter(unit="B"))
    axes.yaxis.set_major_formatter(ScalarFormatter())
    axes.set(title="Uploading malloc'd rows of full-range ints", ylabel="GB/s", ylim=(0, None))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    points = read_points(Path(sys.argv[1]))
    if "ferry up" not in points:
        sys.exit(f"{sys.argv[1]} has none of the transfer benchmark's size cases")
    draw(points, Path(sys.argv[2]))


if __name__ == "__main__":
    main()
