"""Datalog from Python."""

import pickle
import signal
from pathlib import Path

import numpy as np
import pytest

import lockstep

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/datalog"
CLOSURE = """
.decl edge, path(source: number, target: number)
path(x, y) :- edge(x, y).
path(x, z) :- path(x, y), edge(y, z).
.output path
"""
PATHS = [[-1, 2], [-1, 3], [2, 3]]
MIXED = """
.type Pair = [name: symbol, n: unsigned]
.decl item(name: symbol, weight: float) .decl tagged(tag: Pair, name: symbol, weight: float) .decl any()
tagged([name, 1], name, 2 * weight) :- item(name, weight), any().
"""


@pytest.fixture(scope="module")
def closure() -> lockstep.Datalog:
    return lockstep.datalog(CLOSURE)


@pytest.mark.parametrize(
    "edges",
    [
        [(2, 3), (-1, 2)],
        {(2.0, 3), (-1, np.int8(2))},
        zip([2, -1], [3, 2], strict=True),
        np.array([[2, 3], [-1, 2]], np.int16),
        np.array([[2, -1], [3, 2]], np.float64).T,
        np.array([(3, 2), (2, -1)], [("target", "u1"), ("source", "i8")]),
        {"target": [3, 2], "source": np.array([2, -1])},
        {"a": [2, -1], "b": [3, 2]},
    ],
    ids=lambda edges: type(edges).__name__,
)
def test_facts_come_from_lists_arrays_and_dicts(closure: lockstep.Datalog, edges: object) -> None:
    paths = closure(edge=edges)["path"]
    assert paths.dtype == np.int32 and paths.tolist() == PATHS


@pytest.mark.parametrize(
    ("library", "maker"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
def test_facts_come_from_data_frames(library: str, maker: str) -> None:
    make = getattr(pytest.importorskip(library), maker)
    program = lockstep.datalog(MIXED)
    model = program(item=make({"weight": [0.5, 2], "name": ["é", "a"], "unused": [0, 0]}), any=True)
    assert model["tagged"].tolist() == [["[é, 1]", "é", 1.0], ["[a, 1]", "a", 4.0]]
    with pytest.raises(lockstep.InputError, match=r"row 1 of `item`|missing values"):
        program(item=make({"name": ["a", None], "weight": [1.0, 2.0]}))


def test_results_as_columns_and_frames() -> None:
    program = lockstep.datalog(MIXED, bits=64)
    model = program({"item": [("a", 0.1)], "any": [()]})
    assert {name: column.dtype.kind for name, column in model.columns("tagged").items()} == {
        "tag": "O",
        "name": "O",
        "weight": "f",
    }
    assert model["any"].shape == (1, 0) and program()["tagged"].shape == (0, 3)
    pytest.importorskip("pandas")
    assert model.frame("tagged").to_dict("records") == [{"tag": "[a, 1]", "name": "a", "weight": 0.2}]


def test_results_stay_on_the_device_and_feed_another_run(device: str) -> None:
    program = lockstep.datalog(CLOSURE, device=device)
    paths = program(edge=[(2, 3), (-1, 2)]).buffer("path")
    assert paths.shape == (3, 2) and paths.device is lockstep.Device(device)
    assert program(edge=paths)["edge"].tolist() == PATHS
    assert lockstep.datalog(CLOSURE, device=device, bits=64)(edge=paths)["path"].tolist() == PATHS


def test_tensors(device: str) -> None:
    torch = pytest.importorskip("torch")
    where = device if device.startswith("cuda") else "cpu"
    for dtype in (torch.int32, torch.int64):
        model = lockstep.datalog(CLOSURE)(edge=torch.tensor([[2, 3], [-1, 2]], dtype=dtype, device=where))
        paths = torch.from_dlpack(model.buffer("path"))
        assert paths.tolist() == PATHS and paths.device == torch.device(where)


def test_files_proofs_and_profiles(tmp_path: Path) -> None:
    model = lockstep.datalog(EXAMPLES / "taint.dl")(EXAMPLES / "facts", flow=[("cookie", "page")])
    assert model["leak"].tolist() == [["request", "query", 4], ["cookie", "page", 1]]
    assert '    flow("cookie", "page")  is a fact\n' in model.explain('leak("cookie", "page", 1)')
    assert [rule.tuples for rule in model.profile() if rule.relation == "leak"] == [2]
    (path,) = model.write(tmp_path / "out")
    assert Path(path).read_text() == "request\tquery\t4\ncookie\tpage\t1\n"


def test_macros_and_warnings() -> None:
    program = lockstep.datalog('.decl r(x: number) r(N). r(to_number("x")). .output r', macros={"N": 7})
    with pytest.warns(UserWarning, match="`x` is no number"):
        assert program()["r"].tolist() == [[7]]


@pytest.mark.parametrize(
    ("facts", "code"),
    [
        ({"edges": [(1, 2)]}, "A002"),
        ({"edge": [(1, 2, 3)]}, "A004"),
        ({"edge": np.zeros((2, 3), int)}, "A004"),
        ({"edge": {"target": [1], "other": [2]}}, "A004"),
        ({"edge": [(1, "2")]}, "A011"),
        ({"edge": [(1, 2**70)]}, "A011"),
        ({"edge": np.array([[1, 2**31]])}, "A011"),
        ({"edge": np.array([[1, np.nan]])}, "A011"),
        ({"edge": "edge.facts"}, "A011"),
    ],
)
def test_bad_facts(closure: lockstep.Datalog, facts: dict[str, object], code: str) -> None:
    with pytest.raises(lockstep.InputError) as caught:
        closure(facts)
    assert caught.value.code == code


def test_bad_programs_and_pickles(closure: lockstep.Datalog) -> None:
    with pytest.raises(lockstep.InputError) as caught:
        lockstep.datalog(".decl r(x: number)\nr(x).")
    assert (caught.value.code, caught.value.line, caught.value.column) == ("A006", 2, 3)
    with pytest.raises(lockstep.ArgumentTypeError, match="pickle its source"):
        pickle.dumps(closure)


def test_a_signal_ends_an_endless_run() -> None:
    program = lockstep.datalog(".decl n(x: number) .decl go() n(0). n(x + 1) :- n(x), go(). .output n")
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            program(go=True)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert program().size("n") == 1


def test_warns_of_a_result_file_that_cannot_be_read_again(tmp_path):
    model = lockstep.datalog(".decl r(s: symbol) .output r")(r=["a\tb"])
    with pytest.warns(UserWarning, match="rfc4180=true"):
        model.write(tmp_path)


def test_takes_empty_frames_and_rows_by_name():
    pd = pytest.importorskip("pandas")
    program = lockstep.datalog(".decl e(a: number, b: number) .output e")
    assert program(e=pd.DataFrame([])).size("e") == 0
    model = program(e=[{"b": 2, "a": 1}])
    assert model["e"].tolist() == [[1, 2]]
    assert list(model) == ["e"]
    with pytest.raises(lockstep.InputError, match="name each column"):
        program(e={1: [2, 3], 2: [4, 5]})
    with pytest.raises(TypeError, match="pass a dict"):
        lockstep.datalog("", macros="K=3")
