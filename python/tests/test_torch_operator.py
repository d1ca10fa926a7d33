"""Python kernels as operators of PyTorch. These skip where that is not installed."""

import itertools

import numpy as np
import pytest
from test_recording import count, look_up, network, relax

import lockstep as lk

torch = pytest.importorskip("torch")
NUMBERS = itertools.count()


@pytest.fixture(params=["cpu", *["cuda"] * torch.cuda.is_available()])
def place(request):
    return request.param


def registered(kernel, *examples):
    return kernel.torch_operator(f"lockstep_tests::operator_{next(NUMBERS)}", *examples)


def test_an_operator_passes_the_checks_of_pytorch(place):
    arguments = (*(torch.tensor(array, device=place) for array in network()), 0.01)
    operator = registered(relax, *arguments)
    assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_compiled_function_holds_it_without_a_break(place, backend):
    expected, tensors = network(), [torch.tensor(array, device=place) for array in network()]
    operator = registered(relax, *tensors, 0.01)

    @torch.compile(fullgraph=True, backend=backend)
    def twice(x, links, force):
        x *= 2
        first = operator(x, links, force, 0.01)
        return first, operator(x, links, force, 0.02), x * 4

    first, second, scaled = twice(*tensors)
    expected[0] *= 2
    assert (first.item(), second.item()) == (relax(*expected, 0.01), relax(*expected, 0.02))
    assert (
        scaled.cpu().numpy().tobytes()
        == (expected[0] * 4).tobytes()
        == (tensors[0] * 4).cpu().numpy().tobytes()
    )


def test_results_become_tensors_and_a_method_keeps_its_object(place):
    class Scaler:
        factor = 3

        @lk.kernel
        def ends(self, x, is_reversed, shift):
            pair = lk.vec(x[0], x[-1]) * self.factor + shift
            return pair[::-1] if is_reversed else pair, len(x)

    x = torch.tensor([1.0, 5.0, 2.0], device=place, requires_grad=True)
    pair, length = registered(Scaler().ends, x, False, 0)(x, True, 1)
    assert (pair.tolist(), pair.dtype, pair.device.type, length.item()) == ([7, 4], torch.float32, place, 3)


def test_errors_keep_their_type(place):
    table, at, found = (torch.tensor(row, device=place) for row in ([1], [0, 3], [0, 0]))
    with pytest.raises(lk.BadIndexError, match="the index 3"):
        registered(look_up, table, at, found)(table, at, found)
        lk.synchronize()


def test_what_pytorch_cannot_be_told_is_refused():
    with pytest.raises(lk.ArgumentTypeError, match="no operator of PyTorch takes"):
        registered(count, np.zeros(3))

    @lk.kernel
    def either(a, b):
        if a.ndim == 1:
            a[0] = 1
        else:
            b[0] = 1

    operator = registered(either, torch.zeros(1), torch.zeros(1))
    with pytest.raises(lk.ArgumentTypeError, match="writes other tensors"):
        operator(torch.zeros(1, 1), torch.zeros(1))
