"""For each piece of Python that a kernel cannot hold, its name and what to write."""

import ast

_OUTSIDE = "do that outside the kernel."
_CONSTRUCTS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Try: ("`try`", "test the condition with `if`."),
    ast.TryStar: ("`try`", "test the condition with `if`."),
    ast.Raise: ("`raise`", "write `assert condition, 'message'`."),
    ast.With: ("`with`", _OUTSIDE),
    ast.Match: ("`match`", "write `if` and `elif`."),
    ast.Delete: ("`del`", "leave it out."),
    ast.Global: (
        "`global`",
        "return the value, or store it in an array. Reading a global needs no statement.",
    ),
    ast.Nonlocal: ("`nonlocal`", "return the value, or change a small array in place."),
    ast.Import: ("`import`", "import at the top of the file."),
    ast.ImportFrom: ("`import`", "import at the top of the file."),
    ast.ClassDef: ("a class", "define it outside the kernel, as a `NamedTuple` or a frozen dataclass."),
    ast.AsyncFunctionDef: ("`async`", "write a plain function."),
    ast.Await: ("`await`", _OUTSIDE),
    ast.Yield: ("`yield`", "return a tuple, or append to an `lk.List`."),
    ast.YieldFrom: ("`yield from`", "return a tuple, or append to an `lk.List`."),
    ast.NamedExpr: ("`:=`", "assign the name in a statement of its own."),
    ast.Dict: ("a dict", "use a tuple, a `NamedTuple` or an array."),
    ast.DictComp: ("a dict", "use a tuple, a `NamedTuple` or an array."),
    ast.Set: ("a set", "use a tuple, as in `x in (1, 2)`."),
    ast.SetComp: ("a set", "use a tuple or an array of flags."),
    ast.Starred: ("`*` here", "name each item."),
    ast.keyword: ("`**` in a call", "name each argument."),
    ast.In: ("`in` on anything but a tuple", "compare in a loop, or write `(a == x).any()`."),
    ast.NotIn: ("`not in` on anything but a tuple", "compare in a loop, or write `(a != x).all()`."),
    ast.Is: ("`is`, other than `is None`", "compare with `==`."),
    ast.IsNot: ("`is not`, other than `is not None`", "compare with `!=`."),
    ast.For: ("the `else` of a loop", "set a flag before `break`, and test it after the loop."),
    ast.While: ("the `else` of a loop", "set a flag before `break`, and test it after the loop."),
    ast.FunctionDef: ("a decorator on an inner function", "define the function outside the kernel."),
    ast.Attribute: ("an assignment to an attribute", "return the value, or store it in an array."),
}


def explain(node: ast.AST) -> tuple[str, str]:
    """The message and the fix."""
    if isinstance(node, ast.Constant):
        kind = "`...`" if node.value is ... else f"a value of the type `{type(node.value).__name__}`"
        name, fix = kind, "use integers, floats and booleans, and give each axis its own index."
    else:
        name, fix = _CONSTRUCTS.get(type(node), (f"`{type(node).__name__}`", _OUTSIDE))
    return f"a kernel cannot hold {name}", fix
