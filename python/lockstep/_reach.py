"""What searches of a graph give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import BAD_MERGE, BAD_OPTION, InputError
from ._ids import Ids
from ._state import Stored
from ._values import HostArray

UNREACHED = 2**32 - 1
"""The distance, or the dominator, of a node that a search did not reach."""


def unpacked(words: HostArray, count: int) -> NDArray[np.bool_]:
    """The bitsets along the last axis, as booleans."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=count, bitorder="little").view(np.bool_)


def _equal_fields(a: Any, b: Any) -> bool:
    names = [entry.name for entry in fields(a) if entry.compare]
    return type(a) is type(b) and all(np.array_equal(getattr(a, name), getattr(b, name)) for name in names)


@dataclass(frozen=True, eq=False)
class Reach(Stored):
    """The nodes that one search reached. `in`, `len` and loops work on their ids.

    `reached` counts them, with the seeds, and `hops` is the greatest distance. `changed`: some step added a
    node. `converged`: a step within `max_hops` added none. `mask` has an element for each of `Graph.nodes`.
    """

    reached: int
    hops: int
    changed: bool
    converged: bool
    mask: NDArray[np.bool_] = field(repr=False)
    _ids: Ids = field(repr=False, compare=False)

    @property
    def nodes(self) -> HostArray:
        """Their ids, in the order of `Graph.nodes`."""
        return self._ids.array[self.mask]

    def __len__(self) -> int:
        return self.reached

    def __iter__(self) -> Iterator[Any]:
        yield from self.nodes.tolist()

    def __contains__(self, node: object) -> bool:
        number = self._ids.number_of(node)
        return number is not None and bool(self.mask[number])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reach) and _equal_fields(self, other) and list(self) == list(other)

    def _saved(self) -> dict[str, Any]:
        return {**vars(self), "_ids": self._ids.values}

    def _restore(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, _ids=Ids(saved["_ids"], "node"))


@dataclass(frozen=True, eq=False)
class BatchReach(Stored):
    """The members of `Reach` for many searches, with an element for each.

    A row of `bits` is one search's set, as `lockstep.bitset` takes it. `Graph.count_batch` leaves it `None`.
    """

    reached: NDArray[np.uint32]
    hops: NDArray[np.uint32]
    changed: NDArray[np.bool_]
    converged: NDArray[np.bool_]
    bits: NDArray[np.uint32] | None = field(repr=False)
    node_count: int

    def mask(self, query: int) -> NDArray[np.bool_]:
        """Whether this search reached each of `Graph.nodes`."""
        if self.bits is None:
            raise InputError(
                BAD_OPTION, "this batch was only counted", "use `reach_batch`, which keeps the sets."
            )
        return unpacked(self.bits[query], self.node_count)

    @staticmethod
    def concatenate(parts: Sequence[BatchReach]) -> BatchReach:
        """The batch of all these searches of one graph, in order."""
        if len({(part.node_count, part.bits is None) for part in parts}) != 1:
            raise InputError(
                BAD_MERGE,
                "there are no batches, or they differ in their graphs or in having sets",
                "join one or more results of the same method of one graph.",
            )

        def joined(name: str) -> HostArray:
            return np.concatenate([getattr(part, name) for part in parts])

        bits = None if parts[0].bits is None else joined("bits")
        return BatchReach(
            joined("reached"),
            joined("hops"),
            joined("changed"),
            joined("converged"),
            bits,
            parts[0].node_count,
        )

    def __len__(self) -> int:
        return len(self.reached)

    def __eq__(self, other: object) -> bool:
        return _equal_fields(self, other)


class Dataflow(NamedTuple):
    """The facts that hold before and after each node, in the direction of the flow, laid out like `gen`."""

    before: HostArray
    after: HostArray


class Edges(NamedTuple):
    """A graph's edges by the ids of their ends. `labels` and `weights` are `None` where it has none."""

    sources: HostArray
    targets: HostArray
    labels: HostArray | None
    weights: NDArray[np.float64] | None
