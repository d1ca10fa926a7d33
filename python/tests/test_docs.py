"""The examples of the manual and of the package's docstring."""

import ast
import doctest
import hashlib
import importlib.util
import runpy
from pathlib import Path

import pytest

import lockstep

MANUAL = Path(__file__).resolve().parents[2] / "docs/python.md"
PAGES = [
    MANUAL.with_stem(name)
    for name in (
        "bundles",
        "datalog",
        "python",
        "python-kernels",
        "queued-calls",
        "rules",
        "scanning",
        "tutorial",
    )
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples(page, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(page.parents[1])
    has_gpu = any(info.available and info.name == "cuda:0" for info in lockstep.devices())
    blocks = [part.split("```")[0] for part in page.read_text(encoding="utf-8").split("```pycon")[1:]]
    runnable = [
        block for block in blocks if "torch" not in block or (has_gpu and importlib.util.find_spec("torch"))
    ]
    names = {}
    if page.stem == "tutorial":
        first = page.read_text(encoding="utf-8").split("```python")[1].split("```")[0]
        (tmp_path / "first.py").write_text(first)
        exec(compile(first, tmp_path / "first.py", "exec"), names)
        assert first.endswith("# " + capsys.readouterr().out)
    examples = doctest.DocTestParser().get_doctest("".join(runnable), names, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert failed == 0 and attempted > 0


def test_the_readme_starts_with_the_kernel_of_its_picture(tmp_path, monkeypatch):
    root = MANUAL.parents[1]
    script = tmp_path / "first.py"
    script.write_text((root / "README.md").read_text(encoding="utf-8").split("```python")[1].split("```")[0])
    visits = runpy.run_path(str(script))["visits"]
    monkeypatch.syspath_prepend(root / "examples/python")
    ((_, (drawn,)),) = importlib.import_module("attractor").simulate(lockstep.Device("cpu"), 2000, 4096)
    assert visits.tobytes() == drawn.numpy().tobytes()
    assert hashlib.sha256(visits).hexdigest()[:16] in (root / "docs/tutorial.md").read_text(encoding="utf-8")


def test_the_docstring():
    failed, attempted = doctest.testmod(lockstep)
    assert failed == 0 and attempted > 0


def test_all_that_is_public_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for module in (lockstep, lockstep.bitset):
        for name in module.__all__:
            member = getattr(module, name)
            if getattr(member, "__module__", "").startswith("lockstep"):
                assert member.__doc__, name
                assert isinstance(member, type) or name in manual, name


def test_the_stub_has_the_names_of_the_extension():
    def public(names) -> set[str]:
        return {name for name in names if not name.startswith("_")}

    stub = ast.parse(Path(lockstep.__file__).with_name("_native.pyi").read_text(encoding="utf-8")).body
    definitions = {node.name: node for node in stub if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    assert {*definitions, "version", "exact_total_words"} == public(dir(lockstep._native))
    for name, node in definitions.items():
        if isinstance(node, ast.ClassDef):
            members = (member.name for member in node.body if isinstance(member, ast.FunctionDef))
            assert public(members) == public(dir(getattr(lockstep._native, name)))


def test_an_error_code_has_one_meaning(tmp_path):
    read_codes = runpy.run_path(str(MANUAL.parents[1] / "tools/error_docs.py"))["read_codes"]
    assert read_codes()
    (tmp_path / "python/lockstep").mkdir(parents=True)
    (tmp_path / "python/lockstep/codes.py").write_text('ONE = "Y001"  # One\nTWO = "Y001"  # Another\n')
    read_codes.__globals__["ROOT"] = tmp_path
    with pytest.raises(SystemExit, match="Y001 TWO repeats Y001 ONE"):
        read_codes()
