"""Runs a workload on a peer, and answers as `workloads --serve` does.

usage: python -m peers MODULE THREADS NAME TENSORS.npz
"""

import importlib
import os
import statistics
import sys
import time

from . import Step

SAMPLE_SECONDS = 0.001


def check_value(step: Step) -> float:
    """As in workloads.cpp."""
    for _ in range(9):
        step()
    result = step().__array__().ravel()
    return float(result[:: result.size // 997 + 1].astype("float64").cumsum().mean())


def seconds_for(step: Step, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    return time.perf_counter() - start


def serve(step: Step) -> None:
    check = check_value(step)
    repeats = 1
    while seconds_for(step, repeats) < SAMPLE_SECONDS:
        repeats *= 2
    print(check, flush=True)
    for line in sys.stdin:
        samples = [seconds_for(step, repeats)]
        while sum(samples) < float(line):
            samples.append(seconds_for(step, repeats))
        print(statistics.median_low(samples) / repeats * 1e6, flush=True)


def main(module: str, threads: str, name: str, path: str) -> None:
    # XLA has no setting for its number of threads: it starts one for each core that it may use.
    # So take the other cores away, before anything is imported that would start a thread.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(threads)])
    tensors = dict(importlib.import_module("numpy").load(path))
    serve(importlib.import_module(f"peers.{module}").WORKLOADS[name](tensors))


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
