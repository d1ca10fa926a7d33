"""Compiling and calling kernels, with arrays and numbers as people have them."""

import array
import pickle

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lockstep

ADD = "kernel add(a: in u32[], n: u32, sum: out u32[len(a)]) { sum[gid.x] = a[gid.x] + n; }"
BUMP = "kernel bump(x: inout u32[], by: in u32[]) { x[gid.x] += by[gid.x]; }"
COPY = "kernel copy<T>(a: in T[], b: out T[len(a)]) { b[gid.x] = a[gid.x]; }"
KEEP = "kernel keep<T>(x: T, r: out T[1]) threads(1) workgroup(1) { r[0] = x; }"


def u32(*values: int) -> np.ndarray:
    return np.array(values, np.uint32)


def read_only(values: np.ndarray) -> np.ndarray:
    values.flags.writeable = False
    return values


def misaligned(values: np.ndarray) -> np.ndarray:
    moved = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype)
    moved[:] = values
    return moved


WRITABLE_LAYOUTS = {
    "plain": lambda x: x,
    "strided": lambda x: x[::3],
    "reversed": lambda x: x[::-1],
    "misaligned": misaligned,
    "big-endian": lambda x: x.astype(">u4"),
    "matrix": lambda x: x.reshape(20, 30),
    "transposed": lambda x: x.reshape(20, 30).T,
    "Fortran order": lambda x: np.asfortranarray(x.reshape(5, 4, 30)),
    "window": lambda x: x.reshape(5, 4, 30)[1:, ::2, 7:9],
    "field": lambda x: np.rec.fromarrays([x.astype("u1"), x])["f1"],
    "0-d": lambda x: x[5:6].reshape(()),
    "empty": lambda x: x[:0],
    "empty matrix": lambda x: x.reshape(20, 30)[:, :0],
}
LAYOUTS = WRITABLE_LAYOUTS | {
    "read-only": read_only,
    "broadcast": lambda x: np.broadcast_to(x[:3], (4, 3)),
    "unpickled": lambda x: pickle.loads(pickle.dumps(x)),
    "list": lambda x: x.tolist(),
    "nested list": lambda x: x.reshape(20, 30).tolist(),
    "array.array": lambda x: array.array("I", x.tolist()),
    "memoryview": lambda x: memoryview(x)[::2],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_input_of_any_layout_is_read_in_c_order(device, layout):
    given = LAYOUTS[layout](np.arange(600, dtype=np.uint32))
    result = lockstep.compile(ADD, device)(a=given, n=7)
    assert list(result) == ["sum"]
    assert_array_equal(result["sum"], np.asarray(given).ravel().astype(np.uint32) + 7, strict=True)


@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
def test_storage_of_any_layout_is_written_and_nothing_around_it(device, layout):
    whole, expected_whole = np.arange(600, dtype=np.uint32), np.arange(600, dtype=np.uint32)
    storage, expected = WRITABLE_LAYOUTS[layout](whole), WRITABLE_LAYOUTS[layout](expected_whole)
    steps = np.arange(storage.size, dtype=np.uint32) * 5
    assert lockstep.compile(ADD, device)(steps, 1, sum=storage)["sum"] is storage
    assert lockstep.compile(BUMP, device)(lockstep.into(storage), steps)["x"] is storage
    expected[...] = (2 * steps + 1).reshape(storage.shape)
    assert_array_equal(storage, expected)
    assert_array_equal(whole, expected_whole)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_inout_works_on_a_copy_of_the_same_shape(device, layout):
    given = LAYOUTS[layout](np.arange(600, dtype=np.uint32))
    before = np.array(given, np.uint32)
    result = lockstep.compile(BUMP, device)(given, given)["x"]
    assert_array_equal(result, np.asarray(2 * before), strict=True)
    assert_array_equal(given, before)


@pytest.mark.parametrize("name", ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"])
def test_each_element_type_has_its_dtype(name):
    values = np.arange(-3, 40).astype(f"{name[0]}{int(name[1:]) // 8}")
    assert_array_equal(lockstep.compile(COPY, kernel=f"copy<{name}>")(values)["b"], values, strict=True)


def test_bfloat16_goes_in_from_ml_dtypes_and_comes_out_as_bits():
    copy = lockstep.compile(COPY, kernel="copy<bf16>")
    values = np.array([1.5, -2, 3e38, 0], ml_dtypes.bfloat16)
    result = copy(values[::-1])["b"]
    assert result.dtype == lockstep.bfloat16
    copy(result, b=values[::-1])
    assert_array_equal(result.view(ml_dtypes.bfloat16), values[::-1])
    with pytest.raises(TypeError, match="takes bfloat16, and is given uint16"):
        copy(values.view(np.uint16))


def test_booleans_are_read_as_u8_and_never_written(device):
    copy = lockstep.compile(COPY, device, kernel="copy<u8>")
    mask = np.arange(12).reshape(3, 4) % 3 == 0
    for given in (mask, mask.T, mask.tolist()):
        assert_array_equal(copy(given)["b"], np.ravel(given).astype(np.uint8), strict=True)
    with pytest.raises(TypeError, match="takes uint8, and is given bool"):
        copy(np.full(12, 2, np.uint8), b=mask)


def test_bytes_are_u8():
    assert lockstep.compile(COPY, kernel="copy<u8>")(b"abc")["b"].tobytes() == b"abc"


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("u32", 2**32 - 1, 2**32 - 1),
        ("u32", np.int64(7), 7),
        ("u32", np.array(7, ">u2"), 7),
        ("i32", -(2**31), -(2**31)),
        ("u64", 2**64 - 1, 2**64 - 1),
        ("i64", -(2**63), -(2**63)),
        ("f32", 0.1, np.float32(0.1)),
        ("f32", 1 / np.sqrt(2), np.float32(2**-0.5)),
        ("f32", np.array(0.1), np.float32(0.1)),
        ("f64", np.float32(0.1), float(np.float32(0.1))),
        ("f32", 2**24, 2**24),
        ("f32", float("-inf"), -np.inf),
        ("f64", np.float64(0.1), 0.1),
    ],
)
def test_scalars_keep_their_value(name, value, expected):
    assert lockstep.compile(KEEP, kernel=f"keep<{name}>")(value)["r"][0] == expected


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("u32", 2**32, "Y002"),
        ("u32", -1, "Y002"),
        ("u32", np.int64(-1), "Y002"),
        ("i32", 2**31, "Y002"),
        ("u64", 2**64, "Y002"),
        pytest.param("i64", 10**5000, "Y002", id="huge"),
        ("f32", 1e39, "Y002"),
        ("f32", 2**24 + 1, "Y002"),
        ("f64", 2**53 + 1, "Y002"),
        ("f32", np.float64(1e39), "Y002"),
        ("u32", np.float64(1), "R003"),
        ("u32", 1.0, "R003"),
        ("u32", True, "R003"),
        ("u32", "1", "R003"),
        ("u32", None, "R003"),
    ],
)
def test_a_number_that_does_not_fit_is_refused_alone_and_in_a_list(name, value, code):
    for source, kernel, argument in [
        (KEEP, "keep", value),
        (COPY, "copy", [value]),
        (COPY, "copy", [0, value]),
    ]:
        with pytest.raises(lockstep.InputError) as raised:
            lockstep.compile(source, kernel=f"{kernel}<{name}>")(argument)
        assert raised.value.code == code


def test_bool_scalars():
    kernel = lockstep.compile("kernel k(on: bool, r: out u32[1]) { r[0] = select(on, 5, 6); }")
    assert [kernel(on)["r"][0] for on in (True, np.False_)] == [5, 6]
    with pytest.raises(TypeError):
        kernel(1)


X = u32(1, 2, 3, 4)


@pytest.mark.parametrize(
    ("call", "code", "words"),
    [
        (lambda add: add(a=np.arange(3), n=1), "R003", "`a` takes uint32, and is given int64"),
        (lambda add: add(a=X.astype(np.int32), n=1), "R003", "given int32"),
        (lambda add: add(a=X > 1, n=1), "R003", "given bool"),
        (lambda add: add(a=b"abcd", n=1), "R003", "given uint8"),
        (lambda add: add(a="text", n=1), "R003", "takes an array"),
        (lambda add: add(a=5, n=1), "R003", "takes an array"),
        (lambda add: add(a=[[1], [2, 3]], n=1), "R003", "list"),
        (lambda add: add(a=[[X.astype(np.int8)]], n=1), "R003", "list of arrays"),
        (lambda add: lockstep.compile(ADD, kernel=3), "R003", "`kernel`"),
        (lambda add: add.device.zeros(3, "u32"), "R003", "no dtype"),
        (lambda add: add(a=np.ma.array(X, mask=X > 2), n=1), "R003", "masked"),
        (lambda add: add(a=X, n=X), "R003", "`n`"),
        (lambda add: add(a=lockstep.into(X), n=1), "R003", "never written"),
        (lambda add: add(X, 1, sum=[0, 0, 0, 0]), "R003", "`sum`"),
        (lambda add: add(X, 1, sum=np.zeros(4)), "R003", "given float64"),
        (lambda add: add(X), "R001", "`n` has no argument"),
        (lambda add: add(X, 1, X), "R002", "3 arguments"),
        (lambda add: add(X, a=X, n=1), "R002", "twice"),
        (lambda add: add(X, 1, total=X), "R002", "`total`"),
        (lambda add: add(X, 1, sum=u32(0)), "R004", "takes 4 elements, and is given 1"),
        (lambda add: add(X, 1, sum=X), "R006", "share memory"),
        (lambda add: add(X[:2], 1, sum=X[1:3]), "R006", "share memory"),
        (lambda add: add(X[::-1], 1, sum=X), "R006", "share memory"),
        (lambda add: add(X[:2], 1, sum=X[::2]), "R006", "share memory"),
        (lambda add: add(X, 1, sum=read_only(X.copy())), "Y003", "read-only"),
        (lambda add: add(X, 1, sum=np.ndarray((2, 2), "u4", X.copy(), strides=(4, 4))), "Y003", "overlaps"),
        (lambda add: add.with_grid(-1), "Y001", "`x`"),
    ],
)
def test_a_bad_call_says_what_is_wrong_and_changes_nothing(device, call, code, words):
    with pytest.raises(lockstep.InputError) as raised:
        call(lockstep.compile(ADD, device))
    assert (raised.value.code, words in raised.value.message) == (code, True), raised.value
    assert str(raised.value).endswith("Fix: " + raised.value.fix)
    assert isinstance(raised.value, TypeError) == (code in ("R001", "R002", "R003"))
    assert X.tolist() == [1, 2, 3, 4]


def test_interleaved_arrays_do_not_overlap():
    both = u32(1, 0, 2, 0)
    lockstep.compile(ADD)(both[::2], 5, sum=both[1::2])
    assert both.tolist() == [1, 6, 2, 7]


def test_a_parameter_may_have_any_name():
    kernel = lockstep.compile(
        "kernel k(self: u32, `a b`: u32, t: scratch u32[2], grid: out u32[1]) workgroup(1) {"
        "  t[1] = self; grid[0] = t[1] + `a b`; }"
    )
    assert kernel(self=1, **{"a b": 2})["grid"][0] == 3
    assert kernel.parameters[2] == ("t", "scratch", np.uint32)


def test_the_grid_replaces_threads(device):
    kernel = lockstep.compile("kernel k(r: out u32[1]) workgroup(2) { atomic_add(r[0], 1); }", device)
    assert [k()["r"][0] for k in (kernel.with_grid(3, 5), kernel)] == [30, 2]


def test_a_file_is_compiled_with_its_imports_and_pickled_without_them(tmp_path):
    (tmp_path / "helper.lk").write_text("fn twice(x: u32) -> u32 { return 2 * x; }")
    (tmp_path / "k.lk").write_text(
        'import "helper.lk";\nkernel k(x: u32, r: out u32[1]) { r[0] = twice(x); }'
    )
    saved = [pickle.dumps(lockstep.compile(path)) for path in (tmp_path / "k.lk", str(tmp_path / "k.lk"))]
    (tmp_path / "helper.lk").unlink()
    assert [pickle.loads(one)(4)["r"][0] for one in saved] == [8, 8]


def test_errors_have_their_place_and_survive_pickling(device):
    with pytest.raises(lockstep.InputError) as syntax:
        lockstep.compile("kernel k(r: out u32[1]) {\n  r[0] = nothing;\n}")
    with pytest.raises(lockstep.TrapError, match="too large") as trap:
        lockstep.compile('kernel k(n: u32, r: out u32[1]) {\n\n if n > 1 { trap("too large"); } }', device)(2)
    assert (syntax.value.line, syntax.value.column, trap.value.line) == (2, 10, 3)
    for error in (syntax.value, trap.value):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), vars(copy), str(copy)) == (type(error), vars(error), str(error))


def test_missing_files_devices_and_memory():
    with pytest.raises(lockstep.InputError, match=r"absent\.lk"):
        lockstep.compile("absent.lk")
    with pytest.raises(lockstep.InputError, match="R011"):
        lockstep.compile(ADD, "gpu")
    with pytest.raises(lockstep.DeviceError, match="D001"):
        lockstep.compile(ADD, "cuda:99")
    with pytest.raises(lockstep.InputError):
        lockstep.compile("kernel k(n: u64, r: out u64[n]) { r[0] = n; }")(2**40)
    with pytest.raises(MemoryError, match="S005"):
        lockstep.sum(np.broadcast_to(np.float64(1), 2**45))


def test_check_finds_a_race_with_both_of_its_sites():
    source = """kernel reverse(x: inout u32[], seed: u32) workgroup(4) { shared tile: u32[4];
      tile[lid.x] = x[gid.x] + seed; BARRIER
      x[gid.x] = tile[3 - lid.x]; }"""
    report = lockstep.check(source.replace("BARRIER", ""), x=X, seed=1)
    race = report.findings[0]
    assert not report
    assert (race.kind, race.array, {race.site.line, race.other.line}) == ("race", "tile", {2, 3})
    assert race.fix in str(report)
    fixed = lockstep.compile(source.replace("BARRIER", "barrier();"))
    assert (
        lockstep.check(fixed, lockstep.CheckOptions(seed=5), x=fixed.device.upload(X), seed=1).findings == ()
    )
    assert [found.kind for found in lockstep.check(fixed.with_grid(2), x=X, seed=1).findings][:1] == [
        "bounds"
    ]
    assert (lockstep.check(fixed).ran, X.tolist()) == (False, [1, 2, 3, 4])


def test_vyre_programs_give_what_vyre_gave(shared):
    cases = [case for case in sorted((shared / "vyre/cases").iterdir()) if not case.name.startswith("approx")]
    assert len(cases) > 20
    for case in cases:
        grid = map(int, (case / "grid.txt").read_text().replace(",", " ").split())
        kernel = pickle.loads(
            pickle.dumps(lockstep.load_vyre(case / "program.vir", "reference").with_grid(*grid))
        )
        inputs = {
            name: np.fromfile(case / f"in.{name}.bin", dtype)
            for name, kind, dtype in kernel.parameters
            if kind in ("in", "inout")
        }
        expected = {path.name[4:-4]: path.read_bytes() for path in case.glob("out.*.bin")}
        assert {name: result.tobytes() for name, result in kernel(**inputs).items()} == expected, case.name


def test_a_vyre_input_has_a_least_length(shared):
    kernel = lockstep.load_vyre((shared / "vyre/cases/buffer_u8/program.vir").read_bytes())
    with pytest.raises(lockstep.InputError, match="declares"):
        kernel(*(np.empty(0, dtype) for _, kind, dtype in kernel.parameters if kind != "out"))
