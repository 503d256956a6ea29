"""What the processor is, and what it can do at best."""

import sys
from dataclasses import dataclass
from pathlib import Path

from bench.processes import report_of


def describe_processor(build: Path, threads: int) -> str:
    """Exits if this process may not use that many threads."""
    devices = report_of(build / "bin" / "tenon", "devices", "--json")["devices"]
    cpu = next(device for device in devices if device["type"] == "CPU")
    if threads > cpu["capabilities"]["threads"]:
        sys.exit(f"this process may use only {cpu['capabilities']['threads']} processors")
    return f"{cpu['description']}, {cpu['capabilities']['generated_code']}"


@dataclass(frozen=True)
class Peak:
    gflop_per_s: float  # in float32 multiply-adds on registers
    gb_per_s: float  # in reads from memory

    @staticmethod
    def measure(build: Path, threads: int) -> "Peak":
        return Peak(**report_of(build / "tests" / "bench_peak", threads))

    def arithmetic(self, flops: float, milliseconds: float) -> str:
        rate = flops / milliseconds / 1e6
        return f"{rate:.0f} GFLOP/s, {rate / self.gflop_per_s:.0%}"

    def traffic(self, size: float, milliseconds: float) -> str:
        rate = size / milliseconds / 1e6
        return f"{rate:.1f} GB/s, {rate / self.gb_per_s:.0%}"
