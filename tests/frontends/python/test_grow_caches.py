"""Outputs that extend an input, with the option `grow_caches`."""

import concurrent.futures
import pickle

import numpy as np
import pytest
from support.command import BUILD, assert_close
from support.loaded_models import NO, YES, branch, load, noise, ops_run

import tenon

HEAD = "(float[b, 2, p, 3] past, float[b, 2, n, 3] x"
JOIN = HEAD + ") => (present) { present = Concat<axis = 2>(past, x) }"


def address(value):
    return np.asarray(value).ctypes.data


def rows(value, count=1):
    return np.arange(12 * count, dtype=np.float32).reshape(2, 2, count, 3) + 100 * value


def step(model, past, value, count=1):
    return model.run({"past": past, "x": rows(value, count)})["present"]


def assert_holds(cache, *values):
    expected = np.concatenate([rows(value) for value in values], 2)
    np.testing.assert_array_equal(cache, expected, strict=True)


@pytest.fixture
def model():
    return load(JOIN, grow_caches=True)


@pytest.fixture
def five(model):
    """A cache of five rows, with room for eight."""
    cache = rows(0, 0)
    for value in range(5):
        cache = step(model, cache, value)
    return cache


@pytest.mark.parametrize("method", ["run", "run_on_device"])
@pytest.mark.parametrize("way", [{}, {"optimize": False}, {"device": "REFERENCE"}], ids=str)
def test_a_cache_is_copied_only_when_its_length_passes_a_power_of_two(method, way):
    run = getattr(load(JOIN, grow_caches=True, **way), method)
    caches = [rows(0, 0)]
    for value in range(70):
        caches.append(run({"past": caches[-1], "x": rows(value)})["present"])
    moves = [n for n in range(2, 71) if address(caches[n]) != address(caches[n - 1])]
    assert moves == [2, 3, 5, 9, 17, 33, 65]
    for length in range(1, 71):
        assert_holds(np.asarray(caches[length]), *range(length))


def test_a_cache_of_one_head_grows_in_place_too():
    model = load(JOIN.replace("b, 2,", "b, 1,"), grow_caches=True)
    row = np.ones((1, 1, 1, 3), np.float32)
    five = model.run({"past": row.repeat(4, 2), "x": row})["present"]
    six = model.run({"past": five, "x": 2 * row})["present"]
    assert address(six) == address(five)
    assert six[0, 0, :, 0].tolist() == [1, 1, 1, 1, 1, 2]


def test_a_step_in_place_allocates_nothing(model, five):
    before = tenon.config.get_memory_info("CPU")["allocations"]
    assert_holds(step(model, step(model, five, 5), 6), *range(7))
    assert tenon.config.get_memory_info("CPU")["allocations"] == before


def test_without_the_option_outputs_are_plain(five):
    present = step(load(JOIN), five, 5)
    assert present.flags.c_contiguous and present.flags.writeable
    assert_holds(present, *range(6))


@pytest.mark.parametrize("dtype", ["float16", "int64", "bool"])
@pytest.mark.parametrize("axis", range(3))
def test_any_axis_and_type_and_several_operands(axis, dtype):
    def dims(name):
        return ", ".join(name if i == axis else "2" for i in range(3))

    model = load(
        f"({dtype}[{dims('p')}] past, {dtype}[{dims('n')}] x, {dtype}[{dims('m')}] z) => (y)"
        f"{{ y = Concat<axis = {axis}>(past, x, z) }}",
        grow_caches=True,
    )
    random = np.random.default_rng(0)

    def part(length):
        return random.integers(2, size=[length if i == axis else 2 for i in range(3)]).astype(dtype)

    cache = expected = part(0)
    for n, m in [(0, 0), (4, 5), (1, 2), (0, 0), (0, 1), (3, 0), (1, 1)]:
        past, x, z = cache, part(n), part(m)
        cache = model.run([past, x, z])["y"]
        expected = np.concatenate([expected, x, z], axis)
        np.testing.assert_array_equal(cache, expected, strict=True)
        if expected.shape[axis] in (13, 16):
            assert address(cache) == address(past)


def test_two_continuations_of_one_cache_are_apart(model, five):
    first, second = step(model, five, 10), step(model, five, 20)
    assert address(first) == address(five) != address(second)
    longer = step(model, first, 11), step(model, second, 21)
    assert_holds(five, *range(5))
    assert_holds(longer[0], *range(5), 10, 11)
    assert_holds(longer[1], *range(5), 20, 21)


def test_rows_are_written_again_only_once_nothing_sees_them(model, five):
    six = step(model, five, 5)
    view = step(model, six, 6)[:, :, 4:]
    assert address(step(model, six, 60)) != address(six)
    assert_holds(view, 4, 5, 6)
    del view
    seven = step(model, six, 61)
    assert address(seven) == address(six)
    del six
    assert_holds(step(model, five, 50), *range(5), 50)
    assert_holds(seven, *range(6), 61)


def test_a_step_that_adds_nothing_keeps_its_rows(model, five):
    same = step(model, step(model, five, 5), 0, count=0)
    assert_holds(step(model, five, 50), *range(5), 50)
    assert_holds(same, *range(6))


def test_a_view_of_a_cache_is_copied(model, five):
    assert_holds(step(model, five[:, :, :4], 9), 0, 1, 2, 3, 9)
    assert_holds(step(model, five[:, :, ::-1], 9), 4, 3, 2, 1, 0, 9)
    assert_holds(five, *range(5))


def test_threads_may_continue_one_cache(model, five):
    def continue_with(value):
        for _ in range(200):
            assert_holds(step(model, step(model, five, value), -value), *range(5), value, -value)

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(continue_with, [10, 20, 30]))


def test_a_cache_cannot_be_written(model, five):
    with pytest.raises(ValueError, match="read-only"):
        five[...] = 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        five.flags.writeable = True
    tensor = model.run_on_device([five, rows(5)])["present"]
    with pytest.raises(tenon.errors.InvalidArgumentError, match="cannot be written"):
        model.run([five, rows(5)], {"present": tensor})


def test_a_cache_is_a_tensor_like_any_other(model, five):
    tensor = model.run_on_device([five, rows(5)])["present"]
    forms = [
        tensor.copy(),
        tensor + 0,
        tenon.reshape(tenon.reshape(tensor, [-1]), [2, 2, 6, 3]),
        tenon.function(lambda x: tenon.guarantee_const(x) * 1)(tensor),
        tenon.Variable(tensor).read_value(),
        pickle.loads(pickle.dumps(tensor)),
        np.from_dlpack(tensor),
        model.run([five, rows(5)], {"present": np.empty((2, 2, 6, 3), "f")})["present"],
    ]
    for form in forms:
        assert_holds(np.asarray(form), *range(6))
    assert str(tensor) == str(tensor.copy())


def test_other_readers_of_the_past_and_the_present():
    text = (
        HEAD
        + """) => (present, again, twin, flat, total, product, old) {
      present = Concat<axis = 2>(past, x)  again = Identity(present)
      negated = Neg(x)  twin = Concat<axis = 2>(past, negated)
      flat = Flatten(present)  total = ReduceSum(present)  old = Abs(past)
      turned = Transpose<perm = [0, 1, 3, 2]>(present)  product = MatMul(x, turned) }"""
    )
    ours, reference = load(text, grow_caches=True), load(text, device="REFERENCE", optimize=False)
    past = noise(2, 2, 4, 3)
    for n in (1, 1, 2, 3):
        inputs = {"past": past, "x": noise(2, 2, n, 3)}
        outputs = ours.run(inputs)
        for name, expected in reference.run(inputs).items():
            assert_close(outputs[name], expected, 1e-5)
        past = outputs["present"]


def test_a_cache_grows_inside_a_branch():
    nodes = branch("c", "r = Concat<axis = 2>(past, x)", "r = Identity(x)", "present")
    model = load(
        HEAD + f", bool c) => (present, y) {{ {nodes} y = Neg(present) }}", grow_caches=True
    )
    caches = [model.run([rows(0, 0), rows(0), NO])["present"]]
    for value in range(1, 8):
        outputs = model.run([caches[-1], rows(value), YES])
        assert_holds(-outputs["y"], *range(value + 1))
        caches.append(outputs["present"])
    assert "If" in ops_run(model, [caches[-1], rows(0), YES])
    assert len({address(cache) for cache in caches[4:]}) == 1
    assert_holds(caches[5], *range(6))


def test_a_cache_grows_inside_a_loop(five):
    text = (
        HEAD
        + """, int64 count) => (present, sums) {
      present, sums = Loop(count, , past) <body = g (int64 i, bool c, cache) => (d, longer, sum) {
        d = Identity(c)  longer = Concat<axis = 2>(cache, x)  sum = ReduceSum(past) }> }"""
    )
    model = load(text, grow_caches=True)
    for count in (0, 3, 7):
        outputs = model.run([five, rows(9), np.array(count)])
        assert_holds(outputs["present"], *range(5), *[9] * count)
        assert (address(outputs["present"]) == address(five)) == (count < 4)
        assert outputs["sums"].ravel().tolist() == [five.sum()] * count


@pytest.mark.parametrize("device", ["DEFERRED", "OPENCL"])
def test_a_device_with_its_own_memory_takes_a_cache_and_gives_plain_tensors(device, five):
    tenon.config.load_plugin(BUILD / "tests" / "libtenon_deferred.so")
    if not tenon.config.list_physical_devices(device):
        pytest.skip(f"there is no {device} device")
    model = load(JOIN, device=device, fallback="allow", grow_caches=True)
    six = model.run_on_device([five, rows(5)])["present"]
    assert_holds(step(model, six, 6), *range(7))
    assert_holds(six.numpy(), *range(6))
