"""The optional peers, which run in another Python. benchmarks/peers/ has their workloads."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from .builds import WORK


@dataclass(frozen=True)
class Peer:
    name: str
    module: str
    packages: tuple[str, ...]
    workloads: tuple[str, ...]


JAX = Peer(
    "JAX",
    "with_jax",
    ("jax",),
    (
        "small/moons_mlp",
        "medium/image_mlp",
        "train/physics_informed",
        "train/simulation_small",
        "train/simulation_large",
    ),
)
ONNX_RUNTIME = Peer(
    "ONNX Runtime",
    "with_onnxruntime",
    ("onnxruntime", "onnx"),
    ("infer/policy", "infer/resnet", "infer/gpt_token"),
)


@dataclass
class InstalledPeer:
    peer: Peer
    python: str
    version: str

    @property
    def label(self) -> str:
        return f"{self.peer.name} {self.version}"

    def command(self, workloads: Path, name: str, threads: int) -> list[str | Path | int]:
        """Serves a workload from the inputs and weights that spoolgrad's program starts with."""
        tensors = WORK / "tensors.npz"
        subprocess.run([workloads, "--save", name, tensors], check=True)
        return [self.python, "-m", "peers", self.peer.module, threads, name, tensors]


def find(python: str) -> tuple[list[InstalledPeer], list[str]]:
    """The peers that an interpreter has, and a message for each that it lacks."""
    found, messages = [], []
    for peer in (JAX, ONNX_RUNTIME):
        script = f"import {', '.join(peer.packages)}; print({peer.packages[0]}.__version__)"
        probe = subprocess.run([python, "-c", script], capture_output=True, text=True)
        if probe.returncode == 0:
            found.append(InstalledPeer(peer, python, probe.stdout.strip()))
        else:
            reason = probe.stderr.strip().rpartition("\n")[2] or f"status {probe.returncode}"
            remedy = f"{python} -m pip install {' '.join(peer.packages)}"
            messages.append(f"{peer.name} is missing ({reason}); to get it, run: {remedy}")
    return found, messages
