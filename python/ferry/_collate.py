"""ferry.collate, and ferry.unpad for the way back."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np

from ferry import _ferry
from ferry._ferry import Array
from ferry._fields import Field, checked_integers
from ferry._inputs import plain_rows
from ferry._plan import SHAPES_KIND, Plan, Settings, make_plan
from ferry._samples import read_samples, with_extras
from ferry._tree import Tree

ByField = Mapping[Any, Any]

# Checking the settings takes longer than a small batch does, and a loop keeps giving the same.
_plans: dict[str, Plan] = {}
_MOST_PLANS = 64


def plan_for(settings: Settings, tree: Tree, numbers: list[int]) -> Plan:
    """For the fields that are those leaves of the tree."""
    every = tree.paths()
    paths = [every[number] for number in numbers]
    key = repr((*settings, paths))
    plan = _plans.get(key)
    if not plan:
        plan = make_plan(settings, paths)
        if len(_plans) >= _MOST_PLANS:
            _plans.clear()
        if " at 0x" not in key:  # such an object does not show what it holds
            _plans[key] = plan
    return plan


def with_rows(plan: Plan, rows: list[Any]) -> tuple[tuple[Any, ...], ...]:
    return tuple([(own, *field[1:]) for own, field in zip(rows, plan.fields, strict=True)])


def upload_planned(
    plan: Plan, fields: tuple[Any, ...], device: object, stream: object
) -> list[Any]:
    """The fields' results, and then the extras'.

    The kernel reads shapes from offsets, which hold nothing below an empty axis. So the shapes of
    a batch with a block such as (0, 5) go up by themselves.
    """
    results = _ferry.upload_all(fields, plan.name_of, device, stream, plan.extras)
    for at, extra in enumerate(plan.extras, len(fields)):
        if extra.kind == SHAPES_KIND and any(results[extra.field].ragged):
            shapes = results[extra.field].shapes
            if not shapes[:, :-1].all():
                field = Field(shapes, dtype=extra.dtype)
                (results[at],) = _ferry.upload_all((field,), None, results[at].device, stream, ())
    return results


def assemble(tree: Tree, numbers: list[int], results: list[Any], extras: Any) -> Any:
    """The tree with the fields' results in place of those leaves, and then the extras'."""
    leaves = tree.leaves.copy()
    for number, result in zip(numbers, results, strict=False):
        leaves[number] = result
    batch = tree.rebuild(leaves)
    if not extras:
        return batch
    return with_extras(batch, dict(zip(extras, results[len(numbers) :], strict=True)))


def upload_samples(
    samples: Iterable[Any], settings: Settings, device: object, stream: object
) -> tuple[Tree, list[int], list[Any]]:
    """Gives the first three arguments of `assemble`."""
    tree, numbers, rows = read_samples(samples)
    plan = plan_for(settings, tree, numbers)
    return tree, numbers, upload_planned(plan, with_rows(plan, rows), device, stream)


def collate(
    samples: Iterable[Any],
    *,
    pad: bool | Literal["left", "right"] | ByField | None = None,
    width: int | ByField | None = None,
    multiple: int | ByField | None = None,
    truncate: bool | int | ByField | None = None,
    fill: float | ByField | None = None,
    dtype: object = None,
    ragged: int | tuple[int, ...] | ByField | None = None,
    cat: int | ByField | None = None,
    shift: ByField | None = None,
    offsets32: bool | ByField | None = None,
    extras: Mapping[Any, tuple[Any, ...]] | None = None,
    device: object = None,
    stream: object = None,
) -> Any:
    """Turns a list of samples into one batch on the GPU, in one transfer.

    The result has a sample's structure of dicts, tuples and dataclasses, with an Array for each
    field. Scalars and rows of one shape stack. Others are packed; or padded with `pad`, `width` or
    `multiple`; or concatenated along the axis `cat`. Each setting may be a mapping by field.

    `truncate` keeps a row's first n entries, or with -n its last. `shift={"edge_index": "x"}` adds
    to each sample's edges the nodes of the samples before it. `extras` adds what follows from a
    field's lengths: `{"attention_mask": ("mask", "input_ids")}`.

    The batch is ready for later work in `stream`, or in the current stream of PyTorch or CuPy.
    """
    settings = Settings(
        pad, width, multiple, truncate, fill, dtype, ragged, cat, shift, offsets32, extras
    )
    return assemble(*upload_samples(samples, settings, device, stream), extras)


def unpad(
    padded: Any,
    lengths: Any,
    *,
    pad: Literal["left", "right"] | None = None,
    device: object = None,
    stream: object = None,
) -> Array:
    """The rows of a padded tensor of shape (rows, width, ...), packed into an Array on its device.

    `lengths` has the length of each row, or is the Array of the batch that the tensor was computed
    from. `pad` is the side of the padding: that Array's, or else the right.
    """
    if pad not in (None, "left", "right"):
        raise ValueError(f"pad must be 'left' or 'right', not {pad!r}")
    if getattr(padded, "requires_grad", False) and sys.modules["torch"].is_grad_enabled():
        raise RuntimeError(
            "it requires gradients, which cannot flow through an Array; "
            "detach it, or select with the batch's mask"
        )
    values = padded.values if isinstance(padded, Array) else plain_rows(padded)
    place, *_, shape, _ = _ferry.layout_of(values, True)
    if len(shape) < 2 or isinstance(values, list | tuple):
        raise ValueError(f"it must be one array of shape (rows, width, ...), not {shape}")
    if isinstance(lengths, Array) and len(lengths.shape) > 1:
        if None in lengths.shape[2:]:
            raise ValueError(
                f"only a row's first axis can be unpadded, but the batch is {lengths.shape}; "
                "pass the lengths of the tensor's second axis, such as a column of its shapes"
            )
        pad = pad or ("left" if lengths.pads_left else "right")
        lengths = lengths.shapes[:, 0]
    elif isinstance(lengths, Array):
        lengths = lengths.values
    lengths = checked_integers(lengths, 0, shape[1], "lengths")
    if len(lengths) != shape[0]:
        raise ValueError(f"there are {len(lengths)} lengths for {shape[0]} rows")
    starts = shape[1] - lengths if pad == "left" else np.zeros_like(lengths)
    field = Field(values, offsets=(starts,), lengths=lengths, is_padded=True)
    return _ferry.upload_all((field,), None, place if device is None else device, stream)[0]
