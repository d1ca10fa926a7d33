"""Random numbers, which the host draws with the kernels' own code."""

import copy
import functools
import operator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from .._errors import BAD_OPTION, InputError
from .._kernel import Kernel, compile, into
from .._routes import unrecorded
from .._state import Stored
from .._values import LARGEST_U32, LARGEST_U64, brief, whole


@functools.cache
def _kernel(draw: str, element: str) -> Kernel:
    return compile(
        f"""import "std/random";
        kernel draw(state: inout Random[], bound: u32, drawn: out {element}[1]) workgroup(1) threads(1) {{
          drawn[0] = {draw};
        }}""",
        "cpu",
    )


def _float_name(dtype: DTypeLike) -> str:
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise InputError(
            BAD_OPTION, f"`dtype` cannot be {brief(dtype)}", "pass `np.float32` or `np.float64`."
        )
    return f"f{8 * np.dtype(dtype).itemsize}"


class Random(Stored):
    """A stream of Philox4x32-10. The seed and the stream count modulo 2^64, and each pair is independent."""

    def __init__(self, seed: SupportsIndex, stream: SupportsIndex = 0) -> None:
        self._state = np.zeros(1, _kernel("random_bits(state[0])", "u32").parameters[0].dtype)
        self._state["seed"] = operator.index(seed) & LARGEST_U64
        self._state["stream"] = operator.index(stream) & LARGEST_U64

    def bits(self) -> np.uint32:
        """The next 32 bits."""
        bits: np.uint32 = self._draw("random_bits(state[0])", "u32")
        return bits

    def uniform(self, dtype: DTypeLike = np.float32) -> Any:
        """A float from 0 up to, but without, 1."""
        return self._draw(f"random_uniform<{_float_name(dtype)}>(state[0])", _float_name(dtype))

    def normal(self, dtype: DTypeLike = np.float32) -> Any:
        """A float from the standard normal distribution."""
        return self._draw(f"random_normal<{_float_name(dtype)}>(state[0])", _float_name(dtype))

    def integers(self, n: SupportsIndex) -> int:
        """An integer from 0 up to, but without, `n`, which is less than 2^32."""
        return int(self._draw("random_below(state[0], bound)", "u32", whole(n, "n", 1, LARGEST_U32)))

    def copy(self) -> "Random":
        """Another stream at the same position."""
        return copy.deepcopy(self)

    def _saved(self) -> dict[str, Any]:
        return {name: self._state[name][0].tolist() for name in self._state.dtype.names or ()}

    def _restore(self, saved: dict[str, Any]) -> None:
        Random.__init__(self, 0)
        for name, value in saved.items():
            self._state[name] = value

    def _draw(self, draw: str, element: str, bound: int = 0) -> Any:
        with unrecorded():
            return _kernel(draw, element)(into(self._state), bound)["drawn"][0]
