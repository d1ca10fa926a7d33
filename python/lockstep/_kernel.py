"""Compiling and calling kernels."""

from __future__ import annotations

import re
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._call import Call, Elements, Result, Use, device_for
from ._device import Buffer, Device, DeviceLike, Place, as_device
from ._errors import SURPLUS_ARGUMENT, WRONG_TYPE, ArgumentTypeError
from ._routes import routed
from ._shapes import ArrayForm, NativeShape, flatten, record_fields
from ._state import Stored, thread
from ._streams import library_of
from ._values import (
    DTYPES,
    U8,
    DType,
    FilePath,
    HostArray,
    brief,
    path_bytes,
    require_length,
    scalar_bits,
    type_number,
    whole,
)

Kind: TypeAlias = Literal["in", "inout", "out", "scratch", "scalar"]
Grid: TypeAlias = tuple[int, int, int]

_KINDS: tuple[Kind, ...] = ("in", "inout", "out", "scratch", "scalar")
_LONGEST_VYRE_FILE = 192 << 20
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")


def _shown(name: str) -> str:
    """A name from a kernel, with the characters that could drive a terminal written as escapes."""
    return _CONTROLS.sub(lambda found: "".join(f"\\x{byte:02X}" for byte in found[0].encode()), name)


class Parameter(NamedTuple):
    """A kernel's parameter, with the type of its elements or of its value."""

    name: str
    kind: Kind
    dtype: DType


class Into(NamedTuple):
    """What `into` gives."""

    storage: object


def into(storage: object) -> Into:
    """Marks an array or tensor that an `inout` parameter is to change in place, and not in a copy."""
    return Into(storage)


class Program:
    """A valid program, and what a call needs to know of its parameters."""

    def __init__(
        self, native: _native.Program, vyre: _native.Vyre | None = None, vyre_file: bytes | None = None
    ):
        self.native = native
        self.vyre = vyre
        self.vyre_file = vyre_file
        declared = native.parameters()
        self.forms = {
            index: ArrayForm.of(form, DTYPES[of])
            for index, (_, _, of, form, _) in enumerate(declared)
            if form
        }
        self.parameters = tuple(
            Parameter(name, _KINDS[kind], self.forms[index].dtype if form else DTYPES[of])
            for index, (name, kind, of, form, _) in enumerate(declared)
        )
        self.lists = {index for index, (*_, is_list) in enumerate(declared) if is_list}
        self.records = record_fields([parameter.name for parameter in self.parameters])
        self.inputs = [name for name, kind, _ in self.parameters if kind in ("in", "inout", "scalar")]
        self.rows = [
            (index, name, kind, dtype, f"the parameter `{_shown(name)}`")
            for index, (name, kind, dtype) in enumerate(self.parameters)
            if kind != "scratch"
        ]
        self.results = [row for row in self.rows if row[2] in ("inout", "out")]
        self.outputs = [row[0] for row in self.rows if row[2] == "out"]
        self._encoded = {name: name.encode(errors="surrogateescape") for name, _, _ in self.parameters}

    @staticmethod
    def read(source: FilePath, kernel: str | None) -> Program:
        """A `str` is the text of a kernel, unless it can only be the name of a file."""
        if not isinstance(kernel, str | None):
            raise ArgumentTypeError(
                WRONG_TYPE, f"`kernel` cannot be {brief(kernel)}", "pass a kernel's name."
            )
        if isinstance(source, str) and ("{" in source or not source.lower().endswith((".lk", ".vir"))):
            return Program(_native.Program.parse(source.encode(errors="surrogateescape"), b"", kernel or ""))
        path = path_bytes(source)
        if path.lower().endswith(b".vir"):
            return Program.read_vyre(source)
        return Program(_native.Program.parse(None, path, kernel or ""))

    @staticmethod
    def read_vyre(file: FilePath | bytes) -> Program:
        if isinstance(file, bytes | bytearray | memoryview):
            path, contents = b"", bytes(file)
        else:
            path = path_bytes(file)
            contents = _native.read_file(path, _LONGEST_VYRE_FILE)
        vyre = _native.Vyre.read(contents, path)
        return Program(vyre.program(), vyre, contents)

    def flattened(self, named: dict[str, object]) -> dict[str, object]:
        """The same arguments, with the fields of each record in its place."""
        flat = {name: value for name, value in named.items() if name not in self.records}
        for record in self.records.keys() & named.keys():
            for name, value in flatten(named[record], record, self.records[record]):
                if name in flat:
                    raise ArgumentTypeError(
                        SURPLUS_ARGUMENT, f"the parameter `{_shown(name)}` is given twice", "leave one out."
                    )
                flat[name] = value
        return flat

    def match(self, inputs: tuple[object, ...], named: dict[str, object]) -> dict[str, Any]:
        """Each argument under its parameter's name. Records are flattened already."""
        names = [self._encoded.get(name) or name.encode(errors="backslashreplace") for name in named]
        places = self.native.place(names, len(inputs))
        return {
            self.parameters[index].name: value
            for index, value in zip(places, (*named.values(), *inputs), strict=True)
        }

    def take(
        self, call: Call, index: int, value: object, what: str, use: Use
    ) -> tuple[Elements, NativeShape | None]:
        """The flat elements of the argument for a buffer, and their shape if the kernel needs that."""
        if form := self.forms.get(index):
            return form.take(call, value, what, use)
        return call.take(value, what, self.parameters[index].dtype, use), None

    def list_result(self, index: int, memory: _native.Memory | HostArray, device: Device) -> Result:
        """A list as its caller gets it, from resident words or from bytes on the host."""
        form = self.forms.get(index)
        word = form.word if form else self.parameters[index].dtype
        words = memory.view(word) if isinstance(memory, np.ndarray) else Buffer(memory, device)
        return form.result(words, (words.size * word.itemsize // form.element_bytes,)) if form else words

    def unwrap_storage(self, given: dict[str, Any]) -> list[str]:
        """Takes the arguments out of their `into`, and names them."""
        names = [name for name, value in given.items() if type(value) is Into]
        for name in names:
            if all(name != result[1] for result in self.results):
                raise ArgumentTypeError(
                    WRONG_TYPE, f"the parameter `{_shown(name)}` is never written", "pass it without `into`."
                )
            given[name] = given[name].storage
        return names


def grid_of(x: int, y: int = 1, z: int = 1) -> Grid:
    return whole(x, "x"), whole(y, "y"), whole(z, "z")


class Kernel(Stored):
    """A compiled kernel, from `compile` or `load_vyre`. Any number of threads may call it at once."""

    _PICKLE_VERSION = 2

    def __init__(
        self,
        program: Program,
        place: Place,
        grid: Grid | None = None,
        compiled: dict[Device, _native.Kernel] | None = None,
    ) -> None:
        self._program = program
        self._place = place
        self._grid = grid
        self._compiled = {} if compiled is None else compiled
        self._plain_calls: tuple[_native.PlainCall, ...] = ()
        self._followed: Device | None = None

    @property
    def name(self) -> str:
        """The name after `kernel`."""
        return self._program.native.name

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """In the kernel's order."""
        return self._program.parameters

    @property
    def source(self) -> str:
        """The kernel as text, with its imports and functions written out."""
        return self._program.native.text()

    @property
    def device(self) -> Device:
        """The device that it was compiled for."""
        return Device(*self._place)

    def to(self, device: DeviceLike) -> Kernel:
        """The same kernel, compiled for another device."""
        kernel = Kernel(self._program, as_device(device)._place, self._grid, self._compiled)
        kernel._compile(kernel.device)
        return kernel

    def with_grid(self, x: int, y: int = 1, z: int = 1) -> Kernel:
        """The same kernel, launched with this many workgroups in place of its `threads(...)`."""
        return Kernel(self._program, self._place, grid_of(x, y, z), self._compiled)

    def __call__(self, /, *inputs: object, **named: object) -> dict[str, Result]:
        """Runs the kernel, and outside `queued` waits. Gives each `out` and `inout` parameter under its name.

        Inputs go by position or by name. Naming an `out` parameter gives it storage to write to. An `inout`
        parameter works on a copy, unless it is given a `Buffer` or `into(array)`.
        """
        program = self._program
        if program.records:
            named = program.flattened(named)
        for plain_call in self._plain_calls or self._prepare_plain_calls():
            if (results := plain_call(inputs, named, self._grid)) is not None:
                return results
        return self._convert_and_call(inputs, named)

    def __repr__(self) -> str:
        return f"<lockstep.Kernel {_shown(self._program.native.signature())} on {self._place[0]}>"

    def _prepare_plain_calls(self) -> tuple[_native.PlainCall, ...]:
        """For its own device, and before that for the GPU to which `auto` last followed an argument."""
        program = self._program
        if program.vyre is None and not program.forms and not program.lists:
            self._plain_calls = tuple(
                _native.PlainCall(
                    self._compile(device),
                    device,
                    device._gpu.native if device._gpu else None,
                    self.parameters,
                    (arrays, Buffer, Into),
                )
                for device, arrays in [(self._followed, None), (self.device, np.ndarray)]
                if device
            )
        return self._plain_calls

    def _convert_and_call(self, inputs: tuple[object, ...], named: dict[str, object]) -> dict[str, Result]:
        program = self._program
        given = program.match(inputs, named)
        in_place = program.unwrap_storage(given)
        device = device_for(self.device, given.values())
        if device is not self.device and device is not self._followed:
            self._followed, self._plain_calls = device, ()
        arrays = [
            given[name]
            for _, name, kind, _, _ in program.rows
            if kind != "scalar" and given.get(name) is not None
        ]
        if device._gpu:
            for array in arrays:
                library_of(array)  # So that the next call knows its type.
        if thread.recording is None and not _native.queuing()[0]:
            return self._launch(device, given, in_place)
        with routed(device, arrays):
            return self._launch(device, given, in_place)

    def _launch(self, device: Device, given: dict[str, Any], in_place: list[str]) -> dict[str, Result]:
        program, kernel, call = self._program, self._compile(device), Call(device)
        values: list[Any] = [None] * len(program.parameters) + [self._grid]
        shapes: dict[int, NativeShape | None] = {}
        own_storage = []
        for index, name, kind, dtype, what in program.rows:
            value = given.get(name)
            if kind == "scalar":
                values[index] = scalar_bits(value, dtype, what)
            elif index in program.lists:
                if name in in_place or (kind == "out" and value is not None):
                    raise ArgumentTypeError(
                        WRONG_TYPE,
                        f"{what} is a list, and is given storage, which cannot grow",
                        "take the list from the results.",
                    )
                if kind == "inout":
                    values[index], shapes[index] = program.take(call, index, value, what, "read")
            elif kind != "out" or value is not None:
                use: Use = "read" if kind == "in" else "write"
                if kind == "inout" and name not in in_place and not isinstance(value, Buffer):
                    use = "copy"
                values[index], shapes[index] = program.take(call, index, value, what, use)
                if use == "write":
                    own_storage.append(index)
        if call.has_copies:
            call.refuse_overlap()
        call.start()

        lengths, extents = self._sizes(kernel, as_native(values, shapes))
        results = {}
        for index, name, kind, dtype, what in program.results:
            if index in own_storage:
                if shapes[index] is None:
                    require_length(values[index].size, lengths[index], what)
                results[name] = given[name]
                continue
            form = program.forms.get(index)
            if kind == "out" and (index not in program.lists or call.is_resident):
                values[index] = call.new(lengths[index], form.word if form else dtype)
            elif call.is_resident and not isinstance(values[index], Buffer):
                values[index] = call.copy(values[index])
            results[name] = values[index]
            if form and index not in program.lists:
                results[name] = form.result(values[index], tuple(extents[index]))
        if thread.recording is not None:  # It takes only resident memory.
            for index, _, kind, _, _ in program.rows:
                if isinstance(values[index], np.ndarray):
                    values[index] = call.memory(values[index], kind != "out", kind != "in")
        for index, memory in kernel.run(as_native(values, shapes)).items():
            results[program.parameters[index].name] = program.list_result(index, memory, device)
        call.finish()
        return results if program.vyre is None else _as_vyre_returns(program.vyre, results, given)

    def _compile(self, device: Device) -> _native.Kernel:
        if device not in self._compiled:
            self._compiled[device] = _native.Kernel.compile(device._native, self._program.native)
        return self._compiled[device]

    def _sizes(self, kernel: _native.Kernel, values: list[Any]) -> tuple[list[int], list[list[int]]]:
        for index in self._program.outputs:
            values[index] = None
        lengths, extents = kernel.sizes(values)
        if vyre := self._program.vyre:
            for parameter, length in zip(self.parameters, lengths, strict=True):
                vyre.check_length(parameter.name, length)
        return lengths, extents

    def _saved(self) -> dict[str, Any]:
        vyre_file = self._program.vyre_file
        source = self.source if vyre_file is None else None
        return {"source": source, "vyre": vyre_file, "device": self._place, "grid": self._grid}

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        version, saved = state
        if version == 1:  # It holds the kernel language of release 0.1.0.
            source = saved["source"] and _native.upgrade_source(saved["source"].encode())
            state = 2, {**saved, "source": source}
        super().__setstate__(state)

    def _restore(self, saved: dict[str, Any]) -> None:
        program = (
            Program.read(saved["source"], None) if saved["vyre"] is None else Program.read_vyre(saved["vyre"])
        )
        Kernel.__init__(self, program, saved["device"], saved["grid"])


def as_native(values: list[Any], shapes: dict[int, NativeShape | None]) -> list[Any]:
    native = [value._memory if isinstance(value, Buffer) else value for value in values]
    for index, shape in shapes.items():
        if shape:
            native[index] = native[index], shape
    return native


def _as_vyre_returns(vyre: _native.Vyre, results: dict[str, Any], given: dict[str, Any]) -> dict[str, Result]:
    """Each result that Vyre returns, cut to its output range. The caller's own storage stays whole."""
    returned = {}
    for name, result in results.items():
        is_own = result is given.get(name)
        dtype, size = (U8, 0) if is_own else (result.dtype, result.size * result.dtype.itemsize)
        if (part := vyre.returned(name, type_number(dtype), size)) is None:
            continue
        number, first, count = part
        if not is_own and count != size:
            flat = result.reshape(-1) if isinstance(result, np.ndarray) else result
            result = flat.view(U8)[first : first + count].view(DTYPES[number])
        returned[name] = result
    return returned


def compile(source: FilePath, device: DeviceLike = "auto", *, kernel: str | None = None) -> Kernel:
    """Compiles a kernel, given as text or as the path of a `.lk` or `.vir` file.

    `kernel` chooses among several, and gives generic arguments: `"scan<u32, 4>"`.
    """
    return Kernel(Program.read(source, kernel), ("auto", 0)).to(device)


def load_vyre(file: FilePath | bytes, device: DeviceLike = "auto") -> Kernel:
    """Compiles a program that Vyre has saved, given as a path or as its bytes.

    Calls return what Vyre does.
    """
    return Kernel(Program.read_vyre(file), ("auto", 0)).to(device)
