"""The two models: their sizes, their files and their results on REFERENCE."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checking import Array
from minilm import MiniLm
from resnet import ResNet
from tenon_command import ON_REFERENCE, Tenon, save_arrays

Architecture = MiniLm | ResNet

ARCHITECTURES: dict[str, dict[str, Architecture]] = {
    "full": {"MiniLM": MiniLm(), "ResNet-50": ResNet()},
    "small": {
        "MiniLM": MiniLm(tokens=24, layers=2, width=64, heads=2, vocabulary=100),
        "ResNet-50": ResNet(pixels=32, stages=(2, 1), width=8, classes=10),
    },
}
SEEDS = (0, 1)  # of the inputs
# Of the largest element, with TF32 off and on.
MODEL_TOLERANCES = {"off": 1e-4, "on": 1e-2}


class Model:
    """Several steps may use one at once. Whichever first needs a thing makes it."""

    def __init__(self, name: str, size: str, parent: Path) -> None:
        self.name = name
        self.size = size
        self.architecture = ARCHITECTURES[size][name]
        self._folder = parent / f"{name}-{size}"
        self._files_lock = threading.Lock()
        self._has_files = False
        self._expected_lock = threading.Lock()
        self._expected: list[Array] = []

    def folder(self) -> Path:
        """It holds model.onnx, weights.npz for PyTorch, and inputs_SEED.npz."""
        with self._files_lock:
            if not self._has_files:
                self._folder.mkdir(exist_ok=True)
                graph = self.architecture.graph()
                (self._folder / "model.onnx").write_bytes(graph.model_proto())
                save_arrays(self._folder / "weights.npz", graph.weights)
                for seed in SEEDS:
                    save_arrays(self._folder / f"inputs_{seed}.npz", self.architecture.inputs(seed))
                self._has_files = True
        return self._folder

    def job(self, seed: int = 0) -> list[object]:
        """The arguments that name the model and its inputs."""
        return [self.folder() / "model.onnx", "--inputs", self.folder() / f"inputs_{seed}.npz"]

    def expected(self, tenon: Tenon) -> list[Array]:
        """REFERENCE's output for each seed."""

        def run(seed: int) -> Array:
            return tenon.run(*self.job(seed), *ON_REFERENCE)[0]

        with self._expected_lock, ThreadPoolExecutor() as pool:
            self._expected = self._expected or list(pool.map(run, SEEDS))
            return self._expected
