"""`kernel.check`: the plan on copies of the arguments, with each launch under the race checker."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._builtins.lists import List
from .._call import Call, device_for
from .._check import CheckReport, report_of
from .._device import Buffer, Device
from .._errors import Error
from .._host import host_array, is_on_gpu
from .._state import refuse_if_recording
from .._values import DTYPES
from .ir import Array
from .runner import Runner, Specialization


class _Found(Error):
    """Ends the plan at its first launch with findings, since later ones would work on unspecified data."""

    def __init__(self, report: CheckReport) -> None:
        super().__init__("", "", "")
        self.findings = report


def _copied(value: Any, array: Array) -> Any:
    if isinstance(value, List):
        return copy.copy(value)
    if isinstance(value, Buffer):
        return value.numpy()
    if not is_on_gpu(value):
        return host_array(value, f"`{array.name}`").copy()
    elements = Call(device_for(Device(), [value])).read(value, f"`{array.name}`", takes_bool=True)
    return np.asarray(elements).view(array.dtype).reshape(value.shape)


def _on_host(value: Any) -> Any:
    if isinstance(value, tuple):
        return _on_host(value[0]), value[1]
    if not isinstance(value, _native.Memory):
        return value
    elements = np.empty(value.size, DTYPES[value.type])
    value.read(elements)
    return elements


class _Checker(Runner):
    def _launcher(self, number: int) -> Callable[..., Any]:
        run, program = super()._launcher(number), self._compiled.programs[number]

        def checked(values: list[Any], context: tuple[Any, ...], printer: object) -> Any:
            report = report_of(program, list(map(_on_host, values)))
            if not report.passed:
                findings = tuple(map(self._failure(context).finding, report.findings))
                raise _Found(CheckReport(True, findings, report.omitted))
            return run(values, context, printer)

        return checked

    def _print(self, text: str) -> None:
        pass


def check(compiled: Specialization, leaves: Sequence[Any]) -> CheckReport:
    refuse_if_recording("`check`")
    checker, arrays = _Checker(compiled, Device("reference")), leaves[: len(compiled.arrays)]
    checker.refuse_overlapping(arrays)
    checker.refuse_captured(leaves)
    try:
        checker.run(*map(_copied, arrays, compiled.arrays), *leaves[len(arrays) :])
    except _Found as found:
        return found.findings
    return CheckReport(ran=True)
