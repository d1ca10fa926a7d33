"""Components, orders, dominators and weighted paths against NetworkX and SciPy; saving and building."""

import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from scipy.sparse import csgraph

import lockstep
from lockstep import Graph


def random_digraph(seed: int, edges: int = 110) -> nx.DiGraph:
    """Its names are in no order."""
    made = nx.gnm_random_graph(70, edges, seed, directed=True)
    random = np.random.default_rng(seed)
    nx.set_edge_attributes(made, {edge: random.random() for edge in made.edges}, "weight")
    return nx.relabel_nodes(made, {node: f"n{node * 37 % 70}" for node in made})


def rows_of(graph: Graph) -> list[tuple]:
    return list(zip(*(column.tolist() for column in graph.edges() if column is not None), strict=True))


@pytest.mark.parametrize("backward", [False, True])
def test_analyses_agree_with_networkx(device, backward):
    source = random_digraph(1)
    graph = Graph(source, device=device)
    followed = source.reverse() if backward else source
    ids, position = graph.nodes, {node: at for at, node in enumerate(source)}

    components = list(nx.strongly_connected_components(source))
    first = {node: min(members, key=position.get) for members in components for node in members}
    assert ids[graph.components(strong=True, backward=backward)].tolist() == [first[node] for node in source]

    condensed = graph.condensation(backward=backward)
    expected = nx.DiGraph((first[a], first[b]) for a, b in followed.edges if first[a] != first[b])
    expected.add_nodes_from(first.values())
    assert sorted(rows_of(condensed)) == sorted(expected.edges)
    levels = [sorted(level, key=position.get) for level in nx.topological_generations(expected)]
    assert condensed.nodes[condensed.topological_order()].tolist() == [
        node for level in levels for node in level
    ]

    root = next(iter(max(components, key=len)))
    found = graph.dominators(root, backward=backward)
    reached = found != lockstep.UNREACHED
    assert dict(zip(ids[reached], ids[found[reached]], strict=True)) == nx.immediate_dominators(
        followed, root
    ) | {root: root}

    costs, paths = nx.single_source_dijkstra(followed, root)
    assert graph.distances(root, weighted=True, backward=backward).tolist() == [
        costs.get(node, np.inf) for node in source
    ]
    for node in list(source)[:12]:
        assert graph.shortest_path(root, node, weighted=True, backward=backward) == paths.get(node)


@pytest.mark.parametrize(
    "name", ["rome99.gr", "foodweb-baydry.konect", "lesmis.graph", "flights-airport.csv"]
)
def test_the_weights_of_public_files_give_scipys_distances(shared, name):
    graph = Graph.from_file(shared / "graphs" / name, weights=True)
    sources, targets, _, weights = graph.edges()
    position = {node: at for at, node in enumerate(graph.nodes.tolist())}
    cheapest = np.full((graph.node_count,) * 2, np.inf)
    np.minimum.at(
        cheapest, tuple([position[end] for end in ends.tolist()] for ends in (sources, targets)), weights
    )
    matrix = csgraph.csgraph_from_dense(cheapest, null_value=np.inf)
    expected = csgraph.dijkstra(matrix, directed=name != "lesmis.graph", indices=0)
    assert_array_equal(graph.distances(graph.nodes[0], weighted=True), expected)


def test_the_distances_of_a_large_graph_outlive_it():
    nodes = 600_000
    weights = np.random.default_rng(1).random(nodes - 2)
    distances = Graph.from_edges(
        np.arange(nodes - 2), np.arange(1, nodes - 1), node_count=nodes, weights=weights
    ).distances(0, weighted=True)
    assert_array_equal(distances, np.r_[0, np.cumsum(weights), np.inf])


def test_a_cycle_is_shown_by_its_ids():
    graph = Graph.from_edges(["a", "b", "c", "d"], ["b", "c", "d", "b"], labels=["x", "x", "x", "back"])
    with pytest.raises(lockstep.InputError, match="'b' -> 'c' -> 'd' -> 'b'") as caught:
        graph.topological_order()
    assert caught.value.code == "G006" and graph.find_cycle(backward=True) == ["b", "d", "c"]
    assert (
        graph.topological_order(labels="x").tolist() == [0, 1, 2, 3] and graph.find_cycle(avoid="c") is None
    )
    with pytest.raises(TypeError, match="max_hops"):
        graph.topological_order(max_hops=2)


def test_only_a_weighted_search_minds_a_bad_weight():
    faults = {
        "from 0 to 1 has the weight -2": Graph(scipy.sparse.csr_array([[0, -2], [0, 0]])),
        "from 0 to 'b' has no weight": Graph(nx.DiGraph([(0, "a", {"weight": 1}), (0, "b")])),
        "from 0 to 1 has no weight": Graph.from_edges([0], [1], weights=[None]),
        "edges have no weights": Graph.from_edges([0], [1]),
    }
    for message, graph in faults.items():
        assert graph.reach(0).hops == 1
        with pytest.raises(lockstep.InputError, match=message):
            graph.distances(0, weighted=True)
    with pytest.raises(lockstep.InputError, match="max_hops"):
        graph.distances(0, weighted=True, max_hops=1)
    with pytest.raises(TypeError, match="takes numbers"):
        Graph.from_edges([0], [1], weights=["1.5"])
    with pytest.raises(lockstep.InputError, match="1 sources and 2 weights"):
        Graph.from_edges([0], [1], weights=[1, 2])


def test_edges_come_back_as_they_were_given():
    rows = [(0, 0, "x", 1.0), (0, 0, "y", 2.0), (0, 2, "x", 3.0), (1, 1, "y", 4.0), (1, 2, "x", 5.0)]
    sources, targets, labels, weights = zip(*rows, strict=True)
    for undirected in (False, True):
        graph = Graph.from_edges(sources, targets, labels=labels, weights=weights, undirected=undirected)
        assert rows_of(graph) == rows_of(pickle.loads(pickle.dumps(graph))) == rows
    assert Graph.from_edges([], []).edges().sources.size == 0


@pytest.mark.parametrize("ids", [["b", "é", "a"], [0, 1, 2], [2**64 - 1, 7, 9], [1, 2, 3]])
def test_a_saved_graph_keeps_its_order_labels_and_weights(tmp_path, ids):
    source = nx.DiGraph(
        [(ids[0], ids[1], {"kind": 5, "weight": 0.1}), (ids[1], ids[2], {"kind": 3, "weight": 2})]
    )
    graph = Graph.from_networkx(source, label="kind")
    graph.save(tmp_path / "saved")
    opened = Graph(tmp_path / "saved")
    assert opened.nodes.tolist() == ids and rows_of(opened) == rows_of(graph)
    assert opened.distances(ids[1], weighted=True, labels=3).tolist() == [np.inf, 0, 2]


def test_saving_refuses_other_ids_and_files_and_keeps_a_graph_private(tmp_path):
    for ids in ([(0, 0), (0, 1)], [-1, 2], ["a", 1]):
        with pytest.raises(lockstep.InputError, match="cannot be saved"):
            Graph(nx.DiGraph([ids])).save(tmp_path / "saved")
    text = tmp_path / "private.txt"
    text.write_text("1 2\n2 3\n")
    text.chmod(0o600)
    with pytest.raises(lockstep.InputError, match="no saved graph"):
        Graph(text).save(text)
    Graph(text).condensation().save(tmp_path / "saved")
    assert (tmp_path / "saved").stat().st_mode & 0o777 == 0o600


def test_graphml_from_networkx_and_dot_with_labels_for_names(tmp_path):
    source = random_digraph(2)
    nx.write_graphml(source, tmp_path / "g.graphml")
    assert sorted(rows_of(Graph.from_file(tmp_path / "g.graphml", weights=True))) == sorted(
        source.edges(data="weight")
    )
    (tmp_path / "g.dot").write_text("digraph { n0 [label=main]; n1 [label=sys_exit]; n0 -> n1 [len=3] }")
    graph = Graph.from_file(tmp_path / "g.dot", names="label", weights="len")
    assert rows_of(graph) == [("main", "sys_exit", 3)] and graph.reach("sys_*", backward=True).reached == 2


@pytest.mark.parametrize("name", ["cuda", "vulkan"])
def test_a_graph_is_built_from_resident_arrays(name):
    if not any(info.available and info.name.startswith(name) for info in lockstep.devices()):
        pytest.skip(f"there is no {name} device")
    home = lockstep.Device(name)
    random = np.random.default_rng(4)
    sources, targets, labels = random.integers(30, size=(3, 100))
    weights = random.random(100, np.float32)
    ends = home.upload(sources), home.upload(targets.astype(np.int32))
    for given in (labels, home.upload(labels)):
        built = Graph.from_edges(*ends, labels=given, weights=home.upload(weights))
        expected = Graph.from_edges(sources, targets, labels=labels, weights=weights)
        assert built.device is home and "resident" in repr(built) and built.node_count == expected.node_count
        assert_array_equal(
            *(graph.distances(0, weighted=True, labels=labels[:20]) for graph in (built, expected))
        )
        assert rows_of(built) == rows_of(built.to("auto")) == rows_of(expected)
    with pytest.raises(lockstep.InputError, match="not below 5"):
        Graph.from_edges(*ends, node_count=5)


@pytest.mark.parametrize("word", [np.uint32, np.uint64])
@pytest.mark.parametrize("meet", ["union", "intersection"])
def test_packed_facts_flow_as_booleans_do(word, meet):
    graph = Graph(random_digraph(3, 200))
    gen, kill = np.random.default_rng(5).random((2, 70, 128)) < 0.1

    def packed(facts):
        return np.packbits(facts, axis=1, bitorder="little").view(word)

    expected = graph.dataflow(gen, kill, meet=meet, entries="n0")
    assert expected.before.any()
    for got, facts in zip(
        graph.dataflow(packed(gen), packed(kill), meet=meet, entries="n0"), expected, strict=True
    ):
        assert_array_equal(got, packed(facts), strict=True)
    one_word = graph.dataflow(packed(gen)[:, 0], packed(kill)[:, 0], meet=meet, entries="n0")
    assert_array_equal(one_word.after, packed(expected.after)[:, 0], strict=True)
