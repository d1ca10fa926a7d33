"""Derives every constant of the maths functions, and writes src/maths/coefficients.lk.

Each series interpolates its function at Chebyshev nodes, which comes within a few bits of the best
approximation of its degree. With --check it writes nothing, and fails if the file differs.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from mpmath import mp  # type: ignore[import-untyped]

Real: TypeAlias = mp.mpf

OUTPUT = Path(__file__).resolve().parent.parent / "src/maths/coefficients.lk"
mp.prec = 400

ERROR_SAMPLES = 200
F32_DIGITS = 24

# An argument of sin, cos or tan falls in one of four windows, which end at these powers of two.
WINDOW_ENDS = (50, 76, 102, 128)

# The nearest whole number of half turns (for tan, quarter turns) comes from an estimate that is off by up
# to 1/16.
TURN_REACH = mp.mpf(9) / 16


@dataclass(frozen=True)
class Series:
    """Approximates function(t) for |t| <= reach, as a polynomial in z = t * t or a quotient of two."""

    name: str
    formula: str
    function: Callable[[Real], Real]
    reach: Real
    degree: int
    denominator_degree: int = 0


SERIES = (
    Series("cosh", "(cosh(t) - 1) / t^2", lambda t: (mp.cosh(t) - 1) / t**2, mp.ln2 / 2, 4),
    Series("sinh", "(sinh(t) - t) / t^3", lambda t: (mp.sinh(t) - t) / t**3, mp.ln2 / 2, 4),
    Series("log", "2 (atanh(t) - t) / t^3", lambda t: 2 * (mp.atanh(t) - t) / t**3, 3 - mp.sqrt(8), 6),
    Series("sin", "sin(pi t) / t", lambda t: mp.sin(mp.pi * t) / t, TURN_REACH, 8),
    Series("tan", "tan(pi t) / t", lambda t: mp.tan(mp.pi * t) / t, TURN_REACH / 2, 3, 4),
    Series("asin", "(asin(t) - t) / t^3", lambda t: (mp.asin(t) - t) / t**3, mp.mpf(1) / 2, 12),
    Series("atan", "(atan(t) - t) / t^3", lambda t: (mp.atan(t) - t) / t**3, mp.sqrt(2) - 1, 10),
)


def chebyshev_nodes(count: int, reach: Real) -> list[Real]:
    """The values of t whose squares are the Chebyshev nodes of [0, reach^2]."""
    return [reach * mp.cos(mp.pi * (2 * i + 1) / (4 * count)) for i in range(count)]


def interpolate(series: Series) -> tuple[list[float], list[float]]:
    """The numerator and the denominator, lowest power first. The denominator starts with 1."""
    count = series.degree + 1
    nodes = chebyshev_nodes(count + series.denominator_degree, series.reach)
    values = [series.function(t) for t in nodes]
    equations = [
        [t ** (2 * i) for i in range(count)]
        + [-value * t ** (2 * i + 2) for i in range(series.denominator_degree)]
        for t, value in zip(nodes, values, strict=True)
    ]
    solution = [float(coefficient) for coefficient in mp.lu_solve(equations, values)]
    return solution[:count], [1.0, *solution[count:]]


def error_exponent(series: Series, numerator: list[float], denominator: list[float]) -> int:
    def error(t: Real) -> Real:
        approximation = mp.polyval(numerator[::-1], t * t) / mp.polyval(denominator[::-1], t * t)
        return abs(approximation / series.function(t) - 1)

    return int(mp.ceil(mp.log(max(error(t) for t in chebyshev_nodes(ERROR_SAMPLES, series.reach)), 2)))


def horner(name: str, coefficients: list[float]) -> Iterator[str]:
    yield f"fn {name}(z: f64) -> f64 {{"
    yield f"  let p: f64 = {coefficients[-1].hex()};"
    for coefficient in coefficients[-2:0:-1]:
        yield f"  let p = fma(p, z, {coefficient.hex()});"
    yield f"  return fma(p, z, {coefficients[0].hex()});"
    yield "}"


def series_lines(series: Series) -> Iterator[str]:
    numerator, denominator = interpolate(series)
    yield (
        f"// {series.formula} for z = t^2 and |t| <= {float(series.reach):.4f}, "
        f"with a relative error of about 2^{error_exponent(series, numerator, denominator)}."
    )
    if series.denominator_degree == 0:
        yield from horner(f"{series.name}_series", numerator)
    else:
        yield from horner(f"{series.name}_numerator", numerator)
        yield from horner(f"{series.name}_denominator", denominator)


def split(value: Real, count: int) -> list[float]:
    """Doubles that add up to the value, largest first."""
    parts: list[float] = []
    for _ in range(count):
        parts.append(float(value - mp.fsum(parts)))
    return parts


def inverse_pi_from(exponent: int) -> Real:
    """1 / pi, less the part whose product with any f32 from 2^exponent up is an even number."""
    modulus = mp.ldexp(1, F32_DIGITS - exponent)
    return 1 / mp.pi - modulus * mp.nint(1 / mp.pi / modulus)


def inverse_pi_lines() -> Iterator[str]:
    windows = [split(value, 3) for value in (1 / mp.pi, *map(inverse_pi_from, WINDOW_ENDS[:-1]))]
    for end, (high, middle, _) in zip(WINDOW_ENDS, windows, strict=True):
        assert abs(high) * 2**end <= 2**49 and abs(middle) * 2**end <= 1 / 32, "TURN_REACH relies on these"
    yield "// Three parts of 1 / pi, without the leading bits that only add whole turns to a / pi."
    yield "fn inverse_pi(a: f32) -> (f64, f64, f64) {"
    for name, parts in zip(("high", "middle", "low"), zip(*windows, strict=True), strict=True):
        yield f"  let {name}: f64 = {parts[0].hex()};"
        for start, part in zip(WINDOW_ENDS[:-1], parts[1:], strict=True):
            yield f"  let {name} = select(a >= 0x1p{start}, {part.hex()}, {name});"
    yield "  return (high, middle, low);"
    yield "}"


def constant_lines() -> Iterator[str]:
    ln2, ln2_rest = split(mp.ln2, 2)
    constants = {
        "PI": mp.pi,
        "LN2": ln2,
        "LN2_REST": ln2_rest,
        "LOG2_E": 1 / mp.ln2,
        "SQRT_HALF": mp.sqrt(0.5),
        "TAN_PI_8": mp.tan(mp.pi / 8),
        "TAN_3PI_8": mp.tan(3 * mp.pi / 8),
    }
    for name, value in constants.items():
        yield f"const {name}: f64 = {float(value).hex()};"


def text() -> str:
    sections = [
        iter(["// Generated by tools/maths_coefficients.py."]),
        constant_lines(),
        inverse_pi_lines(),
        *map(series_lines, SERIES),
    ]
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        OUTPUT.write_text(text(), encoding="utf-8")
    elif OUTPUT.read_text(encoding="utf-8") != text():
        print(f"{OUTPUT} is not what tools/maths_coefficients.py writes", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
