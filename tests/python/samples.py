"""Seeded rows, how to compare them, and what else several tests use."""

import os
import subprocess
import sys
from typing import Any

import numpy as np

LONG_LIST = 40_000  # rows, which is enough for several threads to read them

DTYPES = [
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("bool", "float16", "float32", "float64", "complex64", "complex128"),
]


class OldProducer:
    """Speaks DLPack as it was before version 1."""

    def __init__(self, data: Any) -> None:
        self.data = data

    def __dlpack__(self) -> Any:
        return self.data.__dlpack__()


def make_rows(
    count: int, dtype: Any = "float32", trailing: tuple[int, ...] = (), longest: int = 9
) -> list[Any]:
    random = np.random.default_rng(count)
    top = 2 if dtype == "bool" else 100
    lengths = random.integers(0, longest + 1, count)
    return [random.integers(0, top, (length, *trailing)).astype(dtype) for length in lengths]


def offsets_of(rows: list[Any]) -> list[int]:
    return [0, *np.cumsum([len(row) for row in rows]).tolist()]


def assert_same(actual: Any, expected: Any) -> None:
    """The same nesting, and in each row the same dtype, shape and bits."""
    if isinstance(expected, list):
        assert isinstance(actual, list)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
        return
    actual = np.asarray(actual)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def padded(blocks: list[Any], fill: float) -> Any:
    shape = np.max([block.shape for block in blocks], 0)
    result = np.full((len(blocks), *shape), fill, blocks[0].dtype)
    for canvas, block in zip(result, blocks, strict=True):
        canvas[tuple(map(slice, block.shape))] = block
    return result


def run_script(text: str, **variables: str) -> str:
    command, environment = [sys.executable, "-c", text], os.environ | variables
    return subprocess.check_output(command, timeout=60, text=True, env=environment)
