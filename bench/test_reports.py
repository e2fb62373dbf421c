"""From a program's records to the table, the CSV and a page of the docs."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "scripts"))

import figures  # noqa: E402

RECORDS = """case|big: Long rows|a GPU
time|ferry|up|1000000|0.0001|0
time|ferry|down|1000000|0.0002|0
time|by hand|up|1000|0.0000004|3
time|by hand|down|1000|0.0000004|3
"""

PAGE = """<!-- figures of the machine -->
{}
<!-- end of figures -->

<!-- figures of big: rate ferry, us ferry, over by hand, share by hand, ms absent -->
| Rows | a | b | c | d | e |
|---|---|---|---|---|---|
| Long Rows | {} |
| Short rows | 1 | 2 | 3 | 4 | 5 |
<!-- end of figures -->
"""


class Reports(unittest.TestCase):
    def run_records(self, records: str, code: int = 0) -> subprocess.CompletedProcess[str]:
        """Runs a stand-in for bench_native, and leaves the CSV's results in `self.results`."""
        with tempfile.TemporaryDirectory() as build:
            program, csv = Path(build, "bench/bench_native"), f"{build}/results.csv"
            program.parent.mkdir()
            program.write_text(f"#!/bin/sh\nprintf '{records}' | tr '|' '\\t'\nexit {code}\n")
            program.chmod(0o700)
            command = [sys.executable, str(HERE / "run.py"), build, "--only", "big", "--csv", csv]
            finished = subprocess.run(command, capture_output=True, text=True)
            self.results = figures.read_results([csv])
        return finished

    def test_ratios_compare_rates_and_a_miss_is_no_failure(self) -> None:
        finished = self.run_records(RECORDS)
        self.assertEqual(finished.returncode, 0)
        self.assertRegex(finished.stdout, r"by hand .* 4.00 / 2.00  met 3 / MISSED 3\n")
        self.assertIn("1 targets met, 1 missed", finished.stdout)

    def test_a_page_gets_the_figures_that_were_measured(self) -> None:
        self.run_records(RECORDS)
        cells = "10.0 / 5.00 | 100 / 200 | 4.0x / 2.0x | 400% / 200% | "
        filled = figures.filled_page(PAGE.format("old", "0 | 0 | 0 | 0 | 0"), self.results)
        self.assertEqual(filled, PAGE.format("Measured on: a GPU.", cells))

    def test_a_wrong_result_or_a_crash_fails_the_run(self) -> None:
        for finished in (
            self.run_records(RECORDS + "failed|wrong\n"),
            self.run_records(RECORDS, 3),
        ):
            self.assertEqual(finished.stderr, "these failed: big: Long rows\n")
            self.assertEqual(finished.returncode, 1)

    def test_a_filter_that_matches_nothing_is_an_error(self) -> None:
        self.assertIn("no case has run", self.run_records("").stderr)


if __name__ == "__main__":
    unittest.main()
