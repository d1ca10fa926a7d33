"""What a worker keeps between tasks: its device, and the graphs and matchers that are resident there."""

import functools
import threading
from dataclasses import dataclass, field
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

import dask.config
from distributed import Client, Worker, get_worker

import lockstep

from .. import _native
from . import _store
from ._tasks import resolve_client

Resident = TypeVar("Resident", lockstep.Graph, lockstep.Matcher)


@dataclass
class Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: lockstep.Graph | lockstep.Matcher | None = None


# By worker, since several can share a process.
_slots: WeakKeyDictionary[Worker, dict[str, Slot]] = WeakKeyDictionary()
_devices: WeakKeyDictionary[Worker, lockstep.Device] = WeakKeyDictionary()


def _current_worker() -> Worker | None:
    try:
        return get_worker()
    except ValueError:
        return None


def _configured_device() -> str | None:
    name = dask.config.get("lockstep.device", None)
    return None if name in (None, "", "auto") else str(name)


@functools.cache
def _best_name(threads: int) -> str:
    """What `auto` takes for work that never ends. Asking may start a GPU."""
    return _native.Device.best_name(threads)


def _open_best_device(threads: int) -> lockstep.Device:
    return lockstep.Device(_configured_device() or _best_name(threads), threads=threads)


def _device_of(worker: Worker) -> lockstep.Device:
    if worker not in _devices:
        _devices[worker] = _open_best_device(worker.state.nthreads)
    return _devices[worker]


def worker_device() -> lockstep.Device:
    """The device of the worker that runs the calling task, or outside a cluster that of this process.

    It is the one that Dask's setting `lockstep.device` names there; without that, the GPU that `auto` would
    take for a long job, or else the CPU, with as many threads as the worker has. It stays open.
    """
    worker = _current_worker()
    return _open_best_device(0) if worker is None else _device_of(worker)


def device_for_one_pass() -> lockstep.Device:
    """For work that reads its data once, which takes a CPU less time than a transfer to a GPU would."""
    worker = _current_worker()
    return lockstep.Device(_configured_device() or "auto", threads=worker.state.nthreads if worker else 0)


def _device_name(dask_worker: Worker) -> str:
    return _device_of(dask_worker).name


def devices(client: Client | None = None) -> dict[str, str]:
    """The name of each worker's device, by the worker's address."""
    return cast(dict[str, str], resolve_client(client).run(_device_name))


def resident(key: str, kind: type[Resident]) -> Resident:
    """The stored object on this worker's device. Of the tasks that ask at once, one fetches it."""
    worker = get_worker()
    slots = _slots.setdefault(worker, {})
    worker.stream_handlers[_store.DROP] = lambda key: slots.pop(key, None)
    # The slot exists before the fetch begins, so that no drop can come too early to remove it.
    slot = slots.setdefault(key, Slot())
    with slot.lock:
        if slot.value is None:
            slot.value = cast(Resident, _store.fetch(worker, key)).to(_device_of(worker))
        assert isinstance(slot.value, kind)
        return slot.value
