"""The facts of a dataflow problem, between the caller's layout and the kernels' words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import WRONG_LENGTH, WRONG_TYPE, ArgumentTypeError, InputError
from ._host import host_array
from ._reach import unpacked
from ._values import DType, HostArray, name_of


class Facts(NamedTuple):
    gen: NDArray[np.uint32]
    kill: NDArray[np.uint32]
    fact_count: int
    dtype: DType  # The caller's, as is the shape.
    shape: tuple[int, ...]

    def laid_out(self, solution: HostArray) -> HostArray:
        words = solution.view(np.uint32).reshape(self.gen.shape)
        if self.dtype.kind == "b":
            return unpacked(words, self.fact_count)
        return words.reshape(-1).view(self.dtype).reshape(self.shape)


def _checked(facts: object, what: str, nodes: int) -> HostArray:
    array = host_array(facts, what, np.dtype(bool))
    if array.dtype not in (np.bool_, np.uint32, np.uint64):
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"{what} is given {name_of(array.dtype)}",
            "pass booleans, or bits that are packed into `uint32` or `uint64`.",
        )
    if array.ndim not in ((2,) if array.dtype == bool else (1, 2)) or len(array) != nodes:
        raise InputError(
            WRONG_LENGTH,
            f"{what} has the shape {array.shape}",
            f"pass {nodes} rows, with a column for each fact or word of facts.",
        )
    return array


def _words(array: HostArray) -> NDArray[np.uint32]:
    if array.dtype != bool:
        rows = array if array.ndim == 2 else array[:, np.newaxis]
        return np.require(rows, requirements=["C", "A"]).view(np.uint32)
    words = np.zeros((len(array), -(-array.shape[1] // 32)), np.uint32)
    packed = np.packbits(array, axis=1, bitorder="little")
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def read_facts(gen: object, kill: object, nodes: int) -> Facts:
    generated, killed = _checked(gen, "`gen`", nodes), _checked(kill, "`kill`", nodes)
    if (generated.shape, generated.dtype) != (killed.shape, killed.dtype):
        raise InputError(
            WRONG_LENGTH,
            f"`gen` has {generated.shape} of {generated.dtype}, and `kill` {killed.shape} of {killed.dtype}",
            "give both the same shape and type.",
        )
    words = _words(generated)
    count = generated.shape[1] if generated.dtype == bool else 32 * words.shape[1]
    return Facts(words, _words(killed), count, generated.dtype, generated.shape)
