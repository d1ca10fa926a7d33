"""Kernels written as Python functions."""

from __future__ import annotations

import functools
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

import numpy as np

from . import _native, _torch_operator
from ._check import CheckReport
from ._compiler import MISMATCH, sources
from ._compiler.positions import NO_SOURCE
from ._device import Device, DeviceLike, Place, as_device
from ._errors import MISSING_ARGUMENT, WRONG_TYPE, ArgumentTypeError, InputError
from ._state import Stored
from ._values import brief

if TYPE_CHECKING:
    from ._compiler.runner import Runner, Specialization

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
Owner = TypeVar("Owner")

_MOST_SPECIALIZATIONS = 64


def scalar_if_no_axes(value: Any) -> Any:
    if (
        not hasattr(type(value), "__dlpack__")
        or isinstance(value, np.generic)
        or getattr(value, "ndim", 1) != 0
    ):
        return value
    from ._compiler.arrays import describe_array

    dtype = describe_array(value, "an argument")[0]
    return value if dtype.kind == "V" else dtype.type(value.item())


class _Function:
    """What a kernel shares with its versions for other devices and instances."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.signature = inspect.signature(function, follow_wrapped=False)
        self.specializations: list[Specialization] = []  # The one that was used last comes first.
        self.runners: dict[Device | None, Runner] = {}  # Of that one.
        code = function.__code__
        self.count = -1 if code.co_kwonlyargcount else code.co_argcount
        # Pickle finds a function by its name, which `@kernel` takes from it. This one keeps a name that leads
        # to it, and as a function it still lets cloudpickle choose between the name and the code.
        self.getter = lambda: function
        self.getter.__module__ = function.__module__
        self.getter.__qualname__ = f"{function.__qualname__}._shared.getter"

    def __reduce__(self) -> tuple[Any, ...]:
        """Before protocol 4, pickle follows a dotted name by pickling the owner of its last part."""
        return pkgutil.resolve_name, (f"{self.function.__module__}:{self.function.__qualname__}._shared",)

    def in_order(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        try:
            bound = self.signature.bind(*arguments, **named)
        except TypeError as error:
            name = self.function.__name__
            fix = f"call it as `{name}({', '.join(self.signature.parameters)})`."
            raise ArgumentTypeError(
                MISSING_ARGUMENT, f"this call of `{name}` does not fit: {error}", fix
            ) from None
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def specialized(self, arguments: tuple[Any, ...]) -> tuple[Specialization, tuple[Any, ...]]:
        """With the arrays and scalars that it takes from the arguments."""
        # Most of the compiler is loaded only here, so that importing the package stays quick.
        from ._compiler.runner import Specialization

        if not _native.has_lasting_route():  # A replay would not see a later value.
            arguments = tuple(map(scalar_if_no_axes, arguments))
        for found in self.specializations:
            if (leaves := found.match(*arguments)) is not None and found.shapes_of(leaves) is not None:
                break
        else:
            found = Specialization(self.function, list(self.signature.parameters), arguments)
            if (leaves := found.match(*arguments)) is None or found.shapes_of(leaves) is None:
                raise ArgumentTypeError(
                    WRONG_TYPE,
                    f"an attribute that `{self.function.__name__}` reads gives another object each time",
                    "pass its value as an argument.",
                )
        if self.specializations[:1] != [found]:
            self.runners = {}
        others = [other for other in self.specializations if other is not found]
        self.specializations = [found, *others[: _MOST_SPECIALIZATIONS - 1]]
        return found, leaves


class PythonKernel(Stored, Generic[P, R]):
    """What `kernel` makes of a function. Any number of threads may call it at once."""

    def __init__(
        self, shared: _Function, place: Place = ("auto", 0), instance: tuple[object, ...] = ()
    ) -> None:
        self._shared = shared
        self._place = place
        self._instance = instance
        self._device: Device | None = None

    @property
    def python(self) -> Callable[P, R]:
        """The function itself, to run under CPython."""
        function: Any = self._shared.function
        return function.__get__(*self._instance) if self._instance else function  # type: ignore[no-any-return]

    @property
    def device(self) -> Device:
        """Where it runs. `auto` is the GPU that holds an argument, or else the CPU."""
        self._device = Device(*self._place)
        return self._device

    @property
    def source(self) -> str:
        """The kernels of its latest call, in the kernel language."""
        if not self._shared.specializations:
            raise InputError(
                NO_SOURCE,
                f"`{self._shared.function.__name__}` has no source yet, since that depends on its arguments",
                "call it first, or use `source_for(*arguments)`.",
            )
        return self._shared.specializations[0].listing.text

    def source_for(self, /, *arguments: P.args, **named: P.kwargs) -> str:
        """The kernels that these arguments would run. Nothing is run."""
        return self._shared.specialized(self._shared.in_order(self._instance + arguments, named))[
            0
        ].listing.text

    def to(self, device: DeviceLike) -> PythonKernel[P, R]:
        """The same kernel on another device."""
        home = as_device(device)
        moved: PythonKernel[P, R] = PythonKernel(self._shared, home._place, self._instance)
        moved._device = home
        return moved._named()

    def check(self, /, *arguments: P.args, **named: P.kwargs) -> CheckReport:
        """Runs it on copies of the arguments, and reports races and results that depend on an order."""
        from ._compiler.checking import check

        return check(*self._shared.specialized(self._shared.in_order(self._instance + arguments, named)))

    def torch_operator(self, name: str, /, *arguments: P.args, **named: P.kwargs) -> Callable[..., Any]:
        """Registers it with PyTorch as `name`, such as `"physics::step"`, and gives that operator.

        The arguments are examples, which show what it writes and returns. Nothing is run.
        """
        shared, instance = self._shared, self._instance
        given = zip(shared.signature.parameters, shared.in_order(instance + arguments, named), strict=True)
        examples = dict(list(given)[len(instance) :])
        return _torch_operator.register(
            name, self, lambda values: shared.specialized(instance + values)[0], examples, len(instance)
        )

    def __call__(self, /, *arguments: P.args, **named: P.kwargs) -> R:
        # `torch.compile` cannot trace a call, so it must break its graph here.
        if "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            untraced: Callable[..., R] = sys.modules["torch"].compiler.disable(self.__call__)
            return untraced(*arguments, **named)
        shared, given = self._shared, self._instance + arguments
        if named or len(given) != shared.count:
            given = shared.in_order(given, named)
        result: Any = MISMATCH
        if runner := shared.runners.get(self._device):
            if runner.repeat and runner.repeat(given):
                return None  # type: ignore[return-value]
            if (leaves := runner.match(*given)) is not None:
                result = runner.run(*leaves)
        if result is MISMATCH:
            found, leaves = shared.specialized(given)
            runner = shared.runners[self._device or self.device] = found.on(self.device)
            result = runner.run(*leaves)
        return result  # type: ignore[no-any-return]

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> PythonKernel[P, R]: ...
    @overload
    def __get__(
        self: PythonKernel[Concatenate[Owner, Q], R], instance: Owner, owner: type | None = None
    ) -> PythonKernel[Q, R]: ...
    def __get__(self, instance: object, owner: type | None = None) -> PythonKernel[..., R]:
        if instance is None or self._instance:
            return self
        bound: PythonKernel[..., R] = PythonKernel(self._shared, self._place, (instance,))
        bound._device = self._device or self.device
        return bound

    def __repr__(self) -> str:
        return f"<lockstep.PythonKernel {self._shared.function.__name__} on {self._place[0]}>"

    def _named(self) -> PythonKernel[P, R]:
        """Takes the function's name and documentation."""
        return functools.update_wrapper(self, self._shared.function, updated=())  # type: ignore[return-value]

    def _saved(self) -> dict[str, Any]:
        function = self._shared.function
        found: Any = sys.modules.get(function.__module__)
        for name in function.__qualname__.split("."):
            found = getattr(found, name, None)
        for helper in _functions_behind(function):
            sources.attach_source(helper)
        saved: dict[str, Any] = {"device": self._place, "instance": self._instance}
        if isinstance(found, PythonKernel) and found._shared.function is function:
            return saved | {"getter": found._shared.getter}
        return saved | {"function": function}

    def _restore(self, saved: dict[str, Any]) -> None:
        function = saved["getter"]() if "getter" in saved else saved["function"]
        PythonKernel.__init__(self, _Function(function), saved["device"], saved["instance"])
        self._named()


def _functions_behind(function: FunctionType) -> Iterator[FunctionType]:
    """Those that a kernel may inline, and whose script or notebook another process may lack."""
    pending: list[object] = [function]
    seen: set[int] = set()
    while pending:
        found = pending.pop()
        if id(found) in seen or isinstance(found, ModuleType):
            continue
        seen.add(id(found))
        if isinstance(found, tuple):
            pending += found
        elif isinstance(found, property):
            pending.append(found.fget)
        elif isinstance(found, PythonKernel):
            pending.append(found._shared.function)
        elif getattr(found, "__module__", None) not in (function.__module__, "__main__"):
            continue
        elif isinstance(found, FunctionType):
            yield found
            names = {name for code in sources.codes_in(found.__code__) for name in code.co_names}
            pending += (found.__globals__[name] for name in names & found.__globals__.keys())
            pending += (cell.cell_contents for cell in found.__closure__ or () if cell != type(cell)())
            pending += found.__defaults__ or ()
        else:
            pending += vars(found).values() if isinstance(found, type) else [type(found)]


def kernel(function: Callable[P, R], /) -> PythonKernel[P, R]:
    """Makes a kernel of a function, which is compiled at its first call with each kind of arguments.

    Its loops over `prange` and `grid` run in parallel, and its arrays change in place.
    """
    if not isinstance(function, FunctionType):
        raise ArgumentTypeError(
            WRONG_TYPE, f"{brief(function)} is no Python function", "put `@kernel` on a `def`."
        )
    if function.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"`{function.__name__}` takes `*` or `**` arguments",
            "name each parameter, or take a tuple. Put `@kernel` below any other decorator.",
        )
    sources.remember_file_of(function)
    made: PythonKernel[P, R] = PythonKernel(_Function(function))
    return made._named()
