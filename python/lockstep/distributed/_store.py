"""Large objects that the scheduler holds, and that each worker fetches once, when a task first needs them.

Dask's own ways do not fit. Scattered data dies with its workers, and the memory manager drops its idle
replicas, so it would travel again for each batch. A worker plugin goes out as one message to all workers at
once, and its registration fails if one of them has just died.
"""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import cloudpickle
from distributed import Client, Scheduler, SchedulerPlugin, Worker
from distributed.utils import sync

import lockstep

from ._codes import CLOSED_SHARE

PIECE_BYTES = 16 << 20  # A message this long does not stall the scheduler.
DROP = "lockstep-drop"


@dataclass
class Entry:
    owner: str
    pieces: list[bytes] = field(default_factory=list)
    readers: list[str] = field(default_factory=list)


class Store(SchedulerPlugin):
    """The scheduler's side. An entry lasts until its client drops it or disconnects."""

    name = "lockstep-store"
    idempotent = True

    async def start(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.entries: dict[str, Entry] = {}
        scheduler.handlers.update(
            lockstep_append=self.append, lockstep_read=self.read, lockstep_drop=self.drop
        )

    def append(self, key: str, owner: str, piece: bytes) -> None:
        if owner in self.scheduler.clients:
            self.entries.setdefault(key, Entry(owner)).pieces.append(piece)

    def read(self, key: str, index: int, reader: str) -> bytes | None:
        """Gives no bytes past the last piece, and None if there is no such entry."""
        entry = self.entries.get(key)
        if entry is None:
            return None
        if index == 0:
            entry.readers.append(reader)
        return entry.pieces[index] if index < len(entry.pieces) else b""

    def drop(self, key: str) -> None:
        if entry := self.entries.pop(key, None):
            for reader in self.scheduler.workers.keys() & entry.readers:
                self.scheduler.worker_send(reader, {"op": DROP, "key": key})

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        for key in [key for key, entry in self.entries.items() if entry.owner == client]:
            self.drop(key)


def closed_error() -> lockstep.Error:
    return lockstep.InputError(
        CLOSED_SHARE,
        "the shared graph or matcher is closed",
        "use it before its `with` block or its client ends.",
    )


# Pickle writes to one and reads from the other, so that neither end holds a whole second copy.


class PieceWriter(io.RawIOBase):
    def __init__(self, send: Callable[[bytes], object]) -> None:
        self._send = send

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        piece = bytes(memoryview(data)[:PIECE_BYTES])
        self._send(piece)
        return len(piece)


class PieceReader(io.RawIOBase):
    def __init__(self, fetch: Callable[[int], bytes | None]) -> None:
        self._fetch = fetch
        self._index = 0
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, room: Any) -> int:
        if not self._rest:
            piece = self._fetch(self._index)
            if piece is None:
                raise closed_error()
            self._rest = memoryview(piece)
            self._index += 1
        count = min(len(room), len(self._rest))
        room[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count


def put(client: Client, key: str, value: object) -> None:
    client.register_plugin(Store())
    scheduler: Any = client.scheduler

    def send(piece: bytes) -> None:
        client.sync(scheduler.lockstep_append, key=key, owner=client.id, piece=piece)

    with io.BufferedWriter(PieceWriter(send)) as file:
        cloudpickle.dump(value, file, protocol=5)  # As Dask does, for ids of a class from a notebook.


def drop(client: Client, key: str) -> None:
    """Waits for nothing, since the garbage collector may call it on the client's own event loop."""

    async def send() -> None:
        if client.status == "running" and client.scheduler:
            await client.scheduler.lockstep_drop(key=key)

    if client.status == "running" and client.loop:
        client.loop.add_callback(send)


def fetch(worker: Worker, key: str) -> object:
    """For a task's thread. The scheduler will send the worker `DROP` when the entry goes."""

    def read(index: int) -> bytes | None:
        piece = sync(worker.loop, worker.scheduler.lockstep_read, key=key, index=index, reader=worker.address)
        return cast(bytes | None, piece)

    with io.BufferedReader(PieceReader(read)) as file:
        return pickle.load(file)
