"""How a step would divide among many cores, from the timings of cores.cpp."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from .measure import environment

THREADS = 16
# The medium and large models. Smaller ones have too little work to share.
WORKLOADS = (
    "medium/",
    "large/",
    "train/resnet",
    "train/mobilenet",
    "train/generator",
    "train/gpt_128",
    "train/graph_network",
    "train/recommender",
    "train/tagger",
    "train/simulation_large",
    "infer/resnet",
    "infer/gpt_token",
    "odd/lstm",
)


@dataclass
class Division:
    """A line of cores.cpp, which explains the times."""

    kernel: str
    serial: float
    shared: float
    longest: float
    alone: float

    @property
    def waited(self) -> float:
        return self.serial + self.longest

    @property
    def lost(self) -> float:
        """The time beyond that of a perfect division."""
        return self.waited - self.alone / THREADS


def divide(program: Path, name: str) -> list[Division]:
    """The whole step, and then each kernel."""
    output = subprocess.check_output([program, str(THREADS), name], text=True, env=environment())
    rows = [line.rsplit(maxsplit=4) for line in output.splitlines()[1:]]
    return [Division(kernel, *map(float, times)) for kernel, *times in rows]
