"""The tests run on the backend that FERRY_BACKEND names, and exit with 77 if it is not there."""

import os
from typing import Any

import ferry
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
if os.environ.get("FERRY_BACKEND") == "cpu":  # Triton reads it once, and PyTorch may import Triton
    os.environ["TRITON_INTERPRET"] = "1"


def pytest_sessionstart() -> None:
    try:
        ferry.upload([])
    except RuntimeError as error:
        if "FERRY_BACKEND=cpu" not in str(error):
            raise
        pytest.exit(f"skipped: {error}", returncode=77)


@pytest.fixture(scope="session")
def device() -> str:
    return "cpu" if os.environ.get("FERRY_BACKEND") == "cpu" else ferry.upload([]).device


@pytest.fixture
def gpu(device: str) -> None:
    if device == "cpu":
        pytest.skip("it needs a GPU")


@pytest.fixture(scope="session")
def torch() -> Any:
    return pytest.importorskip("torch")
