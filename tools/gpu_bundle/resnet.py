"""ResNet-50 with random weights and with its batch norms still in it."""

from dataclasses import dataclass

import numpy as np
from checking import Arrays
from onnx_writer import OnnxGraph

EPSILON = 1e-5
EXPANSION = 4


@dataclass(frozen=True)
class Block:
    """A bottleneck. Its stride is on the 3x3 convolution, as in torchvision."""

    inputs: int
    width: int
    stride: int

    @property
    def outputs(self) -> int:
        return EXPANSION * self.width

    @property
    def has_projection(self) -> bool:
        return self.inputs != self.outputs


@dataclass(frozen=True)
class ResNet:
    pixels: int = 224
    stages: tuple[int, ...] = (3, 4, 6, 3)
    width: int = 64
    classes: int = 1000

    def __str__(self) -> str:
        return f"1x3x{self.pixels}x{self.pixels}, {sum(self.stages)} blocks from width {self.width}"

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for stage, count in enumerate(self.stages):
            for position in range(count):
                inputs = blocks[-1].outputs if blocks else self.width
                stride = 2 if stage > 0 and position == 0 else 1
                blocks.append(Block(inputs, self.width << stage, stride))
        return blocks

    def inputs(self, seed: int) -> Arrays:
        """Noise over a colour. Images of noise alone would all pool to nearly the same scores."""
        random = np.random.default_rng(seed)
        image = random.normal(random.normal(size=(1, 3, 1, 1)), 1, (1, 3, self.pixels, self.pixels))
        return {"image": image.astype(np.float32)}

    def graph(self) -> OnnxGraph:
        graph = OnnxGraph()
        node = graph.node
        random = np.random.default_rng(0)

        def unit(name: str, x: str, shape: tuple[int, int, int], stride: int, gain: float) -> str:
            """A convolution of `shape` (outputs, inputs, window) and its batch norm.

            As after training, the channels' variances differ a hundredfold, the statistics roughly
            describe what the convolution gives, and the activations keep their size.
            """
            outputs, inputs, window = shape
            deviation = 10 ** random.uniform(-1, 0, outputs)
            filters = random.normal(0, inputs**-0.5 / window, (outputs, inputs, window, window))
            filters *= deviation[:, None, None, None]
            kernel = graph.weight(f"{name}.conv.weight", filters)
            y = node("Conv", x, kernel, strides=[stride] * 2, pads=[window // 2] * 4)
            statistics = {
                "weight": gain * random.uniform(0.5, 1.5, outputs),
                "bias": random.normal(0, 0.1, outputs),
                "running_mean": deviation * random.normal(0, 0.2, outputs),
                "running_var": deviation**2 * random.uniform(0.4, 0.8, outputs),
            }
            operands = [graph.weight(f"{name}.norm.{key}", x) for key, x in statistics.items()]
            return node("BatchNormalization", y, *operands, epsilon=EPSILON)

        def bottleneck(name: str, x: str, block: Block) -> str:
            width, stride = block.width, block.stride
            y = node("Relu", unit(f"{name}.narrow", x, (width, block.inputs, 1), 1, 1))
            y = node("Relu", unit(f"{name}.middle", y, (width, width, 3), stride, 1))
            y = unit(f"{name}.widen", y, (block.outputs, width, 1), 1, 0.25)
            if block.has_projection:
                x = unit(f"{name}.shortcut", x, (block.outputs, block.inputs, 1), stride, 0.8)
            return node("Relu", node("Add", y, x))

        x = graph.input("image", "float32", (1, 3, self.pixels, self.pixels))
        x = node("Relu", unit("stem", x, (self.width, 3, 7), 2, 0.5))
        x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for i, block in enumerate(self.blocks()):
            x = bottleneck(f"blocks.{i}", x, block)
        features = self.blocks()[-1].outputs
        matrix = random.normal(0, features**-0.5, (self.classes, features))
        bias = random.normal(0, 0.1, self.classes)
        operands = graph.weight("scores.weight", matrix), graph.weight("scores.bias", bias)
        pooled = node("Flatten", node("GlobalAveragePool", x))
        graph.output(node("Gemm", pooled, *operands, transB=1), (1, self.classes))
        return graph
