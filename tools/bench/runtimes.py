"""Each runtime behind one interface, with its best ordinary settings for one caller's latency.

A runtime is imported only when it is asked for, since the start of the process is timed.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
# Runs the model on each feed in turn. A result is valid until the next one is asked for.
Play = Callable[[Sequence[Arrays]], Iterator[Arrays]]

TENON, ORT, OPENVINO = "Tenon", "ORT", "OpenVINO"


class Job(NamedTuple):
    model: str
    feeds: list[str]  # .npz files
    # A decoder's outputs that are the next run's inputs, with their names as inputs. Only the first
    # feed has those, and they are not among the results.
    cache: dict[str, str]
    threads: int
    precision: str = "float32"
    # Whether the file lets the inputs of its 4-bit products be rounded to 8 bits.
    may_round_inputs: bool = False
    # Whether OpenVINO is told the shapes of a single feed, which makes it faster.
    may_fix_shapes: bool = True


def with_cache_fed_back(run: Callable[[Arrays], Arrays], job: Job) -> Play:
    def play(feeds: Sequence[Arrays]) -> Iterator[Arrays]:
        cache: Arrays = {}
        for feed in feeds:
            outputs = run(feed | cache)
            cache = {fed: outputs.pop(name) for name, fed in job.cache.items()}
            yield outputs

    return play


class Tenon:
    def __init__(self) -> None:
        import tenon

        self.tenon = tenon
        with tenon.device("CPU"):  # loads the plugin; listing the devices would start every driver
            pass

    def load(self, job: Job, _feeds: Sequence[Arrays]) -> Play:
        self.model = self.tenon.load(
            job.model,
            "CPU",
            threads=job.threads,
            precision=job.precision,
            grow_caches=bool(job.cache),
        )
        return with_cache_fed_back(self.model.run, job)


class OnnxRuntime:
    def __init__(self) -> None:
        import onnxruntime

        self.ort = onnxruntime
        onnxruntime.disable_telemetry_events()

    def load(self, job: Job, _feeds: Sequence[Arrays]) -> Play:
        options = self.ort.SessionOptions()
        options.intra_op_num_threads = job.threads
        options.log_severity_level = 3
        session = self.ort.InferenceSession(job.model, options, ["CPUExecutionProvider"])
        # Arrays are not copied in or out, so I/O binding gains nothing for a cache.
        names = [output.name for output in session.get_outputs()]

        def run(inputs: Arrays) -> Arrays:
            return dict(zip(names, session.run(names, inputs), strict=True))

        return with_cache_fed_back(run, job)


class OpenVino:
    def __init__(self) -> None:
        # The converter sends a usage event as it is imported. The package does without both.
        modules: dict[str, Any] = sys.modules
        modules["openvino.tools.ovc"] = modules["openvino_telemetry"] = None
        import openvino

        self.core = openvino.Core()

    def load(self, job: Job, feeds: Sequence[Arrays]) -> Play:
        model = self.core.read_model(job.model)
        if len(feeds) == 1 and job.may_fix_shapes:
            model.reshape({name: list(array.shape) for name, array in feeds[0].items()})
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": job.threads,
            # Unasked, it computes in bfloat16, and rounds activations and caches to 8 bits.
            "INFERENCE_PRECISION_HINT": "f32",
            "KV_CACHE_PRECISION": "f32",
        }
        if not job.may_round_inputs:
            settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0
        compiled = self.core.compile_model(model, "CPU", settings)
        names = [output.any_name for output in compiled.outputs]
        # A run reads the cache where the other request has left it.
        requests = [compiled.create_infer_request() for _ in range(2 if job.cache else 1)]

        def run(inputs: Arrays) -> Arrays:
            requests.reverse()
            outputs = requests[0].infer(inputs, share_inputs=True, share_outputs=True)
            return dict(zip(names, outputs.to_tuple(), strict=True))

        return with_cache_fed_back(run, job)


RUNTIMES: dict[str, Callable[[], Tenon | OnnxRuntime | OpenVino]] = {
    TENON: Tenon,
    ORT: OnnxRuntime,
    OPENVINO: OpenVino,
}
