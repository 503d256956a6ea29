"""ONNX's random ops. Each test is seeded, and its bounds are 5 standard deviations wide or more."""

import math
import threading

import numpy as np
import pytest
from support.command import Tenon, floats
from support.loaded_models import in_each_way, load, to_bytes

import tenon

N = 100_000
PAIR = """() => (float[64] a, float[64] b, float[64] own) {
    a = RandomUniform<shape=[64]>()  b = RandomUniform<shape=[64]>()
    own = RandomUniform<shape=[64], seed=3.0>() }"""


@pytest.fixture(autouse=True)
def seeded():
    tenon.random.set_seed(1)
    yield
    tenon.random.set_seed(None)


def draw(node, **inputs):
    """The node's outputs, which must be the same in each way of running it."""
    types = {"float32": "float", "float64": "double"}
    declared = ", ".join(
        f"{types.get(x.dtype.name, x.dtype.name)}{list(x.shape) if x.ndim else ''} {name}"
        for name, x in inputs.items()
    )
    outputs = ", ".join(f"float[] {name}" for name in node.split("=")[0].split(","))
    model = f"({declared}) => ({outputs}) {{ {node} }}"
    first, *others = (loaded.run(inputs) for loaded in in_each_way(model))
    for other in others:
        for name, value in first.items():
            np.testing.assert_allclose(other[name], value, rtol=2e-3, atol=1e-4, strict=True)
    return first


def assert_distributed(samples, cdf):
    """Kolmogorov and Smirnov's test, at a level of about 1e-7."""
    levels = cdf(np.sort(samples.astype(np.float64), None))
    distance = np.abs(levels - (np.arange(samples.size) + 0.5) / samples.size).max()
    assert distance < 2.9 / math.sqrt(samples.size)


def assert_independent(a, b):
    assert abs(np.corrcoef(a, b)[0, 1]) < 5 / math.sqrt(a.size)


def assert_share(hits, p):
    assert abs(hits.mean() - p) <= 5 * math.sqrt(p * (1 - p) / hits.size)


def normal_cdf(x):
    return (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


@pytest.mark.parametrize(("code", "dtype"), [(1, np.float32), (10, np.float16), (11, np.float64)])
def test_uniform_and_normal(code, dtype):
    y = draw(f"y = RandomUniform<shape=[{N}], low=2.0, high=5.0, dtype={code}>()")["y"]
    assert (y.dtype, y.shape) == (dtype, (N,))
    assert 2 <= y.min() <= y.max() < 5
    assert_distributed(y, lambda x: (x - 2) / 3)
    assert_independent(y[1:], y[:-1])
    y = draw("y = RandomNormalLike<mean=1.0, scale=3.0>(x)", x=np.zeros((2, N), dtype))["y"]
    assert (y.dtype, y.shape) == (dtype, (2, N))
    assert_distributed(y, lambda x: normal_cdf((x - 1) / 3))
    assert_share(abs(y - 1) > 9, 2 * normal_cdf(-3))
    assert_independent(*y)


def test_a_range_wider_than_the_largest_float():
    y = draw(f"y = RandomUniform<shape=[{N}], low=-3e38, high=3e38>()")["y"]
    assert_distributed(y, lambda x: x / 6e38 + 0.5)


def test_bernoulli():
    chances = [0, 0.01, 0.7, 1]
    y = draw("y = Bernoulli<dtype=9>(p)", p=np.repeat(floats(*chances)[:, None], N, 1))["y"]
    assert y.dtype == bool
    for row, p in zip(y, chances, strict=True):
        assert_share(row, p)


@pytest.mark.parametrize("weights", [[1], [1, 3], [0, 1, 0, 2, 5, 0], [*range(11)]])
def test_multinomial(weights):
    chances = np.array([weights, weights[::-1]]) / sum(weights)
    with np.errstate(divide="ignore"):
        scores = np.log(chances).astype(np.float32) + 200
    y = load(f"(float[B, C] x) => (int32[] y) {{ y = Multinomial<sample_size={N}>(x) }}").run(
        {"x": scores}
    )["y"]
    assert (y.dtype, y.shape) == (np.int32, (2, N))
    for (row, index), p in np.ndenumerate(chances):
        assert_share(y[row] == index, p)


def test_scores_that_are_no_distribution():
    model = load("(float[1, 2] x) => (int32[] y) { y = Multinomial(x) }")
    for row in ([np.nan, 0], [-np.inf, -np.inf]):
        with pytest.raises(tenon.errors.InvalidArgumentError, match="node 'y'"):
            model.run({"x": floats(row)})


def test_dropout_follows_its_flag_from_run_to_run():
    graph = """(float[N] x, float ratio, bool training) => (float[N] y, bool[N] mask) {
        y, mask = Dropout(x, ratio, training) }"""
    x = np.linspace(1, 2, N, dtype=np.float32)
    for model in in_each_way(graph):
        for training, ratio in [(True, 0.75), (False, 0.75), (True, 0), (True, 0.5)]:
            inputs = {"x": x, "ratio": np.array(ratio, np.float32), "training": np.array(training)}
            y, mask = model.run(inputs).values()
            kept = 1 - ratio if training else 1
            assert_share(mask, kept)
            np.testing.assert_array_equal(y, x * mask / np.float32(kept), strict=True)


@pytest.mark.parametrize(
    ("opset", "flag", "kept"), [(6, "", 0.5), (6, "<is_test=1>", 1), (7, "", 1)]
)
def test_old_dropouts(opset, flag, kept):
    graph = f"(float[N] x) => (float[N] y, float[N] mask) {{ y, mask = Dropout{flag}(x) }}"
    y, mask = tenon.load(to_bytes(graph, opset)).run({"x": np.ones(N, np.float32)}).values()
    assert_share(mask, kept)
    np.testing.assert_array_equal(y, mask / np.float32(kept), strict=True)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("RandomUniform<shape=[2], low=1.0, high=0.0>()", "no range from 1 to 0"),
        ("RandomNormal<shape=[2], dtype=6>()", "expected floats, got int32"),
        ("RandomNormal<shape=[-1]>()", "shape"),
        ("Dropout(one, one, yes)", "the ratio 1 is not in"),
    ],
)
def test_bad_parameters(node, cause):
    with pytest.raises(tenon.errors.InvalidArgumentError, match=cause):
        load(f"() => (float[] y) <float one = {{1}}, bool yes = {{1}}> {{ y = {node} }}")


def test_draws_are_never_merged_or_folded():
    graph = f"""() => (float[{N}] a, float[{N}] b) {{
        a = RandomNormal<shape=[{N}]>()  b = RandomNormal<shape=[{N}]>() }}"""
    for model in in_each_way(graph):
        first, second = model.run({}), model.run({})
        assert_independent(first["a"], first["b"])
        assert_independent(first["a"], second["a"])


def runs_from(seed, model, count=2):
    tenon.random.set_seed(seed)
    runs = [model.run({}) for _ in range(count)]
    return {name: [run[name].tolist() for run in runs] for name in runs[0]}


def test_a_seed_repeats_the_runs_and_an_ops_own_seed_comes_first():
    model = load(PAIR)
    first = runs_from(7, model)
    assert first == runs_from(7, model) == runs_from(7, load(PAIR, device="REFERENCE"))
    assert first["own"][0] != first["own"][1]
    others = [runs_from(seed, model) for seed in (8, None, None)]
    assert all(other["own"] == first["own"] for other in others)
    assert len({str(run["a"]) for run in [first, *others]}) == 4


def test_the_command_takes_the_same_seed(tmp_path):
    command = Tenon(tmp_path)
    assert [command.run(PAIR, None, "--seed", 7)["a"].tolist()] == runs_from(7, load(PAIR), 1)["a"]
    assert command.run(PAIR)["a"].tolist() != command.run(PAIR)["a"].tolist()
    for graph in (PAIR, LOOP):
        assert command.json("compare", command.save(graph), "--device", "CPU")["agree"]


def test_threads_share_out_the_runs_of_one_sequence():
    model = load(PAIR)
    expected = runs_from(7, model, 40)["a"]
    tenon.random.set_seed(7)
    drawn = []

    def work():
        drawn.extend([model.run({})["a"].tolist() for _ in range(10)])

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(drawn) == sorted(expected)


def test_determinism_needs_a_seed():
    tenon.config.enable_op_determinism()
    assert runs_from(7, load(PAIR)) == runs_from(7, load(PAIR))
    with pytest.raises(tenon.errors.FailedPreconditionError, match="needs a seed"):
        runs_from(None, load(PAIR))


LOOP = """() => (float[50, 40] y) <int64 count = {50}> {
    y = Loop(count, "") <body = body (int64 i, bool go) => (bool on, float[40] u) {
        on = Identity(go)  u = RandomUniform<shape=[40]>() }> }"""


def test_each_iteration_of_a_loop_draws_anew():
    results = [model.run({})["y"] for model in in_each_way(LOOP)]
    assert all(np.array_equal(y, results[0]) for y in results)
    assert len(np.unique(results[0], axis=0)) == 50
    assert_distributed(results[0], lambda x: x)


# A random axis makes the program start again, specialised on what it drew.
RANDOM_AXIS = """u = RandomUniform<shape=[1], high=2.0>()  axis = Cast<to=7>(u)
    square = Constant<value = float[2, 2] {1, 2, 3, 4}>()
    sums = ReduceSum<keepdims=0>(square, axis)"""


@pytest.mark.parametrize(
    "graph",
    [
        f"() => (float[1] u, float[2] sums) {{ {RANDOM_AXIS} }}",
        f"""() => (float[] us, float[] all) <int64 count = {{8}}> {{
            us, all = Loop(count, "") <body = body (int64 i, bool go) =>
                (bool on, float[1] u, float[2] sums) {{ on = Identity(go)  {RANDOM_AXIS} }}> }}""",
    ],
    ids=["model", "loop"],
)
def test_a_program_that_starts_again_meets_the_same_numbers(graph):
    for model in in_each_way(graph):
        draws, sums = runs_from(7, model, 30).values()
        assert np.reshape(sums, (-1, 2)).tolist() == [
            [3, 7] if u >= 1 else [4, 6] for u in np.ravel(draws)
        ]
        assert len(np.unique(draws)) == np.size(draws)
        assert draws == next(iter(runs_from(7, model, 30).values()))


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
def test_the_generator_gives_threefrys_known_answers(device, tmp_path):
    """Those of its authors' library, Random123. The first word of each pair is the low one."""
    path = tmp_path / "threefry.tenon"
    path.write_text("""tenon_graph 1
        input %c: int64[3]  input %k: int64[3]  %y = Threefry(%c, %k)  return %y""")
    counters = np.uint32([0, 0, 0xFFFFFFFF, 0xFFFFFFFF, 0x243F6A88, 0x85A308D3])
    keys = np.uint32([0, 0, 0xFFFFFFFF, 0xFFFFFFFF, 0x13198A2E, 0x03707344])
    (y,) = (
        tenon.load(path, device=device).run([x.view(np.int64) for x in (counters, keys)]).values()
    )
    answers = [0x6B200159, 0x99BA4EFE, 0x1CB996FC, 0xBB002BE7, 0xC4923A9C, 0x483DF7A0]
    assert y.view(np.uint32).tolist() == answers
