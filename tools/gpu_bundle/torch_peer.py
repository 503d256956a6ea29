"""PyTorch's side of a model's benchmark: a peer with the runs `eager` and `compiled`.

usage: torch_peer.py NAME SIZE FOLDER DEVICE on|off
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch._inductor.config
import torch_models
from checking import Array
from model_files import ARCHITECTURES
from peer import Run, serve
from torch._dynamo.utils import counters


def as_run(call: Callable[[], torch.Tensor]) -> Run:
    """The output stays on the device, as the inputs do."""
    last: list[torch.Tensor] = []

    def launch_and_wait() -> None:
        last[:] = [call()]
        if last[0].is_cuda:
            torch.cuda.synchronize()

    def last_result() -> Array:
        result: Array = last.pop().cpu().numpy()
        return result

    return Run(launch_and_wait, last_result)


def main() -> None:
    name, size, folder, device, tf32 = sys.argv[1:]
    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_tf32 = tf32 == "on"
    torch.backends.cudnn.allow_tf32 = tf32 == "on"
    torch.backends.cudnn.benchmark = True
    # The process that filled the compiler's cache shared the GPU, so its tuning is not kept.
    torch._inductor.config.autotune_local_cache = False

    weights = dict(np.load(Path(folder) / "weights.npz"))
    model = torch_models.build(ARCHITECTURES[size][name], weights).to(device)
    arrays = np.load(Path(folder) / "inputs_0.npz").values()
    inputs = [torch.from_numpy(x).to(device) for x in arrays]
    compiled_model = torch.compile(model, mode="reduce-overhead", fullgraph=True)

    def eager() -> torch.Tensor:
        with torch.inference_mode():
            return model(*inputs)

    def compiled() -> torch.Tensor:
        torch.compiler.cudagraph_mark_step_begin()
        output = compiled_model(*inputs)
        if device == "cuda" and counters["inductor"]["cudagraph_skips"]:
            raise RuntimeError("torch.compile did not use CUDA graphs")
        return output

    serve({"eager": as_run(eager), "compiled": as_run(compiled)})


if __name__ == "__main__":
    main()
