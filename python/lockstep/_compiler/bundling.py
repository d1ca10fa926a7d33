"""Puts a specialization into a bundle, where it runs without Python.

A kernel that is never launched declares what a caller sees: the arrays and scalars of the call, an `out` buffer for
each returned value, and a `scratch` buffer for each cell. Small kernels fill the cells and write the results.
"""

import re
from collections.abc import Iterator

import numpy as np

from .. import _native
from .._kernel import Program
from .._values import DType
from .context import Message
from .dtypes import LONGEST_AXIS, Shape, is_narrow, limits
from .ir import Array, IndexSite, Literal, Variable
from .items import Item, Items, Value
from .plan import Axis, Fill, Launch
from .plan_code import Action, PlanCode
from .printer import KEYWORDS, RESERVED, Printer
from .reports import Failure
from .runner import Specialization

_ONCE = "workgroup(1) threads(1)"
_PLACEHOLDER = re.compile(r"\{\w+\}")
_MESSAGE = re.compile(r"#(\d+)(.*?)(?=, where |, in invocation |$)")


def _results(item: Item, name: str) -> Iterator[tuple[str, Value]]:
    if isinstance(item, Items):
        for label, part in zip(item.names or range(len(item.items)), item.items, strict=True):
            yield from _results(part, f"{name}_{label}")
    elif isinstance(item, Value):
        yield name, item


def _position_in_call(leaf: Array | Variable) -> float:
    """A captured list comes after the arguments."""
    found = re.match(r"a(\d+)", leaf.argument or "")
    return int(found[1]) if found else float("inf")


def _message_text(message: Message, placeholders: list[str]) -> str:
    text = ""
    for piece in message.pieces:
        if isinstance(piece, str):
            text += piece.replace("{", "{{")
            continue
        numbers = " ".join(placeholders.pop(0) for _ in range(piece[0].size))
        text += f"[{numbers}]" if piece[0].shape else numbers
    return text.removesuffix("\n")


def _retold(failure: Failure, text: str, line: int, column: int) -> tuple[bytes, bytes, int, int]:
    """A site's text and place, in terms of the user's Python."""
    site = failure.origin(line, column, wants_index=True)
    is_index = text.startswith("the index") and isinstance(site, IndexSite)
    at = site.at if is_index and isinstance(site, IndexSite) else failure.position(line, column)
    text, has_place, place = text.replace(", in invocation {gid}", "").partition(", where ")
    if numbered := _MESSAGE.search(text):
        text = _message_text(failure.messages[int(numbered[1])], _PLACEHOLDER.findall(numbered[2]))
    if has_place:
        counts = zip(failure.launch.axes, _PLACEHOLDER.findall(place), strict=False)
        text += ", where " + ", ".join(
            f"{axis.name} = {count}"
            if axis.step == 1 and not isinstance(axis.start, Variable) and axis.start.constant == 0
            else f"{axis.name} has made {count} steps"
            for axis, count in counts
        )
    return text.encode(errors="replace"), at.file.encode(errors="surrogateescape"), at.line, at.column


class _Bundler:
    def __init__(self, compiled: Specialization) -> None:
        self._compiled = compiled
        self._printer = Printer()
        self._printer.taken = {*KEYWORDS.split(), *RESERVED.split()}
        self._declarations: list[str] = []
        self._places: dict[Array | Variable, int] = {}
        self.launches: list[tuple[_native.Program, list[int | None]]] = []
        self.files: set[str] = set()
        self.code = PlanCode(self._places, self._launch)

        leaves: list[Array | Variable] = [*compiled.arrays, *compiled.scalars]
        for leaf in sorted(leaves, key=_position_in_call):
            self._places[leaf] = self._declare_leaf(leaf)
        results = [
            (self._declare(name, f"out {self._element(*self._result_type(value))}[1]"), value)
            for name, value in _results(compiled.plan.result, "result")
        ]
        for cell in compiled.plan.cells:
            element = self._element(cell.storage, cell.shape)
            self._places[cell] = self._declare(f"{cell.name or 'value'}_cell", f"scratch {element}[1]")

        self._require_what_was_assumed()
        self.code.steps(compiled.plan.steps)
        for place, value in results:
            self._write_result(place, value)

    def interface(self) -> _native.Program:
        lists = (self._printer.name(array) for array in self._compiled.arrays if array.is_list)
        body = " ".join(f"append({list_name}, {list_name}[0]);" for list_name in lists)
        return self._parse("interface", self._declarations, body)

    def _element(self, dtype: DType, shape: Shape) -> str:
        return self._printer.element(dtype, shape)

    def _declare(self, name: str | Array, type: str) -> int:
        spelled = self._printer.fresh(name) if isinstance(name, str) else self._printer.name(name)
        self._declarations.append(f"{spelled}: {type}")
        return len(self._declarations) - 1

    def _declare_leaf(self, leaf: Array | Variable) -> int:
        if isinstance(leaf, Variable):
            return self._declare(leaf.name, self._printer.type(leaf.storage))
        use = "inout" if leaf.is_list or leaf in self._compiled.host_code.written else "in"
        element = self._element(leaf.dtype, leaf.shape[leaf.outer_axes :])
        return self._declare(leaf, f"{use} {element}[{',' * (leaf.outer_axes - 1)}]")

    def _require_what_was_assumed(self) -> None:
        for array in self._compiled.arrays:
            subject = f"the argument `{self._printer.name(array)}`"
            for axis, size in enumerate(array.shape[: array.outer_axes]):
                self.code.extent(array, axis)
                if axis in array.pinned:
                    fix = "pass such an array, or bundle the kernel with an example of the other shape."
                    self.code.require(
                        size, size, f"{subject} must have the extent {size} on axis {axis}", fix
                    )
                else:
                    self.code.require(
                        0, LONGEST_AXIS, f"{subject} is too long", "keep each extent below 2^31."
                    )
        for scalar, type in self._compiled.scalars.items():
            if is_narrow(type.dtype) and type.kind in "iu":
                self.code.variable(scalar)
                least, most = limits(type.dtype)
                problem = f"the argument `{scalar.name}` does not fit {type.dtype}"
                self.code.require(least, most, problem, f"pass a number from {least} to {most}.")

    def _parse(self, name: str, parameters: list[str], body: str) -> _native.Program:
        head = f"kernel {name}({', '.join(parameters)}) {_ONCE}"
        records = [declaration for _, declaration in self._printer.records.values()]
        return Program.read(
            "\n".join(['import "std/random";', *records, f"{head} {{ {body} }}"]), name
        ).native

    def _add_launch(self, program: _native.Program, sources: list[int | None]) -> None:
        self.code.emit(Action.LAUNCH, len(self.launches))
        self.launches.append((program, sources))

    def _launch(self, step: Launch | Fill) -> None:
        if isinstance(step, Fill):
            cell = step.cell
            value = self._printer.literal(Literal(step.value.value, cell.storage))[0]
            parameter = f"cell: inout {self._element(cell.storage, cell.shape)}[]"
            self._add_launch(self._parse("fill", [parameter], f"cell[0] = {value};"), [self._places[cell]])
            return
        number = self._compiled.plan.launches.index(step)
        sources: list[int | None] = []
        for parameter in self._compiled.listing.kernels[number].parameters:
            sources.append(None if isinstance(parameter, Axis) else self._places.get(parameter))
            if isinstance(parameter, Axis):
                self.code.iterations(parameter, step.at.line)
            elif isinstance(parameter, Variable) and parameter not in self._places:
                self.code.variable(parameter)
        program, failure = self._compiled.programs[number].native, self._compiled.failure(number)
        sites = [_retold(failure, *site) for site in _native.sites_of(program)]
        self.files |= {step.at.file, *(file.decode(errors="surrogateescape") for _, file, _, _ in sites)}
        self._add_launch(_native.with_sites(program, sites), sources)

    @staticmethod
    def _result_type(value: Value) -> tuple[DType, Shape]:
        dtype = value.type.dtype
        return value.storage if is_narrow(dtype) else dtype, value.type.shape

    def _write_result(self, place: int, value: Value) -> None:
        dtype, shape = self._result_type(value)
        parameters, sources = [f"result: out {self._element(dtype, shape)}[1]"], [place]
        if isinstance(value.operand, Variable):
            parameters.append(f"cell: in {self._element(value.storage, shape)}[]")
            sources.append(self._places[value.operand])
            text = "cell[0]" if dtype == value.storage else f"{self._printer.type(dtype)}(cell[0])"
        else:
            constant = np.array(value.constant, dtype)
            text = self._printer.literal(Literal(constant if shape else constant[()], dtype))[0]
        self._add_launch(self._parse("result", parameters, f"result[0] = {text};"), [*sources])


def add_to_bundle(builder: _native.BundleBuilder, name: str, compiled: Specialization) -> set[str]:
    """Gives the files that the kernel came from."""
    bundler = _Bundler(compiled)
    code = bundler.code
    builder.add_plan(
        name, bundler.interface(), bundler.launches, code.instructions, code.refusals, len(code.variables)
    )
    return bundler.files
