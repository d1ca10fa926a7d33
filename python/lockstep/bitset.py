"""Sets of indices as uint32 words: a set holds index i if bit `i % 32` of its word `i // 32` is set."""

from typing import Literal

from . import _native
from ._blocks import Job
from ._call import Result, Values
from ._device import DeviceLike
from ._values import U32, choice, require_length, whole

__all__ = ["combine", "count", "from_indices", "is_subset", "to_indices"]


def _pair(job: Job, a: Values, b: Values) -> tuple[_native.Memory, _native.Memory]:
    first, second = job.read(a, "the first set", U32), job.read(b, "the second set", U32)
    require_length(second.size, first.size, "the second set")
    return job.memory(first), job.memory(second)


def _count(job: Job, members: _native.Memory) -> int:
    total = job.single()
    job.run(_native.Algorithms.count_members, members, total._memory)
    return int(total.numpy()[0])


def combine(
    a: Values, b: Values, op: Literal["and", "or", "xor", "and_not"], *, device: DeviceLike = "auto"
) -> Result:
    """The intersection, union, symmetric difference or difference of two sets of one length."""
    job = Job(device, a, b)
    first, second = _pair(job, a, b)
    result, memory = job.output(first.size, U32)
    job.run(
        _native.Algorithms.combine_sets,
        choice(op, "op", ("and", "or", "xor", "and_not")),
        first,
        second,
        memory,
    )
    return result


def count(members: Values, *, device: DeviceLike = "auto") -> int:
    """How many indices the set holds."""
    job = Job(device, members)
    return _count(job, job.memory(job.read(members, "the set", U32)))


def is_subset(part: Values, whole: Values, *, device: DeviceLike = "auto") -> bool:
    """Whether `whole` holds every member of `part`."""
    job = Job(device, part, whole)
    answer = job.single()
    job.run(_native.Algorithms.is_subset, *_pair(job, part, whole), answer._memory)
    return bool(answer.numpy()[0])


def to_indices(members: Values, *, device: DeviceLike = "auto") -> Result:
    """The members in ascending order, as uint32."""
    job = Job(device, members)
    words = job.memory(job.read(members, "the set", U32))
    result, memory = job.output(_count(job, words), U32)
    job.run(_native.Algorithms.to_indices, words, memory, job.single()._memory)
    return result


def from_indices(indices: Values, words: int, *, strict: bool = True, device: DeviceLike = "auto") -> Result:
    """The set of these indices, in this many words.

    An index past its end is an error, or without `strict` is skipped.
    """
    job = Job(device, indices)
    words = whole(words, "words")
    members = job.memory(job.indices(indices, 32 * words, strict))
    result, memory = job.output(words, U32)
    job.run(_native.Algorithms.from_indices, members, memory)
    return result
