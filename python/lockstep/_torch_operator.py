"""A Python kernel as an operator of PyTorch, through which `torch.compile` can trace."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import WRONG_TYPE, ArgumentTypeError
from ._libraries import gradient_refusal
from ._state import refuse_if_recording
from ._values import brief, name_of

if TYPE_CHECKING:
    from ._compiler.runner import Specialization

_SCALARS = {bool: "bool", int: "SymInt", float: "float"}

# PyTorch frees an operator whose name is registered again, and would crash at its next call.
_latest: dict[str, Callable[..., Any]] = {}


def _written(compiled: Specialization) -> set[str | None]:
    return {array.argument for array in compiled.host_code.written}


def _results(compiled: Specialization) -> list[tuple[tuple[int, ...], str]]:
    from ._compiler.items import Items, Value

    result = compiled.plan.result
    parts = result.items if isinstance(result, Items) else [result] if isinstance(result, Value) else []
    if not all(isinstance(part, Value) and not part.type.dtype.names for part in parts):
        raise ArgumentTypeError(
            WRONG_TYPE,
            "an operator cannot return records, nested tuples or `None` in a tuple",
            "return numbers and small arrays, in one tuple.",
        )
    return [(part.type.shape, name_of(part.type.dtype)) for part in parts if isinstance(part, Value)]


def register(
    name: str,
    kernel: Callable[..., Any],
    specialize: Callable[[tuple[Any, ...]], Specialization],
    examples: dict[str, Any],
    first_position: int,
) -> Callable[..., Any]:
    """The examples are the function's arguments from `first_position` on."""
    torch = importlib.import_module("torch")
    if not all(map(str.isidentifier, str(name).split("::"))) or str(name).count("::") != 1:
        raise ArgumentTypeError(
            WRONG_TYPE, f"{brief(name)} is no name for an operator", 'write it like `"physics::step"`.'
        )
    for parameter, value in examples.items():
        if not isinstance(value, torch.Tensor) and type(value) not in _SCALARS:
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"`{parameter}` is {brief(value)}, which no operator of PyTorch takes",
                "pass a tensor, or Python's `int`, `float` or `bool`.",
            )

    def detached(arguments: Any) -> tuple[Any, ...]:
        return tuple(x.detach() if getattr(x, "requires_grad", False) else x for x in arguments)

    first = specialize(detached(examples.values()))
    written, results = _written(first), _results(first)

    def run(*arguments: Any) -> Any:
        if results:
            refuse_if_recording("an operator that returns a value")
        plain = detached(arguments)
        compiled = specialize(plain)
        if compiled is not first and not (_written(compiled) <= written and _results(compiled) == results):
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"here `{name}` writes other tensors, or returns other types, than with its examples",
                "register the kernel again for these arguments, under another name.",
            )
        result = kernel(*plain)
        parts = result if isinstance(result, tuple | list) else [result] if results else []
        return packed([torch.as_tensor(np.array(part), device=device_of(arguments)) for part in parts])

    def describe(*arguments: Any) -> Any:
        device = device_of(arguments)
        return packed([torch.empty(shape, dtype=getattr(torch, of), device=device) for shape, of in results])

    def device_of(arguments: tuple[Any, ...]) -> Any:
        return next((x.device for x in arguments if isinstance(x, torch.Tensor)), "cpu")

    def packed(tensors: list[Any]) -> Any:
        return tuple(tensors) if len(tensors) > 1 else tensors[0] if tensors else None

    paths = {f"a{position}": parameter for position, parameter in enumerate(examples, first_position)}
    if not written <= paths.keys():
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"`{name}` writes an array that is none of its arguments",
            "pass it as one, for PyTorch to see.",
        )
    mutated = [parameter for path, parameter in paths.items() if path in written]
    parameters = ", ".join(
        f"{_SCALARS.get(type(value)) or (f'Tensor(a{k}!)' if parameter in mutated else 'Tensor')} {parameter}"
        for k, (parameter, value) in enumerate(examples.items())
    )
    returned = "Tensor" if len(results) == 1 else f"({', '.join(['Tensor'] * len(results))})"
    operator = torch.library.custom_op(
        name, run, mutates_args=mutated, schema=f"({parameters}) -> {returned}"
    )
    operator.register_fake(describe)
    _latest[name] = operator

    def call(*arguments: Any, **named: Any) -> Any:
        # Autograd would go on as if the written tensors still had their old values.
        if mutated and torch.is_grad_enabled():
            for value in (*arguments, *named.values()):
                if isinstance(value, torch.Tensor) and value.requires_grad:
                    problem = f"`{name}` is given a tensor that requires a gradient"
                    if torch.compiler.is_dynamo_compiling():  # It can show only Python's own exceptions.
                        raise RuntimeError(f"{problem}: call it under `torch.no_grad()`")
                    raise gradient_refusal(problem)
        return _latest[name](*arguments, **named)

    return call
