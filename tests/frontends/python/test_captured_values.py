"""Rewrites beside subgraphs: a value that only a subgraph reads still has a reader."""

import re

import numpy as np
import pytest
from support.loaded_models import both, branch, check, load, noise, with_weights

WEIGHTS = {
    "w": noise(8, 8),
    "b": noise(8),
    "g": noise(1, 8)[0],
    "k": noise(4, 4, 1, 1),
    "scale": noise(4),
    "variance": np.abs(noise(4)) + 1,
    "half": np.float32(0.5),
    "one": np.float32(1),
    "two": np.float32(2),
    "root": np.float32(np.sqrt(2)),
    "tiny": np.float32(1e-5),
}

# Each makes `out` of x, and becomes that one op if nothing else reads its parts.
PATTERNS = {
    "LayerNorm": """mean = ReduceMean<axes = [-1]>(x) d = Sub(x, mean) square = Pow(d, two)
        var = ReduceMean<axes = [-1]>(square) safe = Add(var, tiny) deviation = Sqrt(safe)
        normal = Div(d, deviation) scaled = Mul(normal, g) out = Add(scaled, b)""",
    "Gelu": """a = Div(x, root) e = Erf(a) p = Add(e, one) m = Mul(x, p) out = Mul(m, half)""",
    "FusedMatMul": "p = MatMul(x, w) biased = Add(p, b) sum = Add(biased, x) out = Relu(sum)",
    "FusedConv": """p = Conv(x, k) normal = BatchNormalization(p, scale, scale, scale, variance)
        out = Relu(normal)""",
    "Attention": """keys = Transpose<perm = [0, 1, 3, 2]>(x) scores = MatMul(x, keys)
        scaled = Mul(scores, half) weights = Softmax(scaled) out = MatMul(weights, x)""",
}
INPUTS = both(x=noise(2, 4, 8, 8))
INNER = [(op, name) for op, text in PATTERNS.items() for name in re.findall(r"(\w+) = [A-Z]", text)]


def model_of(nodes, outputs):
    return with_weights(f"(float[n, 4, 8, 8] x, bool c) => ({outputs}) {{ {nodes} }}", **WEIGHTS)


@pytest.mark.parametrize(("op", "name"), INNER)
def test_a_part_of_a_pattern_is_captured(op, name):
    reader = branch("c", f"r = Neg({name})", f"r = Identity({name})")
    check(model_of(f"{PATTERNS[op]} {reader}", "out, y"), *INPUTS)


@pytest.mark.parametrize("op", PATTERNS)
def test_a_pattern_is_recognised_in_a_branch_whose_constants_are_outside(op):
    model = model_of(branch("c", PATTERNS[op] + " r = Identity(out)", "r = Neg(x)"), "y")
    check(model, *INPUTS)
    steps = load(model, jit_compile=False).explain()
    assert op in [step.op for step in steps if step.subgraph == "then"]


@pytest.mark.parametrize("name", ["p", "biased"])
def test_a_loop_starts_from_a_part_of_a_pattern_and_reads_it_to_the_end(name):
    loop = f"""three = Constant<value_int = 3>() y = Loop(three, "", {name})
        <body = body (int64 i, bool go, v) => (bool more, next) {{
          more = Identity(go) t = Tanh(v) next = Add(t, {name}) }}>"""
    check(model_of(f"{PATTERNS['FusedMatMul']} {loop}", "out, y"), INPUTS[0])
