"""Derives every constant of the maths functions, and writes the generated files of src/maths.

A `Series` interpolates its function at Chebyshev nodes, which comes within a few bits of the best
approximation of its degree. A `Fit` comes closer. With --check it writes nothing, and fails if a
file differs.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from maths_fits import Fit, Real, fit_lines, shortened, split
from mpmath import mp  # type: ignore[import-untyped]

FOLDER = Path(__file__).resolve().parent.parent / "src/maths"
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


def of_root(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda v: function(mp.sqrt(v))


def odd_fit(
    name: str, formula: str, function: Callable[[Real], Real], reach: Real, degree: int, pairs: int = 0
) -> Fit:
    """For an odd function that starts with t, in powers of v = t * t."""
    tail, weight = of_root(lambda t: (function(t) - t) / t**3), of_root(lambda t: t**3 / function(t))
    return Fit(name, f"({formula} - t) / t^3 with v = t^2", tail, weight, 0, reach**2, degree, pairs)


def erf_fit(name: str, reach: Real, degree: int, pairs: int) -> Fit:
    return Fit(
        name,
        "-log(erfc(v)) / v",
        lambda v: -mp.log(mp.erfc(v)) / v,
        lambda v: v * mp.erfc(v) / mp.erf(v) + 2**-50,
        *(0, reach, degree, pairs),
    )


def erfc_fit(name: str, reach: Real, degree: int, pairs: int) -> Fit:
    def scaled(v: Real) -> Real:
        a = ERFC_POLE / (v + 0.5) - ERFC_POLE
        return mp.exp(a * a) * mp.erfc(a) / (v + 0.5)

    formula = "exp(a^2) erfc(a) / u with u = v + 1/2 = ERFC_POLE / (a + ERFC_POLE)"
    low = ERFC_POLE / mp.mpf(reach + ERFC_POLE) - 0.5
    return Fit(name, formula, scaled, lambda v: 1 / scaled(v), low, 0.5, degree, pairs, SHORT_DIGITS)


def log_of_ratio(t: Real) -> Real:
    return 2 * mp.atanh(t / 2)


# A double of this many digits has exact products with exponents, and exact differences with larger doubles.
SHORT_DIGITS = 40
ERFC_POLE = 4

# A count of steps comes from a rounded product, so a remainder may pass half a step by a little.
SLACK = 1 + mp.ldexp(1, -16)
EXP_REACH = mp.ln2 / 2 * SLACK
LOG_REACH = 2 * (3 - mp.sqrt(8))

F32_FITS = (erf_fit("erf_series", 4, 21, 0), erfc_fit("erfc_series", 10.25, 19, 0))

F64_FITS = (
    Fit(
        "exp_tail",
        "(exp(v) - 1 - v) / v^2",
        lambda v: (mp.expm1(v) - v) / v**2,
        lambda v: v**2 / mp.exp(v),
        *(-EXP_REACH, EXP_REACH, 9),
    ),
    Fit(
        "exp2_tail",
        "(2^v - 1 - v ln 2) / v^2",
        lambda v: (2**v - 1 - v * mp.ln2) / v**2,
        lambda v: v**2 / 2**v,
        *(-0.5, 0.5, 9),
    ),
    Fit(
        "expm1_tail",
        "(exp(v) - 1 - v - v^2 / 2) / v^3",
        lambda v: (mp.expm1(v) - v - v**2 / 2) / v**3,
        lambda v: v**3 / mp.expm1(v),
        *(-EXP_REACH, EXP_REACH, 9),
    ),
    Fit(
        "cosh_tail",
        "(cosh(t) - 1) / t^2 with v = t^2",
        of_root(lambda t: (mp.cosh(t) - 1) / t**2),
        lambda v: v,
        *(0, EXP_REACH**2, 4),
    ),
    odd_fit("sinh_tail", "sinh(t)", mp.sinh, EXP_REACH, 4),
    odd_fit("log_tail", "2 atanh(t / 2)", log_of_ratio, LOG_REACH, 6),
    odd_fit("precise_log", "2 atanh(t / 2)", log_of_ratio, LOG_REACH, 8, pairs=1),
    odd_fit("sin_of_half_turn", "sin(t)", mp.sin, mp.pi / 2 * SLACK, 7, pairs=1),
    odd_fit("asin_tail", "asin(t)", mp.asin, mp.mpf(0.5), 12),
    odd_fit("atan_tail", "atan(t)", mp.atan, mp.mpf(0.5), 11),
    Fit("cube_root_step", "v^(-1/3)", lambda v: 1 / mp.cbrt(v), mp.cbrt, 0.89, 1.11, 4),
    erf_fit("erf_exponent", 6, 25, 1),
    erfc_fit("scaled_erfc", 27.5, 22, 5),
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


def tan_lines() -> Iterator[str]:
    """Interpolates tan. The terms that are fixed are those that `tan_f64` computes exactly."""
    above, below, reach = 3, 4, mp.pi / 4 * SLACK
    # The error has a triple zero at 0 already, which stands for three of the Chebyshev nodes.
    nodes = [reach * mp.cos(mp.pi * (2 * i + 1) / (4 * (above + below) + 6)) for i in range(above + below)]
    equations = [
        [t ** (2 * i + 3) for i in range(above)] + [-mp.tan(t) * t ** (2 * i + 4) for i in range(below)]
        for t in nodes
    ]
    solution = [float(c) for c in mp.lu_solve(equations, [mp.tan(t) * (1 - t**2 / 2) - t for t in nodes])]
    numerator, denominator = solution[:above], solution[above:]
    tangent = Series("tan", "tan(t) / t", lambda t: mp.tan(t) / t, reach, above, below + 1)
    exponent = error_exponent(tangent, [1, *numerator], [1, -0.5, *denominator])
    yield "// tan(t) = (t + t^3 tan_rise(z)) / (1 - t^2 / 2 + t^4 tan_run(z)),"
    yield f"// for z = t^2 and |t| <= {float(reach):.4f}, with a relative error of about 2^{exponent}."
    yield from horner("tan_rise", numerator)
    yield from horner("tan_run", denominator)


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
    yield "// NAME_REST is what NAME lacks of the true value, and NAME_LAST what both lack."
    log10_2 = shortened(mp.log10(2), SHORT_DIGITS)
    constants = {
        "PI": split(mp.pi, 3),
        "INVERSE_PI": split(1 / mp.pi, 1),
        "LN2": split(mp.ln2, 2),
        "LOG2_E": split(1 / mp.ln2, 2),
        "LOG10_E": split(1 / mp.ln10, 2),
        "LOG10_2": [log10_2, float(mp.log10(2) - log10_2)],
        "SQRT_HALF": split(mp.sqrt(0.5), 1),
        "TAN_PI_8": split(mp.tan(mp.pi / 8), 1),
        "TAN_3PI_8": split(mp.tan(3 * mp.pi / 8), 1),
        "ERF_SLOPE": split(2 / mp.sqrt(mp.pi), 1),
        "ERFC_POLE": split(ERFC_POLE, 1),
    }
    for name, parts in constants.items():
        for suffix, part in zip(("", "_REST", "_LAST"), parts, strict=False):
            yield f"const {name}{suffix}: f64 = {part.hex()};"


def turn_lines() -> Iterator[str]:
    words = 20  # The largest f64 reads three words from bit 1,036 on.
    with mp.workprec(64 * (words + 1)):
        bits = int(mp.ldexp(1 / (2 * mp.pi), 64 * (words - 1)))
    yield "// The bits of 1 / (2 pi), from the 64 before the point on."
    yield "const TURNS_IN_A_RADIAN: u64[] = ["
    digits = [f"0x{bits >> 64 * i & (1 << 64) - 1:016X}" for i in reversed(range(words))]
    for first in range(0, words, 5):
        yield "  " + ", ".join(digits[first : first + 5]) + ","
    yield "];"


def text(*sections: Iterator[str]) -> str:
    heading = "// Generated by tools/maths_coefficients.py."
    return "\n\n".join([heading, *("\n".join(section) for section in sections)]) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    only_checks = parser.parse_args().check
    files = {
        "constants.lk": text(constant_lines()),
        "f32/coefficients.lk": text(
            inverse_pi_lines(), *map(series_lines, SERIES), *map(fit_lines, F32_FITS)
        ),
        "f64/coefficients.lk": text(turn_lines(), tan_lines(), *map(fit_lines, F64_FITS)),
    }
    for name, contents in files.items():
        if not only_checks:
            (FOLDER / name).write_text(contents, encoding="utf-8")
        elif (FOLDER / name).read_text(encoding="utf-8") != contents:
            print(f"{FOLDER / name} is not what tools/maths_coefficients.py writes", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
