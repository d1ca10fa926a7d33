"""A plan as the source of Python functions, so that a warm call interprets nothing.

`match` tests a call's arguments and gives the arrays and scalars in them. `run` takes those, and goes
straight to `execute` if they lie as the kernels need them. That does the launches, and `result` reads what
they return. Each launch is given a context, from which its failure can be explained at any later time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._values import bfloat16
from . import ir
from .dtypes import F32, I64, INT, LONGEST_AXIS, fits
from .inputs import Inputs
from .ir import Array, Variable
from .items import Item, Items, Value
from .plan import Axis, Branch, Fill, Launch, Number, Plan, Repeat, Step
from .polynomials import Extent, Operation, Polynomial, Unknown
from .printer import Listing, Parameter


class HostCode:
    """In the source, array number k is `p{k}` with the shape `s{k}`, and cell number k is `c{k}`."""

    def __init__(self, plan: Plan, listing: Listing, inputs: Inputs, argument_count: int) -> None:
        self._plan, self._listing, self._inputs = plan, listing, inputs
        self._arrays = {array: number for number, array in enumerate(inputs.arrays)}
        self._cells = {cell: number for number, cell in enumerate(plan.cells)}
        self._numbers: dict[Variable, str] = {scalar: f"v{k}" for k, scalar in enumerate(inputs.scalars)}
        self._launches = {launch: number for number, launch in enumerate(plan.launches)}
        self.written = {
            array for launch in plan.launches for array in inputs.arrays if array in launch.written
        }
        # A captured array is passed on only to be tested against those that are written.
        self.captured = inputs.captured if self.written else {}
        self.is_steered = False  # Whether the host reads a cell between the launches.
        self.reads_result = False
        scalars = [*self._numbers.values(), *(f"g{k}" for k in range(len(self.captured)))]
        self._leaves = ", ".join([*(f"p{k}" for k in self._arrays.values()), *scalars])
        self._bound = ", ".join([*(f"p{k}, s{k}" for k in self._arrays.values()), *scalars])
        self.match = "\n".join(self._match(argument_count))
        self.source = "\n".join([*self._run(), *self._execute()])

    def _match(self, argument_count: int) -> Iterator[str]:
        paths = [array.argument for array in self._arrays] + [
            scalar.argument for scalar in self._inputs.scalars
        ]
        paths += self.captured
        yield f"def match({', '.join(f'a{k}' for k in range(argument_count))}):"
        yield " try:"
        yield f"  if {' and '.join(self._inputs.guards) or 'True'}:"
        yield f"   return ({''.join(f'{path}, ' for path in paths)})"
        yield " except (AttributeError, LookupError, ValueError): pass"

    def _suits(self, array: Array, kind: str) -> list[str]:
        k, dtype = self._arrays[array], self._inputs.name_for(array.dtype)
        tests = [f"type(p{k}) is {kind}", f"(p{k}.dtype is {dtype} or p{k}.dtype == {dtype})"]
        tests.append(f"len(s{k} := p{k}.shape) == {len(array.shape)}")
        return tests + [
            f"s{k}[{axis}] == {size}" if axis in array.pinned else f"s{k}[{axis}] <= {LONGEST_AXIS}"
            for axis, size in enumerate(array.shape)
        ]

    def _with_numpy_arrays(self) -> Iterator[str]:
        """Arrays that own their memory cannot overlap, unless two are the same."""
        tests = ["is_host"]
        for array, k in self._arrays.items():
            is_dense = (
                f"p{k}.flags.carray"
                if array in self.written
                else f"(f := p{k}.flags).c_contiguous and f.aligned"
            )
            tests += [*self._suits(array, "ndarray"), is_dense]
        yield f" if {' and '.join(tests)}:"
        if self.written and len(self._arrays) > 1:
            owners = " is ".join(f"p{k}.base" for k in self._arrays.values())
            yield f"  if not ({owners} is None and {self._are_distinct('p{}')}):"
            yield f"   refuse_overlap(({', '.join(f'p{k}' for k in self._arrays.values())}))"
        yield f"  return execute({self._bound})"

    def _with_buffers(self) -> Iterator[str]:
        """Only for memory that is Lockstep's alone, with an allocation for each argument."""
        tests = ["not is_cuda"]
        for array, k in self._arrays.items():
            is_own = f"p{k}._origin.owner is None and not p{k}._origin.is_shared"
            tests += [*self._suits(array, "Buffer"), f"p{k}._device is device", is_own]
        yield f" if {' and '.join(tests)} and {self._are_distinct('p{}._origin')}:"
        yield from (f"  p{k} = p{k}._memory" for k in self._arrays.values())
        yield f"  return execute({self._bound})"

    @property
    def can_queue(self) -> bool:
        """Whether plain tensors and buffers can be given to `execute` as they are."""
        return not any(array.is_list or array.dtype.names for array in self._arrays)

    def sources(self) -> tuple[tuple[int | None, ...], ...] | None:
        """For each parameter of each launch, its place among the leaves if it is an array or a float.

        None unless a call does nothing but launch.
        """
        if self._cells or self.captured or isinstance(self._plan.result, Items | Value):
            return None
        leaves: list[Parameter] = [*self._arrays, *self._inputs.scalars]
        places = {
            leaf: k
            for k, leaf in enumerate(leaves)
            if not isinstance(leaf, Variable) or leaf.storage.kind == "f"
        }
        return tuple(
            tuple(
                None if isinstance(parameter, Axis) else places.get(parameter)
                for parameter in kernel.parameters
            )
            for kernel in self._listing.kernels
        )

    def _are_distinct(self, form: str) -> str:
        objects = [form.format(k) for k in self._arrays.values()]
        if len(objects) == 2:
            return " is not ".join(objects)
        return f"len({{{', '.join(f'id({text})' for text in objects)}}}) == {len(objects)}"

    def _run(self) -> Iterator[str]:
        arrays, leaves = self._arrays, f"({self._leaves}{',' * bool(self._leaves)})"
        yield f"def run({self._leaves}):"
        if arrays:
            yield " if is_auto and type(p0) is Buffer and (home := home_of(p0)):"
            yield f"  return home.run({self._leaves})"
        if self.captured:
            yield f" refuse_captured(({self._leaves}))"
        for scalar, type in self._inputs.scalars.items():
            name = self._numbers[scalar]
            if type == INT:
                yield f" if not {-(2**63)} <= {name} < {2**63}: refuse_integer({name}, {scalar.name!r})"
            elif type.is_integral and not type.is_weak:
                yield f" {name} = {name}.item()"
        if not any(array.is_list or array.dtype == bfloat16 for array in arrays):
            yield from self._with_numpy_arrays()
        if self.can_queue:
            yield f" if queue and (found := queue({leaves})) is not NotImplemented:"
            yield "  return found"
            if arrays:
                yield from self._with_buffers()
        yield f" return convert_and_execute({leaves})"

    def _execute(self) -> Iterator[str]:
        cells = "".join(f"c{k}, " for k in self._cells.values())
        yield f"def execute({self._bound}):"
        if cells:
            yield " if is_lasting := has_lasting_route(): cells = lasting_cells()"
            yield " else:"
            yield "  try: cells = spare_cells.pop()"
            yield "  except IndexError: cells = new_cells()"
            yield f" {cells} = cells"
        yield from self._steps(self._plan.steps, " ")
        result = self._result(self._plan.result)
        if cells:
            yield f" if is_lasting: return {'leave_result(cells)' if self.reads_result else result}"
        yield f" found = {result}"
        if cells:
            yield " spare_cells.append(cells)"
        yield " return found"
        yield f"def result(read, {cells}): return {result}"

    def _result(self, item: Item) -> str:
        name_for = self._inputs.name_for
        if isinstance(item, Items):
            parts = "".join(f"{self._result(part)}, " for part in item.items)
            return (
                f"{name_for(item.kind)}({parts})"
                if item.names
                else f"[{parts}]"
                if item.kind is list
                else f"({parts})"
            )
        if not isinstance(item, Value):
            return "None"
        if isinstance(item.operand, Variable):
            number, self.reads_result = self._cells[item.operand], True
            found = f"read(c{number}, {number})"
            if item.type.dtype == item.storage and not item.type.shape and item.type.kind != "V":
                return f"{found}.item()" if item.type.is_weak else found
        elif item.type.is_weak and not item.type.shape:
            return name_for(item.constant)
        else:
            found = name_for(item.constant)
        return f"result_of({found}, {name_for(item.type)})"

    def _steps(self, steps: list[Step], indent: str) -> Iterator[str]:
        if not steps:
            yield f"{indent}pass"
        for step in steps:
            if isinstance(step, Launch):
                yield from (indent + line for line in self._launch(step))
            elif isinstance(step, Fill):
                value: Any = np.array(step.value.value, step.cell.storage)[np.newaxis]
                yield f"{indent}fill(c{self._cells[step.cell]}, {self._inputs.name_for(value)})"
            elif isinstance(step, Branch):
                yield f"{indent}if {self.number(step.condition)}:"
                yield from self._steps(step.then, indent + " ")
                yield f"{indent}else:"
                yield from self._steps(step.otherwise, indent + " ")
            elif isinstance(step, Repeat):
                if step.counter:
                    ends = ", ".join(map(self.number, step.range))
                    yield f"{indent}for {self._new_number(step.counter)} in counting({ends}):"
                else:
                    yield f"{indent}while True:"
                yield from self._steps(step.body, indent + " ")
            elif isinstance(step, ir.Measure):
                yield f"{indent}{self._new_number(step.variable)} = s{self._arrays[step.array]}[0]"
            else:
                yield indent + type(step).__name__.lower()

    def _new_number(self, variable: Variable) -> str:
        return self._numbers.setdefault(variable, f"v{len(self._numbers)}")

    def _launch(self, launch: Launch) -> Iterator[str]:
        number = self._launches[launch]
        parameters = self._listing.kernels[number].parameters
        starts = [self.number(axis.start) for axis in launch.axes]
        for k, start in enumerate(starts):
            if not start.strip("()").isdigit():
                starts[k] = f"b{k}"
                yield f"b{k} = {start}"
        values = "".join(f"{self._argument(launch, p, starts)}, " for p in parameters)
        shapes = "".join(f"s{k}, " for k in self._arrays.values())
        context = f"(explain, {number}, ({''.join(f'{start}, ' for start in starts)}), {shapes})"
        call = f"k{number}([{values}None], {context}, print_text)"
        yield f"lists = {call}" if launch.appended else call
        for index, array in enumerate(parameters):
            if isinstance(array, Array) and array in launch.appended:
                k = self._arrays[array]
                yield f"p{k}, s{k} = grown(s{k}, lists[{index}])"

    def _argument(self, launch: Launch, parameter: Parameter, starts: list[str]) -> str:
        if isinstance(parameter, Array):
            k, axes = self._arrays[parameter], parameter.outer_axes
            extents = f"s{k}" if axes == len(parameter.shape) else f"s{k}[:{axes}]"
            return f"p{k}" if axes == 1 else f"(p{k}, ({extents}, None))"
        if isinstance(parameter, Axis):
            length = f"{self.number(parameter.stop)} - {starts[launch.axes.index(parameter)]}"
            length = (
                length if parameter.step == 1 else f"({length} + {parameter.step - 1}) // {parameter.step}"
            )
            return f"n if 0 <= (n := {length}) <= {LONGEST_AXIS} else iterations(n, {self._launches[launch]})"
        if parameter not in launch.scalars:
            return f"c{self._cells[parameter]}"
        name, storage = self._numbers[parameter], parameter.storage
        if storage.kind == "f":
            return f"from_bytes({'pack_f32' if storage == F32 else 'pack_f64'}({name}), 'little')"
        return f"{name} & {1 if storage.kind == 'b' else 256**storage.itemsize - 1}"

    def number(self, number: Number) -> str:
        if isinstance(number, Variable):
            self.is_steered = True
            return f"read(c{self._cells[number]}, {self._cells[number]}).item()"
        terms = [
            " * ".join(
                [*([str(factor)] if factor != 1 or not monomial else []), *map(self._unknown, monomial)]
            )
            for monomial, factor in number.terms.items()
        ]
        text = f"({' + '.join(terms) or 0})"
        is_exact = number.lone_unknown or number.constant is not None or fits(number.bounds(), I64)
        return text if is_exact else f"(({text} + {2**63}) % {2**64} - {2**63})"

    def _unknown(self, unknown: Unknown) -> str:
        origin = unknown.origin
        if isinstance(origin, Extent):
            return f"s{self._arrays[origin.array]}[{origin.axis}]"
        if isinstance(origin, Operation):
            operands: tuple[Polynomial, ...] = origin.operands
            return origin.form.format(*map(self.number, operands))
        return self._numbers[origin]
