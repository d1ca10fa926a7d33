"""A buffer over another library's memory."""

from . import _libraries
from ._device import Buffer, Device
from ._dlpack import HOST, SupportsDLPack, Tensor, space_of
from ._errors import WRONG_TYPE, ArgumentTypeError


def from_dlpack(tensor: SupportsDLPack) -> Buffer:
    """A buffer over the memory of a contiguous NumPy, PyTorch or CuPy array, without a copy."""
    if isinstance(tensor, Buffer):
        return tensor
    if not hasattr(tensor, "__dlpack__"):
        raise ArgumentTypeError(
            WRONG_TYPE, f"the {type(tensor).__name__} has no `__dlpack__`", "copy it with `Device.upload`."
        )
    space = space_of(tensor)
    device = Device("cpu" if space == HOST else f"cuda:{space[1]}")
    taken = Tensor(tensor, "`from_dlpack`") if space == HOST else device._take(tensor, "`from_dlpack`")
    if taken.is_copy:
        raise BufferError("this view stands for the negative of its memory: copy it with `Device.upload`")
    if not taken.is_contiguous:
        raise BufferError("a buffer is contiguous, and this array is not: copy it with `Device.upload`")
    buffer = device._wrap(taken.address, taken.size, taken.dtype, taken, taken.is_writable)
    buffer._origin.is_shared = space != HOST or taken.is_pinned
    buffer._origin.announce_write = _libraries.write_announcer(tensor)
    return buffer
