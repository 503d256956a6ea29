"""Control flow as PyTorch's exporters write it."""

import io

import pytest
from support.loaded_models import check, noise

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")

pytestmark = pytest.mark.filterwarnings("ignore")


class RunningRows(torch.nn.Module):
    """A list that is appended to, and stacked."""

    def __init__(self):
        super().__init__()
        self.cell = torch.nn.Linear(4, 4)

    def forward(self, x):
        state = torch.zeros(4)
        rows = []
        for i in range(x.size(0)):
            state = torch.tanh(self.cell(state + x[i]))
            rows.append(state)
        return torch.stack(rows)


class Halving(torch.nn.Module):
    """A condition on data, a branch in the body, and a result that grows."""

    def forward(self, x):
        seen = x[:1]
        while bool(x.abs().max() > 0.1):
            x = x / 2 if bool(x.sum() > 0) else -x / 3
            seen = torch.cat([seen, x[-1:]])
        return seen


class Prefixes(torch.nn.Module):
    """Slices by the counter, assignment to rows, and an early end."""

    def forward(self, x):
        y = torch.zeros_like(x)
        for i in range(x.size(0)):
            y[i] = x[: i + 1].mean(0)
            if i >= 4:
                break
        return y


class Recurrent(torch.nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.layers = kind(4, 6, num_layers=2, bidirectional=True, batch_first=True)

    def forward(self, x):
        return self.layers(x.unsqueeze(0))[0].squeeze(0)


def compare(module, proto):
    def expected(inputs):
        with torch.no_grad():
            return {"y": module(torch.from_numpy(inputs["x"])).numpy()}

    check(proto, *({"x": noise(n, 4)} for n in (3, 7, 1)), expected=expected)


def by_torchscript(module):
    file = io.BytesIO()
    names = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": {"x": {0: "n"}}}
    torch.onnx.export(module, (torch.ones(2, 4),), file, opset_version=17, dynamo=False, **names)
    return onnx.load_from_string(file.getvalue())


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("kind", [RunningRows, Halving, Prefixes])
def test_scripted_loops(kind):
    module = kind().eval()
    # PyTorch has withdrawn the public name, but files that it wrote are still about.
    proto = by_torchscript(torch.jit._script.script(module))
    assert "Loop" in [node.op_type for node in proto.graph.node]
    compare(module, proto)


@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
def test_recurrent_layers(kind):
    module = Recurrent(getattr(torch.nn, kind)).eval()
    proto = by_torchscript(module)
    assert kind in [node.op_type for node in proto.graph.node]
    compare(module, proto)


class Signed(torch.nn.Module):
    def forward(self, x):
        return torch.cond(x[0, 0] > 0, lambda v: v.cos() * x, lambda v: v.sin() + x, (x * 2,))


class Shrinking(torch.nn.Module):
    def forward(self, x):
        return torch.while_loop(lambda v: v.abs().sum() > 0.5, lambda v: (v.tanh() / 2,), (x,))[0]


class Scanning(torch.nn.Module):
    def forward(self, x):
        from torch._higher_order_ops import scan

        return scan(lambda state, row: ((state + row).tanh(), state * row), torch.ones(4), x)[1]


@pytest.mark.parametrize(("kind", "op"), [(Signed, "If"), (Shrinking, "Loop"), (Scanning, "Scan")])
def test_the_new_exporter(kind, op):
    module = kind().eval()
    names = {"input_names": ["x"], "output_names": ["y"], "dynamic_shapes": ({0: "n"},)}
    proto = torch.onnx.export(module, (torch.ones(2, 4),), dynamo=True, **names).model_proto
    assert op in [node.op_type for node in proto.graph.node]
    check(proto, *({"x": sign * noise(n, 4)} for n in (3, 1) for sign in (1, -1)))
