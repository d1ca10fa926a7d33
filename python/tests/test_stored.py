"""Pickles as a release wrote them. Add a file for a new version, and replace none."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import lockstep


@pytest.fixture(scope="module")
def kept() -> dict[str, Any]:
    return pickle.loads((Path(__file__).parents[2] / "tests/stored/objects-1.pickle").read_bytes())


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
