"""PyTorch and CuPy behind one interface, for the tests that need a CUDA GPU."""

import numpy as np
import pytest

import lockstep

needs_a_gpu = pytest.mark.skipif(
    not any(info.available and info.name == "cuda:0" for info in lockstep.devices()),
    reason="there is no CUDA GPU",
)

CYCLES = 200_000_000  # About a tenth of a second.


class Torch:
    def __init__(self) -> None:
        self.module = pytest.importorskip("torch")
        self.side = self.module.cuda.Stream()

    def array(self, values):
        return self.module.tensor(values, device="cuda")

    def host(self, tensor):
        return tensor.cpu().numpy()

    def address(self, tensor):
        return tensor.data_ptr()

    def on_side_stream(self):
        return self.module.cuda.stream(self.side)

    def delay(self):
        self.module.cuda._sleep(CYCLES)

    def side_is_busy(self):
        return not self.side.query()

    def wait(self):
        self.module.cuda.synchronize()

    def capture(self, work):
        graph = self.module.cuda.CUDAGraph()
        with self.module.cuda.graph(graph):
            work()
        return graph.replay


class CuPy:
    def __init__(self) -> None:
        self.module = pytest.importorskip("cupy")
        self.side = self.module.cuda.Stream(non_blocking=True)
        self.spin = self.module.RawKernel(
            'extern "C" __global__ void spin(long long cycles) {'
            "  long long start = clock64(); while (clock64() - start < cycles) {} }",
            "spin",
        )

    def array(self, values):
        return self.module.array(values)

    def host(self, tensor):
        return tensor.get()

    def address(self, tensor):
        return tensor.data.ptr

    def on_side_stream(self):
        return self.side

    def delay(self):
        self.spin((1,), (1,), (np.int64(CYCLES),))

    def side_is_busy(self):
        return not self.side.done

    def wait(self):
        self.module.cuda.Device().synchronize()

    def capture(self, work):
        with self.side:
            self.side.begin_capture()
            try:
                work()
            finally:
                graph = self.side.end_capture()
        return graph.launch
