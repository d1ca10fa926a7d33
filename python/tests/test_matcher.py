"""Matchers against Python's `re`."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import lockstep
from lockstep import Matcher, Pattern

PATTERNS = [rb"id=\d+", rb"he", rb"[ab]+\n", rb"\xff\x00"]
TEXT = (
    np.random.default_rng(4)
    .choice(np.array([b"id=", b"42", b"he", b"ab\n", b"b", b"\xff\x00 "]), 400)
    .tobytes()
)


def spans_of(texts: list[bytes]) -> list[tuple[int, ...]]:
    spans = [
        (file, pattern, *found.span())
        for file, text in enumerate(texts)
        for pattern, expression in enumerate(PATTERNS)
        for found in re.finditer(expression, text)
    ]
    return sorted(spans, key=lambda span: (span[0], span[3], span[1]))


def test_any_bytes_are_scanned(device):
    matcher = pickle.loads(pickle.dumps(Matcher(PATTERNS, device=device)))
    array = np.frombuffer(TEXT, np.uint8)
    for data in (TEXT, bytearray(TEXT), np.repeat(array, 2)[::2], lockstep.Device(device).upload(array)):
        assert matcher.scan(data).tolist() == spans_of([TEXT])
    assert matcher.scan(b"").dtype.names == ("file", "pattern", "start", "end")


def test_each_mode_in_memory_and_in_files(device, tmp_path):
    texts = [TEXT, b"", b"h", b"e id=42", b""]
    paths = [tmp_path / f"{index} \udcff.txt" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text)
    matcher = Matcher(PATTERNS, device=device)
    spans = spans_of(texts)
    assert matcher.scan_files(paths).tolist() == spans
    assert matcher.scan_files(paths, "occurrences").tolist() == sorted({span[:2] for span in spans})
    expected = {"ends": [(0, 0, 6), (0, 0, 7)], "counts": [2, 0, 0, 0], "occurrences": [(0, 0)]}
    for mode, rows in expected.items():
        assert (
            matcher.scan(texts[3], mode).tolist() == matcher.scan_files(str(paths[3]), mode).tolist() == rows
        )
    assert (matcher.scan_files([]).size, matcher.scan_files([], "counts").tolist()) == (0, [0] * 4)
    for unreadable in (tmp_path / "absent", tmp_path):
        with pytest.raises(lockstep.InputError, match=f"S003.*{unreadable.name}"):
            matcher.scan_files([paths[0], unreadable])
    assert matcher.scan_files(paths).tolist() == spans


def test_flags_and_text():
    matcher = Matcher(["A.", Pattern("a."), "é"], literal=True, ignore_case=True)
    assert matcher.scan("a. ab é".encode(), "counts").tolist() == [1, 2, 1]
    assert Matcher("ab").patterns == (Pattern("ab"),)


def test_a_saved_matcher_keeps_its_patterns_and_flags(tmp_path):
    patterns = (Pattern("a.", literal=True), Pattern("b+", ignore_case=True), Pattern("\udcff"))
    Matcher(patterns).save(tmp_path / "saved")
    loaded = Matcher.load(tmp_path / "saved")
    assert loaded.patterns == patterns
    for matcher in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert matcher.scan(b"a. A. ax bB \xff", "counts").tolist() == [1, 2, 1]
    with pytest.raises(lockstep.InputError, match="not a saved matcher"):
        Matcher.load(__file__)


def test_a_pattern_file_as_an_editor_saves_it(tmp_path):
    path = tmp_path / "patterns"
    path.write_bytes(b"\xef\xbb\xbfa+\r\n\r\n\xff\r\n")
    assert pickle.loads(pickle.dumps(Matcher.from_file(path))).scan(b"aa\xff", "counts").tolist() == [2, 1]
    path.write_text("a\n\n(b\n")
    with pytest.raises(lockstep.InputError) as raised:
        Matcher.from_file(path)
    assert (raised.value.file, raised.value.line) == (str(path), 3)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Matcher("a").scan("text"), "encode"),
        (lambda: Matcher("a").scan(Path("notes.txt")), "scan_files"),
        (lambda: Matcher(Path("patterns")), "from_file"),
        (lambda: Matcher("a").scan(np.arange(3)), "takes uint8"),
        (lambda: Matcher("a").scan(b"", "lines"), "`mode`"),
        (lambda: Matcher([re.compile("a")]), "no pattern"),
        (lambda: Matcher(["a", r"(b)\1"]), "line 2"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(lockstep.InputError, match=words):
        call()
