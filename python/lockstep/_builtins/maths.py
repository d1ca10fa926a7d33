"""Lockstep's maths functions on the host, with the bits that a kernel gives."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._errors import WRONG_TYPE, ArgumentTypeError
from .._kernel import Kernel, compile
from .._routes import unrecorded
from .._values import DType
from .small import WeakArray, is_weak, weakened


@functools.cache
def _kernel(name: str, operands: int, element: str) -> Kernel:
    inputs = [f"x{k}: in {'i32' if name == 'ldexp' and k else element}[]" for k in range(operands)]
    call = f"{name}({', '.join(f'x{k}[gid.x]' for k in range(operands))})"
    results, targets = f"y: out {element}[len(x0)]", "y[gid.x]"
    if name == "frexp":
        results, targets = f"{results}, exponent: out i32[len(x0)]", "(y[gid.x], exponent[gid.x])"
    return compile(f"kernel host_{name}({', '.join(inputs)}, {results}) {{ {targets} = {call}; }}", "cpu")


def float_type(operands: Sequence[tuple[DType, bool]]) -> DType:
    """The type of a result, from each operand's dtype and whether it is weak."""
    strong = [dtype for dtype, is_python in operands if not is_python]
    if not strong or ("f" in (d.kind for d, _ in operands) and "f" not in (d.kind for d in strong)):
        return np.dtype(np.float64)
    return np.result_type(*strong, np.float16)


def _apply(name: str, *values: Any) -> Any:
    floats = values[:1] if name == "ldexp" else values
    given = [np.dtype(float if type(x) is int else np.asarray(x).dtype) for x in floats]
    if any(dtype.kind not in "biuf" or dtype.itemsize > 8 for dtype in given):
        raise ArgumentTypeError(WRONG_TYPE, f"`{name}` does not take {given}", "pass integers or floats.")
    dtype = float_type([(np.asarray(x).dtype, is_weak(x)) for x in floats])
    wide = np.promote_types(dtype, np.float32)
    with np.errstate(over="ignore"), unrecorded():
        operands = [np.asarray(value).astype(dtype).astype(wide) for value in floats]
        if name == "ldexp":
            operands.append(np.clip(np.asarray(values[1]).astype(np.int64), -(2**20), 2**20).astype(np.int32))
        operands = list(np.broadcast_arrays(*operands))
        found = _kernel(name, len(values), f"f{8 * wide.itemsize}")(*(np.ravel(x) for x in operands))
        found["y"] = found["y"].astype(dtype)
    results = [result.reshape(operands[0].shape)[()] for result in found.values()]
    if all(map(is_weak, values)) and (not operands[0].shape or any(isinstance(x, WeakArray) for x in values)):
        results = list(map(weakened, results))
    return results[0] if len(results) == 1 else tuple(results)


def _named(name: str, function: Any, meaning: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, of numbers or arrays. It has the bits that a kernel gives."
    return function


def _unary(name: str, meaning: str) -> Callable[[Any], Any]:
    function: Callable[[Any], Any] = _named(name, lambda x: _apply(name, x), meaning)
    return function


def _binary(name: str, meaning: str) -> Callable[[Any, Any], Any]:
    function: Callable[[Any, Any], Any] = _named(name, lambda x, y: _apply(name, x, y), meaning)
    return function


def fma(x: Any, y: Any, z: Any) -> Any:
    """`x * y + z`, rounded once."""
    return _apply("fma", x, y, z)


acos = _unary("acos", "The inverse cosine")
asin = _unary("asin", "The inverse sine")
atan = _unary("atan", "The inverse tangent")
cbrt = _unary("cbrt", "The cube root")
cos = _unary("cos", "The cosine")
cosh = _unary("cosh", "The hyperbolic cosine")
erf = _unary("erf", "The error function")
erfc = _unary("erfc", "One minus the error function")
exp = _unary("exp", "The power of e")
exp2 = _unary("exp2", "The power of 2")
expm1 = _unary("expm1", "The power of e, less one")
frexp = _unary("frexp", "The fraction and the exponent")
log = _unary("log", "The natural logarithm")
log10 = _unary("log10", "The logarithm to base 10")
log1p = _unary("log1p", "The natural logarithm of one more")
log2 = _unary("log2", "The logarithm to base 2")
rsqrt = _unary("rsqrt", "The reciprocal of the square root")
sin = _unary("sin", "The sine")
sinh = _unary("sinh", "The hyperbolic sine")
sqrt = _unary("sqrt", "The square root")
tan = _unary("tan", "The tangent")
tanh = _unary("tanh", "The hyperbolic tangent")
atan2 = _binary("atan2", "The angle of the point whose y and x are given")
copysign = _binary("copysign", "The first with the sign of the second")
fmod = _binary("fmod", "The remainder with the sign of the dividend")
hypot = _binary("hypot", "The square root of the sum of two squares")
ldexp = _binary("ldexp", "The first times 2 to the power of an integer")
pow = _binary("pow", "The first to the power of the second")
