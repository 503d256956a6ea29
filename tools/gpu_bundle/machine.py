"""The unpacked runtime, and the processes that the steps start."""

import contextlib
import importlib.util
import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from checking import CheckError

HERE = Path(__file__).resolve().parent
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
MAX_MESSAGE = 3000

Environment = dict[str, str]


class ExitError(CheckError):
    """A program ended with a status other than 0."""

    def __init__(self, status: int, output: str, errors: str) -> None:
        super().__init__(f"exit status {status}: {shortened(output + errors)}")
        self.output = output


def shortened(text: str) -> str:
    """Both ends, since a sanitizer's first finding tells most, and a traceback's last line."""
    half = MAX_MESSAGE // 2
    return (text if len(text) <= MAX_MESSAGE else f"{text[:half]}\n...\n{text[-half:]}").strip()


def cuda_folders() -> list[Path]:
    """The toolkit's libraries, and then PyTorch's, which may have the only cuDNN."""
    wheels = importlib.util.find_spec("nvidia")
    homes = (wheels and wheels.submodule_search_locations) or []
    return [TOOLKIT / "lib64", *(lib for home in homes for lib in sorted(Path(home).glob("*/lib")))]


def search_path(*folders: Path | str | None) -> Environment:
    return {"LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder)}


class Machine:
    def __init__(self, folder: Path, stand_in: Path | None, jobs: int) -> None:
        """Unpacks the runtime into `folder`, which also gets every cache."""
        subprocess.run(["tar", "-xzf", HERE / "runtime.tar.gz", "-C", folder], check=True)
        self.folder = folder
        self.is_rehearsal = stand_in is not None
        self.jobs = jobs
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[str]] = set()
        self._is_closed = False

        inherited = os.environ.get("LD_LIBRARY_PATH")
        common = {k: v for k, v in os.environ.items() if k != "TENON_PLUGIN_PATH"} | {
            "TENON_KERNEL_CACHE": str(folder / "kernels"),
            "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"),
            "TRITON_CACHE_DIR": str(folder / "triton"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        # PyTorch needs its own CUDA libraries, and a plugin in its process then shares them.
        self.torch_environment = common | search_path(folder / "lib", inherited)
        self.environment = common | search_path(
            stand_in and stand_in.resolve(), folder / "lib", inherited, *cuda_folders()
        )

    @property
    def torch_device(self) -> str:
        """PyTorch cannot run on the stand-in."""
        return "cpu" if self.is_rehearsal else "cuda"

    def start(self, words: Sequence[object], **options: Any) -> subprocess.Popen[str]:
        """A process that runs until `stop` or `close`. The options are those of Popen."""
        with self._lock:
            if self._is_closed:
                raise CheckError("the script is ending")
            command = [str(word) for word in words]
            process = subprocess.Popen(
                command, text=True, errors="replace", start_new_session=True, **options
            )
            self._running.add(process)
            return process

    def stop(self, process: subprocess.Popen[str]) -> None:
        with self._lock:
            self._running.discard(process)
            # The whole group, since `tenon check`, the sanitizer and PyTorch have children.
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def close(self) -> None:
        """Stops all processes, and refuses to start more."""
        with self._lock:
            self._is_closed = True
            running = list(self._running)
        for process in running:
            self.stop(process)

    def execute(
        self, words: Sequence[object], folder: Path, environment: Environment, deadline: float
    ) -> str:
        """What a program prints, if it succeeds before `deadline` on the monotonic clock."""
        seconds = deadline - time.monotonic()
        if seconds <= 0:
            raise CheckError("no time was left")
        pipe = subprocess.PIPE
        process = self.start(words, cwd=folder, env=environment, stdout=pipe, stderr=pipe)
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired as expiry:
            said = shortened((expiry.stderr or b"").decode(errors="replace"))
            name = Path(str(words[0])).name
            raise CheckError(f"{name} did not finish in {seconds:.0f} s\n{said}") from None
        finally:
            self.stop(process)
        if process.returncode != 0:
            raise ExitError(process.returncode, output, errors)
        return output
