"""spoolgrad's side: one `workloads --answer`, which is started anew after each failure."""

import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy
from comparison.measure import ProgramFailed

import torch

PATIENCE_SECONDS = 30


@dataclass
class Outcome:
    microseconds: float
    samples: list[list[float]]  # of each result


class Program:
    def __init__(self, path: Path, threads: int) -> None:
        self.command = [str(path), "--cuda", "--answer", str(threads)]
        self.process: subprocess.Popen[str] | None = None

    def ask(self, question: str) -> str:
        if self.process is None or self.process.poll() is not None:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(self.command, stdin=pipe, stdout=pipe, text=True)
        process = self.process
        assert process.stdout is not None
        watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
        watchdog.start()
        try:
            print(question, file=process.stdin, flush=True)
            answer: str = process.stdout.readline()
            if answer and not answer.startswith("error: "):
                return answer.strip()
            status = process.wait()
            if not answer and watchdog.finished.wait(0.1):
                answer = f"no answer in {PATIENCE_SECONDS} s"
            raise ProgramFailed(answer.strip() or f"the program ended with status {status}")
        finally:
            watchdog.cancel()

    def run(self, how: str, name: str, steps: int) -> Outcome:
        microseconds, *samples = self.ask(f"{how} {name} {steps}").split(";")
        return Outcome(float(microseconds), [list(map(float, each.split())) for each in samples])

    def tensors(self, name: str) -> dict[str, torch.Tensor]:
        """The inputs and weights that a workload starts with."""
        with tempfile.TemporaryDirectory() as folder:
            self.ask(f"save {name} {folder}/start.npz")
            with numpy.load(f"{folder}/start.npz") as arrays:
                return {key: torch.from_numpy(array) for key, array in arrays.items()}

    def close(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()
