"""The parallel building blocks. They take 32- and 64-bit integers and floats of any shape, in C order."""

import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._call import Call, Elements, Result, Values, device_for
from ._device import Buffer, DeviceLike, as_device
from ._errors import (
    BAD_SEGMENTS,
    PAST_THE_END,
    WRONG_SHAPE,
    WRONG_TYPE,
    ArgumentTypeError,
    InputError,
    TrapError,
)
from ._plain_blocks import learn_from, plain
from ._values import U32, DType, choice, name_of, require_length, scalar_bits, whole

Reduction: TypeAlias = Literal["sum", "min", "max", "and", "or", "xor"]

Number = TypeVar("Number", bound=np.number[Any])

REDUCTIONS = ("sum", "min", "max", "and", "or", "xor")


class Job(Call):
    """One call of a building block."""

    __slots__ = ()

    def __init__(self, device: DeviceLike, *arguments: object) -> None:
        super().__init__(device_for(as_device(device), arguments)._fixed())
        learn_from(self.device, arguments)

    def numbers(self, value: object, what: str = "`values`") -> Elements:
        return self.require_numbers(self.read(value, what), what)

    @staticmethod
    def require_numbers(elements: Elements, what: str) -> Elements:
        if elements.dtype.itemsize < 4:
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"{what} takes 32- or 64-bit integers or floats, and is given {name_of(elements.dtype)}",
                "convert it yourself, as with `astype`.",
            )
        return elements

    def indices(self, value: object, length: int, strict: bool, what: str = "`indices`") -> Elements:
        positions = self.read_indices(value, what)
        if strict and positions.size != 0:
            last = positions.max() if isinstance(positions, np.ndarray) else self.reduce(positions, "max")
            if int(last) >= length:
                raise InputError(
                    PAST_THE_END,
                    f"{what} holds {last}, and there are only {length} places",
                    "keep the indices below that, or pass `strict=False` to ignore the others.",
                )
        return positions

    def reduce(self, elements: Elements, op: Reduction, dtype: DType | None = None) -> Any:
        result = self.single(elements.dtype if dtype is None else dtype)
        number, memory = choice(op, "op", REDUCTIONS), self.memory(elements)
        self.device._algorithms.use(lambda algorithms: algorithms.reduce(number, memory, result._memory))
        return result.numpy()[0]

    def output(self, length: int, dtype: DType) -> tuple[Elements, _native.Memory]:
        elements = self.new(length, dtype)
        return elements, self.memory(elements, is_read=False, is_written=True)

    def output_for(
        self, values: Elements, out: object, may_coincide: bool = False
    ) -> tuple[Any, _native.Memory]:
        """As `output`, but in the caller's storage if there is some.

        On the host it may overlap the values.
        """
        if out is None:
            return self.output(values.size, values.dtype)
        storage = self.write(out, "`out`", values.dtype)
        require_length(storage.size, values.size, "`out`")
        if isinstance(storage, np.ndarray) and isinstance(values, np.ndarray):
            coincide = may_coincide and _native.address_of(storage) == _native.address_of(values)
            if not coincide and np.may_share_memory(storage, values):
                storage = self.detour(storage)
        return out, self.memory(storage, is_read=False, is_written=True)

    def single(self, dtype: DType = U32) -> Buffer:
        return self.device._empty(1, dtype)

    def run(self, block: Callable[..., None], *arguments: object) -> None:
        self.device._algorithms.use(lambda algorithms: block(algorithms, *arguments))
        self.finish()

    def first(self, room: Buffer, count: Buffer) -> Result:
        """The elements of `room` that are in use."""
        used = room[: int(count.numpy()[0])]
        return used if self.is_resident else used.numpy()


def shape_of(value: Any, elements: Elements) -> tuple[int, ...]:
    """The shape of an argument. A call takes resident elements as one row."""
    return tuple(getattr(value, "shape", elements.shape) if isinstance(elements, Buffer) else elements.shape)


def shapes_agree(a: object, a_shape: tuple[int, ...], b: object, b_shape: tuple[int, ...]) -> bool:
    """`Device.upload` keeps no shape, so a `Buffer` with one axis stands for any array of its size."""
    has_flat_buffer = any(isinstance(one, Buffer) and len(one.shape) == 1 for one in (a, b))
    return a_shape == b_shape or (has_flat_buffer and math.prod(a_shape) == math.prod(b_shape))


def shape_error(what: str, shape: tuple[int, ...], partner: str, needed: tuple[int, ...]) -> InputError:
    return InputError(
        WRONG_SHAPE,
        f"{what} has the shape {shape}, and to go with {partner} needs {needed}",
        "give both the same axes, in the same order.",
    )


@overload
def prefix_sum(
    values: NDArray[Number], *, exclusive: bool = ..., device: DeviceLike = ...
) -> NDArray[Number]: ...
@overload
def prefix_sum(values: Buffer, *, exclusive: bool = ..., device: DeviceLike = ...) -> Buffer: ...
@overload
def prefix_sum(
    values: Values, *, exclusive: bool = ..., out: Values | None = ..., device: DeviceLike = ...
) -> Result: ...
def prefix_sum(
    values: Values, *, exclusive: bool = False, out: Values | None = None, device: DeviceLike = "auto"
) -> Result:
    """Each value's sum with those before it, or if `exclusive` the sum of those alone.

    Floats are added pairwise.
    """
    if out is None and (given := plain(values, device)):
        memory, is_exclusive = given.memory, bool(exclusive)
        return given.array((memory.size,), lambda blocks, sums: blocks.prefix_sum(memory, sums, is_exclusive))
    job = Job(device, values, out)
    elements = job.numbers(values)
    result, memory = job.output_for(elements, out)
    job.run(_native.Algorithms.prefix_sum, job.memory(elements), memory, bool(exclusive))
    return result


def reduce_segments(
    values: Values, offsets: Values, op: Reduction = "sum", *, device: DeviceLike = "auto"
) -> Result:
    """The reduction of each range from `offsets[i]` up to `offsets[i + 1]`. Floats are added pairwise."""
    job = Job(device, values, offsets)
    elements = job.numbers(values)
    edges = job.read_indices(offsets, "`offsets`")
    if edges.size == 0 or (
        isinstance(edges, np.ndarray) and (edges[-1] > elements.size or (edges[1:] < edges[:-1]).any())
    ):
        raise _bad_offsets(elements.size)
    result, memory = job.output(edges.size - 1, elements.dtype)
    number = choice(op, "op", REDUCTIONS)
    try:
        job.run(_native.Algorithms.reduce_segments, number, job.memory(elements), job.memory(edges), memory)
    except TrapError:  # The device checks resident offsets.
        raise _bad_offsets(elements.size) from None
    return result


def _bad_offsets(length: int) -> InputError:
    return InputError(
        BAD_SEGMENTS,
        f"the offsets are missing, fall, or lie past the {length} values",
        "list where each segment starts, in order, and then where the last one ends.",
    )


def compact(values: Values, flags: Values, *, device: DeviceLike = "auto") -> Result:
    """The values whose flag is true or not 0, in order."""
    job = Job(device, values, flags)
    elements = job.numbers(values)
    marks = job.read(flags, "`flags`", takes_bool=True)
    require_length(marks.size, elements.size, "`flags`")
    kept, count = job.device._empty(elements.size, elements.dtype), job.single()
    job.run(_native.Algorithms.compact, job.memory(elements), job.memory(marks), kept._memory, count._memory)
    return job.first(kept, count)


@overload
def unique(values: NDArray[Number], *, device: DeviceLike = ...) -> NDArray[Number]: ...
@overload
def unique(values: Buffer, *, device: DeviceLike = ...) -> Buffer: ...
@overload
def unique(values: Values, *, device: DeviceLike = ...) -> Result: ...
def unique(values: Values, *, device: DeviceLike = "auto") -> Result:
    """The first of each run of equal values. Sort them first to drop all duplicates."""
    job = Job(device, values)
    elements = job.numbers(values)
    kept, count = job.device._empty(elements.size, elements.dtype), job.single()
    job.run(_native.Algorithms.unique, job.memory(elements), kept._memory, count._memory)
    return job.first(kept, count)


def histogram(
    values: Values,
    bins: int,
    *,
    low: float = 0,
    width: float = 1,
    weights: Values | None = None,
    device: DeviceLike = "auto",
) -> Result:
    """The uint32 count of the values in each bin, `(x - low) / width` rounded down.

    With `weights` it is the sum of theirs, in their type, and exact. Other values are not counted.
    """
    job = Job(device, values, weights)
    elements = job.numbers(values)
    edges = scalar_bits(low, elements.dtype, "`low`"), scalar_bits(width, elements.dtype, "`width`")
    if weights is None:
        result, memory = job.output(whole(bins, "bins"), U32)
        job.run(_native.Algorithms.histogram, job.memory(elements), memory, *edges)
        return result
    terms = job.numbers(weights, "`weights`")
    require_length(terms.size, elements.size, "`weights`")
    shape, needed = shape_of(weights, terms), shape_of(values, elements)
    if not shapes_agree(weights, shape, values, needed):
        raise shape_error("`weights`", shape, "`values`", needed)
    result, memory = job.output(whole(bins, "bins"), terms.dtype)
    job.run(_native.Algorithms.weighted_histogram, job.memory(elements), job.memory(terms), memory, *edges)
    return result


@overload
def sort(keys: NDArray[Number], *, device: DeviceLike = ...) -> NDArray[Number]: ...
@overload
def sort(keys: Buffer, *, device: DeviceLike = ...) -> Buffer: ...
@overload
def sort(keys: Values, *, out: Values | None = ..., device: DeviceLike = ...) -> Result: ...
def sort(keys: Values, *, out: Values | None = None, device: DeviceLike = "auto") -> Result:
    """The keys in ascending order, with -0 before +0 and NaNs last. `out=keys` sorts in place."""
    if out is None and (given := plain(keys, device)):
        memory = given.memory
        return given.array((memory.size,), lambda blocks, ordered: blocks.sort(memory, ordered))
    job = Job(device, keys, out)
    elements = job.numbers(keys, "`keys`")
    result, memory = job.output_for(elements, out, may_coincide=True)
    job.run(_native.Algorithms.sort, job.memory(elements), memory)
    return result


def sort_by_key(keys: Values, values: Values, *, device: DeviceLike = "auto") -> tuple[Result, Result]:
    """The sorted keys, and the values in the same order. Those of equal keys keep their order."""
    job = Job(device, keys, values)
    inputs = job.numbers(keys, "`keys`"), job.numbers(values)
    require_length(inputs[1].size, inputs[0].size, "`values`")
    (sorted_keys, key_memory), (sorted_values, value_memory) = (
        job.output(part.size, part.dtype) for part in inputs
    )
    job.run(_native.Algorithms.sort_by_key, *map(job.memory, inputs), key_memory, value_memory)
    return sorted_keys, sorted_values
