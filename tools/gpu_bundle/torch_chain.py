"""PyTorch's side of the benchmark, in a process of its own.

usage: torch_chain.py DEVICE on|off LENGTH

Reads inputs.npz, writes torch.npy, and prints the median milliseconds of one product.
"""

import statistics
import sys
import time

import numpy as np
import torch


def main() -> None:
    device, tf32, length = sys.argv[1:]
    torch.set_float32_matmul_precision("high" if tf32 == "on" else "highest")
    first, matrix = (torch.from_numpy(x).to(device) for x in np.load("inputs.npz").values())
    # The first pass warms up, as in `tenon explain`, which also waits after each step.
    for _ in range(2):
        x, times = first, []
        for _ in range(int(length)):
            start = time.perf_counter()
            x = x @ matrix
            if x.is_cuda:
                torch.cuda.synchronize()
            times.append((time.perf_counter() - start) * 1000)
    np.save("torch.npy", x.cpu().numpy())
    print(statistics.median(times))


if __name__ == "__main__":
    main()
