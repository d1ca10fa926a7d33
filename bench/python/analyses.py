"""Components, orders, dominators and weighted paths, against the faster of SciPy and igraph."""

import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from harness import Row, Run, median_seconds, require_correct
from numpy.typing import NDArray

import lockstep

Ends = tuple[NDArray[Any], NDArray[Any]]


def calls(edges: int, random: np.random.Generator) -> Ends:
    """Most calls stay near their caller, and the others go to popular functions. A few lead back."""
    nodes = edges // 6
    sources = random.integers(nodes, size=edges)
    near = sources - random.geometric(0.02, edges) * np.where(random.random(edges) < 0.03, -1, 1)
    popular = (nodes * random.random(edges) ** 6).astype(np.int64)
    return sources, np.where(random.random(edges) < 0.5, near % nodes, popular)


def dependencies(edges: int, random: np.random.Generator) -> Ends:
    """Each package needs older ones, mostly very old. A few need each other. Their names are in no order."""
    nodes = edges // 5
    sources = random.integers(1, nodes, size=edges)
    targets = (sources * random.random(edges) ** 3).astype(np.int64)
    mutual = edges // 2000
    sources[-mutual:], targets[-mutual:] = targets[:mutual], sources[:mutual]
    names = random.permutation(nodes)
    return names[sources], names[targets]


def roads(edges: int, random: np.random.Generator) -> Ends:
    """A grid without a third of its streets. One in twenty of the others is one-way."""
    side = int((edges / 2.6) ** 0.5)
    ids = np.arange(side * side).reshape(side, side)
    streets = np.concatenate(
        [[ids[:, :-1].ravel(), ids[:, 1:].ravel()], [ids[:-1].ravel(), ids[1:].ravel()]], 1
    )
    streets = streets[:, random.random(streets.shape[1]) < 2 / 3]
    both = np.concatenate([streets, streets[::-1]], 1)
    sources, targets = both[:, random.random(both.shape[1]) < 0.975]
    return sources, targets


SHAPES = {"calls": calls, "dependencies": dependencies, "roads": roads}
GRAPHS = {f"{name}-1e{power}": (make, 10**power) for name, make in SHAPES.items() for power in (5, 6, 7)}


def add_row(
    run: Run, name: str, ours: Callable[[], object], peers: dict[str, Callable[[], object]], least: float
) -> None:
    row = Row(name, median_seconds(ours), peer="SciPy or igraph", least_ratio=least)
    if peers:
        row.theirs, row.peer = min((median_seconds(work), peer) for peer, work in peers.items())
    run.add(row)


def compare_on(run: Run, name: str, sources: NDArray[Any], targets: NDArray[Any]) -> None:
    from scipy.sparse import csgraph, csr_array, tril

    nodes = int(max(sources.max(), targets.max())) + 1
    # With these types, SciPy converts nothing.
    matrix = csr_array(
        (np.ones(len(sources)), (sources.astype(np.int32), targets.astype(np.int32))), (nodes, nodes)
    )
    matrix.data = np.random.default_rng(2).integers(1, 256, matrix.nnz).astype(np.float64)
    graph = lockstep.Graph(matrix, device=lockstep.Device(run.device, threads=run.threads))
    # The condensation may be tiny, so the order is that of the edges that lead to lower numbers.
    acyclic = lockstep.Graph(tril(matrix, -1), device=graph.device)
    tried = np.random.default_rng(3).integers(nodes, size=64)
    root = int(tried[graph.count_batch(tried).reached.argmax()])

    components = partial(csgraph.connected_components, matrix, connection="strong")
    dijkstra = partial(csgraph.dijkstra, matrix, indices=root)
    _, firsts, numbers = np.unique(components()[1], return_index=True, return_inverse=True)
    require_correct(np.array_equal(graph.components(strong=True), firsts[numbers]), "the labelling")
    require_correct(np.array_equal(graph.distances(root, weighted=True), dijkstra()), "a distance")
    peers: dict[str, dict[str, Callable[[], object]]] = {
        "strong": {"SciPy": components},
        "order": {},
        "dominators": {},
        "weighted": {"SciPy": dijkstra},
    }
    if importlib.util.find_spec("igraph"):
        import igraph

        def copy_of(original: lockstep.Graph) -> Any:
            ends = np.column_stack(original.edges()[:2])
            return igraph.Graph(original.node_count, ends, directed=True)

        theirs = copy_of(graph)
        # igraph remembers that a graph is strongly connected, and then does no work after the first call.
        if len(firsts) > 1:
            # This leaves out the objects that the Python layer of igraph makes of the labels.
            peers["strong"]["igraph"] = partial(igraph.GraphBase.connected_components, theirs, "strong")
        peers["order"]["igraph"] = copy_of(acyclic).topological_sorting
        peers["dominators"]["igraph"] = partial(theirs.dominator, root)
        peers["weighted"]["igraph"] = partial(theirs.distances, root, weights=matrix.data.tolist())
        expected = np.nan_to_num(theirs.dominator(root), nan=lockstep.UNREACHED)
        expected[root] = root
        require_correct(np.array_equal(graph.dominators(root), expected), "a dominator")

    ours: dict[str, Callable[[], object]] = {
        "strong": partial(graph.components, strong=True),
        "order": acyclic.topological_order,
        "dominators": partial(graph.dominators, root),
        "weighted": partial(graph.distances, root, weighted=True),
    }
    least = 3 if run.threads >= 16 and len(sources) > 5e6 else 1
    for question, work in ours.items():
        add_row(run, f"{question}, {name}", work, peers[question], least)


def compare(name: str, run: Run) -> None:
    make, edges = GRAPHS[name]
    compare_on(run, name, *make(4000 if run.is_small else edges, np.random.default_rng(1)))


def chains(run: Run) -> None:
    """A shuffled chain, and one of cycles of three, at two lengths."""
    device = lockstep.Device(run.device, threads=run.threads)
    for nodes in (999,) if run.is_small else (99_999, 999_999):
        random = np.random.default_rng(1)
        ids = random.permutation(nodes)
        gen = np.where(random.random(nodes) < 1e-3, 1 << random.integers(32, size=nodes), 0).astype(np.uint32)
        shapes = {
            "chain": (ids[:-1], ids[1:]),
            "cycles": (np.r_[ids[:-1], ids[2::3]], np.r_[ids[1:], ids[::3]]),
        }
        for shape, ends in shapes.items():
            graph = lockstep.Graph.from_edges(*ends, device=device)
            questions: dict[str, Callable[[], object]] = {
                "strong": partial(graph.components, strong=True),
                "dataflow": partial(graph.dataflow, gen, np.zeros_like(gen)),
            }
            for question, work in questions.items():
                seconds = median_seconds(work)
                run.add(
                    Row(f"{question}, {shape} of {nodes}", seconds, f"{seconds / nodes * 1e9:.0f} ns a node")
                )


def ten_nodes(run: Run) -> None:
    """A new graph and one question."""
    device = lockstep.Device(run.device, threads=run.threads)
    sources, targets, weights = list(range(9)), list(range(1, 10)), [0.5] * 9
    questions: dict[str, Callable[[lockstep.Graph], object]] = {
        "reach": lambda graph: graph.reach(0),
        "strong": lambda graph: graph.components(strong=True),
        "order": lambda graph: graph.topological_order(),
        "dominators": lambda graph: graph.dominators(0),
        "weighted path": lambda graph: graph.shortest_path(0, 9, weighted=True),
    }

    def ask(question: Callable[[lockstep.Graph], object]) -> None:
        question(lockstep.Graph.from_edges(sources, targets, weights=weights, device=device))

    for name, question in questions.items():
        run.add(Row(f"ten nodes, {name}", median_seconds(partial(ask, question)), limit=100e-6))
