"""How a case is written."""

import numpy as np

INF, NAN = np.inf, np.nan


class Case:
    """One node of `op`. Inputs are in the order of the op's definition; a tuple is a list input.

    An array is data. A Python number or list is a parameter, which a model would hold in a Const;
    it becomes int32, float32 or bool. So is a NumPy scalar, and an array marked by `parameter`.

    `build(tf, *inputs)` makes the nodes instead, if one is not enough. `like(tf, *inputs)` makes
    the expected values, where TensorFlow has no CPU kernel for the node itself. `compare` is
    "largest" or "each", the value that an error is measured against, or "shape" for random values.
    """

    fails = False
    refusal = None

    def __init__(self, op, *inputs, build=None, like=None, compare="largest", **attributes):
        self.op = op
        self.inputs = inputs
        self.build = build
        self.like = like
        self.compare = compare
        self.attributes = attributes

    def flat_inputs(self):
        return [x for given in self.inputs for x in (given if type(given) is tuple else [given])]

    def __repr__(self):
        def brief(x):
            return f"{x.dtype}{list(x.shape)}" if is_data(x) else str(to_array(x).tolist())

        attributes = [f"{name}={value}" for name, value in self.attributes.items()]
        return f"{self.op}({', '.join([*map(brief, self.flat_inputs()), *attributes])})"


class Bad(Case):
    """TensorFlow fails, and we must with the same code."""

    fails = True


class Refused(Case):
    """TensorFlow runs it, and we refuse it in words that include `cause`."""

    def __init__(self, cause, *args, **attributes):
        super().__init__(*args, **attributes)
        self.refusal = cause


class Parameter(np.ndarray):
    pass


def parameter(values, dtype):
    return np.array(values, dtype).view(Parameter)


def is_data(x):
    return type(x) is np.ndarray


def to_array(x):
    array = np.asarray(x)
    if array.dtype.kind in "US":
        return np.vectorize(lambda s: s.encode() if isinstance(s, str) else bytes(s), "O")(array)
    if isinstance(x, np.ndarray | np.generic) or array.dtype == bool:
        return array
    return array.astype(np.float32 if array.dtype.kind == "f" and array.size else np.int32)


def normal(*shape, dtype=np.float32, seed=0):
    """Multiples of 1/32, which keep the files small. All shapes begin with the same numbers."""
    rng = np.random.default_rng(seed)
    values = np.round(rng.standard_normal(shape) * 32) / 32
    if np.dtype(dtype).kind == "c":
        values = values + 1j * np.round(rng.standard_normal(shape) * 32) / 32
    return np.asarray(values).astype(dtype)


def other(*shape, dtype=np.float32):
    return normal(*shape, dtype=dtype, seed=1)


def positive(*shape, dtype=np.float32):
    return np.asarray(np.abs(normal(*shape, seed=2)) + 0.25).astype(dtype)


def whole(low, high, *shape, dtype=np.int32, seed=0):
    return np.asarray(np.random.default_rng(seed).integers(low, high, shape)).astype(dtype)


def bits(*shape, seed=0):
    return whole(0, 2, *shape, dtype=bool, seed=seed)


def counted(*shape, dtype=np.float32):
    return np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)


def f32(values):
    return np.array(values, np.float32)


def i32(values):
    return np.array(values, np.int32)


def i64(values):
    return np.array(values, np.int64)
