"""Passes tensors between PyTorch and the Python package, and checks that they share memory.

usage: dlpack_trip.py cuda|cpu
"""

import sys

import torch

import tenon


def expect(condition: bool, claim: str) -> None:
    if not condition:
        sys.exit(f"it is not so that {claim}")
    print(claim, flush=True)


def check_sharing(device: str) -> None:
    values = torch.arange(4096, dtype=torch.float32, device=device).reshape(64, 64)
    back = torch.from_dlpack(tenon.from_dlpack(values))
    expect(back.data_ptr() == values.data_ptr(), "a round trip keeps the address")

    result = tenon.add(values, 1)
    shared = torch.from_dlpack(result)
    expect(shared.device == values.device, f"a result reaches PyTorch on {values.device}")
    expect(torch.equal(shared, values + 1), "an operand from PyTorch gives the right result")
    shared.mul_(2)
    doubled = (2 * (values + 1)).cpu()
    expect(torch.equal(torch.from_dlpack(result + 0).cpu(), doubled), "Tenon sees PyTorch's write")

    del result
    others = [tenon.add(values, 7) for _ in range(8)]
    expect(torch.equal(shared.cpu(), doubled), f"a shared result outlives {len(others)} more")

    for label, view in [("strided", values.T[::2]), ("misaligned", values.flatten()[1:])]:
        is_right = torch.equal(torch.from_dlpack(tenon.add(view, 1)), view + 1)
        expect(is_right, f"a {label} operand gives the right result")


def check_order(device: str) -> None:
    """Tenon must wait for an operand that PyTorch has only queued."""
    size = 4096 if device == "cuda" else 64
    values = torch.ones(size, size, device=device)
    # So that no compiling gives PyTorch the time to finish.
    tenon.add(values, 1)
    identity = torch.eye(size, device=device)
    for _ in range(20):
        values = values @ identity + 1
    result = torch.from_dlpack(tenon.add(values, 1))
    expect(bool((result == 22).all()), "Tenon waits for work that PyTorch has queued")


def main() -> None:
    device = sys.argv[1]
    with tenon.device("GPU" if device == "cuda" else "CPU"):
        check_sharing(device)
        check_order(device)


if __name__ == "__main__":
    main()
