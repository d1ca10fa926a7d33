"""Polynomials that are fitted to a function by weighted least squares, and their text in the kernel language.

On Chebyshev nodes, least squares come within a bit of the best approximation of their degree. The
coefficients are rounded from the lowest up, and the higher ones make up for each rounding.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from mpmath import mp  # type: ignore[import-untyped]

Real: TypeAlias = mp.mpf

NODES = 160
F64_DIGITS = 53

# A longer chain of dependent steps would leave a processor waiting.
MOST_STEPS_IN_ONE_CHAIN = 8


@dataclass(frozen=True)
class Fit:
    """Approximates function(v) from `low` to `high`.

    An error at v, times weight(v), is the relative error that it causes in the result.
    """

    name: str
    formula: str
    function: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: Real
    high: Real
    degree: int
    pairs: int = 0  # The lowest coefficients, which become constants of two doubles each.
    pair_digits: int = F64_DIGITS  # Of the larger double.


def split(value: Real, count: int) -> list[float]:
    """Doubles that add up to the value, largest first."""
    parts: list[float] = []
    for _ in range(count):
        parts.append(float(value - mp.fsum(parts)))
    return parts


def shortened(value: Real, digits: int) -> float:
    with mp.workprec(digits):
        return float(+value)


def solve(fit: Fit) -> tuple[list[Real], Real]:
    """The coefficients, lowest first, and the largest weighted error."""
    middle, radius = (fit.high + fit.low) / mp.mpf(2), (fit.high - fit.low) / mp.mpf(2)
    nodes = [middle + radius * mp.cos(mp.pi * (2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    samples = [(v, fit.function(v), fit.weight(v)) for v in nodes]
    count = fit.degree + 1
    moments = [mp.fsum(weight**2 * v**i for v, _, weight in samples) for i in range(2 * count)]
    equations = [
        [*moments[i : i + count], mp.fsum(weight**2 * v**i * value for v, value, weight in samples)]
        for i in range(count)
    ]
    # After this elimination, equation i holds only the coefficients up to i.
    for pivot in reversed(range(count)):
        for i in range(pivot):
            factor = equations[i][pivot] / equations[pivot][pivot]
            equations[i] = [a - factor * b for a, b in zip(equations[i], equations[pivot], strict=True)]
    coefficients: list[Real] = []
    for i, equation in enumerate(equations):
        exact = (equation[count] - mp.fdot(equation[:i], coefficients)) / equation[i]
        coefficients.append(exact if i < fit.pairs else mp.mpf(float(exact)))
    error = max(abs((mp.polyval(coefficients[::-1], v) - value) * weight) for v, value, weight in samples)
    return coefficients, error


def chain(name: str, variable: str, coefficients: list[Real]) -> Iterator[str]:
    yield f"  let {name}: f64 = {float(coefficients[-1]).hex()};"
    for coefficient in coefficients[-2::-1]:
        yield f"  let {name} = fma({name}, {variable}, {float(coefficient).hex()});"


def fit_lines(fit: Fit) -> Iterator[str]:
    coefficients, error = solve(fit)
    yield f"// {fit.formula}, for v from {float(fit.low):.4f} to {float(fit.high):.4f}."
    yield f"// It adds a relative error of 2^{float(mp.log(error, 2)):.1f} to the result."
    if fit.pairs > 0:
        yield f"// The constants are its lowest coefficients. The function is the rest, over v^{fit.pairs}."
    for i, coefficient in enumerate(coefficients[: fit.pairs]):
        larger = shortened(coefficient, fit.pair_digits)
        smaller = float(coefficient - larger)
        yield f"const {fit.name.upper()}_{i}: vec<f64, 2> = [{larger.hex()}, {smaller.hex()}];"
    rest = coefficients[fit.pairs :]
    yield f"fn {fit.name}(v: f64) -> f64 {{"
    if len(rest) <= MOST_STEPS_IN_ONE_CHAIN + 1:
        yield from chain("p", "v", rest)
        yield "  return p;"
    else:
        yield "  let square = v * v;"
        yield from chain("odd", "square", rest[1::2])
        yield from chain("even", "square", rest[2::2])
        yield f"  return fma(fma(even, v, odd), v, {float(rest[0]).hex()});"
    yield "}"
