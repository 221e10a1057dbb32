"""The default network: a residual layer on the linear map's outputs."""

from typing import Any


def forward(x: Any, weights: dict[str, Any]) -> Any:
    """(..., inputs) to (..., width), for tensors in training and arrays afterwards, so that use needs no PyTorch."""
    hidden = (x @ weights["hidden"] + weights["hidden_bias"]).clip(0)
    return x @ weights["skip"] + hidden @ weights["output"] + weights["output_bias"]
