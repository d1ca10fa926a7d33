"""Whether a kernel keeps the promise on one input."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ._call import Call, device_for
from ._device import Buffer, Device
from ._errors import WRONG_TYPE, ArgumentTypeError
from ._kernel import Into, Kernel, Program, as_native, grid_of
from ._state import Stored, refuse_if_recording
from ._values import LARGEST_U64, FilePath, brief, scalar_bits, whole


class Site(NamedTuple):
    """A place in a kernel, and the `gid` of an invocation that was there, if one is known."""

    file: str
    line: int
    column: int
    invocation: tuple[int, int, int] | None


@dataclass(frozen=True)
class Finding(Stored):
    """A race, a dependence on order, a trap, or an access out of bounds, which is only a warning.

    `other` is the first access of a race. `index` is the first element of `array` at which it was seen, and
    `count` the number of such accesses. `str()` shows the source lines.
    """

    kind: Literal["race", "order", "trap", "bounds"]
    message: str
    fix: str
    site: Site
    other: Site | None
    array: str
    index: int
    count: int
    report: str

    def __str__(self) -> str:
        return self.report


@dataclass(frozen=True)
class CheckReport(Stored):
    """What `check` found.

    It is true if it has `passed`. `omitted` counts the findings that are not listed.
    """

    ran: bool
    findings: tuple[Finding, ...] = ()
    omitted: int = 0

    @property
    def passed(self) -> bool:
        """There is nothing but warnings."""
        return all(finding.kind == "bounds" for finding in self.findings)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings)) or ("no findings" if self.ran else "valid, and not run")


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """The kernel to take, its workgroups, the seed of the shuffled schedules, and the budget of steps."""

    kernel: str | None = None
    grid: tuple[int, ...] | None = None
    seed: int = 0
    steps: int = 0


def check(
    program: FilePath | Kernel, options: CheckOptions | None = None, /, **inputs: object
) -> CheckReport:
    """Runs a kernel on the interpreter under several schedules, and reports what could differ between
    devices.

    The inputs stay as they are. Without any, a kernel that needs some is only validated.
    """
    if not isinstance(options, CheckOptions | None):
        raise ArgumentTypeError(
            WRONG_TYPE, f"{brief(options)} is no `CheckOptions`", "give the kernel's inputs by name."
        )
    options = options or CheckOptions()
    source = program._program if isinstance(program, Kernel) else Program.read(program, options.kernel)
    if source.inputs and not inputs:
        return CheckReport(ran=False)
    refuse_if_recording("`check`")
    given = source.match((), source.flattened(inputs))
    grid = grid_of(*options.grid) if options.grid else program._grid if isinstance(program, Kernel) else None
    values: list[Any] = [None] * len(source.parameters) + [grid]
    shapes = {}
    for index, name, kind, dtype, what in source.rows:
        if kind == "out":
            continue
        value = given[name].storage if isinstance(given[name], Into) else given[name]
        if kind == "scalar":
            values[index] = scalar_bits(value, dtype, what)
            continue
        elements, shapes[index] = source.take(
            Call(device_for(Device(), [value])), index, value, what, "read" if kind == "in" else "copy"
        )
        values[index] = elements.numpy() if isinstance(elements, Buffer) else elements
        if source.vyre:
            source.vyre.check_length(name, elements.size)
    seed, steps = (
        whole(options.seed, "seed", most=LARGEST_U64),
        whole(options.steps, "steps", most=LARGEST_U64),
    )
    return report_of(source, as_native(values, shapes), seed, steps)


def report_of(program: Program, values: list[Any], seed: int = 0, steps: int = 0) -> CheckReport:
    """`values` are as `_native.Kernel.run` takes them."""
    rows, omitted = program.native.check(values, seed, steps)
    findings = (
        Finding(kind, message, fix, Site(*site), other and Site(*other), *rest)
        for kind, message, fix, site, other, *rest in rows
    )
    return CheckReport(True, tuple(findings), omitted)
