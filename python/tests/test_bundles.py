"""Python kernels in bundles, which `lockstep run` runs with no Python."""

import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

import lockstep as lk

COMMAND = [sys.executable, "-c", "import _lockstep_command; _lockstep_command.main()"]
DEVICES = ["cpu", "reference"] + [
    info.name for info in lk.devices() if info.available and info.name in ("cuda:0", "vulkan:0")
]


class Bundled:
    def __init__(self, folder, kernel, *examples, targets=()):
        self.folder, self.path = folder, folder / "k.lkb"
        writer = lk.BundleWriter(targets)
        writer.add(kernel, *examples)
        writer.save(self.path)

    def attempt(self, device="cpu", **arguments):
        words = []
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                np.save(self.folder / f"{name}.npy", value)
                value = f"@{self.folder / name}.npy"
            words.append(f"{name}={str(value).lower() if isinstance(value, bool) else value}")
        command = [
            *COMMAND,
            "run",
            self.path,
            *words,
            "--device",
            device,
            "--out",
            self.folder / "out",
            "--json",
        ]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def __call__(self, device="cpu", **arguments):
        done = self.attempt(device, **arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return {name: np.load(path) for name, path in json.loads(done.stdout)["files"].items()}

    def error(self, **arguments):
        done = self.attempt(**arguments)
        assert done.returncode != 0
        return json.loads(done.stdout)["error"]


@lk.kernel
def relax(x, links, dt, steps):
    """It has vectors, exact sums, a loop around parallel ones, and one that its data ends."""
    energy = 0.0
    for step in range(steps):
        energy = 0.0
        for e in lk.prange(len(links)):
            a, b = links[e]
            energy += float(np.dot(x[a] - x[b], x[a] - x[b]))
        if energy < 0.01:
            break
        for i in lk.prange(step % 2, len(x), 2):
            x[i] -= lk.vec(1, 2, 3) * (x[i] * dt)
    return energy, x[0].copy(), len(x), 7


def test_a_simulation_has_the_same_bytes_on_every_device(tmp_path):
    random = np.random.default_rng(1)
    bundled = Bundled(tmp_path, relax, np.zeros((2, 3), np.float32), np.zeros((1, 2), np.int32), 0.1, 1)
    x, links = random.random((301, 3), np.float32), random.integers(0, 301, (500, 2), np.int32)
    for steps in (3, 1000):
        moved = x.copy()
        returned = relax(moved, links, 0.2, steps)
        for device in DEVICES:
            found = bundled(device, x=x, links=links, dt=0.2, steps=steps)
            assert found["x"].tobytes() == moved.tobytes()
            for number, value in enumerate(returned):
                assert found[f"result_{number}"].tobytes() == np.asarray(value).tobytes()


@lk.kernel
def steered(marks, a, b):
    for k in range(a, b, -2 if a > b else 3):
        if k % 5 == 0 or (k < 0 and not k & 2):
            continue
        for i in lk.prange(min(max(k // b, 0), 3), 4 + (k >> 1 & 3) + (k != a) + (k >= 4) - (k <= -3)):
            marks[i] += k
        if (k ^ 1) == 8:
            break


def test_the_hosts_arithmetic_is_pythons(tmp_path):
    bundled = Bundled(tmp_path, steered, np.zeros(12, np.int64), 1, 2, targets="cpu")
    for a, b in [(0, 20), (-9, 7), (7, -12), (3, 3), (-4, 0), (-2, -11), (1, 9)]:
        marks = np.zeros(12, np.int64)
        found = bundled(marks=marks, a=a, b=b)["marks"]
        steered(marks, a, b)
        assert found.tolist() == marks.tolist(), (a, b)


@dataclasses.dataclass
class Settings:
    least: np.int8
    is_on: bool


@lk.kernel
def select(people, chosen, settings):
    for i in lk.prange(len(people)):
        if settings.is_on and people[i]["age"] >= settings.least:
            chosen.append((i, people[i]["age"]))
    return len(chosen)


def test_records_lists_and_the_fields_of_an_argument(tmp_path):
    people = np.array([(3, 1.0), (40, 2.0), (18, 3.0)], [("age", np.int32), ("height", np.float32)])
    bundled = Bundled(tmp_path, select, people, lk.List(np.int32, (2,)), Settings(np.int8(0), True))
    old = np.int32([[9, 9]])
    for device in DEVICES:
        found = bundled(device, people=people, chosen=old, **{"settings.least": 18, "settings.is_on": True})
        assert found["chosen"].tolist() == [[9, 9], [1, 40], [2, 18]]
        assert found["result"].tolist() == [3]
    assert (
        bundled.error(people=people, chosen=old, **{"settings.least": 300, "settings.is_on": True})["code"]
        == "R016"
    )


@lk.kernel
def look_up(table, at):
    for i in lk.prange(len(at)):
        assert at[i] != 7, f"unlucky {{{at[i]}}}"
        at[i] = table[at[i]]
    print("done with", at[0], lk.vec(1, 2))


def test_failures_and_lines_are_told_in_terms_of_the_python(tmp_path):
    table = np.int32([4, 5])
    bundled = Bundled(tmp_path, look_up, table, table.copy(), targets="cpu")
    assert bundled.attempt(table=table, at=np.int32([1])).stderr == "done with 5 [1 2]\n"
    first_line = look_up.python.__code__.co_firstlineno
    error = bundled.error(table=table, at=np.int32([0, 7]))
    assert error["message"].endswith("unlucky {7}, where i = 1")
    assert (error["file"], error["line"]) == ("test_bundles.py", first_line + 3)
    error = bundled.error(table=table, at=np.int32([2]))
    assert (error["code"], error["line"]) == ("T003", first_line + 4)


@lk.kernel
def double(a):
    for i in lk.prange(len(a)):
        a[i] = a[i] * lk.vec(2, 2, 2)


def test_an_extent_that_the_code_relies_on_is_checked(tmp_path):
    bundled = Bundled(tmp_path, double, np.zeros((1, 3), np.uint8), targets="cpu")
    assert bundled(a=np.uint8([[1, 2, 3], [4, 5, 6]]))["a"].tolist() == [[2, 4, 6], [8, 10, 12]]
    assert "must have the extent 3 on axis 1" in bundled.error(a=np.zeros((3, 4), np.uint8))["message"]


@lk.kernel
def scale(a, b):
    a[:] = b * 2
    a += b


def test_a_short_example_does_not_fix_the_length_of_a_whole_array(tmp_path):
    scale(np.zeros(2, np.float32), np.ones(2, np.float32))
    bundled = Bundled(tmp_path, scale, np.zeros(2, np.float32), np.ones(2, np.float32), targets="cpu")
    assert bundled(a=np.zeros(999, np.float32), b=np.ones(999, np.float32))["a"].tolist() == [3] * 999


@dataclasses.dataclass
class Span:
    low: float
    high: float


@lk.kernel
def excess(span, low, größe, result):
    return span.high - span.low - low + größe[1] * größe[0] + result


def test_parameters_keep_their_names_and_order(tmp_path):
    bundled = Bundled(tmp_path, excess, Span(0.0, 0.0), 0.0, (1, 2.0), np.float32(0), targets="cpu")
    assert subprocess.check_output([*COMMAND, "bundle", bundled.path], text=True).splitlines()[1] == (
        "excess(span.low: f64, span.high: f64, low: f64, größe.0: i64, größe.1: f64, result: f32, "
        "result_: out f32[])"
    )
    with pytest.raises(lk.Error, match="float16"):
        lk.BundleWriter().add(excess, Span(0.0, 0.0), 0.0, (1, 2.0), np.float16(0))


def test_kernels_of_both_kinds_under_any_name(tmp_path):
    writer = lk.BundleWriter(["cpu"])
    compiled = lk.compile("kernel one(a: out u32[1]) { a[gid.x] = 1; }")
    writer.add(compiled)
    writer.add_as("double.f64", double, a=np.zeros((1, 3)))
    for wrong in ([compiled], [compiled, 1], [double.python], [double]):
        with pytest.raises(lk.Error):
            writer.add(*wrong)
    writer.save(tmp_path / "k.lkb")
    listed = subprocess.check_output([*COMMAND, "bundle", tmp_path / "k.lkb"], text=True).splitlines()
    assert [line.partition("(")[0] for line in listed[1:]] == ["one", "double.f64"]
