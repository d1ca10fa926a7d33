"""Exact sums of Dask arrays."""

import functools
import operator
from typing import Any, cast

import dask.array
import numpy as np
from dask.core import flatten

import lockstep

from .._errors import WRONG_TYPE
from ._worker import device_for_one_pass


def _sum_chunk(chunk: Any, **_: object) -> lockstep.PartialSum:
    return lockstep.partial_sum(chunk, device=device_for_one_pass())


def _merge(parts: Any, **_: object) -> lockstep.PartialSum:
    """`parts` are nested in a list for each axis."""
    return cast(lockstep.PartialSum, functools.reduce(operator.add, flatten([parts])))


def _round(parts: Any, **_: object) -> Any:
    return _merge(parts).result()


def sum(values: dask.array.Array) -> dask.array.Array:
    """The sum of all elements, with the bytes of `lockstep.sum` whatever the chunks and the devices.

    Floats are added exactly and rounded once, and integers are added in 64 bits. Like `values.sum()` it is
    lazy: the result is a Dask array without axes, and `compute()` gives the number, on any of Dask's
    schedulers.
    """
    if not isinstance(values, dask.array.Array):
        raise lockstep.ArgumentTypeError(
            WRONG_TYPE,
            f"a {type(values).__name__} is no Dask array",
            "use `lockstep.sum`, or make one with `dask.array.from_array`.",
        )
    dtype = lockstep.PartialSum(values.dtype).dtype  # Refuses a dtype now, and not once for each chunk.
    total = dask.array.reduction(
        values,
        chunk=_sum_chunk,
        combine=_merge,
        aggregate=_round,
        concatenate=False,
        dtype=dtype,
        meta=np.empty((), dtype),
        name="lockstep-sum",
    )
    return cast(dask.array.Array, total)
