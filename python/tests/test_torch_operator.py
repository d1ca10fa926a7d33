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
    relax.torch_operator("lockstep_tests::relax", *arguments)
    assert set(torch.library.opcheck(torch.ops.lockstep_tests.relax.default, arguments).values()) == {
        "SUCCESS"
    }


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


@lk.kernel
def scale(x, factor):
    for i in lk.prange(len(x)):
        x[i] *= factor


@pytest.mark.parametrize("is_operator", [False, True])
def test_a_write_under_autograd_is_refused(place, is_operator):
    weights = torch.ones(2, device=place, requires_grad=True)
    call = registered(scale, weights, 2.0) if is_operator else scale
    with pytest.raises(lk.ArgumentTypeError, match="requires a gradient"):
        call(weights + 1, 2.0)
    with torch.no_grad():
        call(weights, 3.0)
    assert weights.tolist() == [3, 3]


def test_an_autograd_function_gives_it_a_gradient(place):
    weights = torch.ones(2, device=place, requires_grad=True)
    operator = registered(scale, weights, 2.0)

    def doubled(x):
        y = x.clone()
        operator(y, 2.0)
        return y

    class Double(torch.autograd.Function):
        forward = staticmethod(lambda _, x: doubled(x))
        backward = staticmethod(lambda _, gradient: doubled(gradient))

    Double.apply(weights).sum().backward()
    assert weights.grad.tolist() == [2, 2]


def test_a_plain_call_breaks_the_graph_and_takes_a_tensor_with_no_axes(place):
    @torch.compile(backend="aot_eager")
    def scaled(x):
        y = x + 1
        scale(y, x.sum())
        return y + 1

    assert scaled(torch.ones(3, device=place)).tolist() == [7, 7, 7]


def test_an_old_handle_calls_what_has_its_name_now():
    x = torch.ones(1)
    old = count.torch_operator("lockstep_tests::replaced", x)
    scale.torch_operator("lockstep_tests::replaced", x, 2.0)
    old(x, 5.0)
    assert x.item() == 5
    with pytest.raises(lk.ArgumentTypeError, match="physics::step"):
        count.torch_operator("replaced", x)
