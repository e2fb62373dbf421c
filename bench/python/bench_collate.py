"""ferry.collate, beside the usual collators and ones that are tuned by hand.

Each call starts from a list of samples, and ends with the batch's tensors in place on the device.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from timing import DEVICE, Outcome, ferry, finished, measure, np, run_case, scaled, torch

Batch = dict[str, Any]
IGNORED = -100


def same_as(expected: Batch) -> Outcome:
    def is_right(batch: Batch) -> bool:
        return all(torch.equal(batch[key], tensor) for key, tensor in expected.items())

    return Outcome(lambda batch: batch[next(iter(expected))].fill_(-1), is_right)


def time_tokens(count: int, longest: int, as_lists: bool, tuned: float, usual: float = 0) -> None:
    """The result is the ids, the labels and a mask, all padded int64."""
    random = np.random.default_rng(1)
    lengths = random.integers(16, longest + 1, count).tolist()
    samples: list[Batch] = [
        {key: random.integers(0, 50_000, length) for key in ("input_ids", "labels")}
        for length in lengths
    ]
    if as_lists:
        samples = [{key: row.tolist() for key, row in sample.items()} for sample in samples]
    pinned = torch.empty(3 * count * longest, dtype=torch.int64, pin_memory=DEVICE == "cuda")
    flat, columns = pinned.numpy(), np.arange(longest)
    fill, extras = {"labels": IGNORED}, {"attention_mask": ("mask", "input_ids", "int64")}

    def by_ferry() -> Any:
        return ferry.torch.collate(samples, pad=True, fill=fill, extras=extras, device=DEVICE)

    def by_pad_sequence() -> Batch:
        ids, labels = ([torch.as_tensor(s[key]) for s in samples] for key in samples[0])
        masks = list(map(torch.ones_like, ids))
        rows = {"input_ids": (ids, 0), "labels": (labels, IGNORED), "attention_mask": (masks, 0)}
        pad = torch.nn.utils.rnn.pad_sequence
        return {key: pad(own, True, value).to(DEVICE) for key, (own, value) in rows.items()}

    def by_hand() -> Batch:
        """One pinned buffer that it keeps, and one copy."""
        lengths = [len(sample["input_ids"]) for sample in samples]
        width = max(lengths)
        ids, labels, mask = flat[: 3 * count * width].reshape(3, count, width)
        ids.fill(0)
        labels.fill(IGNORED)
        for row, (sample, length) in enumerate(zip(samples, lengths, strict=True)):
            ids[row, :length] = sample["input_ids"]
            labels[row, :length] = sample["labels"]
        mask[:] = columns[:width] < np.array(lengths)[:, None]
        sent = pinned[: 3 * count * width].to(DEVICE, non_blocking=True, copy=True)
        parts = sent.view(3, count, width).unbind()
        return dict(zip(("input_ids", "labels", "attention_mask"), parts, strict=True))

    size, outcome = 16 * sum(lengths), same_as(by_pad_sequence())
    measure("ferry", "up", size, finished(by_ferry), outcome)
    measure("usual", "up", size, by_pad_sequence, outcome, usual)
    measure("tuned", "up", size, finished(by_hand), outcome, tuned)


def time_graphs() -> None:
    """Like molecules: 10 to 40 nodes of 9 features, about twice as many edges, and a label."""
    if not find_spec("torch_geometric"):
        print("skipped the graphs: they need torch_geometric")
        return
    data = import_module("torch_geometric.data")
    samples = [
        {
            "x": torch.rand(nodes, 9),
            "edge_index": torch.randint(nodes, (2, 2 * nodes + 2)),
            "edge_attr": torch.rand(2 * nodes + 2, 3),
            "y": torch.rand(1),
        }
        for nodes in np.random.default_rng(1).integers(10, 41, scaled(2048)).tolist()
    ]
    graphs = [data.Data(**sample) for sample in samples]
    settings = {
        "cat": {"x": 0, "edge_index": 1, "edge_attr": 0, "y": 0},
        "shift": {"edge_index": "x"},
        "extras": {"batch": ("sample_index", "x"), "ptr": ("offsets", "x")},
    }

    def by_ferry() -> Any:
        return ferry.torch.collate(samples, device=DEVICE, **settings)

    def as_usual() -> Any:
        return data.Batch.from_data_list(graphs).to(DEVICE, non_blocking=True)

    size = sum(tensor.nbytes for sample in samples for tensor in sample.values())
    outcome = same_as(as_usual().to_dict())
    measure("ferry", "up", size, finished(by_ferry), outcome)
    measure("usual", "up", size, finished(as_usual), outcome, 10)


run_case("collate: 256 token lists", lambda: time_tokens(scaled(256), 2048, True, 5, 25))
run_case("collate: 32 NumPy rows", lambda: time_tokens(32, 512, False, 1.5))
run_case("collate: 2048 graphs", time_graphs)
