"""Tells PyTorch's autograd about a copy that Ferry has made."""

from typing import Any

import torch


class Moved(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, source: Any, results: list[Any]) -> Any:
        """The result comes in a list, since autograd would take a tensor for an input."""
        context.device = source.device
        return results.pop()

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, None]:
        return gradient.to(context.device), None
