"""A function that is compiled for one kind of arguments, and what its generated host code calls."""

import functools
import itertools
import math
import struct
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from .. import _native
from .._builtins.lists import List
from .._builtins.small import WeakArray, is_weak
from .._call import Call, Use, device_for
from .._device import Buffer, Device
from .._dlpack import HOST
from .._errors import BAD_NUMBER, BOUND_TWICE, NEEDS_THE_HOST, WRONG_SHAPE, Error, InputError
from .._host import host_array, is_on_gpu
from .._kernel import Program
from .._routes import routed
from .._state import thread
from .._values import DTYPES, U8, DType, HostArray, bfloat16, brief
from . import MISMATCH
from .arrays import describe_array, is_array_like
from .dtypes import F32, LONGEST_AXIS, Shape, Type
from .host_code import HostCode
from .ir import Array, Variable
from .plan import make_plan
from .positions import TOO_LARGE, refusal
from .printer import print_plan
from .printing import rendered
from .reports import Failure
from .translator import translate


def _counting(start: int, stop: int, step: int) -> range:
    return range(start, stop, step) if step else range(0)


def _refuse_integer(value: int, name: str) -> NoReturn:
    raise InputError(
        BAD_NUMBER,
        f"the argument `{name}` is {brief(value)}, and a kernel's `int` has 64 bits",
        "pass a smaller one, or an `np.uint64`.",
    )


def _result_of(found: Any, type: Type) -> Any:
    array = np.array(found, F32 if type.dtype == bfloat16 else type.dtype)
    if not type.shape:
        return array.item() if type.is_weak else array[()]
    return array.view(WeakArray) if type.is_weak else array


def _fill(cell: HostArray | _native.Memory, value: HostArray) -> None:
    if isinstance(cell, np.ndarray):
        cell[...] = value
    else:
        _native.fill_like(cell, value)


def _fixed_extents(array: Array) -> list[int]:
    return [size if axis in array.pinned else -1 for axis, size in enumerate(array.shape)]


def _plain_buffer(device: Device, value: Any) -> tuple[_native.Memory, Shape] | None:
    """Of a buffer of numbers that is this device's alone."""
    if type(value) is not Buffer or value._device is not device or value._record is not None:
        return None
    return (
        None if value._origin.owner is not None or value._origin.is_shared else (value._memory, value.shape)
    )


class _ListShape(tuple[int, ...]):
    """The shape of a list during a call, which also leads to the list."""

    owner: List

    @staticmethod
    def of(owner: List) -> "_ListShape":
        shape = _ListShape(owner.shape)
        shape.owner = owner
        return shape


class Specialization:
    def __init__(self, function: FunctionType, names: Sequence[str], arguments: Sequence[object]) -> None:
        try:
            translation = translate(function, names, arguments)
            self.plan = make_plan(translation)
            self.listing = print_plan(self.plan, translation.name)
            self.host_code = HostCode(self.plan, self.listing, translation.inputs, len(arguments))
            self.code = compile(self.host_code.source, f"<the launches of {translation.name}>", "exec")
        except Error as error:
            raise error.with_traceback(None) from None  # The compiler's own frames say nothing to the user.
        except (RecursionError, IndentationError):
            message = f"`{function.__name__}` nests too deeply, with its helpers inlined"
            raise InputError(
                TOO_LARGE, message, "split its long expressions and chains of branches."
            ) from None
        self.arrays, self.messages = translation.inputs.arrays, translation.messages
        self.scalars, self.objects = translation.inputs.scalars, translation.inputs.objects
        exec(self.host_code.match, self.objects)
        self.match: Callable[..., tuple[Any, ...] | None] = self.objects["match"]
        self._runners: dict[Device, Runner] = {}

    def failure(self, launch: int) -> Failure:
        return Failure(self.listing, self.messages, self.plan.launches[launch], self.listing.kernels[launch])

    @functools.cached_property
    def programs(self) -> list[Program]:
        programs = []
        for number, kernel in enumerate(self.listing.kernels):
            try:
                programs.append(Program.read(self.listing.text, kernel.name))
            except Error as error:
                raise self.failure(number).error(error) from None
        return programs

    @functools.cached_property
    def parameters(self) -> dict[Array | Variable, tuple[Program, int]]:
        """For each array and cell, one of the parameters that it is bound to."""
        return {
            parameter: (program, index)
            for program, kernel in zip(self.programs, self.listing.kernels, strict=True)
            for index, parameter in enumerate(kernel.parameters)
            if isinstance(parameter, Array | Variable)
        }

    def word_of(self, owner: Array | Variable) -> DType:
        if owner not in self.parameters:
            dtype = owner.dtype if isinstance(owner, Array) else owner.storage
            return U8 if dtype.kind in "bV" else dtype
        program, index = self.parameters[owner]
        return program.forms[index].word if index in program.forms else program.parameters[index].dtype

    def shapes_of(self, leaves: Sequence[Any]) -> list[Shape] | None:
        """None if the arrays are not of the kind that this was compiled for."""
        shapes = []
        for array, value in zip(self.arrays, leaves, strict=False):
            if not is_array_like(value) or is_weak(value) or isinstance(value, List) != array.is_list:
                return None
            dtype, shape = describe_array(value, f"the argument `{array.name}`")
            if dtype != array.dtype or len(shape) != len(array.shape):
                return None
            if any(shape[axis] != array.shape[axis] for axis in array.pinned):
                return None
            if max(shape) > LONGEST_AXIS:
                message = f"the argument `{array.name}` has the shape {shape}"
                raise InputError(WRONG_SHAPE, message, "keep each extent below 2^31.")
            shapes.append(shape)
        return shapes

    def on(self, device: Device) -> "Runner":
        if device not in self._runners:
            self._runners[device] = Runner(self, device)
        return self._runners[device]


class Runner:
    """The namespace in which a specialization's host code runs on one device."""

    def __init__(self, specialization: Specialization, device: Device) -> None:
        self._compiled, self._device, self.match = specialization, device, specialization.match
        self._is_host = device._space == HOST
        self._namespace: dict[str, Any] = specialization.objects | {
            "Buffer": Buffer,
            "device": device,
            "home_of": self._home_of,
            "is_auto": device.name == "auto",
            "convert_and_execute": self.convert_and_execute,
            "counting": _counting,
            "explain": self._explain,
            "fill": _fill if self._is_host else _native.fill_like,
            "has_lasting_route": _native.has_lasting_route,
            "is_cuda": device._gpu is not None,
            "lasting_cells": self._lasting_cells,
            "leave_result": self._leave_result,
            "print_text": self._print,
            "queue": None,
            "from_bytes": int.from_bytes,
            "grown": self._grown,
            "is_host": self._is_host,
            "iterations": self._iterations,
            "ndarray": np.ndarray,
            "new_cells": self._new_cells,
            "pack_f32": struct.Struct("<f").pack,
            "pack_f64": struct.Struct("<d").pack,
            "read": (lambda cell, number: cell[0]) if self._is_host else self._read,
            "refuse_captured": self.refuse_captured,
            "refuse_integer": _refuse_integer,
            "refuse_overlap": self._refuse_overlap,
            "result_of": _result_of,
            "spare_cells": [],
        }
        for number in range(len(specialization.programs)):
            self._namespace[f"k{number}"] = self._launcher(number)
        exec(specialization.code, self._namespace)
        self.run: Callable[..., Any] = self._namespace["run"]
        self.repeat: Callable[[tuple[Any, ...]], bool] | None = None
        if device._gpu and specialization.host_code.can_queue:
            arrays = [
                (DTYPES.index(array.dtype), _fixed_extents(array), array in specialization.host_code.written)
                for array in specialization.arrays
            ]
            functions = (
                specialization.match,
                self._namespace["execute"],
                functools.partial(_plain_buffer, device),
            )
            sources = specialization.host_code.sources()
            queued = _native.QueuedCall(device._gpu.native, functions, arrays, sources)
            self._namespace["queue"], self.repeat = queued.run, queued.repeat if sources else None

    def _launcher(self, number: int) -> Callable[..., Any]:
        compiled = self._compiled
        try:
            return _native.Kernel.compile(self._device._native, compiled.programs[number].native).run
        except Error as error:
            raise compiled.failure(number).error(error) from None

    def _home_of(self, buffer: Buffer) -> "Runner | None":
        """`auto` follows a buffer, though not to the interpreter."""
        home = buffer._device
        if home._place[0] in ("auto", "reference"):
            return None
        followed = self._compiled.on(home)
        self.repeat = followed.repeat
        return followed

    def _print(self, text: str) -> None:
        print("".join(rendered(line, self._compiled.messages) for line in text.splitlines()), end="")

    def _new_cells(self) -> list[Any]:
        if self._is_host:
            return [np.zeros((1, *cell.shape), cell.storage) for cell in self._compiled.plan.cells]
        return self._resident_cells()

    def _resident_cells(self) -> list[_native.Memory]:
        """Each is written before its value is used."""
        cells = []
        for cell in self._compiled.plan.cells:
            word = self._compiled.word_of(cell)
            words = math.prod(cell.shape) * cell.storage.itemsize // word.itemsize
            cells.append(self._device._empty(words, word)._memory)
        return cells

    def _lasting_cells(self) -> list[_native.Memory]:
        """For a recording or a CUDA graph, which keeps them."""
        code = self._compiled.host_code
        if code.is_steered:
            raise _needs_the_host(
                "chooses or sizes its parallel loops by its data",
                "pass the number of steps and the sizes as arguments.",
            )
        if code.reads_result and thread.recording is None:
            raise _needs_the_host("returns a value", "write the value to an array.")
        return self._resident_cells()

    def _leave_result(self, cells: list[_native.Memory]) -> None:
        thread.recording._results.append(functools.partial(self._namespace["result"], self._read, *cells))

    def _read(self, memory: _native.Memory, number: int) -> Any:
        cell = self._compiled.plan.cells[number]
        room = np.empty((1, *cell.shape), cell.storage)
        memory.read(room)
        return room[0]

    def _grown(self, shape: _ListShape, memory: _native.Memory) -> tuple[_native.Memory, Shape]:
        shape.owner._resident = Buffer(memory, self._device)
        if len(shape.owner) > LONGEST_AXIS:
            raise InputError(WRONG_SHAPE, f"a list has {len(shape.owner)} items", "keep it below 2^31.")
        return memory, _ListShape.of(shape.owner)

    def _iterations(self, count: int, launch: int) -> int:
        if count > 0:
            at = self._compiled.plan.launches[launch].at
            raise refusal(TOO_LARGE, at, f"this loop has {count} iterations", "keep each extent below 2^31.")
        return 0

    def _failure(self, context: tuple[Any, ...]) -> Failure:
        _, launch, starts, *extents = context
        shapes = dict(zip(self._compiled.arrays, map(tuple, extents), strict=True))
        return self._compiled.failure(launch)._replace(
            starts=starts, shape_of=lambda array: shapes.get(array, array.shape)
        )

    def _explain(self, error: Error, context: tuple[Any, ...]) -> Error:
        return self._failure(context).error(error)

    def refuse_captured(self, leaves: Sequence[Any]) -> None:
        """A captured array is a constant in the code, which a write to its memory would not change."""
        code = self._compiled.host_code
        for array, value in zip(self._compiled.arrays, leaves, strict=False):
            if not (code.captured and array in code.written and is_array_like(value)):
                continue
            written = _on_host(value, array)
            for name, captured in zip(code.captured.values(), leaves[-len(code.captured) :], strict=True):
                if _overlap(written, captured):
                    message = f"the argument `{array.name}`, which the kernel writes, shares memory with"
                    fix = f"read it as `{array.name}` in the kernel, or pass a `.copy()`."
                    raise InputError(BOUND_TWICE, f"{message} the captured `{name}`", fix)

    def refuse_overlapping(self, arguments: Sequence[Any]) -> None:
        self._refuse_overlap(list(map(_on_host, arguments, self._compiled.arrays)))

    def _refuse_overlap(self, values: Sequence[Any]) -> None:
        pairs = itertools.combinations(zip(self._compiled.arrays, values, strict=True), 2)
        for (a, x), (b, y) in pairs:
            if (a in self._compiled.host_code.written or b in self._compiled.host_code.written) and _overlap(
                x, y
            ):
                message = f"the arguments `{a.name}` and `{b.name}` share memory, which the kernel writes"
                raise InputError(BOUND_TWICE, message, "give each its own memory, as with `.copy()`.")

    def _bind(self, call: Call, array: Array, value: Any) -> Any:
        compiled, what = self._compiled, f"the argument `{array.name}`"
        if isinstance(value, List):
            return value._on(self._device, compiled.word_of(array))._memory
        if array not in compiled.parameters:
            return None
        program, index = compiled.parameters[array]
        is_written = array in compiled.host_code.written
        use: Use = "write" if is_written else "read"
        if is_written and array.dtype.kind == "b" and is_on_gpu(value):
            elements = call.write(value, what, U8, takes_bool=True)
        elif form := program.forms.get(index):
            form = form._replace(dtype=array.dtype) if form.is_record else form
            elements = form.take(call, value, what, use)[0]
        else:
            elements = call.take(value, what, array.dtype, use)
        return call.memory(elements, is_written=is_written)

    def convert_and_execute(self, leaves: Sequence[Any]) -> Any:
        compiled = self._compiled
        shapes = compiled.shapes_of(leaves)
        if shapes is None:
            return MISMATCH
        values = leaves[: len(shapes)]
        if (home := device_for(self._device, values)) is not self._device:
            followed = compiled.on(home)
            if shapes:  # The next call on that GPU need not come here.
                self._namespace["queue"], self.repeat = followed._namespace["queue"], followed.repeat
            return followed.convert_and_execute(leaves)
        self.refuse_overlapping(values)
        with routed(self._device, [value for value in values if not isinstance(value, List)]):
            if any(array.is_list for array in compiled.arrays) and _native.has_lasting_route():
                raise _needs_the_host("uses a list", "write the items to an array.")
            return self._execute(values, shapes, leaves[len(shapes) :])

    def _execute(self, values: Sequence[Any], shapes: list[Shape], scalars: Sequence[Any]) -> Any:
        compiled, call = self._compiled, Call(self._device)
        bound: list[Any] = []
        for array, value, shape in zip(compiled.arrays, values, shapes, strict=True):
            bound += self._bind(call, array, value), _ListShape.of(value) if array.is_list else shape
        if call.is_resident and not self._is_host:
            self._refuse_overlap(bound[::2])
        call.start()
        result = self._namespace["execute"](*bound, *scalars)
        call.finish()
        return result


def _needs_the_host(what: str, fix: str) -> InputError:
    way = "recorded" if thread.recording is not None else "captured in a CUDA graph"
    return InputError(NEEDS_THE_HOST, f"a kernel that {what} cannot be {way}", fix)


def _on_host(value: Any, array: Array) -> Any:
    """An array over the argument's memory, if that is the host's."""
    if isinstance(value, Buffer):
        return np.asarray(value) if value.device._space == HOST else value
    return value if isinstance(value, List) or is_on_gpu(value) else host_array(value, f"`{array.name}`")


def _overlap(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return bool(np.shares_memory(a, b))
    if isinstance(a, _native.Memory) and isinstance(b, _native.Memory):
        return a.overlaps(b)
    return a is b and a is not None
