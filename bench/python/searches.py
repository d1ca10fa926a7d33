"""A batch of searches on a Kronecker graph, against SciPy's breadth-first search."""

import functools
import importlib.util
from dataclasses import dataclass
from typing import Any

import numpy as np
from harness import Row, Run, median_seconds, rate, require_correct, seconds_of
from numpy.typing import NDArray

import lockstep

QUERIES = 256
# SciPy searches one source at a time, at much the same cost for each, and all of them would take a minute.
SCIPY_QUERIES = 16


@dataclass(frozen=True)
class Kronecker:
    """2^scale nodes, with each edge listed both ways, sorted, and without loops or duplicates."""

    scale: int
    sources: NDArray[np.uint32]
    targets: NDArray[np.uint32]

    @functools.cached_property
    def graph(self) -> lockstep.Graph:
        once = self.sources < self.targets
        return lockstep.Graph.from_edges(
            self.sources[once], self.targets[once], node_count=1 << self.scale, undirected=True
        )

    @functools.cached_property
    def degrees(self) -> NDArray[np.intp]:
        return np.bincount(self.sources, minlength=1 << self.scale)

    def random_sources(self, count: int) -> list[int]:
        """Distinct nodes that have an edge."""
        return list(
            map(int, np.random.default_rng(1).choice(np.flatnonzero(self.degrees), count, replace=False))
        )


@functools.cache
def kronecker(scale: int) -> Kronecker:
    """16 edges a node by Graph500's parameters (0.57, 0.19, 0.19), with the ids shuffled."""
    random = np.random.default_rng(scale)
    ends = np.zeros((2, 16 << scale), np.uint32)
    for _ in range(scale):
        draw = random.integers(1 << 16, size=16 << scale, dtype=np.uint16)
        past_a, past_b, past_c = (draw >= 65536 * percent // 100 for percent in (57, 76, 95))
        ends <<= 1
        ends[0] |= past_b
        ends[1] |= past_a ^ past_b ^ past_c
    a, b = random.permutation(1 << scale)[ends[:, ends[0] != ends[1]]]
    arcs = np.sort(np.concatenate([a << scale | b, b << scale | a]))
    arcs = arcs[np.diff(arcs, prepend=-1) != 0]
    return Kronecker(scale, (arcs >> scale).astype(np.uint32), (arcs & (1 << scale) - 1).astype(np.uint32))


@functools.cache
def scipy_answers(scale: int) -> tuple[float, list[NDArray[Any]], NDArray[Any]]:
    """Its time for all queries, the nodes that the first ones reach, and the number that each one reaches."""
    from scipy.sparse import csgraph, csr_array

    data = kronecker(scale)
    sources = data.random_sources(QUERIES)
    # With these types, and as a directed graph, SciPy converts and transposes nothing.
    offsets = np.concatenate([[0], np.cumsum(data.degrees)]).astype(np.int32)
    matrix = csr_array(
        (np.ones(len(data.targets)), data.targets.astype(np.int32), offsets), shape=(1 << data.scale,) * 2
    )
    search = functools.partial(csgraph.breadth_first_order, matrix, directed=True, return_predecessors=False)
    search(sources[0])
    orders: list[NDArray[Any]] = []
    seconds = seconds_of(lambda: orders.extend(map(search, sources[:SCIPY_QUERIES])))
    _, components = csgraph.connected_components(matrix, connection="strong")
    return seconds * QUERIES / SCIPY_QUERIES, orders, np.bincount(components)[components[sources]]


def compare(run: Run, threads: int, suffix: str) -> None:
    data = kronecker(12 if run.is_small else 20)
    sources = data.random_sources(QUERIES)
    graph = data.graph.to(lockstep.Device(run.device, threads=threads))
    seconds = median_seconds(lambda: graph.reach_batch(sources))
    name = f"{QUERIES} queries, Kron. {data.scale}{suffix}"
    row = Row(name, seconds, rate(QUERIES, seconds, "query"), "SciPy", least_ratio=20)
    if importlib.util.find_spec("scipy"):
        row.theirs, orders, counts = scipy_answers(data.scale)
        found = graph.reach_batch(sources)
        require_correct(np.array_equal(found.reached, counts), "the number of nodes reached")
        for query, order in enumerate(orders):
            require_correct(np.array_equal(np.flatnonzero(found.mask(query)), np.sort(order)), f"set {query}")
    run.add(row)


def against_scipy(run: Run) -> None:
    compare(run, run.threads, "")
    if not run.on_gpu and run.threads > 1:
        compare(run, 1, ", 1 thread")  # As many as SciPy can use.
