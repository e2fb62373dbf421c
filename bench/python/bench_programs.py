"""A whole program: fine-tuning a small classifier on a Parquet file of token lists.

It reads the file, trains on shuffled batches, and keeps a checkpoint on the host every few steps.
At the end it goes back to the last checkpoint, and repeats the steps since then.
"""

import tempfile
import time
from copy import deepcopy
from importlib.util import find_spec
from typing import Any

from timing import DEVICE, SIZE, ferry, finished, np, report, run_case, torch

IS_SMALL = SIZE == "brief" or DEVICE == "cpu"
ROWS, WORDS, WIDTH, LONGEST = (500, 100, 16, 16) if IS_SMALL else (20_000, 30_000, 256, 128)
BATCH, STEPS, STEPS_A_CHECKPOINT = (8, 8, 3) if IS_SMALL else (32, 25, 10)
REPEATED_STEPS = STEPS % STEPS_A_CHECKPOINT

nn = torch.nn
if IS_SMALL:  # on a busy machine, its threads would spend the time waiting for each other
    torch.set_num_threads(1)


class WithFerry:
    def __init__(self, table: Any) -> None:
        self.table = table
        self.stream = torch.cuda.current_stream() if DEVICE == "cuda" else None
        self.saved: Any = None

    def batch(self, rows: Any) -> tuple[Any, Any]:
        batch = ferry.upload(self.table, indices=rows, pad=True, device=DEVICE, stream=self.stream)
        return batch["tokens"].to_torch(), batch["label"].to_torch()

    def save(self, state: Any) -> None:
        self.saved = ferry.to(state, "cpu", out=self.saved, copy=True)

    def restore(self, model: Any, optimizer: Any) -> None:
        restored = ferry.to(self.saved, None, out=state_of(model, optimizer))
        optimizer.load_state_dict(restored["optimizer"])


class ByHand:
    """Nothing is pageable: PyTorch keeps the pinned memory that it gives for such copies."""

    def __init__(self, table: Any) -> None:
        tokens = table["tokens"].combine_chunks()
        self.values, self.offsets = tokens.values.to_numpy(), tokens.offsets.to_numpy()
        self.labels = table["label"].to_numpy()

    def batch(self, rows: Any) -> tuple[Any, Any]:
        starts, ends = self.offsets[rows, None], self.offsets[rows + 1, None]
        places = starts + np.arange((ends - starts).max())
        tokens = self.values.take(places, mode="clip") * (places < ends)
        return self.send(tokens), self.send(self.labels[rows])

    def send(self, array: Any) -> Any:
        tensor = torch.from_numpy(array)
        return tensor.pin_memory().to(DEVICE, non_blocking=True) if DEVICE == "cuda" else tensor

    def save(self, state: Any) -> None:
        self.saved: Any = None  # so that its pinned memory serves again
        self.saved = torch.utils._pytree.tree_map_only(
            torch.Tensor, lambda tensor: tensor.to("cpu", non_blocking=True, copy=True), state
        )
        finished(lambda: None)()

    def restore(self, model: Any, optimizer: Any) -> None:
        model.load_state_dict(self.saved["model"])
        optimizer.load_state_dict(self.saved["optimizer"])


def state_of(model: Any, optimizer: Any) -> dict[str, Any]:
    return {"model": model.state_dict(), "optimizer": optimizer.state_dict()}


def fine_tune(version: Any, path: str, model: Any) -> Any:
    """Returns the loss of each step."""
    import pyarrow.parquet as pq

    data = version(pq.read_table(path))
    embedding, encoder, head = model
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=DEVICE == "cuda")
    batches = np.random.default_rng(2).permutation(ROWS)[: STEPS * BATCH].reshape(STEPS, BATCH)

    def step(rows: Any) -> Any:
        tokens, labels = data.batch(rows)
        hidden = encoder(embedding(tokens), src_key_padding_mask=tokens == 0)
        loss = nn.functional.cross_entropy(head(hidden[:, 0]), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    losses = []
    for rows in batches:
        losses.append(step(rows))
        if len(losses) % STEPS_A_CHECKPOINT == 0:
            data.save(state_of(model, optimizer))
    data.restore(model, optimizer)
    losses += map(step, batches[-REPEATED_STEPS:])
    return torch.stack(losses).cpu()


def write_file(path: str) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(1)
    offsets = np.concatenate([[0], random.integers(8, LONGEST + 1, ROWS).cumsum()])
    tokens = pa.ListArray.from_arrays(offsets, random.integers(1, WORDS, offsets[-1], np.int32))
    table = pa.table({"tokens": tokens, "label": random.integers(0, 4, ROWS)})
    pq.write_table(table, path, row_group_size=ROWS // 4)
    return int(table.nbytes)


def time_fine_tuning() -> None:
    """The versions take turns, and the first round warms up."""
    with torch.device(DEVICE):
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True)
        encoder = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
        initial = nn.ModuleList([nn.Embedding(WORDS, WIDTH), encoder, nn.Linear(WIDTH, 4)])
    times: dict[Any, list[float]] = {WithFerry: [], ByHand: []}
    losses = {}
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        size = write_file(file.name)
        for _ in range(5 if SIZE == "full" else 3):
            for version, own in times.items():
                model = finished(lambda: deepcopy(initial))()
                start = time.perf_counter()
                losses[version] = fine_tune(version, file.name, model)
                own.append(time.perf_counter() - start)
    torch.testing.assert_close(losses[WithFerry], losses[ByHand], rtol=0, atol=1e-3)
    first, again = losses[WithFerry][-2 * REPEATED_STEPS :].chunk(2)
    torch.testing.assert_close(again, first, rtol=0, atol=1e-4)
    report("ferry", "", size, min(times[WithFerry][1:]), 0)
    report("by hand", "", size, min(times[ByHand][1:]), 2)


if find_spec("pyarrow"):
    run_case("programs: fine-tuning", time_fine_tuning)
