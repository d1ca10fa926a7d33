"""Arrays with axes, records, checked indices and printing, from Python and from the command."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lockstep

DOUBLE = """kernel double(a: in STRIDED i32[,], b: out i32[len(a, 0), len(a, 1)], odd: out bool[len(a, 0)])
    over(i < len(a, 0), j < len(a, 1)) {
  b[i, j] = 2 * a[i, j];
  if j == 0 { odd[i] = a[i, j] % 2 == 1; }
}"""
BODIES = """struct Inner { flags: vec<bool, 2>, id: i64 }
struct Body { charge: f32, mass: f64, at: vec<f32, 2>, inner: Inner }
kernel step(bodies: inout PACKED Body[], at: out vec<f32, 2>[len(bodies)]) over(i < len(bodies)) {
  bodies[i].mass *= 2;
  bodies[i].inner = Inner(flags: !bodies[i].inner.flags, id: bodies[i].inner.id - 1);
  at[i] = bodies[i].at * bodies[i].charge;
}"""
GRID = np.arange(24, dtype=np.int32).reshape(4, 6) // 2


def bodies(align: bool) -> Any:
    inner = np.dtype([("flags", "?", 2), ("id", "i8")], align=align)
    dtype = np.dtype([("charge", "f4"), ("mass", "f8"), ("at", "f4", 2), ("inner", inner)], align=align)
    return np.array([(2, 0.1 * i, (i, 1), ((i == 1, True), i << 40)) for i in range(4)], dtype)


def stepped(before: Any) -> Any:
    after = before.copy()
    after["mass"] *= 2
    after["inner"]["flags"] ^= True
    after["inner"]["id"] -= 1
    return after


@pytest.mark.parametrize("strided", ["", "strided"])
def test_results_keep_their_shape_for_any_strides(device: str, strided: str) -> None:
    double = pickle.loads(pickle.dumps(lockstep.compile(DOUBLE.replace("STRIDED", strided), device)))
    for a in (
        GRID,
        GRID.T,
        GRID[1::2, 1:4],
        GRID[::-1],
        GRID[:0],
        np.broadcast_to(GRID[1], (3, 6)),
        GRID.astype(">i4"),
    ):
        results = double(a)
        assert_array_equal(results["b"], (2 * a).astype(np.int32), strict=True)
        assert_array_equal(results["odd"], a[:, 0] % 2 == 1, strict=True)
    storage = np.zeros((6, 4), np.int32)
    double(GRID.tolist(), b=storage.T)
    assert_array_equal(storage.T, 2 * GRID)


def test_resident_results_keep_their_shape(device: str) -> None:
    double = lockstep.compile(DOUBLE.replace("STRIDED", ""), device)
    b = double(double(double.device.upload(GRID).reshape(GRID.shape))["b"])["b"]
    assert b.shape == (4, 6) and len(b) == 4
    assert_array_equal(b[1:3].numpy(), 4 * GRID[1:3], strict=True)
    assert_array_equal(np.from_dlpack(b, device="cpu"), 4 * GRID, strict=True)
    assert lockstep.sum(b) == 4 * GRID.sum()


@pytest.mark.parametrize("align", [True, False])
def test_records_have_numpys_layout(device: str, align: bool) -> None:
    step = lockstep.compile(BODIES.replace("PACKED", "" if align else "packed"), device)
    given = bodies(align)
    assert step.parameters[0].dtype == given.dtype
    results = step(given)
    assert_array_equal(results["bodies"], stepped(given), strict=True)
    assert_array_equal(results["at"], 2 * given["at"], strict=True)
    step(lockstep.into(given[::2]))
    assert_array_equal(given[::2], stepped(bodies(align))[::2])
    assert_array_equal(given[1::2], bodies(align)[1::2])
    with pytest.raises(lockstep.ArgumentTypeError, match="packed"):
        step(bodies(not align))


@pytest.mark.parametrize("align", [True, False])
def test_a_buffer_holds_records(device: str, align: bool) -> None:
    step = lockstep.compile(BODIES.replace("PACKED", "" if align else "packed"), device)
    given = bodies(align)
    buffer = step.device.upload(given)
    assert (buffer.dtype, buffer.shape) == (given.dtype, (4,))
    assert_array_equal(step(buffer[1:])["at"].numpy(), 2 * given["at"][1:], strict=True)
    assert_array_equal(buffer.numpy(), np.concatenate([given[:1], stepped(given)[1:]]))
    buffer.write(given[::-1])
    for copier in (step.device, lockstep.Device("reference")):
        assert_array_equal(np.asarray(copier.upload(buffer)), given[::-1], strict=True)
    assert_array_equal(step.device.zeros(2, given.dtype).numpy(), np.zeros(2, given.dtype), strict=True)
    assert step(step.device.upload(given[:0]))["bodies"].numpy().shape == (0,)

    with pytest.raises(lockstep.ArgumentTypeError, match="packed"):
        step(step.device.upload(bodies(not align)))
    with pytest.raises(lockstep.ArgumentTypeError, match="records"):
        buffer.write(bodies(not align))


def test_a_buffer_of_records_passes_only_for_records(device: str) -> None:
    make = lockstep.compile(
        """struct Pair { a: u32, b: u32 }
        kernel make(n: in u32[], pairs: out Pair[len(n)])
            over(i < len(n)) { pairs[i] = Pair(a: n[i], b: i); }""",
        device,
    )
    pairs = make(make.device.upload([7, 8], np.uint32))["pairs"]
    assert pairs.numpy().tolist() == [(7, 0), (8, 1)]
    assert pairs.view(np.uint32).numpy().tolist() == [7, 0, 8, 1]
    flat = lockstep.compile("kernel flat(a: inout u64[]) { a[gid.x] = 1; }", device)
    for refuse in (flat, lockstep.sum):
        with pytest.raises(lockstep.ArgumentTypeError, match="records"):
            refuse(pairs)
    with pytest.raises(BufferError, match="records"):
        np.from_dlpack(pairs)
    with pytest.raises(lockstep.ArgumentTypeError, match="numbers or booleans"):
        make.device.upload(np.zeros(1, [("a", object)]))


def test_a_record_parameter_takes_a_dict_or_an_object(device: str) -> None:
    kernel = lockstep.compile(
        """struct Line { xs: in u32[], by: vec<u32, 2> }
        kernel k(line: Line, n: u32, ys: out u32[n]) over(i < n) {
          ys[i] = line.xs[i] * line.by.x + line.by.y;
        }""",
        device,
    )
    fields = {"by": (10, 3), "xs": np.uint32([1, 2])}
    for line in (fields, SimpleNamespace(**fields)):
        assert kernel(2, line=line)["ys"].tolist() == [13, 23]
    assert lockstep.check(kernel, line=fields, n=2).passed
    for wrong in ({"xs": [1]}, {**fields, "more": 1}, {**fields, "by": (1, 2, 3)}, 5):
        with pytest.raises(lockstep.ArgumentTypeError, match="'line"):
            kernel(2, line=wrong)


def test_a_wrong_shape_is_refused() -> None:
    double = lockstep.compile(DOUBLE.replace("STRIDED", ""))
    for call in (
        lambda: double(GRID.ravel()),
        lambda: double(double.device.upload(GRID)),
        lambda: double(GRID, b=np.zeros((6, 4), np.int32)),
        lambda: double.device.upload(GRID).reshape((5, 5)),
    ):
        with pytest.raises(lockstep.InputError, match="R014"):
            call()


def test_failures_are_pythons_own_errors_after_the_lines(
    device: str, capsys: pytest.CaptureFixture[str]
) -> None:
    kernel = lockstep.compile(
        'kernel k(a: in u32[], n: u32) over(i < n) {\n print("a is {}", a[i]);\n assert(a[i] > 0); }', device
    )
    with pytest.raises(IndexError, match="where i = 2") as raised:
        kernel(np.uint32([7, 8]), 5)
    assert isinstance(raised.value, lockstep.BadIndexError) and raised.value.line == 2
    assert capsys.readouterr().out == "a is 7\na is 8\n"
    with pytest.raises(AssertionError, match=r"`a\[i\] > 0` failed, where i = 1"):
        kernel([1, 0, 0], 3)
    assert [found.kind for found in lockstep.check(kernel, a=[1], n=2).findings] == ["trap"]


def command(folder: Path, source: str, *words: str) -> subprocess.CompletedProcess[str]:
    (folder / "k.lk").write_text(source)
    line = [sys.executable, "-m", "lockstep", words[0], str(folder / "k.lk"), *words[1:]]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def test_the_command_keeps_shapes_in_files_and_text(tmp_path: Path) -> None:
    source = DOUBLE.replace("STRIDED", "")
    np.save(tmp_path / "a.npy", GRID.T)
    done = command(tmp_path, source, "run", f"a=@{tmp_path}/a.npy", "--out", str(tmp_path), "--verify")
    assert "b.npy: i32[6, 4]" in done.stdout, done.stderr
    assert_array_equal(np.load(tmp_path / "b.npy"), 2 * GRID.T, strict=True)
    assert_array_equal(np.load(tmp_path / "odd.npy"), GRID[0] % 2 == 1, strict=True)
    listed = ("a=1,2,4,5", "--shape", "a=2,2")
    assert command(tmp_path, source, "run", *listed).stdout == "b = [[2, 4], [8, 10]]\nodd = [true, false]\n"
    assert command(tmp_path, source, "check", *listed).returncode == 0
    assert "`--shape a=N,M`" in command(tmp_path, source, "run", "a=1,2").stderr


@pytest.mark.parametrize("align", [True, False])
def test_the_command_reads_and_writes_records(tmp_path: Path, align: bool) -> None:
    source = BODIES.replace("PACKED", "" if align else "packed")
    given = f"bodies=@{tmp_path}/given.npy"
    np.save(tmp_path / "given.npy", bodies(align))
    assert command(tmp_path, source, "run", given, "--out", str(tmp_path)).stderr == ""
    assert_array_equal(np.load(tmp_path / "bodies.npy"), stepped(bodies(align)), strict=True)
    assert np.load(tmp_path / "at.npy").shape == (4, 2)
    first = json.loads(command(tmp_path, source, "run", given, "--json").stdout)["outputs"]["bodies"][0]
    assert first == {"charge": 2, "mass": 0, "at": [0, 1], "inner": {"flags": [True, False], "id": -1}}
    np.save(tmp_path / "given.npy", bodies(not align))
    refusal = command(tmp_path, source, "run", given).stderr
    has, needs = (4, 8) if align else (8, 4)
    assert (
        f"F007: in the value of `bodies`: the array's records have `mass` at byte {has}, "
        f"but it is needed at byte {needs}\n" in refusal
    )
    assert "`packed`" in refusal
    np.save(tmp_path / "given.npy", GRID)
    assert "the array holds i32" in command(tmp_path, source, "run", given).stderr


INNER = [("flag", "?"), ("id", "i8")]


@pytest.mark.parametrize(
    ("fields", "difference"),
    [
        ([("at", "f8", 2), ("inner", INNER), ("last", "u4")], r"have .at. as .* of the shape \(2,\), but"),
        ([("at", "f4", 3), ("inner", INNER), ("last", "u4")], r"have .at. as .* of the shape \(3,\), but"),
        ([("at", "f4", 2), ("inner", INNER[::-1]), ("last", "u4")], "field .inner.id. where .inner.flag. is"),
        ([("at", "f4", 2), ("inner", INNER)], "lack the field .last."),
        ([("at", "f4", 2), ("inner", INNER), ("last", "u4"), ("more", "u1")], "surplus field .more."),
        ([("at", "f4", 2), ("inner", INNER), ("last", "u4")], "have .inner.id. at byte 9, but .* at byte 16"),
    ],
)
def test_wrong_records_are_told_the_first_field_that_differs(
    tmp_path: Path, fields: list[Any], difference: str
) -> None:
    source = """struct Inner { flag: bool, id: i64 }
    struct Item { at: vec<f32, 2>, inner: Inner, last: u32 }
    kernel k(items: inout Item[]) over(i < len(items)) { items[i].last = i; }"""
    items = np.zeros(2, fields)
    with pytest.raises(lockstep.InputError, match=difference):
        lockstep.compile(source)(items)
    np.save(tmp_path / "items.npy", items)
    assert re.search(difference, command(tmp_path, source, "run", f"items=@{tmp_path}/items.npy").stderr)


@pytest.mark.parametrize(
    ("axes", "shape", "fix"),
    [("", (3, 60), "transpose"), (",", (3, 4, 5), "moveaxis"), ("", (6, 2), "reshape")],
)
def test_vectors_along_the_first_axis_are_not_told_to_reshape(
    tmp_path: Path, axes: str, shape: tuple[int, ...], fix: str
) -> None:
    source = f"kernel k(x: in vec<f64, 3>[{axes}], n: out u32[1]) threads(1) {{ n[0] = len(x, 0); }}"
    with pytest.raises(lockstep.InputError, match=f"(?s)R014.*{fix}"):
        lockstep.compile(source)(np.zeros(shape))
    np.save(tmp_path / "x.npy", np.zeros(shape))
    assert fix in command(tmp_path, source, "run", f"x=@{tmp_path}/x.npy").stderr


def test_the_command_prints_once_and_to_standard_error(tmp_path: Path) -> None:
    source = "kernel k(n: u32, r: out u32[2]) over(i < n) { print(i); r[i] = i; }"
    done = command(tmp_path, source, "run", "n=2", "--json", "--repeat", "3", "--verify")
    assert (done.stderr, json.loads(done.stdout)["outputs"]) == ("0\n1\n", {"r": [0, 1]})
    done = command(tmp_path, source, "run", "n=3")
    assert done.returncode == 1 and done.stderr.startswith("0\n1\n2\n") and "T003" in done.stderr
    assert "log(print(" in command(tmp_path, source, "opt").stdout
