"""Seeded random kernels that compute with every type.

Each is written twice. The second text calls `oracle` wherever a kernel may differ from CPython.
"""

import itertools
import math
import random
from typing import Any, NamedTuple

import numpy as np
from oracle import operate, wrap

ROWS = 6
STRONG = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
]


class Code(NamedTuple):
    """`sample` is some value of an expression's type."""

    kernel: str
    oracle: str
    sample: Any = None


def same(text: str, sample: Any = None) -> Code:
    return Code(text, text, sample)


def both(form: str, *parts: Code, oracle: str | None = None) -> tuple[str, str]:
    return form.format(*(part.kernel for part in parts)), (oracle or form).format(
        *(part.oracle for part in parts)
    )


def type_name(sample: Any) -> str:
    return f"np.{sample.dtype.name}" if isinstance(sample, np.generic) else type(sample).__name__


def fitted(code: Code, other: Any) -> Code:
    """A Python integer must fit the NumPy integer that it meets."""
    if type(code.sample) is not int or not isinstance(other, np.integer) or other.dtype == np.int64:
        return code
    info = np.iinfo(other.dtype)
    form = f"(({{}} & {min(info.max - info.min, 2**63 - 1)}) + {info.min})"
    return Code(*both(form, code), 1)


def edge_values(rng: random.Random, name: str, count: int) -> np.ndarray:
    dtype = np.dtype(name)
    if dtype.kind == "b":
        pool: list[Any] = [False, True]
    elif dtype.kind == "f":
        pool = [0.0, -0.0, 1, -1, 0.1, -2.5, 3.75, 1e-7, 300.5, 6e4, math.inf, math.nan, rng.uniform(-9, 9)]
    else:
        info = np.iinfo(dtype)
        pool = [
            info.min,
            info.max,
            0,
            1,
            2,
            3,
            7,
            33,
            max(-1, info.min),
            max(-5, info.min),
            rng.randint(info.min, info.max),
        ]
    return np.array([rng.choice(pool) for _ in range(count)], dtype)


class Writer:
    """Writes a kernel that computes with every type, through branches, loops and helpers."""

    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        self.types = rng.sample(STRONG, 3)
        self.inputs = [edge_values(rng, name, ROWS) for name in self.types]
        self.scalars = [
            rng.choice([0, 1, -3, 5, 2**31, -(2**40), 2**63 - 1]),
            rng.choice([0.0, -1.5, 0.1, 1e30]),
        ]
        self.outputs: list[np.ndarray] = []
        self.variables: dict[str, Any] = {}
        self.counters = ["i"]
        self.helpers: list[Code] = []
        self.names = itertools.count()

    def leaf(self) -> Code:
        rng, k = self.rng, self.rng.randrange(3)
        if self.variables and rng.random() < 0.4:
            name = rng.choice(sorted(self.variables))
            return same(name, self.variables[name])
        number = rng.choice([1, 2, 3, 4, 7, 31, 100, 0.5, 2.0, 0.1])
        counter = rng.choice(self.counters)
        return rng.choice(
            [
                *[same(f"x{k}[{rng.choice(['i', '-1', f'({counter} + 1) % len(x{k})'])}]", self.inputs[k][0])]
                * 4,
                *[same(counter, 1)] * 2,
                same(f"({counter} - 3)", 1),
                same("n", 1),
                same("s", 1.0),
                same("len(x0)", 1),
                same(repr(number), number),
            ]
        )

    def converted(self, code: Code, sample: Any) -> Code:
        name = type_name(sample)
        if name == type_name(code.sample):
            return code
        if name == "bool" or name.startswith(("np.float", "np.bool", "float")):
            return Code(*both(name + "({})", code), sample)
        if type(code.sample) is int:  # A Python integer would have to fit, while NumPy's own wrap.
            code = Code(*both("np.int64({})", code))
        return Code(*both(name + "({})", code, oracle=f"cast({{}}, {name.removeprefix('np.')!r})"), sample)

    def expression(self, depth: int) -> Code:
        while True:
            try:
                with np.errstate(all="ignore"):
                    return self._expression(depth) if depth else self.leaf()
            except TypeError:
                continue

    def _expression(self, depth: int) -> Code:
        rng = self.rng
        a, b, kind = self.expression(depth - 1), self.expression(rng.randrange(depth)), rng.random()
        if not any(c.isalpha() for c in a.kernel):
            a = self.leaf() if rng.random() < 0.8 else same("i", 1)
        if kind < 0.55:
            symbol = rng.choice(["+", "-", "*", "+", "-", "*", "/", "//", "%", "&", "|", "^", "<<", ">>"])
            a, b = fitted(a, b.sample), fitted(b, a.sample)
            texts = both(f"({{}} {symbol} {{}})", a, b, oracle=f"operate({symbol!r}, {{}}, {{}})")
            return Code(*texts, operate(symbol, a.sample, b.sample))
        if kind < 0.65:
            return self.comparison(a, b)
        if kind < 0.75:
            form = rng.choice(["(-{})", "(~{})", "abs({})", "(not {})"])
            return Code(*both(form, a, oracle=f"wrap({form})"), wrap(eval(form.format("a"), {"a": a.sample})))
        if kind < 0.85:
            return self.converted(a, rng.choice([1, 1.0, *(np.dtype(name).type(1) for name in STRONG)]))
        b = self.converted(b, a.sample)
        if kind < 0.9:
            name = rng.choice(["min", "max"])
            return Code(*both(name + "({}, {})", a, b, oracle=f"extreme({name!r}, {{}}, {{}})"), a.sample)
        if kind < 0.95:
            return Code(*both(rng.choice(["({} and {})", "({} or {})"]), a, b), a.sample)
        return Code(*both("({} if {} else {})", a, self.condition(), b), a.sample)

    def comparison(self, a: Code, b: Code) -> Code:
        if {type(a.sample), type(b.sample)} == {int, float}:
            a, b = self.converted(a, 1.0), self.converted(b, 1.0)
        symbol = self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
        return Code(*both(f"({{}} {symbol} {{}})", a, b), a.sample < b.sample)

    def condition(self) -> Code:
        return self.comparison(self.expression(1), self.expression(0))

    def block(self, depth: int, jumps: list[Code], count: int = 3) -> list[Code]:
        known = dict(self.variables)
        lines = [line for _ in range(self.rng.randint(1, count)) for line in self.statement(depth, jumps)]
        self.variables = known
        return [Code(*both("    {}", line)) for line in lines]

    def statement(self, depth: int, jumps: list[Code]) -> list[Code]:
        rng, kind = self.rng, self.rng.random()
        if depth and kind < 0.2:
            lines = [Code(*both("if {}:", self.condition())), *self.block(depth - 1, jumps)]
            if jumps and rng.random() < 0.5:
                lines.append(Code(*both("    {}", rng.choice(jumps))))
            return lines + ([same("else:"), *self.block(depth - 1, jumps)] if rng.random() < 0.5 else [])
        if depth and kind < 0.4:
            name = f"k{next(self.names)}"
            space = rng.choice(
                ["range(3)", "range(i)", "range(i, -2, -2)", "(3, 5)", "range(1, len(x0), i + 1)"]
            )
            self.counters.append(name)
            body = self.block(depth - 1, [*jumps, same("break"), same("continue")])
            self.counters.pop()
            return [same(f"for {name} in {space}:"), *body]
        if self.variables and kind < 0.75:
            names = rng.sample(sorted(self.variables), min(len(self.variables), rng.randint(1, 2)))
            values = [
                self.converted(self.expression(rng.randint(0, 2)), self.variables[name]) for name in names
            ]
            return [Code(*both(f"{', '.join(names)} = {', '.join(['{}'] * len(names))}", *values))]
        value = self.call(depth - 1) if depth and kind > 0.9 else self.expression(3)
        name = f"v{next(self.names)}"
        self.variables[name] = value.sample
        return [Code(*both(name + " = {}", value))]

    def call(self, depth: int) -> Code:
        head = f"h{next(self.names)}({', '.join(['x0, x1, x2, n, s', *self.counters, *self.variables])})"
        result = self.expression(1)
        early = Code(*both("return {}", self.converted(self.expression(1), result.sample)))
        body = self.block(depth + 1, [early])
        self.helpers += [same(f"def {head}:"), *body, Code(*both("    return {}", result))]
        return same(head, result.sample)

    def kernel(self) -> tuple[Code, list[Any]]:
        body = [line for _ in range(8) for line in self.statement(2, [same("continue")])]
        for name, sample in self.variables.items():
            body.append(same(f"out[{len(self.outputs)}][i] = {name}"))
            self.outputs.append(np.zeros(ROWS, np.asarray(sample).dtype))
        loop = self.rng.choice(["lk.prange(len(x0))"] * 3 + ["lk.prange(1, len(x0) - 1)", "range(len(x0))"])
        lines = [*self.helpers, same("def f(x0, x1, x2, n, s, out):"), same(f"    for i in {loop}:")]
        lines += (Code(*both("        {}", line)) for line in body)
        return Code(*both("{}\n" * len(lines), *lines)), [*self.inputs, *self.scalars, tuple(self.outputs)]
