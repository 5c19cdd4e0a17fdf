"""PyTorch's side: what a twin of a workload is, and how it is measured."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from .program import Outcome, Program

Step = Callable[[], Tensor]


@dataclass
class Job:
    """As in workload.h."""

    step: Step
    leaves: Sequence[Tensor] = ()


@dataclass
class Start:
    """What a twin is made from."""

    program: Program
    name: str
    device: str

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        return self.program.tensors(self.name)

    def noise(self, shape: Sequence[int], seed: int) -> Tensor:
        """As in gpu_only.h."""
        prime = 2**31 - 1
        hashed = torch.arange(math.prod(shape), device=self.device) * 48271
        for _ in range(3):
            hashed = (hashed + seed * 1000003) % prime
            hashed = hashed * hashed
        return ((hashed % prime % 65536).float() / 32768 - 1).view(shape)


Twin = Callable[[Start], Job]


def median_microseconds(step: Callable[[], object]) -> float:
    """Measures as timer.h does."""

    def seconds() -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            step()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter() - start

    repeats = 1
    while seconds() < 0.01:
        repeats *= 2
    samples: list[float] = []
    while sum(samples) * repeats < 0.1:
        if (sample := seconds()) < 0.005:
            repeats *= 2
        else:
            samples.append(sample / repeats)
    return statistics.median_low(samples) * 1e6


def run_eagerly(job: Job, steps: int) -> Outcome:
    for _ in range(steps - 1):
        job.step()
    results = [job.step(), *(leaf.grad for leaf in job.leaves)]
    samples = [each.flatten()[:: each.numel() // 997 | 1].tolist() for each in results]
    return Outcome(median_microseconds(job.step), samples)


def time_as_graph(job: Job) -> float:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    # PyTorch wants the warm-up on the stream that captures.
    with torch.cuda.stream(stream):
        for _ in range(3):
            job.step()
        with torch.cuda.graph(graph, stream=stream):
            job.step()
    graph.replay()
    torch.cuda.synchronize()
    return median_microseconds(graph.replay)
