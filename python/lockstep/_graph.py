"""Searches, components, orders and fixpoints on a graph that stays on a device."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, Literal, Self, TypedDict, Unpack, cast, overload

import numpy as np
from numpy.typing import NDArray

from . import _graph_contents, _native
from ._device import Device, DeviceLike, Place, as_device
from ._errors import (
    BAD_OPTION,
    BAD_WEIGHT,
    HAS_CYCLE,
    SURPLUS_ARGUMENT,
    WRONG_TYPE,
    ArgumentTypeError,
    InputError,
)
from ._facts import read_facts
from ._graph_contents import NO_WEIGHTS, NO_WORDS, Contents, EdgeColumns, home_of, weight_error
from ._ids import Ids
from ._reach import BatchReach, Dataflow, Edges, Reach, unpacked
from ._state import Resident, Stored
from ._values import LARGEST_U32, FilePath, HostArray, as_indices, brief, choice, path_bytes, whole

_FORMATS = (None, "edges", "csv", "tsv", "mtx", "dimacs", "metis", "dot", "graphml")
_SEPARATORS = (None, ",", ";", "|", ":", " ", "\t")
_MOST_SHOWN = 20  # Of the nodes of a cycle.

_Query = Callable[[_native.Graph, NDArray[np.uint32], "_native.Search"], HostArray]


class Traversal(TypedDict, total=False):
    """The keywords that say which edges a call follows.

    `backward` follows edges from target to source. `labels` keeps only the edges with one of these. No edge
    enters a node to `avoid`, though a search may start at one. In text that is no label or node as it stands,
    `*` matches any text.
    """

    backward: bool
    labels: object
    avoid: object


class SearchOptions(Traversal, total=False):
    """The keywords of a search. `max_hops` bounds its steps."""

    max_hops: int | None


def _place_graph(place: Place, contents: Contents) -> _native.Graph:
    if isinstance(contents.rows, _native.Graph):
        return contents.rows
    return _native.Graph.place(Device(*place)._fixed()._native, contents.rows)


def _field(option: object) -> bytes:
    """The column or attribute of an option that may also be just true or false."""
    is_flag = isinstance(option, bool | np.bool_ | None)
    return b"" if is_flag else str(option).encode(errors="surrogateescape")


class Graph(Stored):
    """A graph on a device. `Graph(x)` takes a path, a SciPy sparse matrix or a NetworkX graph.

    Methods take and give nodes by their ids, and an array with an element for each node is in the order of
    `nodes`. Seeds are one id, several, or a boolean mask. Calls from several threads take turns.
    """

    _contents: Contents
    _place: Place
    _resident: Resident[_native.Graph]

    def __init__(self, graph: FilePath | Any, *, device: DeviceLike = "auto") -> None:
        if isinstance(graph, str | os.PathLike):
            made = self.from_file(graph, device=device)
        elif hasattr(graph, "tocsr"):
            made = self.from_scipy(graph, device=device)
        elif hasattr(graph, "is_directed"):
            made = self.from_networkx(graph, device=device)
        else:
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"the {type(graph).__name__} {brief(graph)} is no path, sparse matrix or NetworkX graph",
                "use `Graph.from_edges` for arrays, and `graph.to(device)` to move a graph.",
            )
        self._adopt(made._contents, made._place)

    @classmethod
    def from_file(
        cls,
        path: FilePath,
        *,
        format: Literal["edges", "csv", "tsv", "mtx", "dimacs", "metis", "dot", "graphml"] | None = None,
        header: bool | None = None,
        columns: Iterable[str | int] = (),
        separator: str | None = None,
        comments: bool | None = None,
        quotes: bool | None = None,
        ignore_counts: bool = False,
        names: bool | str = False,
        labels: bool | str | int = False,
        weights: bool | str | int = False,
        undirected: bool = False,
        device: DeviceLike = "auto",
    ) -> Self:
        """Reads any file that `lockstep reach` does. The ids are the file's: all numbers, or all text.

        `format`, `header` and `separator` are detected unless given. `columns` chooses those of the source,
        the target and perhaps the label: names in the header, or numbers from 1. `comments=False` reads lines
        that start with `#` or `%` as edges, and `quotes=False` keeps double quotes in names; `True` settles
        a doubt the other way. `ignore_counts` reads a file that does not hold what its comments declare. With
        `names` the ids are text even where they look like numbers; in DOT and GraphML it may name an
        attribute to take instead. `labels` and `weights` read those, and may name their column or attribute.
        """
        place = as_device(device)._place
        if isinstance(columns, str | bytes) or not isinstance(columns, Iterable):
            raise ArgumentTypeError(
                WRONG_TYPE, f"{brief(columns)} is no list of columns", "pass one like `('from', 'to')`."
            )
        choice(separator, "separator", _SEPARATORS)
        flags = {
            "header": header,
            "comments": comments,
            "quotes": quotes,
            "ignore_counts": ignore_counts,
            "names": names,
            "labels": labels,
            "weights": weights,
            "undirected": undirected,
        }
        options: dict[str, object] = {
            "format": choice(format, "format", _FORMATS),
            "columns": [str(column).encode(errors="surrogateescape") for column in columns],
            "separator": separator,
            "label_from": _field(labels),
            "weight_from": _field(weights),
            "name_from": _field(names if isinstance(names, str) else None),
            **{name: None if flag is None else bool(flag) for name, flag in flags.items()},
        }
        return cls._of(_graph_contents.of_file(path, options), place)

    @classmethod
    def from_edges(
        cls,
        sources: object,
        targets: object,
        *,
        node_count: int | None = None,
        sparse_ids: bool = False,
        labels: Iterable[Hashable] | None = None,
        weights: object = None,
        undirected: bool = False,
        device: DeviceLike = "auto",
    ) -> Self:
        """Edge i leads from `sources[i]` to `targets[i]`, and may have `labels[i]` and `weights[i]`.

        With integers, the nodes are 0 up to `node_count`, by default one more than the greatest that occurs.
        With `sparse_ids`, or with strings, they are the ids that occur, in ascending order, as a file's are.
        If both ends are in buffers or tensors on a GPU, the graph is built and stays there.
        """
        chosen, home = as_device(device), home_of(sources)
        columns = EdgeColumns(sources, targets, labels, weights)
        if home is not None and chosen.name == "auto":
            chosen = home
        if home is chosen and home_of(targets) is home and not sparse_ids:
            contents = _graph_contents.of_resident_edges(chosen, columns, node_count, bool(undirected))
        else:
            contents = _graph_contents.of_edges(columns, node_count, bool(sparse_ids), bool(undirected))
        return cls._of(contents, chosen._place)

    @classmethod
    def from_scipy(
        cls, matrix: Any, *, weights: bool = True, undirected: bool = False, device: DeviceLike = "auto"
    ) -> Self:
        """Each stored entry `[i, j]` of a square sparse matrix is an edge from i to j, whatever its value.

        The value is its weight. `weights=False` saves the memory of those.
        """
        place = as_device(device)._place
        return cls._of(_graph_contents.of_scipy(matrix, bool(weights), bool(undirected)), place)

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        *,
        label: str | None = None,
        weight: str | None = "weight",
        device: DeviceLike = "auto",
    ) -> Self:
        """The ids are the graph's nodes, in its order. `label` and `weight` name attributes of its edges."""
        place = as_device(device)._place
        return cls._of(_graph_contents.of_networkx(graph, label, weight), place)

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return len(self._contents.nodes)

    @property
    def edge_count(self) -> int:
        """The number of edges that were given: an undirected one once, loops and repeats included."""
        return self._contents.edge_count

    @property
    def nodes(self) -> HostArray:
        """The ids of the nodes."""
        return self._contents.nodes.array

    @property
    def labels(self) -> HostArray:
        """The labels that the edges have. Those of a file are text."""
        return self._contents.labels.array

    @property
    def columns(self) -> tuple[str | int, ...] | None:
        """Where a table's sources, targets and perhaps labels were taken from: names, or numbers from 1."""
        return self._contents.columns

    @property
    def device(self) -> Device:
        """Where searches run. For `auto` that is the CPU."""
        return Device(*self._place)

    def to(self, device: DeviceLike) -> Self:
        """The same graph on another device. The host's arrays are shared."""
        place = as_device(device)._place
        if place == self._place:
            return self
        return self._of(self._contents._replace(rows=self._contents.adjacency), place)

    def edges(self) -> Edges:
        """The edges, in the order of their sources. An undirected one comes once, from its first node."""
        return self._contents.edges()

    def save(self, path: FilePath) -> None:
        """Writes the binary form, which `Graph(path)` opens. It replaces no file but a saved graph."""
        contents = self._contents
        ids = contents.nodes.for_file(), contents.labels.for_file()
        _native.save_graph(path_bytes(path), contents.adjacency, *ids, contents.edge_count, contents.readers)

    def reach(self, seeds: object, **options: Unpack[SearchOptions]) -> Reach:
        """The nodes that can be reached from the seeds."""
        start, search = self._contents.nodes.numbers_of(seeds), self._search(options)
        summary, bits = self._resident.use(lambda graph: graph.reach_batch([start], search, True))
        reached, hops, changed, converged = summary.view(np.uint32).tolist()
        mask = unpacked(bits, self.node_count)
        return Reach(reached, hops, bool(changed), bool(converged), mask, self._contents.nodes)

    def reach_batch(self, queries: Iterable[object], **options: Unpack[SearchOptions]) -> BatchReach:
        """One search for each query's seeds.

        They share their visits to edges, which is far quicker than a loop.
        """
        return self._batch(queries, options, wants_sets=True)

    def count_batch(self, queries: Iterable[object], **options: Unpack[SearchOptions]) -> BatchReach:
        """`reach_batch` without the sets."""
        return self._batch(queries, options, wants_sets=False)

    @overload
    def distances(
        self, seeds: object, *, weighted: Literal[False] = False, **options: Unpack[SearchOptions]
    ) -> NDArray[np.uint32]: ...
    @overload
    def distances(
        self, seeds: object, *, weighted: Literal[True], **options: Unpack[SearchOptions]
    ) -> NDArray[np.float64]: ...
    def distances(
        self, seeds: object, *, weighted: bool = False, **options: Unpack[SearchOptions]
    ) -> HostArray:
        """Each node's hops from the nearest seed, or `UNREACHED`.

        With `weighted`, its least sum of weights along a path, or infinity.
        """
        start = self._contents.nodes.numbers_of(seeds)
        if weighted:
            return self._ask_by_weight(_native.Graph.weighted_distances, start, options).view(np.float64)
        return self._ask(_native.Graph.distances, start, self._search(options))

    def shortest_path(
        self, seeds: object, target: object, *, weighted: bool = False, **options: Unpack[SearchOptions]
    ) -> list[Any] | None:
        """The ids from a seed to the target, or `None`.

        With `weighted` it has the least sum of weights, and of such paths the fewest edges. Of the nodes that
        could precede one, it has the first.
        """
        ids = self._contents.nodes
        ends = np.concatenate((ids.numbers_of(seeds), ids.one(target)))
        if weighted:
            path = self._ask_by_weight(_native.Graph.cheapest_path, ends, options)
        else:
            path = self._ask(_native.Graph.shortest_path, ends, self._search(options))
        return list(ids.array[path].tolist()) or None

    def components(self, *, strong: bool = False, **options: Unpack[Traversal]) -> NDArray[np.uint32]:
        """For each node, the position of the first that edges join to it in either direction.

        With `strong`, that of the first which it reaches and which reaches it. A node to avoid is alone.
        """
        query = _native.Graph.strong_components if strong else _native.Graph.components
        return self._ask(query, NO_WORDS, self._traversal(options))

    def condensation(self, **options: Unpack[Traversal]) -> Self:
        """The graph of the strong components, each of which has the id of its first node.

        It has no loops, repeated edges, labels or weights.
        """
        search = self._traversal(options)
        adjacency, first_nodes = self._resident.use(lambda graph: graph.condensation(search))
        nodes = self._contents.nodes.subset(first_nodes.view(np.uint32))
        edge_count = adjacency.rows()[1].view(np.uint32).size
        contents = Contents(adjacency, nodes, Ids([], "label"), edge_count, readers=self._contents.readers)
        return self._of(contents, self._place)

    def topological_order(self, **options: Unpack[Traversal]) -> NDArray[np.uint32]:
        """The positions of the nodes by level, and in a level by position.

        A node's level is the length of the longest path to it. A cycle is an error that shows `find_cycle`.
        """
        try:
            return self._ask(_native.Graph.topological_order, NO_WORDS, self._traversal(options))
        except InputError as error:
            if error.code != HAS_CYCLE:
                raise
        cycle = self.find_cycle(**options) or []
        shown = [brief(node) for node in cycle[:_MOST_SHOWN]]
        if len(cycle) > _MOST_SHOWN:
            shown.append(f"({len(cycle) - _MOST_SHOWN} more)")
        arrow = " <- " if options.get("backward") else " -> "
        raise InputError(
            HAS_CYCLE,
            f"the graph has a cycle, and so no order: {arrow.join([*shown, shown[0]])}",
            "break it with `avoid` or `labels`, or order `graph.condensation()`.",
        )

    def find_cycle(self, **options: Unpack[Traversal]) -> list[Any] | None:
        """The ids along one cycle, from its first node on, or `None`."""
        cycle = self._ask(_native.Graph.find_cycle, NO_WORDS, self._traversal(options))
        return list(self.nodes[cycle].tolist()) or None

    def dominators(self, root: object, **options: Unpack[Traversal]) -> NDArray[np.uint32]:
        """For each node, the position of the last other node that lies on every path from the root to it.

        The root has its own, and a node without a path has `UNREACHED`. Backward, these are post-dominators.
        """
        return self._ask(_native.Graph.dominators, self._contents.nodes.one(root), self._traversal(options))

    def dataflow(
        self,
        gen: object,
        kill: object,
        *,
        meet: Literal["union", "intersection"] = "union",
        entries: object = None,
        backward: bool = False,
        labels: object = None,
        avoid: object = None,
    ) -> Dataflow:
        """Solves `after = gen | (before & ~kill)`, where `before` is the meet of `after` where the flow comes
        from.

        `gen` and `kill` have a row for each node: booleans with a column for each fact, or words of `uint32`
        or `uint64` with a bit for each. No fact holds before the `entries`. A union gives the least solution,
        and an intersection the greatest, in which the nodes that the entries do not reach take no part.
        """
        facts = read_facts(gen, kill, self.node_count)
        intersects = bool(choice(meet, "meet", ("union", "intersection")))
        starts = self._some_nodes(entries)
        search = self._search({"backward": backward, "labels": labels, "avoid": avoid})
        solution = self._resident.use(
            lambda graph: graph.dataflow(facts.fact_count, facts.gen, facts.kill, intersects, starts, search)
        )
        return Dataflow(*map(facts.laid_out, solution))

    def __contains__(self, node: object) -> bool:
        return self._contents.nodes.number_of(node) is not None

    def __repr__(self) -> str:
        rows = self._contents.rows
        if isinstance(rows, _native.Graph):
            kind = "resident"  # Printing must not fetch the rows.
        elif rows.is_undirected:
            kind = "undirected"
        else:
            is_mixed = rows.rows()[1].view(np.uint32).size > self.edge_count
            kind = "directed and undirected" if is_mixed else "directed"
        size = f"{self.node_count} nodes and {self.edge_count} {kind} edges"
        return f"<lockstep.Graph of {size} on {self._place[0]}>"

    @classmethod
    def _of(cls, contents: Contents, place: Place) -> Self:
        graph = cls.__new__(cls)
        graph._adopt(contents, place)
        return graph

    def _adopt(self, contents: Contents, place: Place) -> None:
        self._contents = contents
        self._place = place
        self._resident = Resident(partial(_place_graph, place, contents))

    def _some_nodes(self, nodes: object) -> NDArray[np.uint32]:
        return NO_WORDS if nodes is None else self._contents.nodes.numbers_of(nodes)

    def _search(self, options: SearchOptions) -> _native.Search:
        for stray in options.keys() - SearchOptions.__optional_keys__:
            raise ArgumentTypeError(
                SURPLUS_ARGUMENT,
                f"a search has no option {brief(stray)}",
                "use `backward`, `max_hops`, `labels` or `avoid`.",
            )
        hops, labels = options.get("max_hops"), options.get("labels")
        return (
            bool(options.get("backward")),
            LARGEST_U32 if hops is None else whole(hops, "max_hops"),
            None if labels is None else self._contents.labels.numbers_of(labels),
            self._some_nodes(options.get("avoid")),
        )

    def _traversal(self, options: Traversal) -> _native.Search:
        for stray in options.keys() - Traversal.__optional_keys__:
            raise ArgumentTypeError(
                SURPLUS_ARGUMENT,
                f"this call has no option {brief(stray)}",
                "use `backward`, `labels` or `avoid`.",
            )
        return self._search(cast(SearchOptions, options))

    def _ask(self, query: _Query, nodes: NDArray[np.uint32], search: _native.Search) -> NDArray[np.uint32]:
        return self._resident.use(lambda graph: query(graph, nodes, search)).view(np.uint32)

    def _ask_by_weight(self, query: _Query, nodes: NDArray[np.uint32], options: SearchOptions) -> HostArray:
        if options.get("max_hops") is not None:
            raise InputError(
                BAD_OPTION, "a weighted search has no bound on its hops", "leave out `max_hops`."
            )
        try:
            return self._ask(query, nodes, self._search(options))
        except InputError as error:
            if error.code != BAD_WEIGHT:
                raise
        raise weight_error(self.edges())

    def _batch(self, queries: Iterable[object], options: SearchOptions, wants_sets: bool) -> BatchReach:
        if isinstance(queries, str | bytes) or not isinstance(queries, Iterable):
            raise ArgumentTypeError(
                WRONG_TYPE, f"{brief(queries)} is no list of queries", "for one search, use `reach`."
            )
        seeds, search = [self._contents.nodes.numbers_of(query) for query in queries], self._search(options)
        summaries, sets = self._resident.use(lambda graph: graph.reach_batch(seeds, search, wants_sets))
        reached, hops, changed, converged = summaries.view(np.uint32).reshape(-1, 4).T.copy()
        bits = sets.view(np.uint32).reshape(len(seeds), -(-self.node_count // 32)) if wants_sets else None
        return BatchReach(reached, hops, changed != 0, converged != 0, bits, self.node_count)

    def _saved(self) -> dict[str, Any]:
        contents = self._contents
        *rows, weights = contents.adjacency.rows()
        return {
            "rows": tuple(array.view(np.uint32) for array in rows),
            "weights": weights.view(np.float64),
            "undirected": contents.adjacency.is_undirected,
            "nodes": contents.nodes.values,
            "labels": contents.labels.values,
            "edge_count": contents.edge_count,
            "columns": contents.columns,
            "device": self._place,
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        weights = np.require(saved.get("weights", NO_WEIGHTS), np.float64, ["C", "A"])
        rows = (*(as_indices(array, "a pickled graph") for array in saved["rows"]), weights)
        native = _native.Adjacency
        adjacency = (
            native.from_undirected_rows(rows) if saved["undirected"] else native.from_rows(rows, False)
        )
        ids = Ids(saved["nodes"], "node"), Ids(saved["labels"], "label")
        self._adopt(Contents(adjacency, *ids, saved["edge_count"], saved.get("columns")), saved["device"])
