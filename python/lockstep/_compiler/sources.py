"""The syntax tree of a function, from its file, its notebook cell, or the text in its pickle."""

import ast
import dis
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from .._errors import InputError
from .positions import NO_SOURCE, Position

FunctionNode: TypeAlias = ast.FunctionDef | ast.Lambda


class SourceFile(NamedTuple):
    name: str
    text: str
    lines: list[str]

    def position(self, node: ast.expr | ast.stmt | ast.arg, calls: tuple[str, ...] = ()) -> Position:
        return Position(self.name, node.lineno, node.col_offset + 1, self.lines[node.lineno - 1], calls)


class Definition(NamedTuple):
    file: SourceFile
    node: FunctionNode


_ATTACHED = "_lockstep_source"
# For each file's name, the texts that it is known to have had. An editor may have saved another since.
_texts: dict[str, dict[str, None]] = {}
_definitions: WeakKeyDictionary[FunctionType, tuple[CodeType, Definition]] = WeakKeyDictionary()


def attach_source(function: FunctionType) -> None:
    """A function that is pickled by value takes its attributes along, but perhaps not its file's name."""
    if found := definition_of(function):
        vars(function)[_ATTACHED] = found.file.name, found.file.text, function.__code__.co_firstlineno


def remember_file_of(function: FunctionType) -> None:
    file = function.__code__.co_filename
    linecache.checkcache(file)
    if text := "".join(linecache.getlines(file, function.__globals__)):
        _texts.setdefault(file, {})[text] = None


def definition_of(function: FunctionType) -> Definition | None:
    code = function.__code__
    known = _definitions.get(function)
    if known and known[0] is code:
        return known[1]
    remember_file_of(function)
    places = [
        (code.co_filename, text, code.co_firstlineno) for text in list(_texts.get(code.co_filename, ()))
    ]
    if _ATTACHED in vars(function):
        places.append(vars(function)[_ATTACHED])
    for file, text, line in reversed(places):
        if node := _find(code, text, line):
            definition = Definition(SourceFile(file, text, text.split("\n")), node)
            _definitions[function] = code, definition
            return definition
    return None


def missing_source(function: FunctionType) -> InputError:
    file = function.__code__.co_filename
    if file in _texts:
        message = f"the source of `{function.__name__}` in {file} is not the code that Python has loaded"
        fix = "reload the module if its file has changed, and give each `lambda` a line of its own."
    else:
        message = f"Python has kept no source for `{function.__name__}`, which comes from {file}"
        fix = "define it in a file or in a notebook's cell that has no magic such as `%%time`."
    return InputError(NO_SOURCE, message, fix)


@lru_cache(maxsize=32)
def _parsed(text: str) -> dict[tuple[str, int], tuple[list[FunctionNode], list[CodeType]]]:
    """The functions of a file under their names and first lines, as trees and compiled."""
    found: dict[tuple[str, int], tuple[list[FunctionNode], list[CodeType]]] = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found.setdefault((node.name, first), ([], []))[0].append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), ([], []))[0].append(node)
    for code in codes_in(module):
        if entry := found.get((code.co_name, code.co_firstlineno)):
            entry[1].append(code)
    return found


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def _find(code: CodeType, text: str, line: int) -> FunctionNode | None:
    nodes, codes = _parsed(text).get((code.co_name, line), ([], []))
    return nodes[0] if len(nodes) == 1 and any(_is_same(code, other) for other in codes) else None


def _is_same(loaded: CodeType, written: CodeType) -> bool:
    """A notebook compiles each statement alone, which changes instructions but no operator or operand."""
    if loaded == written or any("@pytest_ar" in code.co_names for code in codes_in(loaded)):
        return True  # The second is a function whose asserts pytest has rewritten.
    return _operators_and_operands(loaded) == _operators_and_operands(written)


def _operators_and_operands(function: CodeType) -> list[str]:
    return [
        repr(step.argval)
        for code in codes_in(function)
        for step in dis.get_instructions(code)
        if step.opname.startswith(("LOAD", "STORE", "BINARY", "COMPARE"))
        and not isinstance(step.argval, CodeType)
    ]
