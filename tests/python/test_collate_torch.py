"""ferry.collate against the collators of PyTorch, Hugging Face and PyTorch Geometric."""

from typing import Any

import ferry
import numpy as np
import pytest
from samples import assert_same, make_rows
from test_collate import make_graphs

pytestmark = pytest.mark.usefixtures("torch")


def assert_equal(torch: Any, actual: Any, expected: Any) -> None:
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, check_device=False)


def token_samples() -> list[dict[str, Any]]:
    rows = [[3, *(row % 9 + 1).tolist()] for row in make_rows(20, "int64", longest=30)]
    return [{"input_ids": row, "labels": row[::-1]} for row in rows]


def test_default_collate(torch: Any, device: str) -> None:
    samples = [
        {
            "image": torch.rand(4, 5, 3).permute(2, 0, 1),
            "views": [torch.rand(2).bfloat16(), np.ones((2, 2), "uint8")],
            "numbers": (n, n / 3, n > 1, np.float16(n), torch.tensor(n, dtype=torch.int16)),
        }
        for n in range(4)
    ]
    batch = ferry.torch.collate(samples)
    assert_equal(torch, batch, torch.utils.data.default_collate(samples))
    assert str(batch["image"].device) == device


@pytest.mark.parametrize("side", ["left", "right"])
def test_pad_sequence(torch: Any, side: str, device: str) -> None:
    rows = [torch.from_numpy(row) for row in make_rows(9, trailing=(2,))]
    expected = torch.nn.utils.rnn.pad_sequence(rows, True, -3, side)
    for place in ("cpu", device):
        own = [row.to(place) for row in rows]
        assert_equal(torch, ferry.torch.collate(own, pad=side, fill=-3), expected)


def test_blocks_with_no_elements(torch: Any, device: str) -> None:
    empty, edges = torch.empty(2, 0, device=device), torch.ones(2, 1, device=device)
    assert ferry.torch.collate([empty, edges, empty], cat=1).tolist() == [[1], [1]]
    assert ferry.torch.collate([empty, empty], cat=1).shape == (2, 0)
    assert ferry.upload([empty, edges]).shapes.tolist() == [[2, 0], [2, 1]]


def test_nested_tensors_of_equal_lengths_add(torch: Any) -> None:
    first, second = make_rows(9), make_rows(9)[::-1]
    pairs = zip(first, second, strict=True)
    samples = [{"a": one, "other": other, "b": 2 * one} for one, other in pairs]
    batch = ferry.torch.collate(samples, extras={"positions": ("positions", "a")})
    total = batch["a"] + batch["b"] + batch["positions"]
    expected = [3 * row + np.arange(len(row), dtype="float32") for row in first]
    assert_same([row.cpu().numpy() for row in total.unbind()], expected)
    with pytest.raises(RuntimeError):
        batch["a"] + batch["other"]
    table = ferry.upload({"a": first, "b": first})
    assert (table["a"].to_torch() - table["b"].to_torch()).values().count_nonzero() == 0


def test_unpad_example(torch: Any, device: str) -> None:
    samples, model = token_samples(), torch.nn.Embedding(10, 4).to(device)
    # [unpad]
    batch = ferry.collate(samples, pad="left")
    with torch.no_grad():
        output = model(batch["input_ids"].to_torch())  # (rows, width, 4)
    rows = ferry.unpad(output, batch["input_ids"]).download()  # each is (length, 4)
    # [/unpad]
    table = model.weight.detach().cpu().numpy()
    assert_same(rows, [table[sample["input_ids"]] for sample in samples])
    with pytest.raises(RuntimeError, match="requires gradients"):
        ferry.unpad(model(batch["input_ids"].to_torch()), batch["input_ids"])


@pytest.mark.parametrize("side", ["left", "right"])
def test_hugging_face_padding(torch: Any, side: str) -> None:
    transformers, tokenizers = map(pytest.importorskip, ("transformers", "tokenizers"))
    words = tokenizers.models.WordLevel({str(n): n for n in range(11)}, "0")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(words), pad_token="10", padding_side=side
    )
    samples, extras = token_samples(), {"attention_mask": ("mask", "input_ids", "int64")}
    for theirs, own in (
        ({}, {}),
        ({"pad_to_multiple_of": 16}, {"multiple": 16}),
        ({"padding": "max_length", "max_length": 40}, {"width": 40}),
        (
            {"padding": "max_length", "max_length": 41, "pad_to_multiple_of": 8},
            {"width": 41, "multiple": 8},
        ),
    ):
        fill = {"input_ids": 10, "labels": -100}
        batch = ferry.torch.collate(samples, pad=side, fill=fill, extras=extras, **own)
        for cls in ("DataCollatorForSeq2Seq", "DataCollatorForTokenClassification"):
            collator = getattr(transformers, cls)(tokenizer, **theirs)
            assert_equal(torch, batch, dict(collator(token_samples())))
        del batch["labels"]
        inputs = [{"input_ids": sample["input_ids"]} for sample in samples]
        collator = transformers.DataCollatorWithPadding(tokenizer, **theirs)
        assert_equal(torch, batch, dict(collator(inputs)))


def test_hugging_face_flattening(torch: Any) -> None:
    collator = pytest.importorskip("transformers").DataCollatorWithFlattening(
        return_flash_attn_kwargs=True, return_seq_idx=True
    )
    extras = {
        "position_ids": ("positions", "input_ids"),
        "seq_idx": ("sample_index", "input_ids", "int32"),
        "cu_seq_lens_q": ("cu_seqlens", "input_ids"),
        "max_length_q": ("longest", "input_ids"),
    }
    batch = ferry.torch.collate(token_samples(), cat=0, extras=extras)
    expected = collator(token_samples())
    for name in ("input_ids", "position_ids", "seq_idx"):
        assert_equal(torch, batch[name][None], expected[name])
    for name in ("cu_seq_lens_q", "max_length_q"):
        assert_equal(torch, batch[name], expected[name])


@pytest.mark.filterwarnings("ignore")
def test_pytorch_geometric(torch: Any) -> None:
    data = pytest.importorskip("torch_geometric.data")
    graphs = [
        data.Data(**{key: torch.as_tensor(value) for key, value in graph.items()})
        for graph in make_graphs(50)
    ]
    batch = ferry.torch.collate(
        graphs,
        cat={"x": 0, "edge_index": 1},
        shift={"edge_index": "x"},
        extras={"batch": ("sample_index", "x"), "ptr": ("offsets", "x")},
    )
    assert_equal(torch, batch, data.Batch.from_data_list(graphs).to_dict())
