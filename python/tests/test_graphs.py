"""Graphs from each source, against NetworkX, SciPy and the answers of public files."""

import csv
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from scipy.sparse import csgraph

import lockstep
from lockstep import Graph

CALLS = "caller,callee,kind\nmain,parse,direct\nmain,init,direct\nparse,alloc,direct\ninit,alloc,virtual\n"


@pytest.fixture
def calls(tmp_path) -> Graph:
    (tmp_path / "calls.csv").write_text(CALLS)
    return Graph.from_file(tmp_path / "calls.csv", labels=True)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "bsr", "edges"])
@pytest.mark.parametrize("undirected", [False, True])
def test_matrices_and_edge_arrays_agree_with_scipy(device, form, undirected):
    sources, targets = np.random.default_rng(3).integers(0, 190, (2, 260))
    matrix = scipy.sparse.coo_array((np.ones(260), (sources, targets)), shape=(200, 200))
    if form == "edges":
        graph = Graph.from_edges(sources, targets, node_count=200, undirected=undirected, device=device)
    else:
        graph = Graph.from_scipy(
            matrix.tobsr((4, 4)) if form == "bsr" else matrix.asformat(form),
            undirected=undirected,
            device=device,
        )
    graph = pickle.loads(pickle.dumps(graph))
    hops = csgraph.shortest_path(matrix.tocsr(), directed=not undirected, unweighted=True)
    assert_array_equal(graph.distances(5), np.where(hops[5] < np.inf, hops[5], lockstep.UNREACHED))
    assert_array_equal(graph.reach([5, 9], backward=True, max_hops=3).mask, hops[:, [5, 9]].min(axis=1) <= 3)
    batch = graph.reach_batch(np.arange(40))
    assert_array_equal([batch.mask(query) for query in range(40)], hops[:40] < np.inf)
    assert_array_equal(graph.count_batch(range(40)).reached, (hops[:40] < np.inf).sum(axis=1))
    parts = csgraph.connected_components(matrix, directed=False)[1]
    assert_array_equal(graph.components(), np.unique(parts, return_index=True)[1][parts])


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
def test_networkx_keeps_its_ids(kind):
    source = kind(nx.grid_2d_graph(4, 5).edges)
    source.add_nodes_from(["alone", 7])
    graph = pickle.loads(pickle.dumps(Graph(source)))
    assert (graph.nodes.tolist(), graph.edge_count) == (list(source), source.number_of_edges())
    assert set(graph.reach((2, 2)).nodes) == nx.descendants(source, (2, 2)) | {(2, 2)}
    assert set(graph.reach(("alone", 7)).nodes) == {"alone", 7}
    path = graph.shortest_path((0, 0), (3, 4))
    assert nx.is_path(source, path) and (path[0], path[-1], len(path)) == ((0, 0), (3, 4), 8)
    assert graph.shortest_path((0, 0), "alone") is None


def test_labels_with_wildcards():
    labels = ["load_1", "load_22", "store_1", "int*", "int**", "a[0]", "a0", 7]
    graph = Graph.from_edges(["s"] * 8, list("abcdefgh"), labels=labels)
    for wanted, nodes in (("load_*", "ab"), (["a0", "*_1", 7], "acgh"), ("int*", "d"), ("*[0]", "f")):
        assert "".join(graph.reach("s", labels=wanted)) == nodes + "s"
    with pytest.raises(lockstep.InputError, match=r"no label 'a\?\*'"):
        graph.reach("s", labels=["a0", "a?*"])


def test_chosen_columns(tmp_path):
    (tmp_path / "facts.csv").write_text("verb,whom,who\nknows,bob,ann\nowes,cy,bob\n")
    graph = Graph.from_file(tmp_path / "facts.csv", columns=("who", 2, "verb"), labels=True)
    assert list(graph.reach("ann", labels="knows")) == ["ann", "bob"]
    with pytest.raises(lockstep.ArgumentTypeError, match="no list of columns"):
        Graph.from_file(tmp_path / "facts.csv", columns="who,whom")


def test_a_table_says_which_columns_were_taken(calls, tmp_path):
    assert calls.columns == pickle.loads(pickle.dumps(calls)).columns == ("caller", "callee", "kind")
    assert Graph.from_edges([0], [1]).columns is None
    edges = pd.DataFrame({"u": [10, 20], "v": [20, 30]})
    for frame, columns in ((edges, ("u", "v")), (pd.DataFrame(edges.to_numpy()), (2, 3))):
        frame.to_csv(tmp_path / "edges.csv")
        graph = Graph(tmp_path / "edges.csv")
        assert (graph.columns, graph.nodes.tolist()) == (columns, [10, 20, 30])
        assert graph.shortest_path(10, 30) == [10, 20, 30]


@pytest.mark.parametrize(
    ("text", "keyword", "value", "nodes"),
    [
        ("id,user1,user2\n1,10,20\n2,20,30\n", "columns", (2, 3), [10, 20, 30]),
        ("a\t%\n%\tb\nb\ta\n", "comments", False, ["%", "a", "b"]),
        ('x\t"y"\nx\ty\n', "quotes", False, ['"y"', "x", "y"]),
        ("a;x,b\na;x,c\n", "separator", ",", ["a;x", "b", "c"]),
        ("# Nodes: 4 Edges: 9\n1 2\n", "ignore_counts", True, [1, 2]),
        ("who,whom\na,b\nb,c\n", "header", True, ["a", "b", "c"]),
    ],
)
def test_a_doubtful_file_names_the_keyword_that_reads_it(tmp_path, text, keyword, value, nodes):
    (tmp_path / "table").write_text(text)
    with pytest.raises(lockstep.InputError) as refusal:
        Graph(tmp_path / "table")
    assert f"`{keyword}={value!r}`" in refusal.value.__notes__[0]
    assert Graph.from_file(tmp_path / "table", **{keyword: value}).nodes.tolist() == nodes


def test_gephi_gives_each_edge_its_direction(tmp_path):
    (tmp_path / "edges.csv").write_text("Source,Target,Type\nann,bob,Directed\ncy,bob,Undirected\n")
    graph = pickle.loads(pickle.dumps(Graph(tmp_path / "edges.csv")))
    assert (graph.shortest_path("ann", "cy"), graph.shortest_path("cy", "ann")) == (
        ["ann", "bob", "cy"],
        None,
    )
    assert "2 directed and undirected edges" in repr(graph)


@pytest.mark.parametrize("ids", [[700, 701, 702], [-5, 0, 2**40], [7, 0x7F00_0000_1000, 2**64 - 1]])
def test_sparse_ids_are_taken_as_a_files_are(ids):
    column = np.array(ids, np.uint64 if ids[-1] >= 2**63 else np.int64)
    for sources, targets in ((ids[:2], ids[1:]), (pd.Series(column[:2]), column[1:])):
        graph = pickle.loads(pickle.dumps(Graph.from_edges(sources, targets, sparse_ids=True)))
        assert graph.nodes.tolist() == graph.shortest_path(ids[0], ids[2]) == ids
    assert Graph.from_edges([], [], sparse_ids=True).node_count == 0


def test_a_series_as_seeds(calls):
    nodes = pd.Series(calls.nodes)
    assert calls.reach(nodes == "init") == calls.reach(nodes[nodes == "init"]) == calls.reach("init")
    assert calls.reach((nodes == "init").astype("boolean")) == calls.reach("init")
    by_name = pd.Series({"parse": False, "main": False, "init": True, "alloc": False})
    assert calls.reach(by_name) == calls.reach("init")
    for wrong in (pd.Series([True]), pd.Series([True, None, False, False], dtype="boolean")):
        with pytest.raises(lockstep.InputError):
            calls.reach(wrong)


def test_an_edge_list_that_networkx_wrote(tmp_path):
    made = nx.DiGraph([("a", "b", {"kind": "x", "weight": 1}), ("b", "c", {"kind": "y", "weight": 1})])
    nx.write_edgelist(made, tmp_path / "edges")
    assert Graph(tmp_path / "edges").shortest_path("a", "c") == ["a", "b", "c"]


def test_labels_from_each_source(calls):
    rows = [line.split(",") for line in CALLS.splitlines()[1:]]
    source = nx.DiGraph((a, b, {"kind": kind}) for a, b, kind in rows)
    callers, callees, kinds = zip(*rows, strict=True)
    named = Graph.from_edges(list(callers), np.array(callees), labels=kinds)
    assert named.nodes.tolist() == calls.nodes.tolist()
    for graph in (calls, pickle.loads(pickle.dumps(calls)), Graph.from_networkx(source, label="kind"), named):
        assert set(graph.reach("alloc", backward=True, labels="direct").nodes) == {"alloc", "parse", "main"}
        assert graph.shortest_path("main", "alloc", avoid="parse") == ["main", "init", "alloc"]
        assert sorted(graph.labels) == ["direct", "virtual"]
        assert graph.reach("main", labels=[]).reached == 1
    for labels in (np.array([2**40, -1]), [2**40, -1]):
        assert Graph.from_edges([0, 1], [1, 2], labels=labels).reach(0, labels=2**40).reached == 2


def test_a_reach_answers_membership(calls):
    reach = pickle.loads(pickle.dumps(calls.reach("init")))
    assert ["alloc" in reach, "main" in reach, "absent" in reach] == [True, False, False]
    assert (reach.reached, reach.hops, reach.changed, reach.converged) == (2, 1, True, True)
    assert (list(reach), len(reach)) == (["alloc", "init"], 2)
    assert reach == calls.reach(["init"]) != calls.reach("parse")


def test_booleans_are_a_mask_and_never_ids():
    for graph in (Graph(nx.DiGraph([(0, 1), (1, 2)])), Graph.from_edges([0, 1], [1, 2])):
        assert list(graph.reach(graph.reach(2).mask)) == [2]
        assert list(graph.reach(2, avoid=graph.nodes == 0, backward=True)) == [1, 2]
        assert (1 in graph, True in graph, 3 in graph) == (True, False, False)
        for wrong in ([True], np.array([True]), np.ma.array([0, 2], mask=[1, 0])):
            with pytest.raises(lockstep.InputError):
                graph.reach(wrong)
    assert Graph.from_edges([0], [1]).reach(0) != Graph.from_edges(["x"], ["y"]).reach("x")


def test_numbers_of_a_file_are_its_ids(tmp_path):
    for largest in (900, 2**64 - 1):
        (tmp_path / "edges.txt").write_text(f"101 102\n102 {largest}\n7 101\n")
        graph = Graph(tmp_path / "edges.txt")
        assert graph.nodes.tolist() == [7, 101, 102, largest]
        assert graph.shortest_path(np.array([101], np.int8), largest) == [101, 102, largest]
        assert graph.reach(graph.nodes[2:]).reached == 2
        for absent in (100, -1, 2**64, "101", 101.0, np.array([7, 100, 102])):
            with pytest.raises(lockstep.InputError, match="G003"):
                graph.reach(absent)


def test_public_files(shared):
    rows = list(csv.DictReader((shared / "graphs/index.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) > 5
    for row in rows:
        graph = Graph(shared / "graphs" / row["file"])
        seeds = [row[f"source{n}"] for n in "123"]
        batch = graph.count_batch(seeds if graph.nodes.dtype == object else map(int, seeds))
        assert graph.node_count == int(row["nodes"])
        assert batch.reached.tolist() == [int(row[f"reachable{n}"]) for n in "123"], row["file"]


def test_batches_join(calls):
    queries = ["main", ["init", "parse"], [], "alloc"]
    for method in (calls.reach_batch, calls.count_batch):
        parts = pickle.loads(pickle.dumps([method(queries[:1]), method([]), method(queries[1:])]))
        assert lockstep.BatchReach.concatenate(parts) == method(queries)
        assert method(queries).reached.tolist() == [4, 3, 0, 1]
    with pytest.raises(lockstep.InputError, match="Y005"):
        lockstep.BatchReach.concatenate([calls.reach_batch(queries), calls.count_batch(queries)])


@pytest.mark.parametrize(("meet", "at_join"), [("union", [0, 1, 34]), ("intersection", [34])])
def test_dataflow_through_a_diamond(device, meet, at_join):
    gen, kill = np.zeros((2, 4, 35), bool)
    gen[0, [0, 34]] = gen[1, 1] = kill[1, 0] = True
    before, after = Graph.from_edges([0, 0, 1, 2], [1, 2, 3, 3], device=device).dataflow(gen, kill, meet=meet)
    assert np.flatnonzero(before[3]).tolist() == at_join
    assert_array_equal(after, gen | (before & ~kill))


def test_graphs_without_nodes_or_edges():
    for graph in (Graph.from_edges([], []), Graph(nx.Graph()), Graph(scipy.sparse.csr_array((3, 3)))):
        graph = pickle.loads(pickle.dumps(graph))
        assert graph.components().tolist() == list(range(graph.node_count))
        assert graph.reach([]).nodes.size == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda g: g.reach("Main"), "no node 'Main'"),
        (lambda g: g.reach("main", labels="inline"), "no label 'inline'"),
        (lambda g: g.reach("main", max_hops=-1), "`max_hops`"),
        (lambda g: g.reach("main", max_hop=1), "no option 'max_hop'"),
        (lambda g: g.reach_batch("main"), "no list of queries"),
        (lambda g: g.count_batch(["main"]).mask(0), "only counted"),
        (lambda g: g.dataflow([[True]], [[True]]), "shape"),
        (lambda g: Graph.from_edges([0], [1]).reach(0, labels=1), "no label 1"),
        (lambda g: Graph.from_edges(np.array([0, -1]), [1, 2]), "cannot hold -1"),
        (lambda g: Graph.from_edges([2**47], [1]), "sparse_ids=True"),
        (lambda g: Graph.from_edges([-1], [2**63], sparse_ids=True), "negative"),
        (lambda g: Graph.from_edges([1.5], [1], sparse_ids=True), "1.5"),
        (lambda g: Graph.from_file("absent.csv", separator="ab"), "`separator`"),
        (lambda g: Graph.from_edges(np.array([0.0]), [1]), "takes integers"),
        (lambda g: Graph.from_edges([0, 1], [1]), "2 sources and 1 targets"),
        (lambda g: Graph.from_edges([0], [5], node_count=3), "G001"),
        (lambda g: Graph.from_edges([0], [2**32 - 1]), "G002"),
        (lambda g: Graph(scipy.sparse.csr_array((2, 3))), r"\(2, 3\)"),
        (lambda g: Graph.from_edges(["a", None], ["b", "c"]), "None"),
        (lambda g: Graph.from_edges(["a"], [1]), "all ends strings"),
        (lambda g: Graph.from_edges(["a"], ["b"], node_count=2), "`node_count`"),
        (lambda g: Graph.from_networkx([]), "no NetworkX graph"),
        (lambda g: Graph.from_networkx(nx.path_graph(2), label="typo"), "attribute 'typo'"),
        (lambda g: Graph(nx.grid_2d_graph(2, 2)).reach((5, 5)), r"no node \(5, 5\)"),
        (lambda g: Graph.from_edges([0], [1], labels=[[1]]), "`labels`"),
        (lambda g: g.reach("main", labels=5), "mind the type"),
        (lambda g: Graph(np.eye(3)), "from_edges"),
        (lambda g: Graph("absent.csv"), "absent.csv"),
        (lambda g: Graph.from_file("a\0b"), "no path"),
    ],
)
def test_bad_arguments(calls, call, words):
    with pytest.raises(lockstep.InputError, match=words):
        call(calls)
