"""MiniLM-L6 with random weights, in the ops that an exporter writes."""

from dataclasses import dataclass

import numpy as np
from checking import Arrays
from onnx_writer import OnnxGraph

EPSILON = 1e-12
POSITIONS = 512


@dataclass(frozen=True)
class MiniLm:
    tokens: int = 128
    layers: int = 6
    width: int = 384
    heads: int = 12
    vocabulary: int = 30522

    def __str__(self) -> str:
        return f"1x{self.tokens} tokens, {self.layers} layers of width {self.width}"

    def inputs(self, seed: int) -> Arrays:
        """Two sentences and then padding, whose start depends on the seed."""
        random = np.random.default_rng(seed)
        positions = np.arange(self.tokens)[None]
        length = self.tokens - self.tokens // (3 + seed)
        return {
            "input_ids": random.integers(0, self.vocabulary, positions.shape),
            "attention_mask": (positions < length).astype(np.int64),
            "token_type_ids": (positions >= length // 2).astype(np.int64),
        }

    def graph(self) -> OnnxGraph:
        graph = OnnxGraph()
        node, scalar = graph.node, graph.scalar
        random = np.random.default_rng(0)
        width, head_size = self.width, self.width // self.heads

        def embed(name: str, indices: str, rows: int) -> str:
            table = graph.weight(f"{name}.weight", random.normal(0, 0.05, (rows, width)))
            return node("Gather", table, indices)

        def dense(name: str, x: str, inputs: int, outputs: int) -> str:
            # An export holds the transpose of PyTorch's matrix.
            matrix = random.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32)
            graph.weights[f"{name}.weight"] = matrix
            bias = graph.weight(f"{name}.bias", random.normal(0, 0.1, outputs))
            return node("Add", node("MatMul", x, graph.constant(matrix.T)), bias)

        def norm(name: str, x: str) -> str:
            scale = graph.weight(f"{name}.weight", random.uniform(0.7, 1.3, width))
            shift = graph.weight(f"{name}.bias", random.normal(0, 0.1, width))
            return node("LayerNormalization", x, scale, shift, axis=-1, epsilon=EPSILON)

        def reshape(x: str, *shape: int) -> str:
            return node("Reshape", x, graph.constant(np.array(shape)))

        def by_head(name: str, x: str, order: list[int]) -> str:
            split = reshape(dense(name, x, width, width), 1, self.tokens, self.heads, head_size)
            return node("Transpose", split, perm=order)

        def attend(name: str, x: str, mask: str) -> str:
            queries = by_head(f"{name}.query", x, [0, 2, 1, 3])
            keys = by_head(f"{name}.key", x, [0, 2, 3, 1])
            values = by_head(f"{name}.value", x, [0, 2, 1, 3])
            scores = node("Div", node("MatMul", queries, keys), scalar(head_size**0.5))
            mixed = node("MatMul", node("Softmax", node("Add", scores, mask), axis=-1), values)
            joined = reshape(node("Transpose", mixed, perm=[0, 2, 1, 3]), 1, self.tokens, width)
            return dense(f"{name}.join", joined, width, width)

        def gelu(x: str) -> str:
            gate = node("Add", node("Erf", node("Div", x, scalar(2**0.5))), scalar(1))
            return node("Mul", node("Mul", x, gate), scalar(0.5))

        ids, kept, types = (graph.input(name, "int64", (1, self.tokens)) for name in self.inputs(0))
        hidden = node("Sub", scalar(1), node("Cast", reshape(kept, 1, 1, 1, self.tokens), to=1))
        mask = node("Mul", hidden, scalar(float(np.finfo(np.float32).min)))
        positions = graph.constant(np.arange(self.tokens)[None])
        x = node("Add", embed("words", ids, self.vocabulary), embed("types", types, 2))
        x = norm("norm", node("Add", x, embed("positions", positions, POSITIONS)))
        for name in (f"layers.{i}" for i in range(self.layers)):
            x = norm(f"{name}.norm1", node("Add", attend(name, x, mask), x))
            wide = gelu(dense(f"{name}.up", x, width, 4 * width))
            x = norm(f"{name}.norm2", node("Add", dense(f"{name}.down", wide, 4 * width, width), x))
        graph.output(x, (1, self.tokens, width))
        return graph
