"""Seeded random ONNX networks: the layers that exporters write, in the forms that passes look for.

Each op is continuous. Weights and inputs are float32 numbers, so a float64 copy has the same ones.
"""

import numpy as np
from onnx import helper, numpy_helper

MOST_ELEMENTS = 6000


class Network:
    def __init__(self, seed, dtype):
        self.random = np.random.default_rng(seed)
        self.dtype = np.dtype(dtype)
        self.nodes, self.constants, self.inputs = [], [], {}
        self.shapes = {}
        if self.chance(0.55):
            dims = [
                self.one_of(1, 1, 2),
                self.one_of(1, 3, 4, 8, 16, 32),
                *self.sizes(2, 1, 4, 7, 9),
            ]
            layers = [self.convolution] * 4 + [self.batch_norm, self.pool, self.padding]
        else:
            dims = [*self.sizes(self.one_of(1, 2), 1, 2, 5, 13), self.one_of(2, 8, 16, 24, 70)]
            layers = [self.dense] * 3 + [self.attention, self.norm, self.softmax]
        layers += [self.activation] * 3 + [self.arithmetic] * 2 + [self.movement, self.mean]
        values = [self.fed(self.numbers(dims))]
        for _ in range(self.one_of(2, 4, 6, 9)):
            result = self.one_of(*layers)(values[-1] if self.chance(0.85) else self.one_of(*values))
            if np.prod(self.shapes[result]) <= MOST_ELEMENTS:
                values.append(result)
        # An inner value that is also an output must stop a fusion.
        inner = [self.one_of(*self.shapes) for _ in range(self.one_of(0, 0, 1, 2))]
        self.outputs = [self.op("Identity", [x]) for x in [values[-1], *inner]]

    def model(self):
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        opens = np.random.default_rng(len(self.nodes)).random() < 0.5
        inputs = [
            helper.make_tensor_value_info(
                name,
                kind,
                [
                    f"{name}_rows" if opens and i == 0 else size
                    for i, size in enumerate(array.shape)
                ],
            )
            for name, array in self.inputs.items()
        ]
        outputs = [helper.make_tensor_value_info(name, kind, None) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 17)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def chance(self, probability):
        return self.random.random() < probability

    def one_of(self, *items):
        return items[self.random.integers(len(items))]

    def sizes(self, count, *choices):
        return [self.one_of(*choices) for _ in range(count)]

    def numbers(self, dims, scale=1.0, middle=0.0):
        return (middle + scale * self.random.uniform(-1, 1, dims)).astype("f4").astype(self.dtype)

    def fed(self, array):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = array
        self.shapes[name] = list(array.shape)
        return name

    def constant(self, value):
        array = np.asarray(value)
        array = array.astype("f4").astype(self.dtype) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def weight(self, dims, scale=1.0, middle=0.0):
        array = self.numbers(dims, scale, middle)
        return self.fed(array) if self.chance(0.1) else self.constant(array)

    def op(self, kind, inputs, shape=None, **attributes):
        """The result has `shape`, or else that of the first operand."""
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        self.shapes[name] = list(self.shapes[inputs[0]] if shape is None else shape)
        return name

    def window(self, x, may_dilate):
        """Attributes, and the sizes of the result."""
        size, stride = self.one_of(1, 2, 3, 3, 3), self.one_of(1, 1, 1, 2)
        dilation = 2 if may_dilate and self.chance(0.1) else 1
        reach = (size - 1) * dilation + 1
        pads = [reach // 2] * 4 if self.chance(0.6) else self.sizes(4, 0, size // 2)
        if min(self.shapes[x][2:]) < reach:
            pads = [reach // 2] * 4
        sizes = [
            (length + pads[i] + pads[i + 2] - reach) // stride + 1
            for i, length in enumerate(self.shapes[x][2:])
        ]
        attributes = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": pads}
        return attributes | ({"dilations": [dilation] * 2} if may_dilate else {}), sizes

    def convolution(self, x):
        batch, channels = self.shapes[x][:2]
        groups = self.one_of(1, 1, 1, channels, 2 - channels % 2)
        filters = (
            groups * self.one_of(1, 1, 2) if groups > 2 else groups * self.one_of(1, 4, 16, 32)
        )
        attributes, sizes = self.window(x, may_dilate=True)
        dims = [filters, channels // groups, *attributes["kernel_shape"]]
        operands = [x, self.weight(dims, 2 / np.sqrt(np.prod(dims[1:])))]
        operands += [self.weight([filters])] if self.chance(0.5) else []
        return self.op("Conv", operands, [batch, filters, *sizes], group=groups, **attributes)

    def batch_norm(self, x):
        dims = self.shapes[x][1:2]
        return self.op(
            "BatchNormalization",
            [x, *(self.weight(dims) for _ in range(3)), self.weight(dims, 0.5, 1)],
        )

    def pool(self, x):
        attributes, sizes = self.window(x, may_dilate=False)
        return self.op(
            self.one_of("MaxPool", "AveragePool"), [x], self.shapes[x][:2] + sizes, **attributes
        )

    def padding(self, x):
        before, after = ([0, 0, *self.sizes(2, 0, 1, 2)] for _ in range(2))
        operands = [x, self.constant(before + after), self.constant(self.one_of(0.0, 0.0, -1.0))]
        padded = self.op("Pad", operands, np.add(self.shapes[x], np.add(before, after)).tolist())
        return self.one_of(self.convolution, self.pool)(padded)

    def dense(self, x, width=None):
        *rows, depth = self.shapes[x]
        width = width or self.one_of(1, 8, 17, 48, depth)
        y = self.op("MatMul", [x, self.weight([depth, width], 2 / np.sqrt(depth))], [*rows, width])
        return self.op("Add", [y, self.weight([width])]) if self.chance(0.7) else y

    def attention(self, x):
        rows = self.shapes[x][:-1] if len(self.shapes[x]) == 3 else [1, self.shapes[x][0]]
        (batch, length), heads, size = rows, self.one_of(1, 2, 3), self.one_of(4, 8, 20)

        def split(perm):
            dims = [batch, length, heads, size]
            y = self.op(
                "Reshape", [self.dense(x, heads * size), self.constant([-1, *dims[1:]])], dims
            )
            return self.op("Transpose", [y], [dims[i] for i in perm], perm=perm)

        scores = self.op(
            "MatMul", [split([0, 2, 1, 3]), split([0, 2, 3, 1])], [batch, heads, length, length]
        )
        scores = self.op(self.one_of("Div", "Mul"), [scores, self.constant(self.one_of(0.5, 2.0))])
        if self.chance(0.5):
            scores = self.op(
                "Add", [scores, self.weight([1, 1, self.one_of(1, length), length], 4)]
            )
        weights = self.op("Softmax", [scores], axis=self.one_of(-1, -1, -1, -2))
        y = self.op("MatMul", [weights, split([0, 2, 1, 3])], [batch, heads, length, size])
        y = self.op("Transpose", [y], [batch, length, heads, size], perm=[0, 2, 1, 3])
        dims = [batch, length, heads * size]
        return self.op("Reshape", [y, self.constant([-1, *dims[1:]])], dims)

    def mean(self, x, axis=None):
        axis = self.one_of(-1, -2) if axis is None else axis
        dims = list(self.shapes[x])
        dims[axis] = 1
        return self.op("ReduceMean", [x], dims, axes=[axis])

    def norm(self, x):
        axis, dims = self.one_of(-1, -1, -1, -2), self.shapes[x]
        centred = self.op("Sub", [x, self.mean(x, axis)]) if self.chance(0.7) else x
        square = self.op("Pow", [centred, self.constant(2.0)])
        variance = self.op("Add", [self.mean(square, axis), self.constant(self.one_of(1e-5, 1e-2))])
        y = self.op("Div", [centred, self.op("Sqrt", [variance])])
        y = self.op("Mul", [y, self.weight(self.one_of(dims[-1:], dims[-1:], [dims[-2], 1]))])
        return self.op("Add", [y, self.weight(dims[-1:])])

    def softmax(self, x):
        return self.op(self.one_of("Softmax", "LogSoftmax"), [x], axis=self.one_of(-1, -1, 0))

    def activation(self, x):
        kind = self.one_of(
            "Relu", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Softplus", "Clip", "Swish", "Gelu"
        )
        if kind == "Clip":
            return self.op(kind, [x, self.constant(self.one_of(0.0, -0.5)), self.constant(0.75)])
        if kind == "Swish":
            return self.op("Mul", [x, self.op("Sigmoid", [x])])
        if kind == "Gelu":
            erf = self.op(
                "Erf", [self.op("Div", [x, self.constant(self.one_of(2**0.5, 2**0.5, 1.5))])]
            )
            product = self.op("Mul", [x, self.op("Add", [erf, self.constant(1.0)])])
            return self.op("Mul", [product, self.constant(0.5)])
        return self.op(kind, [x])

    def arithmetic(self, x):
        dims = self.shapes[x]
        if self.chance(0.5):
            other = self.one_of(*(name for name, shape in self.shapes.items() if shape == dims))
        else:
            other = self.weight([self.one_of(1, size) for size in dims[self.one_of(0, 1) :]])
        operands = self.one_of([x, other], [other, x])
        return self.op(self.one_of("Add", "Add", "Sub", "Mul", "Max"), operands, dims)

    def movement(self, x):
        dims = list(self.shapes[x])
        if self.chance(0.5):
            perm = self.random.permutation(len(dims)).tolist()
            return self.op("Transpose", [x], [dims[i] for i in perm], perm=perm)
        axis = self.one_of(1, -1)
        dims[axis] *= 2
        return self.op("Concat", [x, self.activation(x)], dims, axis=axis)
