"""Seeded random kernels, each kind for one part of the compiler, as source and arguments."""

import itertools
import math
import random
import re
from typing import Any

import numpy as np
from random_arithmetic import STRONG

import lockstep as lk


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


CALLS = """\
A + B; A - B; A * B; A / B; A // B; A % B; A ** 2; A & B; A ^ B; A << B; A >> B; A < B; A == B; -A; +A
~A; abs(A); not A; int(A); float(A); bool(A); round(A); divmod(A, B); sum(A); len(A); any(A); all(A)
max(A); tuple(A); math.floor(A); math.sqrt(abs(A)); math.isnan(A); math.fabs(A); np.sqrt(abs(A))
lk.sqrt(abs(A)); np.abs(A); np.add(A, B); np.negative(A); np.less(A, B); np.minimum(A, B)
np.fmax(A, B); np.clip(A, B, C); np.clip(A, None, B); np.where(A, B, C); np.sign(A); np.square(A)
np.floor(A); np.rint(A); np.round(A); np.isfinite(A); np.fabs(A); np.logical_or(A, B)
np.logical_not(A); np.bitwise_count(A); np.sum(A); np.prod(A); np.min(A); np.argmax(A); np.all(A)
np.trace(A); np.dot(A, B); A @ B; np.cross(A, B); np.outer(A, B); np.transpose(A); np.diag(A)
np.array(A); np.array([A, B]); np.asarray(A); np.zeros_like(A); np.ones_like(A, np.int16)
np.full(3, A); np.stack([A, B]); np.concatenate([A, B]); lk.vec(A, B); lk.mat(A, B); np.float32(A)
np.int64(A); np.bool_(A); A.astype(np.float32); A.astype(np.int8); A.copy(); A.T; A.reshape(-1, 1)
A.flatten(); A.item(); A.shape; A.size; A.sum(); A.max(); A.dot(B); A[1]; A[-1, 0]; A[::2]; A[:, 1]
A[B]; np.copysign(A, B); lk.fma(A, B, C); np.linalg.norm(A); np.ravel(A); np.reshape(A, (1, -1))"""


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
