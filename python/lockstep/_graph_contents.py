"""What a graph holds, and how that is made of files, arrays and other libraries' graphs."""

from __future__ import annotations

import numbers
import re
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._device import Buffer, Device
from ._dlpack import HOST, space_of
from ._errors import (
    BAD_NUMBER,
    BAD_OPTION,
    BAD_WEIGHT,
    MALFORMED_GRAPH,
    NO_SUCH_LABEL,
    WRONG_TYPE,
    ArgumentTypeError,
    InputError,
)
from ._host import host_array, is_on_gpu, needs_copy
from ._ids import Ids, IdValues
from ._reach import Edges
from ._values import LARGEST_U32, U32, FilePath, HostArray, as_indices, brief, path_bytes, whole

NO_WORDS: NDArray[np.uint32] = np.empty(0, np.uint32)
NO_WEIGHTS: NDArray[np.float64] = np.empty(0, np.float64)
_ON_HOST = (list, np.ndarray, type(None))


class Contents(NamedTuple):
    rows: _native.Adjacency | _native.Graph  # The latter if they were built on its device.
    nodes: Ids
    labels: Ids
    edge_count: int
    columns: tuple[str | int, ...] | None = None
    readers: _native.Readers | None = None

    @property
    def adjacency(self) -> _native.Adjacency:
        return self.rows.adjacency() if isinstance(self.rows, _native.Graph) else self.rows

    def edges(self) -> Edges:
        adjacency = self.adjacency
        *words, weight_bytes = adjacency.rows()
        offsets, targets, labels = (array.view(np.uint32) for array in words)
        weights = weight_bytes.view(np.float64)
        sources = np.repeat(np.arange(len(self.nodes)), np.diff(offsets))
        is_kept = np.ones(len(sources), bool)
        if adjacency.is_undirected:
            # A row has its loops, and then the same loops again.
            is_kept = sources < targets
            loops = np.flatnonzero(sources == targets)
            first, end = (np.searchsorted(sources[loops], sources[loops], side) for side in ("left", "right"))
            is_kept[loops[2 * np.arange(len(loops)) < first + end]] = True
        return Edges(
            self.nodes.array[sources[is_kept]],
            self.nodes.array[targets[is_kept]],
            self.labels.array[labels[is_kept]] if labels.size else None,
            weights[is_kept] if weights.size else None,
        )


def weight_error(edges: Edges) -> InputError:
    """For edges of which one has no weight of 0 or more."""
    if edges.weights is None:
        return InputError(
            BAD_WEIGHT,
            "the search is weighted, but the graph's edges have no weights",
            "give them when it is made: `weights=True` for a file, `weights=` an array for `from_edges`, "
            "or `weight=` an attribute for `from_networkx`.",
        )
    edge = np.argmin(edges.weights >= 0)
    source, target = (brief(ends[edge : edge + 1].tolist()[0]) for ends in (edges.sources, edges.targets))
    weight = edges.weights[edge]
    fault = "no weight, or one that is no number" if np.isnan(weight) else f"the weight {weight}"
    return InputError(
        BAD_WEIGHT,
        f"the edge from {source} to {target} has {fault}",
        "give every edge a weight of 0 or more.",
    )


def _numbered(labels: Iterable[Hashable]) -> tuple[NDArray[np.uint32], Ids]:
    """Each edge's label as a number, and the labels."""
    if isinstance(labels, np.ndarray) and labels.dtype != object:
        distinct, ranks = np.unique(labels.reshape(-1), return_inverse=True)
        return ranks.astype(np.uint32), Ids(distinct.tolist(), "label")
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
            if name.endswith("-from"):
                keywords.append(f"`{name.removesuffix('-from')}s={value or '...'}`")
            elif name in ("columns", "format", "separator"):
                shown = f"({value.replace(',', ', ')})" if name == "columns" else repr(value)
                keywords.append(f"`{name}={shown if value else '...'}`")
            elif name != "weighted":
                keywords.append(f"`{name.replace('-', '_')}={not negation}`")
    return keywords


def _ends_array(ends: object, what: str) -> HostArray:
    """A list of strings stays a list of objects, and one with an address past 2^63 becomes `uint64`."""
    if not isinstance(ends, list | tuple) or not ends:
        return host_array(ends, what, U32)
    if isinstance(ends[0], str):
        return np.array(ends, object)
    if set(map(type, ends)) == {int} and min(ends) >= 0 and max(ends) <= LARGEST_U32:
        return np.array(ends, U32)
    is_large = any(isinstance(end, int | np.uint64) and end >= 2**63 for end in ends)
    return host_array(ends, what, np.dtype(np.uint64 if is_large else np.int64))


def _positions(ends: HostArray, what: str) -> NDArray[np.uint32]:
    if ends.dtype == U32 and not needs_copy(ends):
        return ends.reshape(-1)
    if ends.dtype.kind not in "iu" or not ends.size:
        return as_indices(ends, what)
    # One pass finds both a negative number and one that is too large.
    if not 0 <= int(np.bitwise_or.reduce(ends, None)) <= LARGEST_U32:
        stray = ends.min() if ends.min() < 0 else ends.max()
        raise InputError(
            BAD_NUMBER,
            f"{what} numbers the nodes from 0, and cannot hold {stray}",
            "pass `sparse_ids=True` to take as nodes the integers that occur.",
        )
    return ends.astype(U32, order="C").reshape(-1)


def _ranked(starts: HostArray, ends: HostArray) -> tuple[HostArray, HostArray, IdValues]:
    """Replaces each integer by its rank among those that occur."""
    both = [array.reshape(-1) for array in (starts, ends) if array.size]
    if not both:
        return NO_WORDS, NO_WORDS, range(0)
    is_large = max(int(array.max()) for array in both) >= 2**63
    if is_large and min(int(array.min()) for array in both) < 0:
        raise InputError(
            BAD_NUMBER, "some ids are negative, and others are 2^63 or more", "give both columns one type."
        )
    joined = np.concatenate(both, dtype=np.uint64 if is_large else np.int64, casting="unsafe")
    ids, ranks = np.unique(joined, return_inverse=True)
    positions = as_indices(ranks, "the ids")
    return positions[: starts.size], positions[starts.size :], ids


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


def _as_weight(value: object) -> float:
    """What is no number counts as missing."""
    is_number = isinstance(value, numbers.Number | np.bool_) and not isinstance(value, complex)
    return float(value) if is_number else np.nan  # type: ignore[arg-type]


def _weights_array(weights: Any) -> NDArray[np.float64]:
    is_list = isinstance(weights, list | tuple)
    if is_list and set(map(type, weights)) <= {int, float}:
        return np.array(weights, np.float64)
    array = np.array(weights, object) if is_list else host_array(weights, "`weights`")
    if array.dtype == object and not any(isinstance(weight, str | bytes) for weight in array.flat):
        return np.fromiter(map(_as_weight, array.flat), np.float64, array.size)
    if array.dtype.kind not in "biuf":
        raise ArgumentTypeError(
            WRONG_TYPE, f"`weights` takes numbers, and is given {brief(weights)}", "pass real numbers."
        )
    return np.require(array, np.float64, ["C", "A"]).reshape(-1)


def _check_lengths(sources: int, /, **others: int | None) -> None:
    for name, length in others.items():
        if length is not None and length != sources:
            raise InputError(
                MALFORMED_GRAPH,
                f"there are {sources} sources and {length} {name}",
                "give each edge a source and a target, and all or none a label or a weight.",
            )


def of_file(path: FilePath, options: dict[str, object]) -> Contents:
    try:
        adjacency, nodes, labels, edges, taken, readers, unused = _native.read_graph(
            path_bytes(path), options
        )
    except InputError as error:
        if keywords := _as_keywords(error.fix):
            error.add_note(f"In `Graph.from_file`: {', '.join(keywords)}.")
        raise
    # `columns=` would take a name like "0" for a number.
    shown = tuple(name if name and not name.isdigit() else number for number, name in taken)
    ids = Ids.of_file(nodes, "node"), Ids.of_file(labels, "label")
    if unused:
        ids[0].hint = f" To name them by an attribute instead, read the file with `names={unused!r}`."
    return Contents(adjacency, *ids, edges, shown or None, readers)


class EdgeColumns(NamedTuple):
    sources: Any
    targets: Any
    labels: Any
    weights: Any


def home_of(column: object) -> Device | None:
    """The device of an array that is not in the host's memory."""
    if isinstance(column, _ON_HOST):
        return None
    if isinstance(column, Buffer):
        return None if column.device._space == HOST else column.device
    return Device(f"cuda:{space_of(column)[1]}") if is_on_gpu(column) else None  # type: ignore[arg-type]


def _fetched(column: Any) -> Any:
    if isinstance(column, _ON_HOST):
        return column
    if isinstance(column, Buffer):
        return np.asarray(column)
    home = home_of(column)
    return column if home is None else home.upload(column).numpy()


def of_edges(columns: EdgeColumns, node_count: int | None, sparse_ids: bool, undirected: bool) -> Contents:
    sources, targets, labels, weights = map(_fetched, columns)
    starts, ends, ids = _numbered_ends(sources, targets, sparse_ids)
    kinds, label_ids = (NO_WORDS, Ids([], "label")) if labels is None else _numbered(labels)
    costs = NO_WEIGHTS if weights is None else _weights_array(weights)
    _check_lengths(
        len(starts),
        targets=len(ends),
        labels=None if labels is None else len(kinds),
        weights=None if weights is None else len(costs),
    )
    if ids is not None and node_count is not None:
        raise InputError(BAD_OPTION, "`node_count` is given for names or sparse ids", "leave it out.")
    if node_count is None:
        count = int(max(starts[starts.argmax()], ends[ends.argmax()])) + 1 if len(starts) else 0
    else:
        count = whole(node_count, "node_count")
    adjacency = _native.Adjacency.from_edges(count, (starts, ends, kinds, costs), undirected)
    return Contents(adjacency, Ids(range(count) if ids is None else ids, "node"), label_ids, len(starts))


def of_resident_edges(
    device: Device, columns: EdgeColumns, node_count: int | None, undirected: bool
) -> Contents:
    """A column that is not on the device yet is copied there."""
    sources, targets, labels, weights = columns
    label_ids = None
    if labels is not None and home_of(labels) is None:
        labels, label_ids = _numbered(_fetched(labels))
    if weights is not None and home_of(weights) is None:
        weights = _weights_array(weights)
    buffers = []
    for what, column in zip(columns._fields, (sources, targets, labels, weights), strict=True):
        readable = device._readable(NO_WORDS if column is None else column, f"`{what}`", None)
        buffers.append(readable if isinstance(readable, Buffer) else device._copy_of(readable))
        buffers[-1]._settle()
        _check_lengths(buffers[0].size, **{what: None if column is None else buffers[-1].size})
    nodes = None if node_count is None else whole(node_count, "node_count")
    memories = [buffer._memory for buffer in buffers]
    built, count, largest_label = _native.Graph.build(device._fixed()._native, memories, nodes, undirected)
    if label_ids is None:
        label_ids = Ids(range(largest_label + 1 if buffers[2].size else 0), "label")
    return Contents(built, Ids(range(count), "node"), label_ids, buffers[0].size)


def of_scipy(matrix: Any, has_weights: bool, undirected: bool) -> Contents:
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
    offsets, targets = as_indices(rows.indptr, "`indptr`"), as_indices(rows.indices[: rows.nnz], "`indices`")
    weights = _weights_array(rows.data[: rows.nnz]) if has_weights and rows.dtype.kind != "c" else NO_WEIGHTS
    adjacency = _native.Adjacency.from_rows((offsets, targets, NO_WORDS, weights), undirected)
    return Contents(adjacency, Ids(range(rows.shape[0]), "node"), Ids([], "label"), rows.nnz)


def of_networkx(graph: Any, label: str | None, weight: str | None) -> Contents:
    if not hasattr(graph, "is_directed"):
        raise ArgumentTypeError(
            WRONG_TYPE, f"the {type(graph).__name__} is no NetworkX graph", "use `Graph(x)`."
        )
    nodes = list(graph)
    number = {node: position for position, node in enumerate(nodes)}
    edges = list(graph.edges(data=True))
    sources, targets = (np.array([number[edge[end]] for edge in edges], np.uint32) for end in (0, 1))
    labels = None if label is None else [edge[2].get(label) for edge in edges]
    if labels and all(one is None for one in labels):
        raise InputError(
            NO_SUCH_LABEL, f"no edge has the attribute {brief(label)}", "name one that they have."
        )
    has_weights = weight is not None and any(weight in edge[2] for edge in edges)
    weights = np.array([_as_weight(edge[2].get(weight)) for edge in edges]) if has_weights else None
    columns = EdgeColumns(sources, targets, labels, weights)
    return of_edges(columns, len(nodes), False, not graph.is_directed())._replace(nodes=Ids(nodes, "node"))
