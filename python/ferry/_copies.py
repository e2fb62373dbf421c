"""Writes into existing arrays: what every `out` ends in."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ferry import _ferry
from ferry._makers import Layout, TensorMaker

NameOf = Callable[[int], str]


@contextmanager
def blaming(name_of: NameOf | None, number: int) -> Iterator[None]:
    """Puts an item's name before the message of an error, as the extension does."""
    try:
        yield
    except (TypeError, ValueError, IndexError, NotImplementedError) as error:
        if name_of:
            error.args = (f"{name_of(number)}: {error}",)
        raise


def apart_from(targets: Sequence[Any], sources: Sequence[Any]) -> tuple[Any, ...]:
    """The sources, with a copy in place of each that writing the targets might change."""
    count, apart = len(targets), list(sources)
    for group in _ferry.survey((*targets, *sources), None)[2]:
        if min(group) < count:
            for at in (number - count for number in group if number >= count):
                apart[at] = _clone(apart[at])
    return tuple(apart)


def copy_into(
    targets: Sequence[Any], sources: Sequence[Any], name_of: NameOf | None, stream: object
) -> None:
    """Each source's elements into its target, as if all were read before any is written."""
    _ferry.copy_all(tuple(targets), apart_from(targets, sources), name_of, stream=stream)


def _clone(source: Any) -> Any:
    if hasattr(source, "detach"):  # PyTorch's, whose dtype Ferry may lack
        return source.detach().clone()
    (result,) = TensorMaker(Layout.of(source).device).empty_like([source])
    _ferry.copy_all((result,), (source,), None)
    return result
