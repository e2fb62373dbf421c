"""ferry.to on PyTorch's tensors. With no GPU, `copy=True` takes them down the same paths."""

import io
import re
from copy import deepcopy
from typing import Any

import ferry
import numpy as np
import pytest


@pytest.fixture(params=["exchange table", "capsules"])
def torch(torch: Any, request: Any, monkeypatch: Any) -> Any:
    """Older versions of PyTorch have no exchange table."""
    if request.param == "capsules":
        monkeypatch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", None, raising=False)
    return torch


def there(tree: Any, device: str) -> Any:
    return ferry.to(tree, device, copy=True)


def test_checkpoint_example(torch: Any, device: str) -> None:
    model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4)).to(device)
    optimizer = torch.optim.Adam(model.parameters())
    history = []

    def train() -> None:
        model(torch.rand(3, 4, device=device)).square().sum().backward()
        optimizer.step()
        optimizer.param_groups[0]["lr"] /= 2
        history.append(deepcopy({"model": model.state_dict(), "optimizer": optimizer.state_dict()}))

    train()

    # [checkpoint]
    def state():
        return {"model": model.state_dict(), "optimizer": optimizer.state_dict()}

    saved = ferry.to(state(), "cpu", copy=True)  # the same tree, in new tensors
    train()
    saved = ferry.to(state(), "cpu", out=saved)  # next time, into those
    train()
    restored = ferry.to(saved, None, out=state())  # back into the model and the optimiser
    optimizer.load_state_dict(restored["optimizer"])  # for the learning rate, which is no tensor
    # [/checkpoint]
    assert saved["model"]._metadata == state()["model"]._metadata
    assert_same_state(state(), history[1], torch)
    train()
    assert_same_state(saved, history[1], torch)


def assert_same_state(got: Any, expected: Any, torch: Any) -> None:
    assert got["optimizer"]["param_groups"] == expected["optimizer"]["param_groups"]
    for part in (lambda tree: tree["model"], lambda tree: tree["optimizer"]["state"]):
        torch.testing.assert_close(part(got), part(expected), check_device=False, rtol=0, atol=0)


def test_mistaken_checkpoints(torch: Any, device: str) -> None:
    model = torch.nn.Linear(4, 4).to(device)
    optimizer = torch.optim.Adam(model.parameters())
    before_any_step = optimizer.state_dict()
    model(torch.rand(4, device=device)).sum().backward()
    optimizer.step()
    for tree, out, message in (
        (model, None, "tree: Linear is not a tree of tensors; pass its state_dict()"),
        ({"step": 1, "optimizer": optimizer}, None, "tree['optimizer']: Adam is not a tree"),
        (model.parameters(), None, "tree: generator is not a tree of tensors; pass a list"),
        (model.state_dict(), model, "out: Linear is not a tree"),
        (optimizer.state_dict(), before_any_step, "missing; an optimiser has no state before"),
    ):
        with pytest.raises((TypeError, ValueError), match=re.escape(message)):
            ferry.to(tree, None, out, copy=True)


@pytest.fixture
def slabs(monkeypatch: Any) -> None:
    """On the host too, many small tensors then lie in slabs, as they do on a GPU."""
    monkeypatch.setattr(ferry._makers.TorchMaker, "uses_slabs", lambda _: True)


@pytest.mark.filterwarnings("ignore:.*experimental")
@pytest.mark.usefixtures("slabs")
@pytest.mark.parametrize("copies", [1, 8])
def test_every_dtype(torch: Any, device: str, copies: int) -> None:
    dtypes = {each for each in vars(torch).values() if isinstance(each, torch.dtype)}
    raw = torch.randint(0, 2, (2, 3, 16), dtype=torch.uint8)
    tree = [raw.clone().view(dtype) for dtype in dtypes if "q" not in str(dtype)]
    tree = [tensor.view(torch.uint8).clone().view(tensor.dtype) for tensor in tree * copies]
    tree += [tensor[1, 2, 0] for tensor in tree] + [tensor[:0] for tensor in tree]
    moved = there(tree, device)
    for result in (moved, there(moved, "cpu")):
        for new, old in zip(result, tree, strict=True):
            assert (type(new), new.dtype, new.shape) == (torch.Tensor, old.dtype, old.shape)
            if new.numel():
                whole = new.reshape(-1).view(torch.uint8)
                assert whole.tolist() == old.reshape(-1).view(torch.uint8).tolist()
    assert {str(tensor.device) for tensor in moved} == {device}


def test_strides_are_those_that_pytorch_would_give(torch: Any, device: str) -> None:
    def make_views(place: str) -> list[Any]:
        def block() -> Any:
            return torch.arange(360.0, device=place).reshape(3, 4, 5, 6)

        numbers = torch.tensor([1 + 2j, 3 - 4j], device=place)
        return [
            block().contiguous(memory_format=torch.channels_last),
            block().permute(2, 0, 3, 1),
            block()[:, 1:3, ::2, 1:],
            block()[0, 0, 0].expand(7, 6),
            block()[0, 0, 0].unfold(0, 3, 1),
            block().reshape((1,) * 8 + (360,)),
            numbers.conj(),
            numbers.conj().imag,
        ]

    for source, target in (("cpu", device), (device, "cpu"), (device, device)):
        tree = make_views(source)
        for new, old in zip(there(tree, target), tree, strict=True):
            expected = old.to(target, copy=True)
            assert torch.equal(new, expected)
            assert (new.stride(), new.device) == (expected.stride(), expected.device)


def test_tied_weights(torch: Any, device: str) -> None:
    model = torch.nn.Sequential(torch.nn.Embedding(5, 3), torch.nn.Linear(3, 5))
    model[1].weight = model[0].weight
    state = model.state_dict()
    flat = torch.arange(12.0)
    state.update(flat=flat, again=flat, turned=flat.view(3, 4).T, part=flat[5:7])
    state.update(bytes=flat.view(torch.uint8)[1:], even=flat[::2])
    moved = there(state, device)
    for result in (moved, there(moved, "cpu")):
        assert result["again"] is result["flat"]
        result["0.weight"].neg_()
        result["flat"].neg_()
        state["0.weight"].neg_()
        flat.neg_()
        torch.testing.assert_close(result, state, check_device=False)
        for tree in (result, state):
            tree["0.weight"].neg_()
            tree["flat"].neg_()


def test_each_result_has_a_storage_of_its_own(torch: Any, device: str) -> None:
    flat = torch.rand(1 << 18)
    small, large, column = there([flat[:2], flat[2:], torch.rand(500, 500)[:, 0]], device)
    assert [t.untyped_storage().nbytes() for t in (small, large, column)] == [8, 1048568, 2000]
    file = io.BytesIO()
    torch.save(small, file)
    assert file.tell() < 4096
    assert small.resize_(100)[:2].tolist() == flat[:2].tolist()


def test_gradients_flow_back(torch: Any, device: str) -> None:
    weight, other = torch.nn.Parameter(torch.ones(3)), torch.ones(2, requires_grad=True)
    tree = [weight, weight, weight.detach(), weight[1:] * 2, other.exp(), weight[:2]]
    moved = there(tree, device)
    assert [tensor.requires_grad for tensor in moved] == [True, True, False, True, True, True]
    assert moved[0] is moved[1]
    for number in (0, 3, 4, 5):
        moved[number].sum().backward()
    assert weight.grad.tolist() == [2, 4, 3]
    torch.testing.assert_close(other.grad, torch.ones(2).exp())
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert not there(weight, device).requires_grad
    assert ferry.to([weight], "cpu")[0] is weight


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_tangents_flow_forwards(torch: Any, device: str) -> None:
    forward = torch.autograd.forward_ad
    with forward.dual_level():
        dual = forward.make_dual(torch.ones(1), torch.full((1,), 2.0))
        for moved in (there(dual, device), ferry.to(dual, device, torch.zeros(1, device=device))):
            assert forward.unpack_dual(moved).tangent.tolist() == [2]


def test_out_and_autograd(torch: Any, device: str) -> None:
    weight = torch.nn.Parameter(torch.ones(3, device=device))
    with pytest.raises(RuntimeError, match=r"tree\[0\] requires gradients"):
        ferry.to([weight], "cpu", out=[torch.zeros(3)])
    for write in (
        lambda: ferry.to({"w": torch.zeros(3)}, device, out={"w": weight}),
        lambda: ferry.upload(np.zeros(3, "float32"), out=weight),
        lambda: ferry.upload([torch.zeros(3)]).download(out=[weight]),
    ):
        with pytest.raises(RuntimeError, match=r"only under torch.no_grad"):
            write()
        weight.detach().fill_(1)
        loss = weight.square().sum()
        with torch.no_grad():
            write()
        assert weight.tolist() == [0, 0, 0]
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


@pytest.mark.filterwarnings("ignore")
def test_tensors_that_pytorch_moves_itself(torch: Any, device: str) -> None:
    class Tagged(torch.Tensor):  # type: ignore[name-defined, misc]
        pass

    eye = torch.eye(3)
    sparse = eye.to_sparse()
    packed = torch.nn.utils.rnn.pack_sequence([eye, eye[:2]])
    tree = [
        sparse,
        sparse,
        eye.to_sparse_csr(),
        torch.quantize_per_tensor(eye, 0.5, 0, torch.qint8),
    ]
    tree += [torch.nested.nested_tensor([eye], layout=torch.jagged), eye.as_subclass(Tagged)]
    *moved, sequence, maximum = there([*tree, packed, eye.max(0)], device)
    assert moved[0] is moved[1]
    for new, old in zip(moved, tree, strict=True):
        assert (type(new), new.layout, new.dtype) == (type(old), old.layout, old.dtype)
        assert str(new.device) == device
    assert moved[0].to_dense().tolist() == moved[3].dequantize().tolist() == eye.tolist()
    assert (str(sequence.data.device), sequence.batch_sizes.device.type) == (device, "cpu")
    assert (str(maximum.values.device), maximum.indices.tolist()) == (device, [0, 1, 2])
    with pytest.raises(NotImplementedError, match=re.escape("tree['a']: Cannot copy out of meta")):
        ferry.to({"a": eye.to("meta")}, device)

    numbers = torch.zeros(2, dtype=torch.complex64, device=device)
    outs = [(2 * sparse).to(device), numbers]
    ferry.to([sparse, torch.tensor([1j, 2j]).conj()], device, out=outs)
    assert (outs[0].to_dense().tolist(), numbers.tolist()) == (eye.tolist(), [-1j, -2j])
    with pytest.raises(ValueError, match="negated or conjugated lazily"):
        ferry.upload(np.zeros(2, "complex64"), out=numbers.conj())


def test_a_tensor_dict(torch: Any, device: str) -> None:
    tree = pytest.importorskip("tensordict").TensorDict({"a": torch.ones(2, 3)}, [2], device="cpu")
    (moved,) = there([tree], device)
    tree["a"].zero_()
    assert (str(moved["a"].device), moved.batch_size, moved["a"].sum()) == (device, (2,), 6)
    assert ferry.to([tree], device, out=[moved])[0]["a"].sum() == 0


def test_out_across_libraries(torch: Any, device: str) -> None:
    block = torch.arange(24.0).reshape(4, 6)
    canvas, array = torch.zeros(8, 8, device=device), np.zeros((6, 8), "float32")
    ferry.to(block.numpy(), device, out=canvas[2:, ::2].T)
    ferry.to(canvas[2:, ::2], "cpu", out=array[::-1, 1::2])
    assert array[::-1, 1::2].tolist() == block.T.tolist()
    assert canvas.sum() == array.sum() == block.sum()
    with pytest.raises(TypeError, match="out has dtype opaque, but the data has another"):
        ferry.to(block.to(torch.float8_e5m2), "cpu", out=block.to(torch.float8_e4m3fn))


@pytest.mark.usefixtures("slabs")
def test_thousands_of_tensors(torch: Any, device: str) -> None:
    kinds = (torch.int16, torch.float64)
    tree = [torch.full((n % 700, 9), n, dtype=kinds[n % 2]) for n in range(2000)]
    tree += [tree[5], tree[7].detach(), torch.rand(5, 7).T, torch.rand(1 << 16)]
    tree.append(torch.ones(3, requires_grad=True))
    moved = there(tree, device)
    assert all(map(torch.equal, there(moved, "cpu"), tree))
    assert [new.stride() for new in moved] == [old.stride() for old in tree]
    assert (moved[2000] is moved[5], moved[2001].data_ptr()) == (True, moved[7].data_ptr())
    assert all(tensor.untyped_storage().nbytes() == tensor.nbytes for tensor in moved)
    in_slab = [not moved[n].untyped_storage().resizable() for n in (1, 2002, 2003)]
    assert in_slab == [bool(getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)), False, False]
    moved[-1].sum().backward()
    assert tree[-1].grad.tolist() == [1, 1, 1]
    kept = moved[1999]
    del moved
    there([-tensor for tensor in tree], device)
    assert kept.unique().tolist() == [1999]


@pytest.mark.usefixtures("gpu")
def test_the_current_stream_orders_it(torch: Any) -> None:
    stream, busy = torch.cuda.Stream(), torch.cuda.Stream()
    tree = ferry.to([torch.zeros(5), torch.zeros(4, 4)], "cuda")
    tree[1] = tree[1][:, ::2]
    pinned = [torch.ones(tensor.shape).pin_memory() for tensor in tree]
    for work in ("warm up", "measure"):
        torch.cuda.synchronize()
        with torch.cuda.stream(busy):
            torch.cuda._sleep(1_000_000_000 if work == "measure" else 1)
        with torch.cuda.stream(stream):
            torch.cuda._sleep(20_000_000)
            for tensor in tree:
                tensor += 1
            fresh = ferry.to(tree, "cpu")
            ferry.to(tree, "cpu", out=pinned)
    if getattr(torch.Tensor, "__dlpack_c_exchange_api__", None):
        assert not busy.query()
    assert [tensor.unique().tolist() for tensor in (*fresh, *pinned)] == [[2]] * 4
    assert pinned[0].is_pinned()


@pytest.mark.usefixtures("gpu")
def test_memory_is_pytorchs(torch: Any) -> None:
    before = torch.cuda.memory_allocated()
    small, large = ferry.to([torch.ones(1), torch.ones(1 << 22)], "cuda")
    assert torch.cuda.memory_allocated() - before >= large.nbytes
    del large
    assert (torch.cuda.memory_allocated() - before, small.item()) == (512, 1)
