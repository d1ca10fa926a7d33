"""Lockstep on a Dask cluster. Every device gives the same bytes, so any cluster gives one machine's answer.

It needs the extra `lockstep[distributed]`. docs/distributed.md is the manual.
"""

try:
    import distributed  # noqa: F401
except ModuleNotFoundError as error:
    error.add_note("Fix: install Lockstep with its extra, as `lockstep[distributed]`.")
    raise

from ._conform import conform
from ._shared import SharedGraph, SharedMatcher
from ._sum import sum
from ._worker import devices, worker_device

__all__ = ["SharedGraph", "SharedMatcher", "conform", "devices", "sum", "worker_device"]
