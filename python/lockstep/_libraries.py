"""What other libraries know about their arrays, and neither DLPack nor `__array__` tells.

None of them is imported here: whoever has such an array has imported its library.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from ._errors import WRONG_TYPE, ArgumentTypeError

_IMMUTABLE_LIBRARIES = ("jax", "jaxlib", "tensorflow")


def _torch_of(value: object) -> Any:
    """PyTorch's module, if this is one of its tensors."""
    torch = sys.modules.get("torch")
    return torch if isinstance(value, getattr(torch, "Tensor", ())) else None


def is_arrow(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_array__")


def is_immutable(value: object) -> bool:
    """These libraries share memory between values, and may export it without DLPack's read-only flag."""
    return is_arrow(value) or type(value).__module__.partition(".")[0] in _IMMUTABLE_LIBRARIES


def is_negated_view(value: Any) -> bool:
    """PyTorch can mark a view as the negative of its memory, and exports that memory as it is."""
    return _torch_of(value) is not None and bool(value.is_neg())


def untracked(value: Any, what: str) -> Any:
    """PyTorch exports no tensor that requires a gradient, even where it would record none."""
    torch = _torch_of(value)
    if torch is None or not value.requires_grad:
        return value
    if torch.is_grad_enabled():
        raise gradient_refusal(f"{what} is given a tensor that requires a gradient")
    return value.detach()


def gradient_refusal(problem: str) -> ArgumentTypeError:
    return ArgumentTypeError(
        WRONG_TYPE,
        f"{problem}, and Lockstep computes none",
        "call it under `torch.no_grad()` or in a `torch.autograd.Function`, or pass `tensor.detach()`.",
    )


def gpu_chosen(value: Any) -> AbstractContextManager[object]:
    """PyTorch remembers a current GPU of its own, and exports only tensors of that one."""
    torch = _torch_of(value)
    if torch is None or value.device.index == torch.cuda.current_device():
        return nullcontext()
    chosen: AbstractContextManager[object] = torch.cuda.device(value.device)
    return chosen


def write_announcer(value: Any) -> Callable[[], object] | None:
    """What to call before a write, so that autograd refuses to use the old values that it has saved."""
    torch = _torch_of(value)
    if torch is None or value.is_inference():
        return None
    return partial(torch.autograd.graph.increment_version, value)


def columns_of(value: Any) -> list[Any]:
    """Those of a table of pandas, Polars or Arrow."""
    kind = type(value)
    if not hasattr(kind, "columns"):
        return []
    if hasattr(kind, "items"):
        return [column for _, column in value.items()]
    return list(value.get_columns() if hasattr(kind, "get_columns") else value.columns)


def _has_missing_values(column: Any) -> bool:
    """A NaN among NumPy's floats is a value."""
    kind = type(column)
    if hasattr(kind, "null_count"):
        return bool(column.null_count() if callable(column.null_count) else column.null_count)
    return hasattr(kind, "isna") and not isinstance(column.dtype, np.dtype) and bool(column.isna().any())


def require_exact_conversion(value: Any, what: str) -> None:
    """`__array__` turns integers into floats to make room for missing values, or to join unlike columns."""
    columns = columns_of(value)
    if any(map(_has_missing_values, columns or [value])):
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"{what} is given a {type(value).__name__} with missing values",
            "drop or fill them first, as with `dropna` or `fillna`.",
        )
    dtypes = sorted({str(np.asarray(column[:0]).dtype) for column in columns})
    if len(dtypes) > 1:
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"{what} is given a table whose columns are {' and '.join(dtypes)}",
            "pass one column, or give all of them one dtype, as with `astype`.",
        )
