"""Reachability and fixpoints on a graph that stays on a device."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, Literal, NamedTuple, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._device import Device, DeviceLike, Place, as_device
from ._errors import (
    BAD_NUMBER,
    BAD_OPTION,
    MALFORMED_GRAPH,
    NO_SUCH_LABEL,
    SURPLUS_ARGUMENT,
    WRONG_LENGTH,
    WRONG_TYPE,
    ArgumentTypeError,
    InputError,
)
from ._host import host_array
from ._ids import Ids, IdValues
from ._reach import BatchReach, Dataflow, Reach, unpacked
from ._state import Resident, Stored
from ._values import (
    LARGEST_U32,
    U32,
    FilePath,
    HostArray,
    as_indices,
    brief,
    choice,
    path_bytes,
    require_dtype,
    whole,
)

_FORMATS = (None, "edges", "csv", "tsv", "mtx", "dimacs", "metis")
_SEPARATORS = (None, ",", ";", "|", ":", " ", "\t")
_NO_LABELS: NDArray[np.uint32] = np.empty(0, np.uint32)


class SearchOptions(TypedDict, total=False):
    """The keywords of a search.

    `backward` follows edges from target to source. `max_hops` bounds the steps. `labels` keeps only the edges
    with one of these; in what is no label as it stands, `*` matches any text. No edge enters a node to
    `avoid`, though a search may start at one.
    """

    backward: bool
    max_hops: int | None
    labels: object
    avoid: object


class _Contents(NamedTuple):
    adjacency: _native.Adjacency
    nodes: Ids
    labels: Ids
    edge_count: int
    columns: tuple[str | int, ...] | None = None


def _place_graph(place: Place, adjacency: _native.Adjacency) -> _native.Graph:
    return _native.Graph.place(Device(*place)._fixed()._native, adjacency)


def _numbered(labels: Iterable[Hashable]) -> tuple[NDArray[np.uint32], Ids]:
    """Each edge's label as a number, and the labels."""
    if isinstance(labels, np.ndarray) and labels.dtype != object:
        distinct, numbers = np.unique(labels.reshape(-1), return_inverse=True)
        return numbers.astype(np.uint32), Ids(distinct.tolist(), "label")
    seen: dict[Hashable, int] = {}
    try:
        numbered = np.fromiter((seen.setdefault(label, len(seen)) for label in labels), np.uint32)
    except TypeError as error:
        raise ArgumentTypeError(
            WRONG_TYPE, f"`labels` cannot be read: {error}", "give each edge a number or a string."
        ) from None
    return numbered, Ids(list(seen), "label")


def _as_keywords(fix: str) -> list[str]:
    """The keywords of `Graph.from_file` for the command's flags that a fix names."""
    keywords = []
    for flags in re.findall(r"`(--[^`]*)`", fix):
        for negation, name, value in re.findall(r"--(no-)?([a-z-]+)(?: '?([^-' ][^' ]*))?", flags):
            if name in ("columns", "format", "separator"):
                shown = f"({value.replace(',', ', ')})" if name == "columns" else repr(value)
                keywords.append(f"`{name}={shown if value else '...'}`")
            else:
                keywords.append(f"`{name.replace('-', '_')}={not negation}`")
    return keywords


def _ends_array(ends: object, what: str) -> HostArray:
    """A list of strings stays a list of objects, and one with an address past 2^63 becomes `uint64`."""
    if not isinstance(ends, list | tuple) or not ends:
        return host_array(ends, what, U32)
    if isinstance(ends[0], str):
        return np.array(ends, object)
    is_large = any(isinstance(end, int | np.uint64) and end >= 2**63 for end in ends)
    return host_array(ends, what, np.dtype(np.uint64 if is_large else np.int64))


def _positions(ends: HostArray, what: str) -> NDArray[np.uint32]:
    if ends.dtype.kind in "iu" and ends.size and not 0 <= int(ends.min()) <= int(ends.max()) <= LARGEST_U32:
        stray = ends.min() if ends.min() < 0 else ends.max()
        raise InputError(
            BAD_NUMBER,
            f"{what} numbers the nodes from 0, and cannot hold {stray}",
            "pass `sparse_ids=True` to take as nodes the integers that occur.",
        )
    return as_indices(ends, what)


def _ranked(starts: HostArray, ends: HostArray) -> tuple[HostArray, HostArray, IdValues]:
    """Replaces each integer by its rank among those that occur."""
    both = [array.reshape(-1) for array in (starts, ends) if array.size]
    if not both:
        return _NO_LABELS, _NO_LABELS, range(0)
    is_large = max(int(array.max()) for array in both) >= 2**63
    if is_large and min(int(array.min()) for array in both) < 0:
        raise InputError(
            BAD_NUMBER, "some ids are negative, and others are 2^63 or more", "give both columns one type."
        )
    joined = np.concatenate(both, dtype=np.uint64 if is_large else np.int64, casting="unsafe")
    ids, ranks = np.unique(joined, return_inverse=True)
    numbers = as_indices(ranks, "the ids")
    return numbers[: starts.size], numbers[starts.size :], ids


def _numbered_ends(
    sources: object, targets: object, sparse_ids: bool
) -> tuple[HostArray, HostArray, IdValues | None]:
    """The numbers of the edges' ends, and the ids of the nodes unless those numbers are the ids."""
    columns = {"`sources`": sources, "`targets`": targets}
    arrays = [_ends_array(ends, what) for what, ends in columns.items()]
    if sparse_ids and all(array.dtype.kind in "iu" or not array.size for array in arrays):
        return _ranked(*arrays)
    if all(array.dtype.kind not in "OUT" for array in arrays):
        starts, ends = map(_positions, arrays, columns)
        return starts, ends, None
    lists = [array.reshape(-1).tolist() for array in arrays]
    for stray in (end for column in lists for end in column if not isinstance(end, str)):
        raise ArgumentTypeError(
            WRONG_TYPE,
            f"an edge ends in the {type(stray).__name__} {brief(stray)}, in a column that is not of integers",
            "make all ends strings, or all integers, and drop the rows that lack one.",
        )
    names = sorted({*lists[0], *lists[1]})
    number = {name: position for position, name in enumerate(names)}
    starts, ends = (np.fromiter(map(number.__getitem__, column), np.uint32, len(column)) for column in lists)
    return starts, ends, names


def _packed_facts(facts: object, what: str, nodes: int) -> tuple[NDArray[np.uint32], int]:
    array = host_array(facts, what, np.dtype(bool))
    require_dtype(array.dtype, np.dtype(bool), what)
    if array.ndim != 2 or len(array) != nodes:
        raise InputError(
            WRONG_LENGTH,
            f"{what} has the shape {array.shape}",
            f"pass {nodes} rows, with a column for each fact.",
        )
    words = np.zeros((nodes, -(-array.shape[1] // 32)), np.uint32)
    packed = np.packbits(array, axis=1, bitorder="little")
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words, array.shape[1]


class Graph(Stored):
    """A graph on a device. `Graph(x)` takes a path, a SciPy sparse matrix or a NetworkX graph.

    Methods take and give nodes by their ids, and an array with an element for each node is in the order of
    `nodes`. Seeds are one id, several, or a boolean mask. Calls from several threads take turns.
    """

    _contents: _Contents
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
        format: Literal["edges", "csv", "tsv", "mtx", "dimacs", "metis"] | None = None,
        header: bool | None = None,
        columns: Iterable[str | int] = (),
        separator: str | None = None,
        comments: bool | None = None,
        quotes: bool | None = None,
        ignore_counts: bool = False,
        names: bool = False,
        labels: bool = False,
        undirected: bool = False,
        device: DeviceLike = "auto",
    ) -> Self:
        """Reads any file that `lockstep reach` does. The ids are the file's: all numbers, or all text.

        `format`, `header` and `separator` are detected unless given. `columns` chooses those of the source,
        the target and perhaps the label: names in the header, or numbers from 1. `comments=False` reads lines
        that start with `#` or `%` as edges, and `quotes=False` keeps double quotes in names; `True` settles
        a doubt the other way. `ignore_counts` reads a file that does not hold what its comments declare. With
        `names` the ids are text even where they look like numbers, and with `labels` the labels are read.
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
            "undirected": undirected,
        }
        options: dict[str, object] = {
            "format": choice(format, "format", _FORMATS),
            "columns": [str(column).encode(errors="surrogateescape") for column in columns],
            "separator": separator,
            **{name: None if flag is None else bool(flag) for name, flag in flags.items()},
        }
        try:
            adjacency, nodes, kinds, edges, taken = _native.read_graph(path_bytes(path), options)
        except InputError as error:
            if keywords := _as_keywords(error.fix):
                error.add_note(f"In `Graph.from_file`: {', '.join(keywords)}.")
            raise
        # `columns=` would take a name like "0" for a number.
        shown = tuple(name if name and not name.isdigit() else number for number, name in taken)
        ids = Ids.of_file(nodes, "node"), Ids.of_file(kinds, "label")
        return cls._of(_Contents(adjacency, *ids, edges, shown or None), place)

    @classmethod
    def from_edges(
        cls,
        sources: object,
        targets: object,
        *,
        node_count: int | None = None,
        sparse_ids: bool = False,
        labels: Iterable[Hashable] | None = None,
        undirected: bool = False,
        device: DeviceLike = "auto",
    ) -> Self:
        """Edge i leads from `sources[i]` to `targets[i]`, and may have `labels[i]`.

        With integers, the nodes are 0 up to `node_count`, by default one more than the greatest that occurs.
        With `sparse_ids`, or with strings, they are the ids that occur, in ascending order, as a file's are.
        """
        place = as_device(device)._place
        starts, ends, ids = _numbered_ends(sources, targets, bool(sparse_ids))
        numbers, kinds = _numbered(() if labels is None else labels)
        if len(ends) != len(starts) or (labels is not None and len(numbers) != len(starts)):
            raise InputError(
                MALFORMED_GRAPH,
                f"there are {len(starts)} sources, {len(ends)} targets and {len(numbers)} labels",
                "give each edge a source and a target, and all or none a label.",
            )
        if ids is not None and node_count is not None:
            raise InputError(BAD_OPTION, "`node_count` is given for names or sparse ids", "leave it out.")
        if node_count is None:
            count = int(max(starts.max(), ends.max())) + 1 if len(starts) else 0
        else:
            count = whole(node_count, "node_count")
        adjacency = _native.Adjacency.from_edges(count, (starts, ends, numbers), bool(undirected))
        nodes = Ids(range(count) if ids is None else ids, "node")
        return cls._of(_Contents(adjacency, nodes, kinds, len(starts)), place)

    @classmethod
    def from_scipy(cls, matrix: Any, *, undirected: bool = False, device: DeviceLike = "auto") -> Self:
        """Each stored entry `[i, j]` of a square sparse matrix is an edge from i to j, whatever its value."""
        place = as_device(device)._place
        if not hasattr(matrix, "tocsr"):
            raise ArgumentTypeError(
                WRONG_TYPE,
                f"the {type(matrix).__name__} is no sparse matrix",
                "pass `scipy.sparse.csr_array(matrix)`.",
            )
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(
                MALFORMED_GRAPH,
                f"the matrix has the shape {matrix.shape}, so one number would name two nodes",
                "pass a square matrix.",
            )
        rows = matrix.tocsr(copy=matrix.format == "bsr")
        if matrix.format == "bsr":
            rows.eliminate_zeros()  # They only fill its blocks.
        arrays = (
            as_indices(rows.indptr, "`indptr`"),
            as_indices(rows.indices[: rows.nnz], "`indices`"),
            _NO_LABELS,
        )
        adjacency = _native.Adjacency.from_rows(arrays, bool(undirected))
        return cls._of(
            _Contents(adjacency, Ids(range(rows.shape[0]), "node"), Ids([], "label"), rows.nnz), place
        )

    @classmethod
    def from_networkx(cls, graph: Any, *, label: str | None = None, device: DeviceLike = "auto") -> Self:
        """The ids are the graph's nodes, in its order.

        `label` names the edge attribute that holds the labels.
        """
        if not hasattr(graph, "is_directed"):
            raise ArgumentTypeError(
                WRONG_TYPE, f"the {type(graph).__name__} is no NetworkX graph", "use `Graph(x)`."
            )
        nodes = list(graph)
        number = {node: position for position, node in enumerate(nodes)}
        ends = np.fromiter((number[node] for edge in graph.edges() for node in edge), np.uint32).reshape(
            -1, 2
        )
        labels = None if label is None else [edge[2] for edge in graph.edges(data=label)]
        if labels and all(one is None for one in labels):
            raise InputError(
                NO_SUCH_LABEL, f"no edge has the attribute {brief(label)}", "name one that they have."
            )
        numbered = cls.from_edges(
            ends[:, 0],
            ends[:, 1],
            node_count=len(nodes),
            labels=labels,
            undirected=not graph.is_directed(),
            device=device,
        )
        return cls._of(numbered._contents._replace(nodes=Ids(nodes, "node")), numbered._place)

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
        return self if place == self._place else self._of(self._contents, place)

    def reach(self, seeds: object, **options: Unpack[SearchOptions]) -> Reach:
        """The nodes that can be reached from the seeds."""
        batch = self.reach_batch([seeds], **options)
        counts = int(batch.reached[0]), int(batch.hops[0]), bool(batch.changed[0]), bool(batch.converged[0])
        return Reach(*counts, batch.mask(0), self._contents.nodes)

    def reach_batch(self, queries: Iterable[object], **options: Unpack[SearchOptions]) -> BatchReach:
        """One search for each query's seeds.

        They share their visits to edges, which is far quicker than a loop.
        """
        return self._batch(queries, options, wants_sets=True)

    def count_batch(self, queries: Iterable[object], **options: Unpack[SearchOptions]) -> BatchReach:
        """`reach_batch` without the sets."""
        return self._batch(queries, options, wants_sets=False)

    def distances(self, seeds: object, **options: Unpack[SearchOptions]) -> NDArray[np.uint32]:
        """Each node's hops from the nearest seed, or `UNREACHED`."""
        start, search = self._contents.nodes.numbers_of(seeds), self._search(options)
        return self._resident.use(lambda graph: graph.distances(start, search)).view(np.uint32)

    def shortest_path(
        self, seeds: object, target: object, **options: Unpack[SearchOptions]
    ) -> list[Any] | None:
        """The ids from a seed to the target, or `None`.

        Of the nodes that could precede one, it has the first.
        """
        ids = self._contents.nodes
        start, end, search = ids.numbers_of(seeds), ids.require(target), self._search(options)
        path = self._resident.use(lambda graph: graph.shortest_path(start, end, search)).view(np.uint32)
        return list(ids.array[path].tolist()) or None

    def components(self, *, labels: object = None, avoid: object = None) -> NDArray[np.uint32]:
        """For each node, the position of the first that edges join to it in either direction."""
        search = self._search({"labels": labels, "avoid": avoid})
        return self._resident.use(lambda graph: graph.components(search)).view(np.uint32)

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

        `gen` and `kill` are booleans, with a row for each node and a column for each fact. No fact holds
        before the `entries`. A union gives the least solution, and an intersection the greatest.
        """
        generated, facts = _packed_facts(gen, "`gen`", self.node_count)
        killed, killed_facts = _packed_facts(kill, "`kill`", self.node_count)
        if killed_facts != facts:
            raise InputError(
                WRONG_LENGTH,
                f"`gen` has {facts} facts, and `kill` {killed_facts}",
                "give both the same shape.",
            )
        intersects = bool(choice(meet, "meet", ("union", "intersection")))
        starts = self._some_nodes(entries)
        search = self._search({"backward": backward, "labels": labels, "avoid": avoid})
        solution = self._resident.use(
            lambda graph: graph.dataflow(facts, generated, killed, intersects, starts, search)
        )
        return Dataflow(
            *(unpacked(part.view(np.uint32).reshape(generated.shape), facts) for part in solution)
        )

    def __contains__(self, node: object) -> bool:
        return self._contents.nodes.number_of(node) is not None

    def __repr__(self) -> str:
        adjacency = self._contents.adjacency
        is_mixed = adjacency.rows()[1].view(np.uint32).size > self.edge_count
        kind = (
            "undirected" if adjacency.is_undirected else "directed and undirected" if is_mixed else "directed"
        )
        size = f"{self.node_count} nodes and {self.edge_count} {kind} edges"
        return f"<lockstep.Graph of {size} on {self._place[0]}>"

    @classmethod
    def _of(cls, contents: _Contents, place: Place) -> Self:
        graph = cls.__new__(cls)
        graph._adopt(contents, place)
        return graph

    def _adopt(self, contents: _Contents, place: Place) -> None:
        self._contents = contents
        self._place = place
        self._resident = Resident(partial(_place_graph, place, contents.adjacency))

    def _some_nodes(self, nodes: object) -> NDArray[np.uint32]:
        return self._contents.nodes.numbers_of([] if nodes is None else nodes)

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
        adjacency, nodes, labels, edge_count, columns = self._contents
        return {
            "rows": tuple(array.view(np.uint32) for array in adjacency.rows()),
            "undirected": adjacency.is_undirected,
            "nodes": nodes.values,
            "labels": labels.values,
            "edge_count": edge_count,
            "columns": columns,
            "device": self._place,
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        rows = tuple(as_indices(array, "a pickled graph") for array in saved["rows"])
        native = _native.Adjacency
        adjacency = (
            native.from_undirected_rows(rows) if saved["undirected"] else native.from_rows(rows, False)
        )
        ids = Ids(saved["nodes"], "node"), Ids(saved["labels"], "label")
        self._adopt(_Contents(adjacency, *ids, saved["edge_count"], saved.get("columns")), saved["device"])
