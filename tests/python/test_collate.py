"""ferry.collate and ferry.unpad, against plain NumPy."""

import dataclasses
import pickle
import re
from collections import OrderedDict
from typing import Any, NamedTuple

import ferry
import numpy as np
import pytest
from samples import DTYPES, assert_same, make_rows, offsets_of, padded

KINDS = ["mask", "positions", "sample_index", "lengths", "offsets", "cu_seqlens", "shapes"]


def listed(array: ferry.Array) -> Any:
    return array.values.download().tolist()


def padded_rows(rows: list[Any], width: int, fill: float, side: str) -> Any:
    rest = [(0, 0)] * (rows[0].ndim - 1)
    gaps = [(0, width - len(row))[:: -1 if side == "left" else 1] for row in rows]
    pairs = zip(rows, gaps, strict=True)
    return np.stack([np.pad(row, [gap, *rest], constant_values=fill) for row, gap in pairs])


def test_token_example(device: str) -> None:
    # [tokens]
    samples = [
        {"input_ids": [5, 6, 7], "labels": [1, 2, 3], "weight": 0.5},
        {"input_ids": [8], "labels": [4], "weight": 2.0},
    ]
    batch = ferry.collate(
        samples, multiple=4, fill={"labels": -100}, extras={"attention_mask": ("mask", "input_ids")}
    )
    assert batch["labels"].values.download().tolist() == [[1, 2, 3, -100], [4, -100, -100, -100]]
    assert batch["attention_mask"].download().tolist() == [[1, 1, 1, 0], [1, 0, 0, 0]]
    # [/tokens]
    assert listed(batch["input_ids"]) == [[5, 6, 7, 0], [8, 0, 0, 0]]
    assert_same(batch["weight"].download(), np.array([0.5, 2.0]))
    assert {array.device for array in batch.values()} == {device}


@pytest.mark.parametrize("seed", range(40))
def test_padding_and_extras(seed: int) -> None:
    dice = np.random.default_rng(seed)
    dtype, side = DTYPES[seed % len(DTYPES)], ["left", "right"][dice.integers(2)]
    trailing = [(), (3,), (2, 2)][dice.integers(3)]
    whole = make_rows(1 + seed * 7, dtype, trailing, longest=[3, 40, 700][dice.integers(3)])
    kept, multiple = [None, 5, -5, 100][dice.integers(4)], [None, 8][dice.integers(2)]
    rows = [row[:kept] if not kept or kept > 0 else row[kept:] for row in whole]
    longest = max(map(len, rows))
    width = longest + 3 if seed % 3 == 0 else None
    extras = {kind: (kind, ()) for kind in [*KINDS, "longest"]}
    settings = {"width": width, "multiple": multiple, "truncate": kept, "fill": 1, "ragged": 0}
    array, *made = ferry.collate(whole, pad=side, extras=extras, **settings)

    width = -(-(width or longest) // (multiple or 1)) * (multiple or 1)
    lengths = np.array([len(row) for row in rows])
    assert_same(array.values.download(), padded_rows(rows, width, 1, side))
    assert_same(array.download(), rows)
    expected = [
        padded_rows([np.ones(n, bool) for n in lengths], width, 0, side),
        padded_rows([np.arange(n) for n in lengths], width, 0, side),
        padded_rows([np.full(n, number) for number, n in enumerate(lengths)], width, 0, side),
        lengths,
        np.array(offsets_of(rows)),
        np.array(offsets_of(rows), "int32"),
        np.array([row.shape for row in rows]),
    ]
    assert_same([extra.download() for extra in made[:-1]], expected)
    assert made[-1] == longest


def test_packed_example() -> None:
    samples = [{"ids": [5, 6, 7]}, {"ids": [8]}, {"ids": [9, 10]}]
    # [packed]
    extras = {name: (name, "ids") for name in ("positions", "cu_seqlens", "longest")}
    batch = ferry.collate(samples, cat=0, extras=extras)

    assert batch["ids"].download().tolist() == [5, 6, 7, 8, 9, 10]
    assert batch["positions"].download().tolist() == [0, 1, 2, 0, 0, 1]
    assert batch["cu_seqlens"].download().tolist() == [0, 3, 4, 6]
    assert batch["longest"] == 3
    # [/packed]
    batch = ferry.collate(samples, extras={**extras, "longest": ("longest", "ids", "int32")})
    assert [row.tolist() for row in batch["positions"].download()] == [[0, 1, 2], [0], [0, 1]]
    assert_same(batch["longest"].download(), np.array([3], "int32"))


def test_what_stacks() -> None:
    samples = [
        (n, n / 2, n > 0, np.float32(n), np.array(n, "int8"), [n, 1], np.full((2, 3), n), [n] * n)
        for n in range(3)
    ]
    *stacked, ragged = ferry.collate(samples)
    assert_same(
        [a.download() for a in stacked], [np.array(c) for c in [*zip(*samples, strict=True)][:-1]]
    )
    assert (ragged.shape, listed(ragged)) == ((3, None), [1, 2, 2])
    assert ferry.collate([[1, 2], [3, 4]], ragged=0).shape == (2, None)
    assert listed(ferry.collate([[1, 2]], width=3)) == [[1, 2, 0]]
    assert listed(ferry.collate([[1, 2]], width=3, ragged=())) == [[1, 2]]
    assert ferry.collate([[], []], multiple=8, pad="left").values.shape == (2, 0)


def test_nested_lists() -> None:
    boxes = [[[1, 2.5], [3, 4]], [], [[5, 6]]]
    assert ferry.collate(boxes).shape == (3, None, 2)
    assert listed(ferry.collate(boxes)) == [[1, 2.5], [3, 4], [5, 6]]
    assert listed(ferry.collate(boxes, ragged=0, width=1, truncate=True)) == [
        [[1, 2.5]],
        [[0, 0]],
        [[5, 6]],
    ]
    assert ferry.collate([[[1, 2], [3, 4]]] * 3).shape == (3, 2, 2)
    for last, tail in (([7, 8, 9], [7, 8, 9, 0]), ([7], [7, 0, 0, 0])):
        choices = [[[1, 2], [3, 4]], [[4, 5, 6], last]]
        array, mask = ferry.collate(choices, ragged=1, multiple=4, extras={"m": ("mask", ())})
        assert listed(array) == [[[1, 2, 0, 0], [3, 4, 0, 0]], [[4, 5, 6, 0], tail]]
        assert mask.download().sum() == (8 if len(last) == 1 else 5)


@pytest.mark.parametrize("ragged", [(1, 2), (0, 1), (0, 2), (2,)])
def test_images(ragged: tuple[int, ...]) -> None:
    dice = np.random.default_rng(1)
    shapes = [[dice.integers(1, 70) if a in ragged else 3 for a in range(3)] for _ in range(5)]
    images = [dice.integers(1, 256, shape[::-1], "uint8").T for shape in shapes]
    extras = {"mask": ("mask", (), "float16"), "shapes": ("shapes", ())}
    array, mask, sizes = ferry.collate(
        images, ragged=ragged, multiple=32, fill=-1, dtype="float32", extras=extras
    )
    widths = [-(-n // 32) * 32 if a in ragged else n for a, n in enumerate(np.max(shapes, 0))]
    expected = padded([np.zeros(widths, "float32"), *images], -1)[1:]
    assert_same(array.values.download(), expected)
    first_of_fixed = tuple(slice(None) if axis in ragged else 0 for axis in range(3))
    assert_same(mask.download(), (expected >= 0)[(slice(None), *first_of_fixed)].astype("float16"))
    assert sizes.download().tolist() == shapes
    assert_same(array.download(), [image.astype("float32") for image in images])

    cut = ferry.collate(images, ragged=ragged, truncate=-9)
    last_nine = (*[slice(None)] * ragged[-1], slice(-9, None))
    assert_same(cut.download(), [image[last_nine] for image in images])


def make_graphs(count: int) -> list[dict[str, Any]]:
    dice = np.random.default_rng(count)
    return [
        {
            "x": dice.random((nodes, 4), "float32"),
            "edge_index": dice.integers(0, max(nodes, 1), (2, nodes * dice.integers(3))),
            "y": nodes % 3,
        }
        for nodes in dice.integers(0, 9, count).tolist()
    ]


@pytest.mark.parametrize("count", [1, 2, 3000])
def test_graphs(count: int) -> None:
    graphs = make_graphs(count)
    # [graphs]
    batch = ferry.collate(
        graphs,  # each has "x" of shape (nodes, 4), "edge_index" of shape (2, edges), and "y"
        cat={"x": 0, "edge_index": 1},
        shift={"edge_index": "x"},
        extras={"batch": ("sample_index", "x"), "ptr": ("offsets", "x")},
    )
    # [/graphs]
    nodes = [graph["x"] for graph in graphs]
    starts = offsets_of(nodes)
    edges = [graph["edge_index"] + start for graph, start in zip(graphs, starts, strict=False)]
    assert_same(batch["x"].download(), np.concatenate(nodes))
    assert_same(batch["edge_index"].download(), np.concatenate(edges, 1))
    assert_same(batch["batch"].download(), np.arange(count).repeat(np.diff(starts)))
    assert (listed(batch["ptr"]), listed(batch["y"])) == (starts, [g["y"] for g in graphs])

    as_lists = [(graph["x"], graph["edge_index"].tolist()) for graph in graphs]
    joined = ferry.collate(as_lists, cat={0: 0, 1: 1}, shift={1: 0}, dtype={1: "int32"})[1]
    assert_same(joined.download(), np.concatenate(edges, 1).astype("int32"))
    pairs = [(graph["x"], graph["edge_index"].T) for graph in graphs]
    for pad in (False, True):
        shifted = ferry.collate(pairs, ragged=0, shift={1: 0}, pad=pad)[1]
        assert_same(shifted.download(), [each.T for each in edges])


class Pair(NamedTuple):
    ids: Any
    mask: Any = None


@dataclasses.dataclass(frozen=True, slots=True)
class Clip:
    ids: Any
    mask: Any = None


def test_structures() -> None:
    rows, extras = [[1, 2], [3]], {"mask": ("mask", "ids")}
    for cls in (Pair, Clip):
        batch = ferry.collate(map(cls, rows), pad=True, fill={"ids": 9}, extras=extras)
        assert (type(batch), listed(batch.ids)) == (cls, [[1, 2], [3, 9]])
        assert listed(batch.mask) == [[True, True], [True, False]]
    samples = [
        OrderedDict(text="ab", words=[], pair=[np.ones(2), (rows[0], None)]),
        OrderedDict(pair=[np.ones(2), (rows[1], None)], words=["c", "d"], text="c d"),
    ]
    batch = ferry.collate(
        samples, width={"pair": {1: {0: 3}}}, extras={"n": ("lengths", ("pair", 1, 0))}
    )
    assert (type(batch), batch["text"], batch["words"]) == (
        OrderedDict,
        ["ab", "c d"],
        [[], ["c", "d"]],
    )
    assert (batch["pair"][0].shape, batch["pair"][1][1]) == ((2, 2), [None, None])
    assert (listed(batch["pair"][1][0]), listed(batch["n"])) == ([[1, 2, 0], [3, 0, 0]], [2, 1])
    assert list(samples[0]) == ["text", "words", "pair"]
    assert [listed(a) for a in ferry.collate([[[1, 2], 0], [[3], 1]])] == [[1, 2, 3], [0, 1]]
    assert ferry.collate([{"text": "a"}]) == {"text": ["a"]}


def test_a_named_setting_wins_over_one_for_all() -> None:
    samples = [([1, 2, 3], [1, 2], 0), ([4], [3], 1)]
    for settings in ({"pad": True, "cat": {0: 0}}, {"pad": {1: True}, "cat": 0}):
        batch = ferry.collate(samples, **settings)
        assert list(map(listed, batch)) == [[1, 2, 3, 4], [[1, 2], [3, 0]], [0, 1]]


def test_many_fields_and_changed_settings() -> None:
    samples = [dict.fromkeys(range(20), row) for row in ([1, 2], [3])]
    fills = {key: key for key in range(20)}
    for first in (0, -7):
        fills[0] = first
        batch = ferry.collate(samples, pad=True, fill=fills)
        assert [listed(array)[1][1] for array in batch.values()] == list(fills.values())


def test_an_array_that_pads_on_the_left(device: str) -> None:
    rows = make_rows(9, "int32")
    array = ferry.collate(rows, pad="left", fill=-1)
    assert (array.pads_left, array.fill, array.lengths.tolist()) == (True, -1, [*map(len, rows)])
    assert_same([row.download() for row in array], rows)
    assert listed_sums(array) == [row.sum() for row in rows]
    assert_same(array.cpu().download(), rows)
    assert_same(array.download(out=[np.zeros_like(row) for row in rows]), rows)
    assert_same(ferry.upload(array).download(), rows)
    for copy in (pickle.loads(pickle.dumps(array)), ferry.to(array, device, copy=True)):
        assert (copy.pads_left, listed(copy)) == (True, listed(array))
    with pytest.raises(ValueError, match="out is padded on the left"):
        ferry.upload(rows, out=array)
    if device == "cpu":
        assert pytest.importorskip("pyarrow").array(array).to_pylist() == [r.tolist() for r in rows]


def listed_sums(array: ferry.Array) -> Any:
    return array.sum().download().tolist()


def test_refreshing_one_field_leaves_the_others() -> None:
    samples = [([1, 2], [3, 4], [0, 0]), ([5], [6], [0])]
    first, second, third = ferry.collate(samples, pad={0: True, 1: True})
    ferry.upload([[7], [8, 9]], out=first)
    assert (listed(first), listed_sums(first), listed_sums(second)) == (
        [[7, 0], [8, 9]],
        [7, 17],
        [7, 6],
    )
    assert third.offsets.download().tolist() == [0, 2, 3]
    ids, positions = ferry.collate([[1, 2], [3]], extras={"p": ("positions", ())})
    ferry.upload([[7], [8, 9]], out=ids)
    assert positions.offsets.download().tolist() == [0, 2, 3]


@pytest.mark.parametrize("side", ["left", "right"])
def test_unpad(side: Any, device: str) -> None:
    rows = make_rows(30, "float32", (3,))
    batch, lengths = ferry.collate(rows, pad=side, ragged=0, extras={"n": ("lengths", ())})
    assert_same(ferry.unpad(batch.values, batch).download(), rows)
    output = np.asfortranarray(batch.values.download()) * 2
    for given in (lengths, lengths.values, batch.lengths, batch.lengths.tolist()):
        unpadded = ferry.unpad(output, given, pad=side, device=device)
        assert_same(unpadded.download(), [2 * row for row in rows])
    assert ferry.unpad(output, batch).device == "cpu"
    assert listed(ferry.unpad(np.broadcast_to([1, 2, 3], (2, 3)), [1, 2], pad=side)) == (
        [3, 2, 3] if side == "left" else [1, 1, 2]
    )
    for bad, error in (([99] * 30, r"lengths\[0\] is 99"), ([1], "1 lengths for 30 rows")):
        with pytest.raises(ValueError, match=error):
            ferry.unpad(output, bad)
    with pytest.raises(ValueError, match=r"shape \(rows, width"):
        ferry.unpad(np.ones(3), [1, 1, 1])


def test_python_numbers_of_every_size() -> None:
    edges = [0, 1, -1, 2**30 - 1, 2**30, -(2**30), 2**62, 2**63 - 1, -(2**63)]
    assert ferry.collate([edges, [True], [np.int8(3)]]).values.download().tolist() == [*edges, 1, 3]
    mixed = [[1, 2], [*edges, 2**70, 0.5], [3]]
    assert listed(ferry.collate(mixed)) == [float(n) for row in mixed for n in row]
    long_rows = [list(range(n, n + 300_000)) for n in range(9)] + [list(range(600_000))]
    assert_same(ferry.collate(long_rows).download(), list(map(np.array, long_rows)))
    with pytest.raises(OverflowError, match=r"rows\[1\]"):
        ferry.collate([[1], [2**63]])


TOKENS = [{"ids": [1, 2, 3], "y": 0}, {"ids": [4], "y": 1}]
FRAMES = [np.ones((3, 2)), np.ones((1, 2))]
EDGES = [(np.ones(200), np.zeros(2, "int8")), (np.ones(1), np.zeros(1, "int8"))]


@pytest.mark.parametrize(
    ("samples", "settings", "error", "message"),
    [
        ([], {}, ValueError, "there are no samples"),
        ({"ids": [[1]]}, {}, TypeError, "for a mapping of lists, use upload"),
        ([*TOKENS, {"ids": [1], "z": 0}], {}, ValueError, "samples[2]['y'] is missing"),
        ([*TOKENS, {**TOKENS[0], "z": 0}], {}, ValueError, "samples[2]['z'] matches nothing"),
        ([*TOKENS, None], {}, TypeError, "samples[2] must be like a dict"),
        ([{"a": None}, {"a": np.ones(1)}], {}, TypeError, "field 'a': rows[0]"),
        (TOKENS, {"width": 2}, ValueError, "field 'ids': rows[0] has length 3"),
        (TOKENS, {"pad": "top"}, ValueError, "pad must be True, False, 'left' or 'right'"),
        (TOKENS, {"pad": {"id": True}}, ValueError, "pad['id'] names no field"),
        (TOKENS, {"multiple": 0}, ValueError, "multiple must be 1 to"),
        (TOKENS, {"truncate": True}, ValueError, "truncate=True needs a width"),
        (TOKENS, {"truncate": 0}, ValueError, "truncate must not be 0"),
        (TOKENS, {"truncate": 1.5}, TypeError, "truncate must be an integer"),
        (TOKENS, {"fill": 1}, ValueError, "fill needs pad"),
        (TOKENS, {"pad": True, "fill": -1, "dtype": "uint8"}, ValueError, "does not fit uint8"),
        (TOKENS, {"pad": True, "cat": 0}, ValueError, "both padded and concatenated"),
        (TOKENS, {"ragged": ()}, ValueError, "field 'ids': rows[1] has shape (1,)"),
        (TOKENS, {"extras": {"m": ("mask", "ids")}}, ValueError, "not padded, so it has no mask"),
        (TOKENS, {"extras": {"m": ("masks", "ids")}}, ValueError, "the kinds are"),
        (TOKENS, {"extras": {"m": "mask"}}, TypeError, "must be (kind, field)"),
        (TOKENS, {"extras": {"m": ("mask", "id")}}, ValueError, "'id', which names no field"),
        (TOKENS, {"extras": {"y": ("lengths", "ids")}}, ValueError, "would replace a field"),
        (TOKENS, {"extras": {"n": ("lengths", "y")}}, ValueError, "'y': it has no ragged axis"),
        (TOKENS, {"extras": {"n": ("lengths", "ids", "float32")}}, TypeError, "must be integers"),
        ([[0] * 300], {"extras": {"n": ("lengths", (), "uint8")}}, ValueError, "reach 300"),
        ([Pair([1])], {"extras": {"n": ("lengths", "ids")}}, ValueError, "needs a field of that"),
        (FRAMES, {"multiple": 8}, ValueError, "need `ragged` to name the axes"),
        ([f.T for f in FRAMES], {"pad": "left"}, ValueError, "can be padded on the left"),
        (EDGES, {"shift": {1: 0}}, ValueError, "reach 200, which does not fit int8"),
        (EDGES, {"shift": {0: 1}}, TypeError, "only integers can be shifted"),
        (EDGES, {"shift": 0}, TypeError, "shift must be a mapping"),
    ],
)
def test_refusals(samples: Any, settings: dict[str, Any], error: Any, message: str) -> None:
    with pytest.raises(error, match=re.escape(message)):
        ferry.collate(samples, **settings)


@pytest.mark.parametrize("settings", [{"pad": True}, {"multiple": 32}])
@pytest.mark.parametrize("offsets32", [False, True])
def test_padded_volumes_keep_their_offsets(settings: Any, offsets32: bool) -> None:
    shapes = [(1, 17, 33), (40, 3, 1), *[(1, 2, 2)] * 10]
    volumes = [np.arange(np.prod(shape)).reshape(shape) for shape in shapes]
    batch = ferry.collate(volumes, ragged=(0, 1, 2), offsets32=offsets32, **settings)
    lines = [line for volume in volumes for plane in volume for line in plane]
    assert batch.offsets.download().tolist() == [0, *np.cumsum([len(line) for line in lines])]
    for same in batch, ferry.to(batch, batch.device, copy=True), pickle.loads(pickle.dumps(batch)):
        assert same.values.shape == batch.values.shape
        assert [own.tolist() for own in same.download()] == [own.tolist() for own in volumes]

    with pytest.raises(ValueError, match="has room for"):
        ferry.upload([np.ones((40, 17, 33), "int64")] * len(volumes), out=batch)
    ferry.upload(volumes[::-1], out=batch)
    assert [own.tolist() for own in batch.download()] == [own.tolist() for own in volumes[::-1]]


@dataclasses.dataclass
class Doubled:
    x: Any

    def __post_init__(self) -> None:
        self.twice = 2 * self.x


def test_attributes_that_are_no_fields() -> None:
    samples = [Doubled(np.array([1])), Doubled(np.array([5]))]
    assert listed(ferry.collate(samples).twice) == [[2], [10]]
    snapshot = ferry.to(samples[0], "cpu", copy=True)
    samples[0].twice[0] = 0
    assert snapshot.twice.tolist() == [2]


def test_lists_whose_middle_items_differ() -> None:
    first, middle, last = ferry.collate([["id", np.ones(2), "name"]] * 2)
    assert (first, listed(middle), last) == (["id"] * 2, [[1, 1]] * 2, ["name"] * 2)
    assert list(map(listed, ferry.collate([[7, [1, 2], 8]]))) == [[7], [[1, 2]], [8]]
    with pytest.raises(ValueError, match=r"samples\[1\]\['spans'\] has length 1, .* make it an"):
        ferry.collate([{"spans": [(0, 1), (1, 3)]}, {"spans": [(0, 2)]}], pad=True)


def test_unpad_refuses_a_batch_that_is_ragged_in_another_axis() -> None:
    batch = ferry.collate([np.ones((2, 3)), np.ones((2, 1))], pad=True, ragged=1)
    output = np.arange(6).reshape(2, 3)
    with pytest.raises(ValueError, match="only a row's first axis"):
        ferry.unpad(output, batch)
    rows = ferry.unpad(output, batch.shapes[:, 1]).download()
    assert [row.tolist() for row in rows] == [[0, 1, 2], [3]]


@pytest.mark.parametrize("refreshed", ["image", "depth", "tokens", "labels", "positions"])
def test_a_refresh_leaves_the_other_fields_alone(refreshed: str) -> None:
    """The first two share their offsets, as do the last three."""
    images, tokens = [np.ones((3, 20, 24), "int64"), np.ones((3, 12, 16), "int64")], [[7], [8, 9]]
    expected: dict[str, Any] = {"image": images, "depth": images, "tokens": tokens}
    expected["labels"] = tokens
    batch = ferry.collate(
        [{name: rows[at] for name, rows in expected.items()} for at in range(2)],
        ragged={"image": (1, 2), "depth": (1, 2)},
        multiple={"image": 32, "labels": 4},
        extras={"positions": ("positions", "tokens")},
    )
    expected["positions"] = [[0], [0, 1]]
    expected[refreshed] = expected[refreshed][::-1]
    ferry.upload(expected[refreshed], out=batch[refreshed])
    for name, rows in expected.items():
        lines = [line for row in rows for line in np.reshape(row, (-1, np.shape(row)[-1]))]
        assert batch[name].offsets.download().tolist() == offsets_of(lines)
        assert_same(batch[name].download(), list(map(np.array, rows)))
