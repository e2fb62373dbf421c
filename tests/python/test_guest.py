"""Ferry as a guest of PyTorch and CuPy: their memory and streams, and frees that never wait."""

import gc
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import ferry
import numpy as np
import pytest
from samples import run_script

LONG_KERNEL = 600_000_000  # cycles: a third of a second
COUNT = 1 << 18


@pytest.fixture(autouse=True)
def usual_framework() -> Iterator[None]:
    yield
    ferry.set_framework("auto")


@pytest.fixture
def cuda(torch: Any, gpu: None) -> Any:
    torch.cuda._sleep(1)
    gc.collect()
    ferry.trim()
    return torch.cuda


def keep_busy(cuda: Any, stream: Any = None) -> Any:
    stream = stream or cuda.Stream()
    with cuda.stream(stream):
        cuda._sleep(LONG_KERNEL)
    return stream


def makers(torch: Any) -> dict[str, Callable[[float], Any]]:
    """Each gives a tensor of COUNT such values, which is all that keeps its memory."""

    def full(value: float) -> Any:
        return np.full(COUNT, value, "float32")

    return {
        "upload": lambda v: torch.from_dlpack(ferry.upload([full(v)]).values),
        "collate": lambda v: ferry.torch.collate([full(v)], pad=True)[0],
        "slab": lambda v: ferry.to([torch.tensor([v])] + [torch.ones(1) for _ in range(300)], None)[
            0
        ],
        "import": lambda v: ferry.from_dlpack(torch.from_numpy(full(v)).cuda()).to_torch(),
    }


def test_the_names_of_frameworks() -> None:
    with pytest.raises(ValueError, match="must be 'auto', 'torch', 'cupy' or None, not 'jax'"):
        ferry.set_framework("jax")  # type: ignore[arg-type]
    assert run_script(
        "import sys, ferry; print('torch' in sys.modules, hasattr(ferry, 'jax'))"
    ) == ("False False\n")


@pytest.mark.parametrize("framework", ["torch", None])
@pytest.mark.parametrize("kind", ["upload", "collate", "slab", "import"])
def test_a_drop_neither_waits_nor_races(torch: Any, cuda: Any, kind: str, framework: Any) -> None:
    ferry.set_framework(framework)
    make = makers(torch)[kind]
    for is_warm in (False, True):  # the first call of each kind may load kernels
        tensor = make(1.0)
        copy, other = torch.empty_like(tensor), cuda.Stream()
        cuda.synchronize()
        with cuda.stream(keep_busy(cuda, other) if is_warm else other):
            copy.copy_(tensor)
        del tensor
        assert not is_warm or not other.query()
        later = [make(2.0) for _ in range(3)]
        cuda.synchronize()
        assert (copy.unique().tolist(), later[0].unique().tolist()) == ([1], [2])


@pytest.mark.parametrize("on_thread", [False, True])
@pytest.mark.parametrize("has_own_stream", [False, True])
def test_a_drop_during_a_capture(
    torch: Any, cuda: Any, on_thread: bool, has_own_stream: bool
) -> None:
    total, graph = torch.zeros(1, device="cuda"), cuda.CUDAGraph()
    total += 1
    before = cuda.memory_allocated()
    tensors = [make(1.0) for make in makers(torch).values()]
    with cuda.graph(graph, stream=cuda.Stream() if has_own_stream else None):
        total += 1
        if on_thread:
            dropper = threading.Thread(target=tensors.clear)
            dropper.start()
            dropper.join()
        tensors.clear()
        total += 1
    graph.replay()
    assert total.item() == 3
    ferry.upload([[1]])
    assert cuda.memory_allocated() < before + COUNT


def test_memory_shows_in_pytorchs_statistics(torch: Any, cuda: Any) -> None:
    before = cuda.memory_allocated()
    for make in makers(torch).values():
        tensor = make(1.0)
        assert cuda.memory_allocated() - before >= min(tensor.nbytes * 300, 4 * COUNT)
        cuda.synchronize()
        del tensor
        ferry.trim()
        assert cuda.memory_allocated() == before
    batch = ferry.upload(np.ones(COUNT))
    keep_busy(cuda)
    del batch
    assert cuda.memory_allocated() == before
    ferry.set_framework(None)
    batch = ferry.upload(np.ones(COUNT))
    assert (cuda.memory_allocated(), len(batch)) == (before, COUNT)


@pytest.mark.parametrize("is_split", [False, True])
def test_pytorchs_cache_is_full_but_unused(torch: Any, cuda: Any, is_split: bool) -> None:
    """Its share of the device is limited, so that other programs can go on."""
    cuda.empty_cache()
    room = 1 << 30
    total = cuda.get_device_properties().total_memory
    cuda.set_per_process_memory_fraction((cuda.memory_reserved() + room) / total)
    try:
        torch.empty(room - (8 << 20), dtype=torch.uint8, device="cuda")
        kept = torch.empty(is_split * (64 << 20), dtype=torch.uint8, device="cuda")
        rows = [np.ones(64 << 20, "uint8")]
        assert ferry.upload(rows).sum().download().tolist() == [64 << 20]
        with pytest.raises(MemoryError, match="out of device memory"):
            ferry.upload([[1]], width=room // 4)
        del kept
    finally:
        cuda.set_per_process_memory_fraction(1.0)


def test_an_error_of_the_allocator_is_raised(cuda: Any, monkeypatch: Any) -> None:
    def interrupt(*_: Any) -> None:
        raise KeyboardInterrupt

    monkeypatch.setattr(cuda, "caching_allocator_alloc", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ferry.upload([[1]])


def test_the_current_stream_is_followed(torch: Any, cuda: Any) -> None:
    own, rows = cuda.Stream(), [[1.0, 2.0], [3.0]]
    source, pinned = torch.zeros(2, device="cuda"), torch.zeros(2).pin_memory()
    for is_warm in (False, True):
        other = keep_busy(cuda) if is_warm else cuda.Stream()
        with cuda.stream(own):
            cuda._sleep(LONG_KERNEL // 20)
            source += 1
            pinned.copy_(source, non_blocking=True)
            queued = ferry.collate([source, source[:1]], pad=True).to_torch()
            uploaded = ferry.upload([pinned], pad=True).to_torch()
            assert own.query()
            moved = ferry.to([np.ones(2)], None)[0].to_torch()
            padded = ferry.upload(rows, pad=True).to_torch()
        assert not is_warm or not other.query()
        cuda.synchronize()
    assert (queued.tolist(), uploaded.tolist()) == ([[2, 2], [2, 0]], [[2, 2]])
    assert (moved.tolist(), padded.tolist()) == ([1, 1], [[1, 2], [3, 0]])


def test_a_loop_runs_ahead_of_the_device(torch: Any, cuda: Any) -> None:
    sums = torch.zeros(4, 2, 2, dtype=torch.int64, device="cuda")
    for is_warm in (False, True):
        cuda.synchronize()
        cuda._sleep(LONG_KERNEL if is_warm else LONG_KERNEL // 10)
        for step in range(4):
            sums[step] = ferry.torch.collate([[step, step], [1]], pad="left")
        assert not is_warm or not cuda.current_stream().query()
    assert sums.tolist() == [[[step, step], [0, 1]] for step in range(4)]


@pytest.mark.parametrize("call", [ferry.upload, ferry.collate])
def test_consumers_wait_for_queued_padding(torch: Any, cuda: Any, call: Any) -> None:
    takers = (torch.from_dlpack, ferry.Tensor.to_torch, torch.as_tensor, ferry.Tensor.download)
    for fill, take in enumerate(takers, 5):
        producer = cuda.Stream()
        with cuda.stream(producer):
            cuda._sleep(LONG_KERNEL // 10)
        batch = call([[1, 2], [3]], pad=True, fill=fill, stream=producer)
        assert take(batch.values).tolist() == [[1, 2], [3, fill]]


def test_an_imported_tensor_is_let_go(torch: Any, cuda: Any) -> None:
    storage = torch.ones(4, device="cuda").untyped_storage()
    array = ferry.from_dlpack(torch.empty(0, device="cuda").set_(storage))
    watch = weakref.ref(storage)
    keep_busy(cuda)
    del storage, array
    assert watch() is not None
    cuda.synchronize()
    ferry.upload([[1]])
    assert watch() is None


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("workers", [0, 1])
def test_a_batch_is_ready_in_the_current_stream(cuda: Any, workers: int) -> None:
    stream = cuda.Stream()
    loader = ferry.torch.DataLoader([[1], [2, 3]], 2, num_workers=workers, pad=True, stream=stream)
    batches = iter(loader)
    keep_busy(cuda, stream)
    assert next(batches).tolist() == [[1, 0], [2, 3]]
    assert stream.query()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_loader_during_a_capture(torch: Any, cuda: Any) -> None:
    """Its thread may be uploading the next batch."""
    dataset = [np.full(COUNT + number, number, "float32") for number in range(6)]
    static, graphs = torch.zeros(1, device="cuda"), []
    for number, batch in enumerate(ferry.torch.DataLoader(dataset, num_workers=1, multiple=8)):
        graphs.append(cuda.CUDAGraph())
        with cuda.stream(cuda.Stream()):
            cuda.current_stream().wait_stream(cuda.default_stream())
            graphs[-1].capture_begin()
            static.copy_(batch[0, :1])
            threading.Event().wait(0.02)
            graphs[-1].capture_end()
            graphs[-1].replay()
            assert static.item() == number


@pytest.mark.usefixtures("gpu")
def test_cupy() -> None:
    cupy = pytest.importorskip("cupy")
    ferry.set_framework("cupy")
    pool = cupy.get_default_memory_pool()
    spin = 'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;); }'
    sleep, copy = cupy.RawKernel(spin, "spin"), cupy.empty(COUNT)
    other, own = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    for cycles in (1, LONG_KERNEL):
        before = pool.used_bytes()
        values = cupy.from_dlpack(ferry.upload(np.ones(COUNT)).values)
        assert pool.used_bytes() - before >= values.nbytes
        with other:
            sleep((1,), (1,), (np.int64(cycles),))
            copy[:] = values
        del values
        assert pool.used_bytes() == before
        with own:
            later = ferry.upload(np.zeros(COUNT))
        assert cycles == 1 or not other.done
        other.synchronize()
        assert copy.get().all()
    with own:
        own.begin_capture()
        sleep((1,), (1,), (np.int64(1),))
        del later
        own.end_capture().launch()
    own.synchronize()
