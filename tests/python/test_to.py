"""ferry.to on containers and NumPy arrays."""

import collections
import dataclasses
import pickle
import re
import types
from collections.abc import Iterator, MutableMapping
from typing import Any, NamedTuple

import ferry
import numpy as np
import pytest
from samples import DTYPES, assert_same, run_script

NUMBERS = np.arange(6.0)


class Pair(NamedTuple):
    first: Any
    second: Any


@dataclasses.dataclass(frozen=True, slots=True)
class Sample:
    data: Any
    name: str = "a"
    calls: list[int] = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        assert isinstance(self.data, np.ndarray)


class Wrapping(MutableMapping[str, Any]):
    """A shallow copy of it would share its items."""

    def __init__(self, items: dict[str, Any]) -> None:
        self.inner = items

    def __getitem__(self, key: str) -> Any:
        return self.inner[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.inner[key] = value

    def __delitem__(self, key: str) -> None:
        del self.inner[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.inner)

    def __len__(self) -> int:
        return len(self.inner)


class Dotted(dict[str, Any]):
    def __init__(self, items: Any = ()) -> None:
        super().__init__(items)
        self.__dict__ = self


class Frozen(dict[str, Any]):
    def __setitem__(self, key: str, value: Any) -> None:
        raise TypeError("it is frozen")


class Named(list[Any]):
    def __init__(self, name: str, items: Any) -> None:
        super().__init__(items)
        self.name = name


@pytest.mark.parametrize(
    ("tree", "reach"),
    [
        (NUMBERS, lambda tree: tree),
        ({"a": [1, (None, NUMBERS)], "b": {}}, lambda tree: tree["a"][1][1]),
        (Pair("text", NUMBERS), lambda tree: tree.second),
        (Sample(NUMBERS), lambda tree: tree.data),
        (collections.OrderedDict(a=NUMBERS), lambda tree: tree["a"]),
        (collections.defaultdict(lambda: 1, a=NUMBERS), lambda tree: tree["b"] and tree["a"]),
        (collections.UserDict(a=NUMBERS), lambda tree: tree["a"]),
        (collections.ChainMap({}, {"a": NUMBERS}), lambda tree: tree["a"]),
        (types.MappingProxyType({"a": NUMBERS}), lambda tree: tree["a"]),
        (Wrapping({"a": NUMBERS}), lambda tree: tree["a"]),
        (Dotted({"a": NUMBERS}), lambda tree: tree.a),
        (Frozen(a=NUMBERS), lambda tree: tree["a"]),
        (collections.deque([NUMBERS], 3), lambda tree: tree[tree.maxlen - 3]),
        (collections.UserList([NUMBERS]), lambda tree: tree[0]),
        (Named("x", [NUMBERS]), lambda tree: tree[tree.name.index("x")]),
    ],
)
def test_containers(tree: Any, reach: Any, device: str) -> None:
    moved = ferry.to(tree, None)
    assert isinstance(reach(moved), ferry.Tensor)
    assert reach(moved).device == device
    assert reach(tree) is NUMBERS
    back = ferry.to(moved, "cpu")
    assert (type(back), type(reach(back))) == (type(tree), np.ndarray)
    assert_same(reach(back), NUMBERS)


def test_other_leaves_pass_through() -> None:
    leaves = [None, 1, "text", b"bytes", range(3), np.float32(1), {1}, Sample, bytearray(2)]
    leaves += [np.array(["a"]), np.array([None]), np.zeros(1, "M8[s]")]
    assert all(a is b for a, b in zip(ferry.to(leaves, None), leaves, strict=True))
    assert ferry.to({}, None) == {}


def test_what_is_there_stays_unless_copied(device: str) -> None:
    tensor, array = ferry.to(NUMBERS, None), ferry.upload([[1], [2, 3]], pad=True, fill=9)
    assert ferry.to(NUMBERS, "cpu") is NUMBERS
    assert ferry.to([tensor, array], None) == [tensor, array]
    assert not np.shares_memory(ferry.to(NUMBERS, "cpu", copy=True), NUMBERS)
    copies = ferry.to([tensor, array], None, copy=True)
    ferry.to([-NUMBERS, ferry.upload([[0], [0]])], None, out=[tensor, array])
    assert_same(copies[0], NUMBERS)
    assert (copies[1].device, copies[1].values.download().tolist()) == (device, [[1, 9], [2, 3]])
    assert ferry.to(array, "cpu").values.download().tolist() == [[0, 9], [0, 9]]


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes_and_strides(dtype: str) -> None:
    block = np.arange(120).reshape(2, 3, 20).astype(dtype)
    records = np.zeros(5, [("pad", "u1"), ("value", dtype)])
    records["value"] = block[0, 0, :5]
    arrays = [
        block,
        block.T,
        block[::-1, 1:, ::3],
        block[1, 2, 3, ...],
        block[:0],
        records["value"],
    ]
    arrays.append(np.broadcast_to(block[0, 0], (4, 20)))
    for group in (arrays, *([array] for array in arrays)):
        moved = ferry.to(group, None)
        assert_same(moved, group)
        assert_same(ferry.to(moved, "cpu"), group)


def test_a_tensor_of_no_dimensions() -> None:
    scalar = ferry.to(np.array(2.5, "float32"), None)
    assert scalar.shape == ()
    assert repr(scalar).startswith("ferry.Tensor(2.5, shape=()")
    assert_same(pickle.loads(pickle.dumps(scalar)), np.array(2.5, "float32"))
    assert_same(np.from_dlpack(scalar, device="cpu", copy=True), np.array(2.5, "float32"))
    assert scalar.download(dtype="float64", out=np.zeros(())) == 2.5
    for use in (len, iter, lambda it: it[0], lambda it: it[:]):
        with pytest.raises(TypeError, match="0 dimensions"):
            use(scalar)


def test_views_stay_views() -> None:
    block = np.arange(12.0).reshape(3, 4)
    tree = [block, block, block.T, block[1], block[1:, ::2], block.view("uint8")[:, 3:]]
    moved = ferry.to(tree, None)
    back = ferry.to(moved, "cpu")
    assert (moved[0] is moved[1], back[0] is back[1]) == (True, True)
    block *= -1
    back[0] *= -1
    ferry.to(block, None, out=moved[0])
    assert_same(moved, tree)
    assert_same(back, tree)


def test_views_that_overlap_in_part_or_not_at_all() -> None:
    numbers, matrix = np.arange(10), np.arange(3000).reshape(3, 1000)
    left, right, *columns = ferry.to(
        [numbers[:6], numbers[4:], matrix[:, 0], matrix[:, 1]], "cpu", copy=True
    )
    left[5] = -1
    assert right.tolist() == [4, -1, 6, 7, 8, 9]
    assert [(column.tolist(), column.base) for column in columns] == [
        ([0, 1000, 2000], None),
        ([1, 1001, 2001], None),
    ]


def test_a_small_tensor_keeps_little_alive() -> None:
    output = run_script(
        """
import resource, ferry, numpy as np
def held(): return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() >> 20
arrays = [np.ones(2), np.ones(5 << 20), *(np.ones(1 << 17) for _ in range(80))]
before = held()
moved = ferry.to(arrays, None)
all_of_them, small = held(), [moved[0], moved[40]]
del moved
ferry.trim()
print(all_of_them - before > 100, held() - before < 24)
""",
        FERRY_BACKEND="cpu",
        MALLOC_MMAP_THRESHOLD_="65536",
    )
    assert output == "True True\n"


LOOP: list[Any] = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("tree", "error", "message"),
    [
        ({"a": [NUMBERS, NUMBERS.astype(">f8")]}, TypeError, "tree['a'][1]: its dtype, >f8"),
        (Pair(1, np.ma.array(NUMBERS)), TypeError, "tree.second: MaskedArray is refused"),
        ([np.ones((1,) * 9)], ValueError, "tree[0]: it has 9 dimensions"),
        (LOOP, ValueError, "the tree contains itself"),
    ],
)
def test_refusals(tree: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=re.escape(message)):
        ferry.to(tree, None)


def test_devices(device: str) -> None:
    with pytest.raises(ValueError, match="device must be"):
        ferry.to([], "tpu")
    if device == "cpu":
        with pytest.raises(RuntimeError, match="names a GPU"):
            ferry.to(NUMBERS, "cuda")
    else:
        assert {ferry.to(NUMBERS, name).device for name in ("cuda", "cuda:0", 0)} == {device}


def test_arrays_in_out_are_checked_before_any_leaf_is_written() -> None:
    out = [np.zeros(2), ferry.upload([[0]]), ferry.upload([[0, 0]]), np.zeros(1)]
    good = [np.ones(2), ferry.upload([[1]]), ferry.upload([[1, 1]]), np.ones(1)]
    for at, wrong in (2, ferry.upload([[1, 1, 1]])), (3, np.ones(2)):
        with pytest.raises(ValueError, match=rf"tree\[{at}\]"):
            ferry.to([*good[:at], wrong, *good[at + 1 :]], None, out=out)
        assert not out[0].any() and not out[1].values.download().any()


def test_arrays_in_out_are_read_as_they_were() -> None:
    first, second, seen = ferry.upload([[1]]), ferry.upload([[2]]), np.zeros(1, "int64")
    ferry.to([first, second, first.values], None, out=[second, first, seen])
    assert [first.values.download(), second.values.download(), seen] == [2, 1, 1]
