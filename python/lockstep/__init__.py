"""Data-parallel kernels, sums, sorts, graph searches and scans that give the same bytes on every device.

>>> import numpy as np, lockstep
>>> double = lockstep.compile("kernel double(a: in u32[], b: out u32[len(a)]) { b[gid.x] = 2 * a[gid.x]; }")
>>> double(a=np.arange(3, dtype=np.uint32))
{'b': array([0, 2, 4], dtype=uint32)}
"""

from . import _native, bitset
from ._blocks import (
    Reduction,
    compact,
    histogram,
    prefix_sum,
    reduce_segments,
    sort,
    sort_by_key,
    unique,
)
from ._check import CheckOptions, CheckReport, Finding, Site, check
from ._conform import ConformReport, conform
from ._device import Buffer, Device, DeviceInfo, DeviceLike, devices
from ._errors import (
    ArgumentTypeError,
    BadIndexError,
    DeviceError,
    Error,
    FailedAssertionError,
    InputError,
    OutOfMemoryError,
    TrapError,
)
from ._from_dlpack import from_dlpack
from ._graph import Graph, SearchOptions
from ._indexed import gather, scatter, scatter_add
from ._kernel import Kernel, Parameter, compile, into, load_vyre
from ._matcher import Matcher, Pattern, ScanMode
from ._partial_sum import PartialSum, partial_sum
from ._reach import UNREACHED, BatchReach, Dataflow, Reach
from ._reductions import argmax, argmin, dot, max, min, reduce, sum
from ._values import bfloat16

__version__: str = _native.version

__all__ = [
    "UNREACHED",
    "ArgumentTypeError",
    "BadIndexError",
    "BatchReach",
    "Buffer",
    "CheckOptions",
    "CheckReport",
    "ConformReport",
    "Dataflow",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceLike",
    "Error",
    "FailedAssertionError",
    "Finding",
    "Graph",
    "InputError",
    "Kernel",
    "Matcher",
    "OutOfMemoryError",
    "Parameter",
    "PartialSum",
    "Pattern",
    "Reach",
    "Reduction",
    "ScanMode",
    "SearchOptions",
    "Site",
    "TrapError",
    "argmax",
    "argmin",
    "bfloat16",
    "bitset",
    "check",
    "compact",
    "compile",
    "conform",
    "devices",
    "dot",
    "from_dlpack",
    "gather",
    "histogram",
    "into",
    "load_vyre",
    "max",
    "min",
    "partial_sum",
    "prefix_sum",
    "reduce",
    "reduce_segments",
    "scatter",
    "scatter_add",
    "sort",
    "sort_by_key",
    "sum",
    "unique",
]

# Pickles and tracebacks name a class by its module, and the private modules may move.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
