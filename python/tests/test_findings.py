"""Findings with their lines, in texts, folders and streams, of patterns and of rules."""

import os
import pickle
import signal
from pathlib import Path

import pytest

import lockstep
from lockstep import Allowlist, Match, Matcher, Rule, RuleMatcher

STORED = Path(__file__).parents[2] / "tests/stored"
RULE = Rule("id", r"id=(\d+)", keywords=["id"], allowlists=[Allowlist(stop_words=["000"])])


def places(found):
    return [(one.file, one.line, one.column, one.text) for one in found]


def test_texts_give_lines_and_names(device):
    matcher = Matcher({"number": r"\d+"}, device=device)
    assert matcher.find("é\na 42 b\r\n") == [
        Match(0, "", "number", 0, 2, 3, 5, 7, b"42", b"a ", b" b", 5, 7, 0)
    ]
    assert places(matcher.find([b"1", "", bytearray(b"2\n3")])) == [
        (0, 1, 1, b"1"),
        (2, 1, 1, b"2"),
        (2, 2, 1, b"3"),
    ]
    assert Matcher("a+").find("aa")[0].name == "a+"
    with pytest.raises(TypeError, match="find_in_files"):
        matcher.find(Path("a"))


@pytest.mark.parametrize("matcher", [Matcher(r"\d\d"), RuleMatcher(RULE)], ids=["patterns", "rules"])
def test_folders_globs_and_unreadable_paths(matcher, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.py").write_text("id=11")
    (tmp_path / "b.txt").write_text("id=22")
    (tmp_path / "sub/c.py").write_text("\nid=33", encoding="utf-16")
    found = matcher.find_in_files([tmp_path / "absent", tmp_path], include="*.py")
    assert places(found) == [(0, 1, 4, b"11"), (1, 2, 4, b"33")]
    assert (found[1].path, found.files) == (str(tmp_path / "sub/c.py"), 2)
    assert found.unreadable[str(tmp_path / "absent")].code == "S003"
    assert len(matcher.find_in_files(tmp_path, exclude=["sub"])) == 2
    with pytest.raises(lockstep.InputError, match="select no file"):
        matcher.find_in_files(tmp_path, include="*.js")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("matcher", [Matcher(r"\d+"), RuleMatcher(RULE)], ids=["patterns", "rules"])
def test_many_files_come_in_order_also_in_a_forked_child(matcher, tmp_path):
    numbers = [str(number) for number in range(100, 400)]
    for number in numbers:
        (tmp_path / number).write_text(f"id={number}", encoding="utf-16" if number == "250" else "ascii")

    def is_right() -> bool:
        found = [(Path(each.path).name, each.text) for each in matcher.find_in_files(tmp_path)]
        return found == [(number, number.encode()) for number in numbers]

    assert is_right()
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        os._exit(0 if is_right() else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("matcher", [Matcher(r"\d+"), RuleMatcher(RULE)], ids=["patterns", "rules"])
def test_a_stream_gives_what_is_settled(matcher):
    stream = matcher.stream("first")
    assert places(stream.write("id=1\nid=2") + stream.flush()) == [(0, 1, 4, b"1")]
    assert places(matcher.find("id=9")) == [(0, 1, 4, b"9")]
    stream.write(b"3")
    stream.end_file("second")
    rest = stream.write("id=4") + stream.finish()
    assert [(one.path, one.text) for one in rest] == [("first", b"23"), ("second", b"4")]
    with pytest.raises(lockstep.InputError, match="finished"):
        stream.write("x")


def test_rules_from_a_file_and_in_pickles(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text(
        "[[rules]]\nid = 'id'\nregex = 'id=(\\d+)'\npath = 'py$'\n[allowlist]\nstopwords = ['000']\n"
    )
    matcher = RuleMatcher.from_file(path)
    assert matcher.rules == (Rule("id", r"id=(\d+)", path="py$"),)
    texts = ["id=1 id=1000\nid=2 # gitleaks:allow", "id=3"]
    for same in (matcher, pickle.loads(pickle.dumps(matcher))):
        assert places(same.find(texts, ["a.py", "a.js"])) == [(0, 1, 4, b"1")]


def test_files_that_rules_leave_out_are_counted_apart(tmp_path):
    (tmp_path / "a.lock").write_text("id=1")
    with pytest.warns(UserWarning, match="no file was scanned"):
        found = RuleMatcher(RULE, allowlists=[Allowlist(paths=["lock$"])]).find_in_files(tmp_path)
    assert (found, found.files, found.skipped) == ([], 0, 1)
    assert RuleMatcher(RULE).find("id=12")[0][-3:] == (0, 5, 1.0)


def test_stored_pickles_open():
    assert pickle.loads((STORED / "matcher-3.pickle").read_bytes()).find("id=1")[0].name == "id"
    rules = pickle.loads((STORED / "rule-matcher-1.pickle").read_bytes())
    assert places(rules.find("id=1000 id=7")) == [(0, 1, 12, b"7")]


def test_every_bad_pattern_and_rule_is_named():
    with pytest.raises(lockstep.InputError, match=r"(?s)never closed.*empty string"):
        Matcher(["a(", "b", "c*"])
    with pytest.raises(lockstep.InputError, match=r"(?s)rule `a`.*rule `b`"):
        RuleMatcher([Rule("a", "("), Rule("b", "x", group=1)])
    with pytest.raises(TypeError, match="from_file"):
        RuleMatcher("rules.toml")
