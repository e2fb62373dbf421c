"""Usage: figures.py CSV...

Puts the benchmark's results into the README, the pages of docs/ and the chart. A table asks so:

    <!-- figures of large: rate ferry, over expert -->
    | Rows | GB/s | Over expert |
    |---|---|---|
    | Rows of 1 to 19 | | |
    <!-- end of figures -->

The marker names a group of cases, and a kind of figure and a method for each column after the
first. A row's first cell is the rest of its case's name, in any case of letters. A row whose case
has not run keeps its figures, with a warning. `<!-- figures of the machine -->` names the machine.
"""

import csv
import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

Row = dict[str, str]
Results = dict[str, list[Row]]  # by the case's name, in lower case

ROOT = Path(__file__).resolve().parents[1]
MARKED = re.compile(r"(<!-- figures of ([^\n]*?) -->\n)(.*?)(<!-- end of figures -->)", re.DOTALL)


def rounded(value: float, digits: int = 3) -> str:
    value = float(f"{value:.{digits}g}") if value < 10**digits else value
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(value)))}f}"


KINDS: dict[str, Callable[[Row], str]] = {
    "rate": lambda row: rounded(float(row["gb_per_second"])),
    "us": lambda row: rounded(float(row["seconds"]) * 1e6),
    "ms": lambda row: rounded(float(row["seconds"]) * 1e3),
    "over": lambda row: rounded(float(row["ferry_over_this"]), 2) + "x",
    "share": lambda row: f"{float(row['ferry_over_this']):.0%}",
}


def read_results(paths: list[str]) -> Results:
    """A case in a later file replaces the whole of an earlier one, so a ratio is from one run."""
    results: Results = {}
    for path in paths:
        cases: Results = defaultdict(list)
        with open(path, newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                cases[row["case"].lower()].append(row)
        results |= cases
    return results


def filled_line(line: str, group: str, columns: list[str], results: Results) -> str:
    label = line.split("|")[1].strip()
    rows = results.get(f"{group}: {label}".lower())
    if not rows:
        print(f"'{group}: {label}' has not run, so its figures stay", file=sys.stderr)
        return line
    cells = [label]
    for kind, _, method in (column.partition(" ") for column in columns):
        cells.append(" / ".join(KINDS[kind](row) for row in rows if row["method"] == method))
    return f"| {' | '.join(cells)} |\n"


def filled_page(page: str, results: Results) -> str:
    def fill(found: re.Match[str]) -> str:
        start, request, body, end = found.groups()
        if request == "the machine":
            facts = (fact for rows in results.values() for fact in rows[0]["machine"].split(", "))
            return f"{start}Measured on: {', '.join(dict.fromkeys(facts))}.\n{end}"
        group, _, columns = request.partition(": ")
        head, rule, *lines = body.splitlines(keepends=True)
        lines = [filled_line(line, group, columns.split(", "), results) for line in lines]
        return "".join([start, head, rule, *lines, end])

    return MARKED.sub(fill, page)


def chart_points(results: Results) -> dict[str, dict[int, float]]:
    points: dict[str, dict[int, float]] = defaultdict(dict)
    for name, rows in results.items():
        if name.startswith("size: ") or name == "large: rows of 58 to 1211":
            size = max(int(row["bytes"]) for row in rows)
            for row in rows:
                if row["direction"] == "up":
                    points[row["method"]][size] = float(row["gb_per_second"])
    return points


def main(paths: list[str]) -> None:
    results = read_results(paths)
    if not results:
        sys.exit(__doc__)
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        path.write_text(filled_page(path.read_text("utf-8"), results), "utf-8")
    if "size: 1 gb" in results:
        from chart import draw

        draw(chart_points(results), ROOT / "docs/speed.svg")
    else:
        print("the chart stays, since it needs a run with FULL=1", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
