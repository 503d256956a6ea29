"""Runs the samples that fetch models, as a user would."""

import subprocess
import sys

import pytest
from support.command import BUILD, ROOT, Tenon

HUB_UNAVAILABLE = 3


def skip_if_offline(status, log):
    if status == HUB_UNAVAILABLE and "checksum" not in log:
        pytest.skip(log)


class Sample(Tenon):
    def __init__(self, name, folder):
        super().__init__(folder, BUILD / "samples" / name)
        script = ROOT / "samples" / name / f"{name}.py"
        if not script.exists() and not self.program.exists():
            pytest.skip(f"{name} was not built")
        self.command = [sys.executable, script] if script.exists() else [self.program]
        self.environment["PYTHONPATH"] = str(BUILD / "python")
        self.environment["HF_HUB_DISABLE_TELEMETRY"] = "1"

    def start(self, *arguments, **streams):
        command = [*self.command, *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, text=True, **streams
        )

    def call(self, *arguments):
        with self.start(*arguments) as process:
            stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def online(self, *arguments):
        """The result of a call that must succeed. Skips the test if the hub does not answer."""
        result = self.call(*arguments)
        skip_if_offline(result.returncode, result.stderr)
        assert result.returncode == 0, result.stderr
        return result

    def error(self, *arguments):
        result = self.call(*arguments)
        assert (result.returncode, result.stdout) == (1, ""), result.stderr
        assert result.stderr.splitlines()[-1].startswith("error: ")
        assert "Traceback" not in result.stderr
        return result.stderr
