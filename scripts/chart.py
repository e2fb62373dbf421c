"""Draws upload speed against size, for figures.py."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import EngFormatter, ScalarFormatter

# The CSV's method, its label, colour and line style.
METHODS = [
    ("bus", "the bus: one pinned copy", "#555555", "--"),
    ("ferry", "Ferry", "#0b6bcb", "-"),
    ("expert", "expert: OpenMP into pinned memory", "#c2570c", "-"),
    ("flatten", "flatten, then cudaMemcpy", "#2e8540", "-"),
    ("each row", "a cudaMemcpy a row", "#8b4fb3", "-"),
]


def draw(points: dict[str, dict[int, float]], path: Path) -> None:
    """`points` has each method's GB/s by bytes."""
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ferry", "font.size": 11})
    figure, axes = plt.subplots(figsize=(8, 4.2), layout="constrained")
    for method, label, colour, style in METHODS:
        sizes = sorted(points.get(method, {}))
        rates = [points[method][size] for size in sizes]
        width = 2.8 if method == "ferry" else 1.5
        axes.plot(sizes, rates, style, color=colour, label=label, linewidth=width, marker=".")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(EngFormatter(unit="B"))
    axes.yaxis.set_major_formatter(ScalarFormatter())
    axes.set(title="Uploading malloc'd rows of full-range ints", ylabel="GB/s", ylim=(0, None))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
