"""Pickles as a release wrote them. Add a file for a new version, and replace none."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import lockstep


def stored(name: str) -> Any:
    return pickle.loads((Path(__file__).parents[2] / f"tests/stored/{name}.pickle").read_bytes())


@pytest.fixture(scope="module")
def kept() -> dict[str, Any]:
    return stored("objects-1")


def test_kernels_run_with_their_grids(kept: dict[str, Any]) -> None:
    assert kept["kernel"](np.uint32([3, 4, 5]))["b"].tolist() == [9, 16, 0]
    assert kept["vyre"]()["o"].tolist() == [7, 7, 7, 7]
    assert kept["kernel"].device is kept["device"] is lockstep.Device("reference")


def test_graphs_and_searches_keep_their_ids(kept: dict[str, Any]) -> None:
    graph = kept["graph"]
    assert list(graph.reach("a", labels="x")) == ["a", "b"]
    assert list(kept["reach"]) == ["b", "c"] and kept["reach"] == graph.reach("b")
    assert kept["batch"].reached.tolist() == [3, 1] and kept["batch"] == graph.reach_batch(["a", "c"])
    assert list(kept["undirected"].reach(2)) == [1, 2]


def test_a_matcher_keeps_its_flags(kept: dict[str, Any]) -> None:
    assert kept["matcher"].scan(b"A.B axb 12", "counts").tolist() == [1, 2]


def test_a_partial_sum_is_still_exact(kept: dict[str, Any]) -> None:
    assert (kept["sum"] + lockstep.partial_sum(np.float32([-1e30]))).result() == 1


def test_reports_and_errors_keep_their_fields(kept: dict[str, Any]) -> None:
    finding = kept["check"].findings[0]
    assert (finding.kind, finding.array, finding.site.line, kept["check"].passed) == ("race", "r", 1, False)
    assert lockstep.ConformReport.merge([kept["conform"]]).passed
    error = kept["error"]
    assert isinstance(error, lockstep.InputError) and error.code in str(error) and error.line == 1


# The pickle of kernels names these two, and this module.
@lockstep.kernel
def list_close(cells, position, found):
    for j in cells.near(position):
        found.append(j)


@dataclass
class Scaler:
    factor: int

    @lockstep.kernel
    def scale(self, x):
        for i in lockstep.prange(len(x)):
            x[i] *= self.factor


def test_python_kernels_keep_their_functions_devices_and_instances() -> None:
    kernels, x = stored("python-kernel-1"), np.int32([1, 2])
    assert kernels["function"].python is list_close.python and kernels["function"].device.name == "reference"
    kernels["method"](x)
    assert x.tolist() == [3, 6]


def test_lists_keep_their_items_and_still_grow() -> None:
    lists = stored("list-1")
    lists["rows"].append((5, 6))
    assert lists["rows"].dtype == np.int16 and lists["rows"].numpy().tolist() == [[1, 2], [3, 4], [5, 6]]
    assert lists["records"].dtype.names == ("id", "weight") and lists["records"][0].tolist() == (7, 0.5)
    assert lists["empty"].shape == (0, 2, 3) and lists["empty"].dtype == np.float32


def test_a_random_stream_goes_on_from_within_a_block() -> None:
    random, fresh = stored("random-1"), lockstep.Random(2**63 + 5, 7)
    assert [random.bits() for _ in range(8)] == [fresh.bits() for _ in range(9)][1:]


def test_a_neighbour_grid_finds_the_same_points() -> None:
    """Its radius is 1, and its points are (0, 0), (2.5, 0.5), (0.5, 0), (0.5, 2.5) and (-0.5, -0.5)."""
    cells = stored("neighbour-grid-1")
    for position, expected in [((0.1, 0.1), [4, 0, 2]), ((2.4, 0.4), [4, 1])]:
        found = lockstep.List(np.int32)
        list_close(cells, np.float32(position), found)
        assert list(found) == expected == list(cells.near(np.float32(position)))


@pytest.mark.parametrize("name", ["python-kernel-1", "list-1", "random-1", "neighbour-grid-1"])
def test_a_later_version_is_refused(name: str) -> None:
    found = stored(name)
    item = next(iter(found.values())) if isinstance(found, dict) else found
    version, saved = item.__getstate__()
    with pytest.raises(lockstep.InputError, match=f"pickled in version {version + 1}"):
        item.__setstate__((version + 1, saved))
