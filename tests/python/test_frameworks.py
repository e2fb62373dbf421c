"""Against PyTorch, CuPy and JAX. Each test skips where its library is not installed."""

from collections.abc import Iterator
from typing import Any

import ferry
import numpy as np
import pytest
from samples import DTYPES, assert_same, make_rows, offsets_of


def address_of(tensor: ferry.Tensor) -> int:
    if tensor.device == "cpu":
        return int(np.from_dlpack(tensor).ctypes.data)
    return int(tensor.__cuda_array_interface__["data"][0])


def test_large_array_example(torch: Any, device: str) -> None:
    array = np.arange(1 << 20, dtype="float32")
    # [large]
    tensor = ferry.upload(array).to_torch()  # from a NumPy array or a CPU tensor
    array = ferry.from_dlpack(tensor + 1).download(out=array)
    # [/large]
    assert str(tensor.device) == device
    assert torch.equal(tensor.cpu() + 1, torch.from_numpy(array))
    assert array[-1] == 1 << 20


def test_torch_example(torch: Any, device: str) -> None:
    rows = [torch.randn(length, 80) for length in (5, 2, 7)]
    # [torch]
    batch = ferry.upload(rows)  # each row is a CPU tensor of shape (length, 80)
    values = torch.from_dlpack(batch.values)  # (total length, 80)
    nested = batch.to_torch()  # a jagged nested tensor over the same memory
    padded = ferry.upload(rows, pad=True).to_torch()  # (rows, longest, 80)

    doubled = ferry.from_dlpack(2 * values, batch.offsets).download()
    # [/torch]
    assert str(values.device) == device
    assert values.data_ptr() == nested.values().data_ptr() == address_of(batch.values)
    assert nested.layout == torch.jagged
    del batch, values
    assert all(torch.equal(a.cpu(), b) for a, b in zip(nested.unbind(), rows, strict=True))
    assert torch.equal(padded.cpu(), torch.nn.utils.rnn.pad_sequence(rows, batch_first=True))
    assert torch.equal(nested.to_padded_tensor(0.0), padded)
    assert_same(doubled, [2 * row.numpy() for row in rows])


@pytest.mark.parametrize("name", [*DTYPES, "bfloat16"])
def test_torch_dtypes(torch: Any, name: str) -> None:
    rows = [torch.from_numpy(row).to(getattr(torch, name)) for row in make_rows(9, trailing=(2,))]
    values = torch.from_dlpack(ferry.upload(rows).values).cpu()
    assert (values.dtype, values.tolist()) == (rows[0].dtype, torch.cat(rows).tolist())


def test_torch_views(torch: Any) -> None:
    block = torch.arange(24.0).reshape(4, 6)
    rows = [block.T[2:], block[1:, 1:5], block[0, :4].expand(2, 4), torch.ones(0, 4)]
    rows += [torch.nn.Parameter(torch.ones(1, 4)), torch.ones(2, 4, requires_grad=True) * 2]
    assert ferry.upload(rows).values.download().tolist() == torch.cat(rows).tolist()
    assert_same(ferry.upload(block.T).download(), block.T.numpy())
    assert ferry.upload([torch.ones(5, 0), torch.ones(2, 0)]).values.shape == (7, 0)


def test_torch_lazy_conjugates(torch: Any) -> None:
    numbers = torch.tensor([1 + 2j, 3 - 4j])
    imaginary = numbers.conj().imag
    for row, expected in (
        (numbers.conj(), [1 - 2j, 3 + 4j]),
        (imaginary, [-2, 4]),
        (imaginary[:, None], [[-2], [4]]),
        (imaginary[:1].detach(), [-2]),
        (imaginary.as_strided((2,), (1,)), [-2, -3]),
        (torch.nn.Parameter(imaginary), [-2, 4]),
    ):
        assert ferry.upload(row).download().tolist() == expected
        plain = torch.tensor(expected, dtype=row.dtype)
        for rows in ([plain, row, plain.numpy()], [[plain.numpy()], [plain, row]]):
            assert ferry.upload(rows).values.download().tolist() == 3 * expected
        with pytest.raises(ValueError, match="negated or conjugated lazily"):
            ferry.from_dlpack(row)


def test_torch_options(torch: Any, device: str) -> None:
    batch = ferry.upload([[1.5], []], dtype=torch.bfloat16, device=torch.device(device))
    assert (batch.to_torch().dtype, batch.device) == (torch.bfloat16, device)
    assert ferry.upload([[1], [2, 3]], offsets32=True).offsets.to_torch().dtype == torch.int32
    assert ferry.upload([[], []]).values.to_torch().shape == (0,)
    assert ferry.upload([[1]], device=torch.device("cpu", 0)).device == "cpu"
    assert ferry.upload([[1]], stream=torch.Stream(device))[0, 0] == 1


@pytest.mark.filterwarnings("ignore")
def test_torch_refusals(torch: Any) -> None:
    good = torch.ones(2)
    for tensor, message in (
        (good.to_sparse(), "the layout torch.sparse_coo is refused"),
        (good[None].to_sparse_csr(), "the layout torch.sparse_csr is refused"),
        (torch.quantize_per_tensor(good, 0.5, 0, torch.qint8), "a quantized tensor is refused"),
        (good.to("meta"), "a tensor on the meta device has no values"),
        (torch.nested.nested_tensor([good]), "a nested tensor is refused"),
        (torch.nested.nested_tensor([good], layout=torch.jagged), "NestedTensor is refused"),
        (torch.masked.masked_tensor(good, good > 0), "MaskedTensor is refused"),
    ):
        with pytest.raises(TypeError, match=rf"^rows\[1\]: {message}"):
            ferry.upload([good, tensor])
        for call in (ferry.upload, ferry.from_dlpack):
            with pytest.raises(TypeError, match=message):
                call(tensor)
    for row in (good.double(), good.to(torch.float8_e5m2)):
        with pytest.raises(TypeError, match=r"rows\[1\]"):
            ferry.upload([good, row])
    with pytest.raises(ValueError, match="one jagged axis"):
        ferry.upload([[good]]).to_torch()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_torch_data_loader(torch: Any) -> None:
    rows = make_rows(8)
    options = {"batch_size": 4, "num_workers": 1, "timeout": 30, "multiprocessing_context": "fork"}
    refused = iter(torch.utils.data.DataLoader(rows[:4], collate_fn=ferry.upload, **options))
    with pytest.raises(RuntimeError, match=r"forked worker.*main process"):
        next(refused)
    assert not list(refused)  # which also ends the worker
    loader = torch.utils.data.DataLoader(rows, collate_fn=list, **options)
    batches = [ferry.upload(samples) for samples in loader]
    assert_same([row for batch in batches for row in batch.download()], rows)


@pytest.mark.usefixtures("gpu")
def test_torch_streams(torch: Any) -> None:
    producer, consumer = torch.cuda.Stream(), torch.cuda.Stream()
    rows = [torch.ones(3).pin_memory(), torch.ones(2)]
    assert ferry.from_dlpack(rows[0]).device == "cpu"
    for take in (torch.from_dlpack, ferry.Tensor.to_torch, torch.as_tensor):
        batch = ferry.upload(rows, stream=producer)
        values = torch.from_dlpack(batch.values)
        with torch.cuda.stream(producer):
            torch.cuda._sleep(50_000_000)
            values += 1
        sums = batch.sum(stream=producer)
        with torch.cuda.stream(consumer):
            assert take(sums).tolist() == [6, 4]


@pytest.mark.usefixtures("gpu")
def test_work_is_queued_in_a_generic_torch_stream(torch: Any) -> None:
    stream = torch.Stream("cuda")
    batch = ferry.upload([[1.0, 2.0]], stream=stream)
    values = torch.from_dlpack(batch.values)
    with stream:
        torch.cuda._sleep(50_000_000)
        values += 1
    assert batch.download(stream=stream)[0].tolist() == [2, 3]


@pytest.mark.usefixtures("gpu")
def test_an_upload_on_a_stream_waits_for_no_other(torch: Any) -> None:
    busy = torch.cuda.Stream()
    ferry.upload([[1.0]])
    with torch.cuda.stream(busy):
        torch.cuda._sleep(400_000_000)
    batch = ferry.upload([[1.0]], stream=torch.cuda.current_stream())
    values = torch.from_dlpack(batch.values)
    assert not busy.query()
    assert values.tolist() == [1]


@pytest.mark.usefixtures("gpu")
def test_cupy() -> None:
    cupy = pytest.importorskip("cupy")
    rows = make_rows(30, trailing=(3,))
    stream = cupy.cuda.Stream(non_blocking=True)
    batch = ferry.upload(rows, stream=stream, device=cupy.cuda.Device(0))
    values, offsets = cupy.from_dlpack(batch.values), cupy.asarray(batch.offsets)
    assert (values.data.ptr, offsets.data.ptr) == tuple(
        map(address_of, (batch.values, batch.offsets))
    )
    del batch
    assert_same(values.get(), np.concatenate(rows))
    assert offsets.get().tolist() == offsets_of(rows)
    assert_same(ferry.from_dlpack(values, offsets).download(), rows)
    assert_same(ferry.upload(values, offsets=offsets, device="cpu").download(), rows)
    assert_same(ferry.upload([cupy.asarray(row) for row in rows]).download(), rows)
    out = cupy.zeros((3, len(values)), "float32")
    ferry.upload(rows, out=out.T)
    assert_same(out.get().T, np.concatenate(rows))


@pytest.mark.usefixtures("gpu")
def test_cupy_managed_memory(device: str) -> None:
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        values, offsets = cupy.arange(5.0), cupy.array([0, 2, 5])
    assert values.__dlpack_device__()[0] == 13  # kDLCUDAManaged
    batch = ferry.from_dlpack(values, offsets)
    assert (batch.device, address_of(batch.values)) == (device, values.data.ptr)
    values += 1
    assert batch.sum().download().tolist() == [3, 12]
    assert batch[1].download().tolist() == [3, 4, 5]
    assert [row.tolist() for row in batch.download()] == [[1, 2], [3, 4, 5]]
    assert ferry.upload([values, values[3:]]).values.download().tolist() == [1, 2, 3, 4, 5, 4, 5]


@pytest.fixture
def jax(device: str) -> Iterator[Any]:
    module = pytest.importorskip("jax")
    if device != "cpu" and module.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")
    with module.default_device(module.devices("cpu" if device == "cpu" else "gpu")[0]):
        yield module


def test_jax_computes_on_any_view(jax: Any) -> None:
    rows = [np.arange(length, dtype="float32") for length in (1, 6)]
    batch = ferry.upload(rows)
    for view, expected in ((batch[1], rows[1]), (batch.values[::3], np.float32([0, 2, 5]))):
        for take in (jax.numpy.from_dlpack, jax.numpy.asarray):
            taken = take(view)
            assert taken.unsafe_buffer_pointer() % 16 == 0
            assert_same(taken * 2, expected * 2)
    assert address_of(batch[1]) == address_of(batch.values) + 4


def test_jax_arrays_stay_read_only(jax: Any) -> None:
    batch = ferry.from_dlpack(jax.numpy.arange(3.0), jax.numpy.array([0, 1, 3]))
    assert batch.sum().download().tolist() == [0, 3]
    if batch.device == "cpu":
        assert not np.from_dlpack(batch.values).flags.writeable
    else:
        assert batch.values.__cuda_array_interface__["data"][1]


def test_jax(jax: Any) -> None:
    rows = make_rows(30, trailing=(3,))
    batch = ferry.upload(rows, offsets32=True)
    for tensor, expected in (
        (batch.values, np.concatenate(rows)),
        (batch.offsets, np.array(offsets_of(rows), "int32")),
    ):
        shared = jax.numpy.from_dlpack(tensor)
        assert shared.unsafe_buffer_pointer() == address_of(tensor)
        assert_same(shared, expected)
    short = np.array([1.5, -2], jax.numpy.bfloat16)
    assert ferry.upload([short]).values.download().tolist() == [1.5, -2]
    if batch.device == "cpu":
        assert ferry.upload([jax.numpy.asarray(short)]).values.download().tolist() == [1.5, -2]
