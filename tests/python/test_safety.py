"""References, threads and forks."""

import os
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ferry
import numpy as np
import pytest
from samples import LONG_LIST, assert_same, make_rows, run_script


def test_no_reference_is_kept() -> None:
    row, buffer = np.arange(6, dtype="uint8"), bytearray(b"ab")
    rows = [[row, row[::2], buffer], [[]]]
    before = [sys.getrefcount(item) for item in (row, buffer, rows[0], rows)]
    batch = ferry.upload(rows)
    with pytest.raises(TypeError):
        ferry.upload([*rows, [None]])
    with pytest.raises(ValueError, match="width"):
        ferry.upload(rows, width=1)
    assert [sys.getrefcount(item) for item in (row, buffer, rows[0], rows)] == before
    buffer.append(0)

    references = sys.getrefcount(batch)
    repr([batch, batch.values, batch.nested_offsets, batch[:], batch.sum(), batch.download()])
    assert sys.getrefcount(batch) == references


def test_a_list_that_changes_while_it_is_read() -> None:
    class Row:
        def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
            rows.clear()
            return np.ones(1)

    class Number(np.int64):
        def __int__(self) -> int:
            numbers.clear()
            return 1

    rows = [np.ones(1), Row(), *make_rows(50, "float64")]
    with pytest.raises(ValueError, match="rows changed"):
        ferry.upload(rows)
    numbers = [Number(1), 2, 3]
    with pytest.raises(ValueError, match=r"rows\[0\]: the list changed"):
        ferry.upload([numbers])


def upload_while_rows_are_dropped(make: Callable[[], list[Any]], expected: Any) -> None:
    """With no switching by time, the other thread runs only if the upload lets go of the GIL."""
    rows: list[Any] = []
    is_done = False

    def drop_rows() -> None:
        while not is_done:
            if rows:
                rows.clear()
                np.full(expected.nbytes, 255, "uint8")  # over the freed memory
            time.sleep(1e-5)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=drop_rows)
    thread.start()
    try:
        for _ in range(100):
            rows += make()
            batch = ferry.upload(rows)
            was_dropped = not rows
            rows.clear()
            assert_same(batch.values, expected)
            if was_dropped:
                break
    finally:
        is_done = True
        sys.setswitchinterval(interval)
        thread.join()
    assert was_dropped


@pytest.mark.parametrize(("count", "length"), [(4, 1 << 20), (LONG_LIST, 100), (LONG_LIST, 2)])
def test_another_thread_may_drop_the_rows(count: int, length: int) -> None:
    block = np.arange(count * length, dtype="int32").reshape(count, length)
    upload_while_rows_are_dropped(lambda: [row.copy() for row in block], block.ravel())


def test_another_thread_may_drop_tensors(torch: Any) -> None:
    block = np.arange(40_000.0).reshape(-1, 4)
    upload_while_rows_are_dropped(
        lambda: [torch.from_numpy(row.copy()) for row in block], block.ravel()
    )


def test_many_threads() -> None:
    def round_trip(count: int) -> None:
        rows = make_rows(count, longest=2000)
        assert_same(ferry.upload(rows).download(), rows)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(round_trip, range(100, 130)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused() -> None:
    batch = ferry.upload(make_rows(300, longest=20_000))
    child = os.fork()
    if not child:
        code = 1
        try:
            signal.alarm(20)
            calls = [batch.download, batch.sum, batch.values.__dlpack__, batch.__arrow_c_array__]
            for call in (lambda: ferry.upload([[1]]), *calls):
                with pytest.raises(RuntimeError, match=r"forked.*DataLoader"):
                    call()
            assert "unreadable" in repr(batch)
            del batch, calls, call
            code = 0
        finally:
            os._exit(code)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.usefixtures("gpu")
def test_a_fork_after_another_library_started_cuda() -> None:
    output = run_script("""
import ctypes, os, ferry
assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
if os.fork():
    os.wait()
else:
    try:
        ferry.upload([[1]])
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
""")
    assert "forked" in output


def test_exit_with_everything_alive() -> None:
    output = run_script("""
import sys, ferry
batch = ferry.upload([[1, 2], [3]])
kept = [batch.values.__dlpack__(), batch.__arrow_c_device_array__(), batch.download()]
kept.append(ferry.from_dlpack(batch.values, batch.offsets))
print("torch" in sys.modules, "cupy" in sys.modules)
""")
    assert output == "False False\n"


@pytest.mark.parametrize("length", [2, 300])
def test_a_long_list_leaves_each_count_as_it_was(length: int) -> None:
    few = [np.full(length + number, number, "int8") for number in range(3)]
    rows = few * LONG_LIST
    before = [sys.getrefcount(row) for row in few]
    ferry.upload(rows)
    with pytest.raises(TypeError):
        ferry.upload([*rows, None, *rows])
    assert [sys.getrefcount(row) for row in few] == before


def test_a_long_list_keeps_its_rows_alive_and_then_ends_them() -> None:
    class Last:
        def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
            rows[:-1] = [None] * (len(rows) - 1)
            assert not ended
            return np.full(2, -1)

    rows: list[Any] = [np.full(2, number) for number in range(LONG_LIST)]
    ended: list[Any] = []
    watches = [weakref.ref(row, ended.append) for row in rows]
    rows = [*rows, *rows, Last()]
    batch = ferry.upload(rows)
    assert_same(batch.values, np.array([*range(LONG_LIST), *range(LONG_LIST), -1]).repeat(2))
    assert len(ended) == len(watches)
