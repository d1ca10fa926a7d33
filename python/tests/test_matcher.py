"""Matchers against Python's `re`."""

import codecs
import io
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import lockstep
from lockstep import Matcher, Pattern

STORED = Path(__file__).parents[2] / "tests/stored"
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
    path.write_bytes(b"\xef\xbb\xbfa+\r\n\r\n\\xff\r\n")
    assert pickle.loads(pickle.dumps(Matcher.from_file(path))).scan(b"aa\xff", "counts").tolist() == [2, 1]
    path.write_text("a\n\n(b\n")
    with pytest.raises(lockstep.InputError) as raised:
        Matcher.from_file(path)
    assert (raised.value.file, raised.value.line) == (str(path), 3)


def test_a_mapping_gives_its_values():
    matcher = Matcher({"name": "abc", "other": Pattern("D.", literal=True)})
    assert matcher.scan(b"name abc D.").tolist() == [(0, 0, 5, 8), (0, 1, 9, 11)]


@pytest.mark.parametrize("pattern", [r"BEGIN[\s\S]*?END", r'".*?"', "K[äö]se", "é{3}", "(?i)über", "[;”]"])
def test_characters_and_lazy_spans(device, pattern):
    text = 'BEGIN a="one" b="two" END\nBEGIN\nKäse ééé ÜBER “END”'
    data = text.encode()
    for given in (data, lockstep.Device(device).upload(np.frombuffer(data, np.uint8))):
        spans = Matcher(pattern, device=device).scan(given).tolist()
        assert [data[start:end].decode() for _, _, start, end in spans] == re.findall(pattern, text) != []


def test_a_byte_order_mark_says_how_a_file_is_decoded(tmp_path):
    paths = [tmp_path / encoding for encoding in ("utf-8-sig", "utf-16", "utf-32")]
    for path in paths:
        path.write_bytes("TOKEN=a\r\n".encode(path.name))
    matcher = Matcher(r"^TOKEN=\w+$")
    assert matcher.scan_files(paths).tolist() == [(0, 0, 3, 10), (1, 0, 0, 7), (2, 0, 0, 7)]
    assert Matcher(codecs.BOM_UTF8).scan_files(paths, raw=True).tolist() == [(0, 0, 0, 3)]
    paths[1].write_bytes(paths[1].read_bytes()[:-1])
    with pytest.raises(lockstep.InputError, match="UTF-16"):
        matcher.scan_files(paths)


def test_saving_keeps_other_files_and_privacy(tmp_path):
    secrets = tmp_path / "secrets"
    secrets.write_text("hunter2\n")
    secrets.chmod(0o600)
    matcher = Matcher.from_file(secrets, literal=True)
    with pytest.raises(lockstep.InputError, match="no saved matcher"):
        matcher.save(secrets)
    assert secrets.read_text() == "hunter2\n"
    matcher.to("cpu").save(tmp_path / "saved")
    assert (tmp_path / "saved").stat().st_mode & 0o777 == 0o600


def test_a_pickle_of_version_1_means_what_it_meant():
    matcher = pickle.loads((STORED / "old-dialect-1.pickle").read_bytes())
    assert matcher.patterns == Matcher.load(STORED / "old-dialect-4.matcher").patterns
    for each in (matcher, pickle.loads(pickle.dumps(matcher))):
        spans = each.scan('"a" "b" <free> free Käse üBER ÜBER x\vy'.encode())
        assert spans[["pattern", "start", "end"]].tolist() == [
            (0, 0, 7),
            (1, 8, 14),
            (4, 26, 31),
            (8, 38, 41),
        ]


def test_a_pickle_of_version_2_keeps_its_patterns():
    matcher = pickle.loads((STORED / "matcher-2.pickle").read_bytes())
    assert matcher.scan('"a" "b" Käse ÜBER\nid=1\r\n'.encode())["pattern"].tolist() == [0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Matcher("a").scan("text"), "encode"),
        (lambda: Matcher("a").scan(Path("notes.txt")), "scan_files"),
        (lambda: Matcher(Path("patterns")), "from_file"),
        (lambda: Matcher(io.StringIO("a\nb\n")), "from_file"),
        (lambda: Matcher(r"\<free\>"), "edge of a word"),
        (lambda: Matcher("a").scan(np.arange(3)), "takes uint8"),
        (lambda: Matcher("a").scan(b"", "lines"), "`mode`"),
        (lambda: Matcher([re.compile("a")]), "no pattern"),
        (lambda: Matcher(["a", r"(b)\1"]), "line 2"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(lockstep.InputError, match=words):
        call()
