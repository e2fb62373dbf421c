"""Mappings, tables, and data that is packed already."""

import collections
import pickle
import re
from pathlib import Path
from typing import Any

import ferry
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import assert_same, make_rows, offsets_of

TOKENS = [[1, 2, 3], [], [4, 5], [6]]
COLUMNS = {"tokens": TOKENS, "label": [0.5, 1, 2, 3], "text": ["a", "", "çd", "e"]}
SCHEMA = pa.schema({"tokens": pa.list_(pa.int16()), "label": pa.float32(), "text": pa.string()})
TABLE = pa.table(COLUMNS, SCHEMA)


def listed(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: listed(value) for key, value in data.items()}
    if isinstance(data, ferry.Array):
        return listed(data.download())
    if isinstance(data, list):
        return list(map(listed, data))
    return data if isinstance(data, str) else data.tolist()


def assert_table(table: Any, order: list[int] | None = None) -> None:
    """It holds TABLE's rows in that order."""
    expected = TABLE.take(order) if order else TABLE
    arrays = ferry.upload(table)
    assert listed(arrays) == expected.to_pydict()
    assert (arrays["tokens"].dtype, arrays["label"].dtype) == ("int16", "float32")
    if not isinstance(table, pa.RecordBatchReader):
        assert listed(ferry.upload(table, indices=[-1, 0, 0])) == (
            expected.take([len(expected) - 1, 0, 0]).to_pydict()
        )


def test_mapping_example() -> None:
    # [mapping]
    samples = {"tokens": [[5, 6, 7], [8]], "labels": [[1, 2, 3], [4]], "weight": [0.5, 2.0]}
    batch = ferry.upload(samples, pad=True, fill={"labels": -100}, dtype={"weight": "float32"})

    assert batch["tokens"].values.download().tolist() == [[5, 6, 7], [8, 0, 0]]
    assert batch["labels"].values.download().tolist() == [[1, 2, 3], [4, -100, -100]]
    # [/mapping]
    assert_same(batch["weight"].download(), np.float32([0.5, 2]))


def test_mappings() -> None:
    nested = collections.UserDict({1: np.eye(2), "table": TABLE, "none": {}, "rows": TOKENS})
    expected = {1: np.eye(2).tolist(), "table": COLUMNS, "none": {}, "rows": TOKENS}
    assert listed(ferry.upload(nested)) == expected
    arrays = ferry.upload(nested, width={"table": {"tokens": 7}}, offsets32=True)
    assert (arrays["table"]["tokens"].values.shape, arrays["rows"].values.shape) == ((4, 7), (6,))
    assert arrays["rows"].offsets.dtype == "int32"
    assert ferry.upload({}) == {}
    assert listed(ferry.upload(COLUMNS, indices=[2, 0])) == TABLE.take([2, 0]).to_pydict()


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        ({"a": TOKENS, "b": {"c": [[1], None]}}, {}, TypeError, "field 'b': field 'c': rows[1]: "),
        ({"a": TOKENS, "b": 3}, {}, TypeError, "field 'b': rows must be"),
        ({"a": [[1]], "b": TOKENS}, {"width": 2}, ValueError, "field 'b': rows[0] has length 3"),
        ({"a": TOKENS}, {"fill": {"b": 1}}, ValueError, "fill['b'] names no field"),
        ({"a": TOKENS}, {"fill": 1}, ValueError, "fill needs pad=True or a width"),
        (np.eye(2), {"dtype": {"a": int}}, TypeError, "dtype is a mapping, but there is only one"),
        (TABLE, {"indices": [0, 4]}, IndexError, "indices[1] is 4, which is outside -4 to 3"),
        (TOKENS, {"indices": [True]}, TypeError, "indices must be integers"),
        (TABLE, {"ragged": 1}, ValueError, "ragged blocks need one list of arrays"),
        (pa.table({"a": [1], "b": [[None, 1]]}), {}, ValueError, 'column "b"'),
        (pa.table({"when": pa.array([1], pa.decimal128(3))}), {}, TypeError, 'column "when"'),
        (pa.table([[1], [2]], ["a", "a"]), {}, ValueError, "2 columns named 'a'"),
        (np.ones(3), {"offsets": [0, 4]}, ValueError, "offsets[1] is 4, which is outside 0 to 3"),
        (np.ones(3), {"offsets": [-1, 2]}, ValueError, "offsets[0] is -1"),
        (np.ones(3), {"offsets": [0, 2, 1]}, ValueError, "rows[1]"),
        (np.ones(3), {"offsets": [0, 2, 1], "indices": [1]}, ValueError, "rows[0]"),
        (np.ones(3), {"offsets": [0, 9], "indices": [0]}, ValueError, "is 9, which is outside"),
        (np.ones(3), {"offsets": ([0, 2], [0, 3])}, ValueError, "offsets[1] is 2"),
        (np.ones(3), {"offsets": [0.0, 3.0]}, TypeError, "offsets must be integers"),
        (np.ones(3), {"offsets": []}, ValueError, "offsets must have at least one entry"),
        (TOKENS, {"offsets": [0, 1]}, TypeError, "the values must be one array"),
    ],
)
def test_refusals(data: Any, options: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=re.escape(message)):
        ferry.upload(data, **options)


@pytest.mark.parametrize("trailing", [(), (2, 3)])
@pytest.mark.parametrize("step", [1, -2])
def test_values_with_offsets(trailing: tuple[int, ...], step: int) -> None:
    rows = make_rows(20, "int8", trailing)
    values = np.concatenate(rows)[:: step // abs(step)].repeat(abs(step), 0)[::step]
    offsets = np.array(offsets_of(rows), "uint32")
    for given in (offsets, offsets.tolist(), pa.array(offsets), ferry.to(offsets, None)):
        assert_same(ferry.upload(values, offsets=given).download(), rows)
        chosen = ferry.upload(values, offsets=given, indices=[7, -1, 7], pad=True)
        assert_same(chosen.download(), [rows[7], rows[-1], rows[7]])
    assert_same(ferry.upload(values, offsets=offsets[5:9]).download(), rows[5:8])
    nested = ferry.upload(ferry.to(values, None), offsets=([1, 1, 4], offsets), device="cpu")
    assert_same(nested.download(), [[], rows[1:4]])
    assert ferry.upload(values, offsets=[0]).shape == (0, None, *trailing)


def test_several_values_with_the_same_offsets() -> None:
    arrays = ferry.upload({"x": [1, 2, 3], "y": np.broadcast_to(0.5, 3)}, offsets=[0, 1, 3])
    assert listed(arrays) == {"x": [[1], [2, 3]], "y": [[0.5], [0.5, 0.5]]}


def test_indices_of_lists_and_arrays() -> None:
    block = np.arange(12).reshape(4, 3)
    for data in (block, memoryview(block), ferry.to(block, None), ferry.upload(block)):
        assert_same(ferry.upload(data, indices=np.uint8([3, 1])).download(), block[[3, 1]])
    assert listed(ferry.upload(iter(TOKENS), indices=range(3, 0, -2))) == [[6], []]
    assert len(ferry.upload(TABLE, indices=[])["tokens"]) == 0


def test_an_array_as_input() -> None:
    for rows in (TOKENS, [TOKENS, []], COLUMNS["text"], [1.5]):
        for options in ({}, {"pad": rows != [1.5]}):
            assert listed(ferry.upload(ferry.upload(rows, **options))) == rows
    short = ferry.upload(TOKENS, dtype="bfloat16")
    again = ferry.upload(short, indices=[2], width=3)
    assert (again.dtype, again.values.download().tolist()) == ("bfloat16", [[4, 5, 0]])


@pytest.mark.parametrize(
    ("rows", "kind", "shape"),
    [
        (TOKENS, pa.list_(pa.uint8()), (4, None)),
        (TOKENS, pa.large_list(pa.float64()), (4, None)),
        ([[1, 2], [3, 4]], pa.list_(pa.int32(), 2), (2, 2)),
        ([[[1, 2]], []], pa.list_(pa.list_(pa.int32(), 2)), (2, None, 2)),
        ([[[1], []], [[2, 3], [4]]], pa.list_(pa.list_(pa.int32()), 2), (2, 2, None)),
        ([["a", "bc"], []], pa.list_(pa.string()), (2, None, None)),
        ([True, False], pa.bool_(), (2,)),
    ],
)
def test_arrow_types(rows: list[Any], kind: Any, shape: tuple[int | None, ...]) -> None:
    column = pa.array(rows, kind)
    array = ferry.upload(column)
    assert (array.shape, listed(array), listed(ferry.upload(array))) == (shape, rows, rows)
    chunks = pa.chunked_array([column[1:], column[:0], column[:1]])
    assert listed(ferry.upload(chunks, pad=None in shape)) == rows[1:] + rows[:1]


def test_nulls_take_the_fill() -> None:
    fill = 2**63 - 1
    column = pa.array([[1, None], None])
    assert listed(ferry.upload(column, fill=fill)) == [[1, fill], []]
    assert ferry.upload(column, fill=-1, pad=True).values.download().tolist() == [[1, -1], [-1, -1]]
    assert listed(ferry.upload(pa.array([None, 1.5]), fill=-np.inf)) == [-np.inf, 1.5]


def test_structs_give_dotted_names() -> None:
    column = pa.array([{"id": 1, "hits": [{"x": 0.5}, {"x": 2.0}]}])
    assert listed(ferry.upload(column)) == {"id": [1], "hits.x": [[0.5, 2]]}


def test_arrow_data_is_released() -> None:
    before = pa.total_allocated_bytes()
    array = ferry.upload(pa.array([list(range(1000))]))
    with pytest.raises(ValueError, match="null"):
        ferry.upload(pa.chunked_array([[1] * 1000, [None]], pa.int64()))
    assert (pa.total_allocated_bytes(), array[0, 999]) == (before, 999)


def test_arrow_tables_and_parquet(tmp_path: Path) -> None:
    path = tmp_path / "table.parquet"
    pq.write_table(TABLE, path, row_group_size=3)
    for table in (TABLE, TABLE.to_batches()[0], TABLE.to_reader(2), pq.read_table(path)):
        assert_table(table)
    # [parquet]
    table = pq.read_table(path, columns=["tokens", "label"])
    everything = ferry.upload(table)  # a dict of Arrays
    batch = ferry.upload(table, indices=[3, 0], pad=True)
    # [/parquet]
    assert batch["tokens"].values.download().tolist() == [[6, 0, 0], [1, 2, 3]]
    ferry.upload(table, indices=[2, 1], out=batch)
    assert listed(batch) == {"tokens": [[4, 5], []], "label": [2, 1]}
    out = np.ones((4, 3), "int16")
    assert ferry.upload(table["tokens"], pad=True, out=out)[2].tolist() == [4, 5, 0]
    assert listed(everything)["tokens"] == TOKENS


def test_training_from_parquet(tmp_path: Path, torch: Any, device: str) -> None:
    path, seen = tmp_path / "table.parquet", {}
    lists = [list(range(1, 2 + number % 7)) for number in range(70)]
    pq.write_table(pa.table({"tokens": lists, "label": range(70)}), path, row_group_size=9)
    stream = None if device == "cpu" else torch.cuda.current_stream()

    def train(tokens: Any, labels: Any, mask: Any) -> None:
        for row, label, used in zip(tokens, labels.tolist(), mask, strict=True):
            seen[label] = row[used].tolist()

    # [epoch]
    table = pq.read_table(path, columns=["tokens", "label"])
    for rows in torch.randperm(len(table)).split(32):
        batch = ferry.upload(table, indices=rows, pad=True, dtype="int64", stream=stream)
        tokens, labels = batch["tokens"].to_torch(), batch["label"].to_torch()
        train(tokens, labels, mask=tokens != 0)
    # [/epoch]
    assert seen == dict(enumerate(lists))
    with pytest.raises(TypeError, match=r"from pyarrow's Table; take a batch .* ferry.upload"):
        ferry.torch.DataLoader(table)


def test_mistakes_with_tables() -> None:
    column = pa.array([[1, 2], [3, 4]])
    for samples in (TABLE, column, [{"tokens": row} for row in column], column.flatten()):
        with pytest.raises(TypeError, match=r"cannot be read from pyarrow's .* ferry.upload"):
            ferry.collate(samples, pad=True)
    with pytest.raises(TypeError, match="or a table in memory, not str"):
        ferry.upload("table.parquet")
    with pytest.raises(TypeError, match=r"indices must be integers in a list, range .* not slice"):
        ferry.upload(TABLE, indices=slice(2))


def test_pandas() -> None:
    pandas = pytest.importorskip("pandas")
    assert_table(TABLE.to_pandas().set_axis([9, 7, 5, 3]))
    assert_table(TABLE.to_pandas(types_mapper=pandas.ArrowDtype).iloc[[2, 0]], [2, 0])
    assert_same(ferry.upload(pandas.DataFrame([[np.nan]]))[0].download(), np.array([np.nan]))
    with pytest.raises(ValueError, match="2 columns named 'a'"):
        ferry.upload(pandas.DataFrame([[1, 2]], columns=["a", "a"]))


def test_polars() -> None:
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(TABLE)
    assert_table(frame)
    assert_table(polars.concat([frame[2:], frame[:1]], rechunk=False), [2, 3, 0])
    assert listed(ferry.upload(frame["tokens"])) == TOKENS


def test_datasets() -> None:
    pytest.importorskip("datasets.arrow_dataset")
    dataset = pytest.importorskip("datasets").Dataset(TABLE)
    assert_table(dataset)
    shuffled = dataset.select([3, 0, 2])
    assert_table(shuffled.with_format("numpy"), [3, 0, 2])
    assert list(ferry.upload(shuffled.with_format("numpy", ["label"]))) == ["label"]
    assert listed(ferry.upload(shuffled["tokens"])) == [[6], [1, 2, 3], [4, 5]]
    nested = dataset.from_dict({"user": [{"age": 5, "id": 1}, {"age": 6, "id": 2}]})
    assert listed(ferry.upload(nested["user"]["id"])) == [1, 2]
    with pytest.raises(TypeError, match="a dataset with a transform"):
        ferry.upload(dataset.with_transform(lambda rows: rows))


def test_awkward() -> None:
    awkward = pytest.importorskip("awkward")
    events = awkward.from_arrow(TABLE)
    assert_table(events)
    assert_table(events[[2, 0]], [2, 0])
    assert listed(ferry.upload(events.tokens[:, 1:])) == [row[1:] for row in TOKENS]


def test_scipy() -> None:
    sparse = pytest.importorskip("scipy.sparse")
    dense = np.float32([[0, 1.5, 2], [0, 0, 0], [3, 0, 0]])
    for kind in (sparse.csr_matrix, sparse.csr_array):
        arrays = ferry.upload(kind(dense))
        assert listed(arrays) == {"data": [[1.5, 2], [], [3]], "indices": [[1, 2], [], [0]]}
        assert (arrays["data"].dtype, arrays["indices"].dtype) == ("float32", "int32")
        assert listed(ferry.upload(kind(dense), indices=[2])) == {"data": [[3]], "indices": [[0]]}
    for kind in (sparse.csc_array, sparse.coo_array, sparse.dok_array):
        with pytest.raises(TypeError, match="call its tocsr"):
            ferry.upload(kind(dense))


def test_text_columns_are_unsigned_bytes() -> None:
    column = pa.array(["café"])
    assert ferry.upload(column, dtype="int64").values.download().tolist() == [*"café\0".encode()]
    assert pickle.loads(pickle.dumps(ferry.upload(column))).download() == ["café"]


def test_a_fill_need_not_fit_a_column_with_no_nulls(tmp_path: Path) -> None:
    tokens = pa.array([[1, 2], [3]], pa.list_(pa.uint16()))
    pq.write_table(pa.table({"tokens": tokens, "flag": [True, False]}), tmp_path / "rows.parquet")
    table = pq.read_table(tmp_path / "rows.parquet")
    batch = ferry.upload(table, pad=True, fill=-100, dtype={"tokens": "int64"})
    assert batch["tokens"].values.download().tolist() == [[1, 2], [3, -100]]
    with pytest.raises(ValueError, match="does not fit uint16"):
        ferry.upload(pa.array([1, None], pa.uint16()), fill=-100, dtype="int64")


def test_polars_objects_are_refused() -> None:
    polars = pytest.importorskip("polars")
    column = polars.Series("things", [np.ones(2), np.ones(3)], dtype=polars.Object)
    for data in column, column.to_frame():
        with pytest.raises(TypeError, match="'things' holds objects"):
            ferry.upload(data)


def test_indices_keep_the_dtype() -> None:
    array = ferry.upload(np.array([0.5, 1.5, 2.5]), dtype="bfloat16")
    for data in array, array.values:
        chosen = ferry.upload(data, indices=[2, 0])
        assert (chosen.dtype, chosen.download().tolist()) == ("bfloat16", [2.5, 0.5])
        assert ferry.upload(data, indices=[1], dtype="float64").dtype == "float64"
        out = ferry.upload(np.zeros(1), dtype="bfloat16").values
        assert ferry.upload(data, indices=[1], out=out).download().tolist() == [1.5]
    assert_same(ferry.upload(b"abc", indices=[2, 0]).download(), np.array([99, 97], "uint8"))
