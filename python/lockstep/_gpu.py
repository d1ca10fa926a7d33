"""A CUDA GPU that Lockstep shares with other libraries."""

from . import _native


class SharedGpu:
    """Waits for the other libraries' streams, and keeps their tensors until then."""

    def __init__(self, device: _native.Device) -> None:
        self.native = _native.Cuda(device)
        self._retired: set[object] = set()

    def retire(self, owner: object) -> None:
        """Keeps a tensor that queued work may still use, since its library would hand the memory out again.

        This does not wait. It is called by finalizers, which may run amid the capture of a CUDA graph.
        """
        self._retired.add(owner)

    def wait_for_all_streams(self) -> None:
        retired = self._retired.copy()
        self.native.wait_for_all_streams()
        self._retired -= retired

    def release_retired(self) -> None:
        """Not for a call that is being captured, since the wait would end the capture."""
        if self._retired and not _native.has_lasting_route():
            self.wait_for_all_streams()
