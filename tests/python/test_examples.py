"""Runs the programs of examples/python, each of which checks its own answer."""

import os
import runpy
import sys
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
def test_triton_kernel(capsys: Any) -> None:
    pytest.importorskip("triton")
    runpy.run_path(str(EXAMPLES / "triton_rows.py"))
    assert capsys.readouterr().out == "every row is summed\n"


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:.*worker processes")
@pytest.mark.parametrize("words", ["invented", "cmudict.dict"])
def test_training(words: str, device: str, torch: Any, monkeypatch: Any, capsys: Any) -> None:
    path = Path(os.environ.get("FERRY_DATA", ""), words)
    if words != "invented" and not path.exists():
        pytest.skip(f"FERRY_DATA has no {words}")
    if device == "cpu":
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(sys, "argv", ["train_words.py", *[str(path)] * (words != "invented")])
    runpy.run_path(str(EXAMPLES / "train_words.py"), run_name="__main__")
    assert capsys.readouterr().out.startswith("with either loader, the loss falls")
