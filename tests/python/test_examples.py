"""Runs the programs of examples/python, each of which checks its own answer."""

import runpy
from pathlib import Path
from typing import Any

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples/python"


@pytest.mark.usefixtures("gpu")
def test_cupy_kernel(capsys: Any) -> None:
    pytest.importorskip("cupy")
    runpy.run_path(str(EXAMPLES / "cupy_rows.py"))
    assert capsys.readouterr().out == "every element is doubled\n"


@pytest.mark.usefixtures("torch")
def test_triton_kernel(device: str, monkeypatch: Any, capsys: Any) -> None:
    if device == "cpu":
        monkeypatch.setenv("TRITON_INTERPRET", "1")
    pytest.importorskip("triton")
    runpy.run_path(str(EXAMPLES / "triton_rows.py"))
    assert capsys.readouterr().out == "every row is summed\n"
