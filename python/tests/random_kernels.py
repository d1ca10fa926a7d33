"""Seeded random kernels, as source that both Lockstep and CPython can run.

Each is written twice. The second text is the oracle: where the manual lists a difference from Python, it
calls a function of this file that states the difference again, with none of the compiler's code.
"""

import itertools
import linecache
import math
import random
import re
from collections import defaultdict
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

import lockstep as lk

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
_numbers = itertools.count()


def define(text: str, **captured: Any) -> Any:
    """The function `f` of a text, as a notebook would define it."""
    name = f"<cell {next(_numbers)}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    names = {"np": np, "lk": lk, "math": math, "__name__": "__main__", **captured}
    exec(compile(text, name, "exec"), names)
    return names["f"]


def wrap(value: Any) -> Any:
    """Python's `int` has 64 bits."""
    return (value + 2**63) % 2**64 - 2**63 if type(value) is int else value


def cast(value: Any, name: str) -> Any:
    """Integers wrap, and floats saturate at 32 or 64 bits."""
    dtype = np.dtype("int64" if name == "int" else name)
    if dtype.kind in "iu":
        if isinstance(value, float | np.floating):
            wide = np.iinfo(dtype if dtype.itemsize >= 4 else np.int32)
            value = 0 if value != value else int(min(max(float(value), wide.min), wide.max))
        value = np.uint64(int(value) % 2**64).astype(dtype)
    return int(value) if name == "int" else dtype.type(value)


def meet(a: Any, b: Any) -> tuple[Any, Any]:
    """Where NumPy would raise for a Python integer that the other type cannot hold, it wraps."""
    if type(a) is int and isinstance(b, np.integer):
        return cast(a, b.dtype.name), b
    return meet(b, a)[::-1] if type(b) is int and isinstance(a, np.integer) else (a, b)


def operate(symbol: str, a: Any, b: Any) -> Any:
    if symbol != "/":
        a, b = meet(a, b)
    if not isinstance(a, np.generic) and not isinstance(b, np.generic):
        is_float = float in (type(a), type(b)) or symbol == "/"
        if is_float and symbol in ("/", "//", "%"):
            return float(eval(f"a {symbol} b", {"a": np.float64(a), "b": np.float64(b)}))
        if symbol in ("//", "%") and b == 0:
            return -1 if symbol == "//" else 0
        if symbol in ("<<", ">>") and isinstance(b, int) and not 0 <= b < 64:
            b = 64
    return wrap(eval(f"a {symbol} b", {"a": a, "b": b}))


def extreme(name: str, a: Any, b: Any) -> Any:
    """A lone NaN is ignored."""
    return b if a != a else a if b != b else {"min": min, "max": max}[name](a, b)


def rounded(exact: Fraction, dtype: np.dtype) -> Any:
    """To nearest even, by comparing the neighbours of a guess."""
    guess = dtype.type(float(exact))
    near = [guess, np.nextafter(guess, dtype.type("inf")), np.nextafter(guess, dtype.type("-inf"))]
    return min(near, key=lambda x: (abs(Fraction(float(x)) - exact), int(x.view(f"u{dtype.itemsize}")) % 2))


class Sums:
    """The addends of one parallel loop, which land when it ends."""

    def __init__(self) -> None:
        self.addends: dict[Any, list[Any]] = defaultdict(list)

    def land(self, array: np.ndarray) -> None:
        for index, addends in self.addends.items():
            terms = [array[index], *(array.dtype.type(addend) for addend in addends)]
            if array.dtype.kind != "f":
                array[index] = cast(sum(map(int, terms)), array.dtype.name)
            else:
                array[index] = rounded(sum(Fraction(float(term)) for term in terms), array.dtype)
        self.addends.clear()


ORACLE = {"wrap": wrap, "cast": cast, "operate": operate, "extreme": extreme, "Sums": Sums}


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
            if (
                symbol in ("//", "%")
                and isinstance(operate(symbol, a.sample, b.sample), float | np.floating)
                and not FMOD
            ):
                raise TypeError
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


FMOD = False


def aliasing_kernel(seed: int) -> tuple[str, list[Any]]:
    """Rows and small arrays under several names, which are changed in place. Many are refused."""
    rng = random.Random(seed)
    counters = itertools.count()

    def source() -> str:
        name = rng.choice("abc")
        return rng.choice(
            [
                name,
                name,
                f"{name} + 1",
                f"{name}.copy()",
                "x[i, 0]",
                "x[i, 1]",
                "x[i, 1] * 2",
                "m[1]",
                f"same({name})",
                f"either({name}, b, y[i, 0] > 0)",
                f"later({name}, x, i)",
            ]
        )

    def statement(depth: int, in_loop: bool) -> list[str]:
        kind, name = rng.random(), rng.choice("abc")
        if depth and kind < 0.3:
            is_loop = kind < 0.13
            head = f"for k{next(counters)} in {rng.choice(['range(2)', 'range(i)', '(0, 1)'])}:"
            lines = [head if is_loop else f"if y[i, {rng.randrange(2)}] % 3 > 0:"]
            lines += (
                "    " + s for _ in range(rng.randint(1, 3)) for s in statement(depth - 1, in_loop or is_loop)
            )
            if kind < 0.04:
                turns = f"t{next(counters)}"
                leave = [
                    f"    {turns} += 1",
                    f"    if {turns} > 2:",
                    f"        {name} = {source()}",
                    "        break",
                ]
                return [f"{turns} = 0", "while True:", *leave, *lines[1:]]
            if not is_loop and rng.random() < 0.4:
                last = ["break", "continue"] if in_loop else []
                lines += (
                    [f"    {rng.choice(last)}"]
                    if last
                    else ["else:", *("    " + s for s in statement(0, False))]
                )
            return lines
        forms = [f"{name} = {source()}"] * 3 + [f"y[i] = y[i] * 3 + {name}"] * 2
        forms += [
            f"{name} += 1",
            f"{name}[0] = y[i, 1]",
            f"bump({name})",
            f"x[i, {rng.randrange(2)}] = {source()}",
        ]
        return [rng.choice([*forms, "a, b = b, a", "m[1, 0] += 2", "y[i] += m[1]", f"y[i, 0] += {name}[1]"])]

    lines = [
        f"{name} = {rng.choice(['x[i, 0] + 5', 'np.ones(2, np.int32)', 'x[i, 1].copy()', 'x[i, 0]'])}"
        for name in "abc"
    ]
    lines += ["m = np.ones((2, 2), np.int32)", *(line for _ in range(5) for line in statement(2, False))]
    text = (
        "def same(v):\n    return v\ndef bump(v):\n    v[1] += 7\n"
        "def either(u, v, c):\n    if c:\n        return u\n    return v\n"
        "def later(u, x, i):\n    for k in range(3):\n        if k == 1:\n            return u\n"
        "        x[i, 0] += 1\n    return u * 2\n"
        "def f(x, y):\n    for i in lk.prange(len(x)):\n"
    ) + "".join(f"        {line}\n" for line in [*lines, f"y[i] += {rng.choice('abc')}"])
    data = np.random.default_rng(seed)
    return text, [data.integers(-9, 9, shape, np.int32) for shape in [(4, 2, 2), (4, 2)]]


def sharing_kernel(seed: int) -> tuple[str, list[Any]]:
    """Loops whose iterations read and write elements that may or may not be their own. Many are refused."""
    rng = random.Random(seed)
    is_grid = rng.random() < 0.4
    strides = ["1", "2", "3", "m", "-1", "-2", "0", "len(at)", "(m + 1)"]
    stride = rng.choice(strides)

    def index(axis: int) -> str:
        if rng.random() < 0.25:
            return rng.choice(
                ["i", "j", "k", "0", "at[i]", "i // 2", "i % 3", "i + j", "i * i", "i + m", "i + 1"]
            )
        scale = stride if rng.random() < 0.9 else rng.choice(strides)
        rest = rng.choice(["0", "0", "1", "k", "j", "j", "at[i] % 2", "-k", "m - 1"])
        return f"20 + {scale} * {'j' if axis and is_grid else 'i'} + {rest}"

    places = [f"a[{index(0)}, {index(1) if rng.random() < 0.6 else 0}]" for _ in range(2)]
    lines = [
        f"for i, j in lk.grid(4, {rng.choice('m23')}):"
        if is_grid
        else f"for i in lk.prange({rng.choice(['4', '1, 5'])}):",
        "    if True:" if is_grid else f"    for j in range({rng.choice(['m', '2', '1', '1, m', 'i'])}):",
        f"        for k in range({rng.choice('12m')}):",
    ]
    for _ in range(rng.randint(1, 2)):
        value = rng.choice(["i * 10 + j + 1", f"{rng.choice(places)} + i + 1"])
        lines.append(f"            {rng.choice(places)} {rng.choice(['=', '=', '*='])} {value}")
    text = "def f(a, at, m):\n" + "".join(f"    {line}\n" for line in lines)
    return text, [
        np.arange(60 * 60, dtype=np.int32).reshape(60, 60),
        np.int32([1, 0, 1, 3, 3]),
        rng.randint(0, 3),
    ]


CALLS = """A + B; A - B; A * B; A / B; A // B; A % B; A ** 2; A & B; A ^ B; A << B; A >> B; A < B; A == B; -A; +A; ~A
abs(A); not A; int(A); float(A); bool(A); round(A); divmod(A, B); sum(A); len(A); any(A); all(A); max(A); tuple(A)
math.floor(A); math.sqrt(abs(A)); math.isnan(A); math.fabs(A); np.sqrt(abs(A)); lk.sqrt(abs(A)); np.abs(A); np.add(A, B)
np.negative(A); np.less(A, B); np.minimum(A, B); np.fmax(A, B); np.clip(A, B, C); np.clip(A, None, B); np.where(A, B, C)
np.sign(A); np.square(A); np.floor(A); np.rint(A); np.round(A); np.isfinite(A); np.fabs(A); np.logical_or(A, B)
np.logical_not(A); np.bitwise_count(A); np.sum(A); np.prod(A); np.min(A); np.argmax(A); np.all(A); np.trace(A)
np.dot(A, B); A @ B; np.cross(A, B); np.outer(A, B); np.transpose(A); np.diag(A); np.array(A); np.array([A, B])
np.asarray(A); np.zeros_like(A); np.ones_like(A, np.int16); np.full(3, A); np.stack([A, B]); np.concatenate([A, B])
lk.vec(A, B); lk.mat(A, B); np.float32(A); np.int64(A); np.bool_(A); A.astype(np.float32); A.astype(np.int8); A.copy()
A.T; A.reshape(-1, 1); A.flatten(); A.item(); A.shape; A.size; A.sum(); A.max(); A.dot(B); A[1]; A[-1, 0]; A[::2]
A[:, 1]; A[B]; np.copysign(A, B); lk.fma(A, B, C); np.linalg.norm(A); np.ravel(A); np.reshape(A, (1, -1))"""


def call_kernel(seed: int) -> tuple[str, list[Any]]:
    """One operator or function on any operands, which may not suit it. No product of them rounds."""
    rng = random.Random(seed)
    call = rng.choice(re.split("; |\n", CALLS))
    arguments = []
    for name in "ABC":
        shape = rng.choice([(), (), (3,), (3,), (3, 3)])
        dtype = (
            rng.choice(["bool", "int", "float"]) if (is_weak := rng.random() < 0.45) else rng.choice(STRONG)
        )
        pool = [0.5, 2.0, -1.25, 4.0] if "float" in dtype else [0, 1] if dtype == "bool" else [1, 2, 7]
        array = np.array([rng.choice(pool) for _ in range(math.prod(shape))], dtype).reshape(shape)
        value = array if shape else array[()]
        arguments.append(value if not is_weak else lk.vec(*array.tolist()) if shape else array.item())
        spelling = rng.choice([name.lower(), name + "_"])
        call = re.sub(rf"\b{name}\b", spelling, call)
    captures = "".join(f"{name}_ = ARGUMENTS[{k}]\n" for k, name in enumerate("ABC"))
    return f"{captures}def f(a, b, c):\n return ({call}),\n", arguments


def control_kernel(seed: int) -> tuple[str, list[Any]]:
    """Parallel loops inside serial control, with variables that pass between them."""
    rng = random.Random(seed)
    counters = itertools.count()

    def number(names: list[str]) -> str:
        return rng.choice([*names, "n", "int(a[1])", "len(a)", "2", "(n // 2)", "int(v[1])"])

    def block(depth: int, names: list[str], in_loop: bool) -> list[str]:
        return ["    " + line for _ in range(rng.randint(1, 3)) for line in statement(depth, names, in_loop)]

    def statement(depth: int, names: list[str], in_loop: bool) -> list[str]:
        kind, x, y = rng.random(), number(names), number(names)
        if depth and kind < 0.25:
            jump = rng.choice([f"return {x}, v", *["break", "continue"] * in_loop, "pass", "pass"])
            otherwise = ["else:", *block(depth - 1, names, in_loop)] * rng.randrange(2)
            return [f"if {x} % 3 > {y} % 2:", *block(depth - 1, names, in_loop), f"    {jump}", *otherwise]
        if depth and kind < 0.45:
            k = f"k{next(counters)}"
            head = rng.choice(
                [
                    [f"for {k} in range({x} % 4):"],
                    [f"for {k} in (1, 2):"],
                    [f"{k} = 0", f"while {k} < {x} % 3:", f"    {k} += 1"],
                ]
            )
            return [*head, *block(depth - 1, [*names, k], True)]
        if kind < 0.7:
            space = rng.choice(["len(a)", f"{x} % 5", f"{y} % 3, 6, 2"])
            body = rng.choice(
                [
                    f"a[i] = (a[i] * 3 + {rng.choice(names)} + v[0]) % 101",
                    "p += int(a[i])",
                    "v[i % 2] += a[i]",
                ]
            )
            return [f"for i in lk.prange({space}):", f"    {body}"]
        return [
            rng.choice(
                [
                    f"p = ({x} + {y}) % 50",
                    f"q = {x}",
                    "p, q = q, p",
                    "q = 7",
                    f"a[2] = {x} % 9",
                    f"v[1] = {x} % 7",
                    "v = v % 5 + 1",
                    f"q = h(a, {x})",
                ]
            )
        ]

    lines = [
        "    p, q, v = n + 1, 0, np.zeros(2, np.int32)",
        *block(3, ["p", "q"], False),
        *block(2, ["p", "q"], False),
    ]
    helper = "def h(a, m):\n    for t in range(3):\n        if t > m % 4:\n            return t\n"
    helper += "        for i in lk.prange(3):\n            a[i] += t\n    return 9\n"
    text = helper + "def f(a, n):\n" + "\n".join(lines) + "\n    return p + q, v\n"
    return text, [np.int32([3, 1, 4, 1, 5, 9]), rng.randrange(9)]
