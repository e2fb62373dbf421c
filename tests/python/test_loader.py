"""ferry.torch.DataLoader, against PyTorch's with a collate function that is written by hand."""

import collections
import gc
import multiprocessing
import os
import pickle
import random
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ferry
import numpy as np
import pytest
from samples import make_rows
from test_collate import Clip, make_graphs

torch = pytest.importorskip("torch")
from loader_datasets import Noisy, Sharded, Troubled  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*fork", "ignore:.*worker processes")

FORK = {"num_workers": 2, "multiprocessing_context": "fork"}


def blocks_mapped(process: object = "self") -> int:
    return Path(f"/proc/{process}/maps").read_text().count("ferry batch")


def leftovers() -> tuple[int, int, int]:
    threads = sum(thread.name.startswith("ferry") for thread in threading.enumerate())
    return len(multiprocessing.active_children()), threads, blocks_mapped()


def eventually(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.fixture(autouse=True)
def nothing_is_left() -> Iterator[None]:
    """With the collector off, so that a cycle which keeps the workers alive shows."""
    named = set(os.listdir("/dev/shm"))
    gc.disable()
    yield
    is_clean = eventually(lambda: leftovers() == (0, 0, 0))
    gc.enable()
    assert is_clean, leftovers()
    assert not [name for name in set(os.listdir("/dev/shm")) - named if str(os.getpid()) in name]


def by_hand(samples: list[dict[str, Any]]) -> dict[str, Any]:
    rows = [torch.tensor(sample.pop("ids")) for sample in samples]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
    return {"ids": ids, **torch.utils.data.default_collate(samples), "mask": ids >= 0}


def plain(batch: Any) -> Any:
    if isinstance(batch, dict):
        return {key: plain(value) for key, value in batch.items()}
    if isinstance(batch, list | tuple):
        return list(map(plain, batch))
    if isinstance(batch, torch.Tensor):
        return plain(batch.unbind()) if batch.is_nested else (batch.dtype, batch.tolist())
    return batch


def epochs(loader: Any, count: int = 2) -> list[Any]:
    """The loop draws random numbers too, as dropout does."""
    for seed in (torch.manual_seed, random.seed, np.random.seed):
        seed(5)
    batches = []
    for epoch in range(count):
        getattr(loader.sampler, "set_epoch", id)(epoch)
        batches += [(plain(batch), torch.rand(()).item()) for batch in loader]
    return batches


def both_loaders(dataset: Any, **options: Any) -> tuple[Any, Any]:
    extras = {"mask": ("mask", "ids")}
    own = ferry.torch.DataLoader(dataset, pad={"ids": True}, fill=-1, extras=extras, **options)
    return own, torch.utils.data.DataLoader(dataset, collate_fn=by_hand, **options)


@pytest.mark.parametrize(
    ("dataset", "options"),
    [
        (Noisy(), {"batch_size": 4, "shuffle": True}),
        (Noisy(), {"batch_size": 4, "shuffle": True, "drop_last": True, **FORK}),
        (Noisy(), {"batch_size": 4, "shuffle": True, "persistent_workers": True, **FORK}),
        (Noisy(), {"batch_sampler": [[3], [1, 2, 22], [3, 3]], "prefetch_factor": 1, **FORK}),
        (Noisy(), {"sampler": torch.utils.data.DistributedSampler(Noisy(), 3, 1), **FORK}),
        (Sharded(), {"batch_size": 3}),
        (Sharded(), {"batch_size": 3, "persistent_workers": True, **FORK}),
    ],
)
def test_the_batches_are_pytorchs(dataset: Any, options: dict[str, Any]) -> None:
    own, usual = both_loaders(dataset, **options)
    assert epochs(own) == epochs(usual)
    if isinstance(dataset, Noisy):
        assert len(own) == len(iter(own)) == len(usual)


def test_spawned_workers() -> None:
    options = {"batch_size": 8, "num_workers": 1, "shuffle": True}
    own = both_loaders(Noisy(), multiprocessing_context="spawn", **options)[0]
    usual = both_loaders(Noisy(), multiprocessing_context="fork", **options)[1]
    assert epochs(own, 1) == epochs(usual, 1)


def test_example(device: str) -> None:
    dataset = [{"input_ids": [1] * n, "labels": [2] * n} for n in range(1, 70)]
    seen = []

    def model(**batch: Any) -> None:
        seen.append(batch)

    # [loader]
    loader = ferry.torch.DataLoader(
        dataset,  # each sample is {"input_ids": [...], "labels": [...]}
        batch_size=32,
        shuffle=True,
        num_workers=2,
        pad=True,
        fill={"labels": -100},
        extras={"attention_mask": ("mask", "input_ids")},
    )
    for batch in loader:  # a dict of tensors on the GPU
        model(**batch)
    # [/loader]
    # [first]
    loader = ferry.torch.DataLoader(dataset, batch_size=32, num_workers=2, pad=True)
    # [/first]
    assert isinstance(loader, torch.utils.data.DataLoader)
    assert [batch["labels"].shape for batch in loader] == [(32, 32), (32, 64), (5, 69)]
    assert {str(tensor.device) for batch in seen for tensor in batch.values()} == {device}
    assert all(torch.equal(batch["labels"] == 2, batch["attention_mask"]) for batch in seen)
    assert sum(int(batch["input_ids"].sum()) for batch in seen) == sum(range(70))


def mixed_samples() -> list[Any]:
    dice = np.random.default_rng(1)
    return [
        (
            torch.rand(*dice.integers(1, 40, 2), 3).permute(2, 0, 1),
            dice.random((number % 4 * 50_000, 2))[::2, ::-1],
            [[1] * n for n in range(1 + number % 3)],
            torch.tensor(number).bfloat16(),
            np.arange(3 * number + 3)[:: 1 + number % 2],
            number,
        )
        for number in range(12)
    ]


@pytest.mark.parametrize(
    ("samples", "settings"),
    [
        (mixed_samples, {"ragged": {0: (1, 2), 1: 0}, "extras": {"s": ("shapes", 0)}}),
        (mixed_samples, {"ragged": {0: (1, 2), 1: 0, 2: 1}, "multiple": 4, "truncate": -9}),
        (mixed_samples, {"pad": {1: "left", 4: True}, "dtype": {1: "float16"}, "truncate": {4: 2}}),
        (lambda: make_graphs(12), {"cat": {"x": 0, "edge_index": 1}, "shift": {"edge_index": "x"}}),
    ],
)
def test_workers_pack_every_kind_of_field(samples: Any, settings: dict[str, Any]) -> None:
    dataset = samples()
    batches = ferry.torch.DataLoader(dataset, 4, **FORK, **settings)
    for at, batch in zip(range(0, 12, 4), batches, strict=True):
        assert plain(batch) == plain(ferry.torch.collate(dataset[at : at + 4], **settings))


def test_dataclasses_and_nested_tensors() -> None:
    rows = make_rows(6)
    extras = {"mask": ("positions", "ids")}
    (batch,) = ferry.torch.DataLoader(list(map(Clip, rows)), 6, extras=extras, **FORK)
    assert plain(batch.ids + batch.mask) == plain(
        [torch.from_numpy(row) + torch.arange(len(row)) for row in rows]
    )


@pytest.mark.parametrize("options", [{}, FORK])
def test_a_collate_function_of_ones_own(options: dict[str, Any], device: str) -> None:
    def finish(samples: list[Any]) -> Any:
        rows = torch.tensor(samples)
        return {"rows": rows.T, "sum": rows.sum(), "rare": rows.to(torch.uint16), "list": samples}

    dataset = [[1, 2], [3, 4], [5, 6]]
    batches = list(
        ferry.torch.DataLoader(dataset, 2, collate_fn=finish, pin_memory=True, **options)
    )
    assert plain(batches) == plain([finish(dataset[:2]), finish(dataset[2:])])
    assert {str(batches[0][key].device) for key in ("rows", "sum", "rare")} == {device}
    alone = list(ferry.torch.DataLoader([(np.ones(2), "a")], batch_size=None, **options))
    assert plain(alone) == [[(torch.float64, [1, 1]), "a"]]
    with pytest.raises(ValueError, match="pad cannot go with a collate_fn"):
        ferry.torch.DataLoader(dataset, collate_fn=finish, pad=True)


def test_blocks_are_few_and_used_again() -> None:
    rows = [torch.full((1 + number % 7,), number) for number in range(512)]
    loader = ferry.torch.DataLoader(
        rows, batch_sampler=[range(512)] * 30, cat=0, persistent_workers=True, **FORK
    )
    next(iter(loader))
    descriptors = len(os.listdir("/proc/self/fd"))
    for _ in range(8):  # each leaves batches unread
        next(iter(loader))
    assert all(torch.equal(batch.cpu(), torch.cat(rows)) for batch in loader)
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert 0 < blocks_mapped() <= 2 * 5

    workers = set(multiprocessing.active_children())
    other = iter(torch.utils.data.DataLoader(range(1), **FORK))
    later = set(multiprocessing.active_children()) - workers
    assert [blocks_mapped(process.pid) for process in later] == [0, 0]
    del other


def test_the_next_batch_goes_up_during_the_step(monkeypatch: Any) -> None:
    uploads, upload_all = [], ferry._ferry.upload_all

    def noting(*arguments: Any) -> Any:
        uploads.append(threading.current_thread())
        return upload_all(*arguments)

    monkeypatch.setattr(ferry._ferry, "upload_all", noting)
    batches = iter(ferry.torch.DataLoader(Troubled(), 2, pad=True, **FORK))
    next(batches)
    assert eventually(lambda: len(uploads) == 2)
    assert threading.current_thread() not in uploads


@pytest.mark.parametrize(
    ("trouble", "settings", "error", "message"),
    [
        ("raise", {}, KeyError, "no such sample"),
        ("", {"width": 3}, ValueError, "has length 9"),
    ],
)
def test_an_error_comes_in_its_turn(trouble: str, settings: Any, error: Any, message: str) -> None:
    batches = iter(ferry.torch.DataLoader(Troubled(trouble), 2, pad=True, **FORK, **settings))
    assert [int(next(batches)[0, 0]) for _ in range(3)] == [0, 2, 4]
    with pytest.raises(error, match=message) as kept:
        next(batches)
    assert int(next(batches)[0, 0]) == 8
    del batches
    assert eventually(lambda: leftovers() == (0, 0, 0)), kept


@pytest.mark.parametrize(
    ("trouble", "options", "error", "message"),
    [
        ("die", {}, RuntimeError, "killed by signal|exited unexpectedly"),
        ("interrupt", {}, KeyboardInterrupt, None),
        ("stall", {"timeout": 1}, RuntimeError, "timed out"),
    ],
)
def test_a_loop_that_is_cut_short(trouble: str, options: Any, error: Any, message: Any) -> None:
    with pytest.raises(error, match=message) as kept:
        for _ in ferry.torch.DataLoader(Troubled(trouble), 2, pad=True, **FORK, **options):
            pass
    assert eventually(lambda: leftovers() == (0, 0, 0)), kept


@pytest.mark.parametrize("trouble", ["", "raise"])
def test_break(trouble: str) -> None:
    """The batch after the last that is taken has been fetched, and may have failed."""
    for batch in ferry.torch.DataLoader(Troubled(trouble), 2, pad=True, **FORK):
        if batch[0, 0] == 4:
            break
    assert eventually(lambda: leftovers() == (0, 0, 0))
    assert batch.tolist() == [[4, 4, 0], [5, 5, 5]]


class MovedInPlace:
    def to(self, device: str) -> None:
        self.device = device


@pytest.mark.parametrize("workers", [0, 1])
def test_objects_that_a_collate_fn_returns(workers: int) -> None:
    def collate(samples: list[int]) -> Any:
        return MovedInPlace(), torch.tensor(samples).shape

    ((moved, size),) = ferry.torch.DataLoader([1, 2], 2, collate_fn=collate, num_workers=workers)
    assert moved.device == ferry.upload([1]).device
    assert type(size) is torch.Size and size == (2,)


@pytest.mark.parametrize("options", [{}, FORK])
def test_two_threads_iterate_one_loader(options: dict[str, Any]) -> None:
    """The second runs a whole epoch while the first is making its iterator."""
    batches: list[Any] = []
    second = threading.Thread(target=lambda: batches.extend(loader))

    class Sampler:
        def __len__(self) -> int:
            return 2

        def __iter__(self) -> Iterator[list[int]]:
            if not second.ident:
                second.start()
                second.join()
            return iter([[0, 1], [2, 3]])

    loader = ferry.torch.DataLoader(
        [[1], [2, 3], [4], [5]], batch_sampler=Sampler(), pad=True, **options
    )
    batches.extend(loader)
    assert [batch.tolist() for batch in batches] == [[[1, 0], [2, 3]], [[4], [5]]] * 2


class Aligned(collections.namedtuple("Aligned", "x y")):
    def __new__(cls, x: Any, y: Any) -> "Aligned":
        assert len(x) == len(y)
        return super().__new__(cls, x, y)


class Tensors(dict[str, Any]):
    def __setitem__(self, key: str, item: Any) -> None:
        super().__setitem__(key, torch.as_tensor(item))


class TensorTuple(tuple[Any, ...]):
    def __new__(cls, items: Any) -> "TensorTuple":
        return super().__new__(cls, map(torch.as_tensor, items))


def containers_of(x: Any) -> list[Any]:
    return [
        Aligned(x, x),
        Tensors(a=x),
        TensorTuple([x]),
        collections.UserDict(b=x, a=(x, [x, x])),
        collections.defaultdict(list, a=x),
        collections.deque([x], 5),
    ]


@pytest.mark.parametrize("options", [{"batch_size": 1}, {"batch_size": None, "collate_fn": list}])
def test_containers_that_check_their_items(options: dict[str, Any]) -> None:
    x = torch.arange(2)
    (batch,) = ferry.torch.DataLoader([containers_of(x)], **options, **FORK)
    expected = containers_of(x[None] if options["batch_size"] else x)
    assert list(map(type, batch)) == list(map(type, expected))
    assert plain(batch[:3]) == plain(expected[:3])
    assert plain(list(batch[3].items())) == plain(list(expected[3].items()))
    assert (batch[4].default_factory, batch[5].maxlen) == (list, 5)


def test_only_the_block_carries_the_fields() -> None:
    x = torch.zeros(100_000)
    tree = ferry._tree.Tree([*containers_of(x), Clip(x)])
    assert len(pickle.dumps(tree.without(range(len(tree.leaves))))) < 10_000


def test_what_pytorchs_loader_allows() -> None:
    assert ferry.torch.DataLoader[int].__origin__ is ferry.torch.DataLoader
    (batch,) = ferry.torch.DataLoader([torch.ones(2)], collate_fn=torch.stack)
    assert batch.detach_().tolist() == [[1, 1]]
    for samples in [1, torch.tensor(2)], [1, np.array(2)], [np.array(1), np.int64(2)]:
        assert plain(list(ferry.torch.DataLoader(samples, 2))) == [(torch.int64, [1, 2])]


@pytest.mark.parametrize("options", [{}, {"pad": True}, FORK])
def test_the_shapes_of_empty_blocks(options: dict[str, Any]) -> None:
    shapes = [[0, 5, 4], [2, 0, 6], [2, 3, 1]]
    masks = [torch.ones(shape) for shape in shapes]
    extras = {"shapes": ("shapes", (), "int32")}
    ((_, found),) = ferry.torch.DataLoader(masks, 3, ragged=(0, 1, 2), extras=extras, **options)
    assert plain(found) == (torch.int32, shapes)
