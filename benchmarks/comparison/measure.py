"""Times programs against each other on a machine whose speed drifts.

All the programs of a comparison are started and warmed up first. Then they take turns, in bursts so
short that the machine is much the same throughout a round. A ratio is the median of the rounds'.
"""

import math
import os
import re
import signal
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .builds import Programs

BURST_SECONDS = 0.02
REPLAYED = ("small/", "medium/", "odd/")


class ProgramFailed(Exception):
    pass


@dataclass
class Series:
    """What one program gave."""

    greeting: list[str]
    microseconds: list[float] = field(default_factory=list)  # one for each round
    megabytes: float = math.nan

    @property
    def check_value(self) -> float:
        return float(self.greeting[0])

    @property
    def time(self) -> float:
        return statistics.median(self.microseconds)

    @property
    def best(self) -> float:
        return min(self.microseconds)

    def over(self, other: "Series") -> float:
        pairs = zip(self.microseconds, other.microseconds, strict=True)
        return statistics.median(a / b for a, b in pairs)


class Server:
    """A running program. It is stopped between its bursts, since idle OpenMP threads spin."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.series = Series(self.answer().split())

    def answer(self) -> str:
        assert self.process.stdout is not None
        line: str = self.process.stdout.readline()
        if not line:
            raise ProgramFailed(f"{self.process.args!r} ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return line

    def burst(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        print(BURST_SECONDS, file=self.process.stdin, flush=True)
        self.series.microseconds.append(float(self.answer()))

    def note_peak_memory(self) -> None:
        status = Path(f"/proc/{self.process.pid}/status")
        if status.exists() and (peak := re.search(r"VmHWM:\s*(\d+) kB", status.read_text())):
            self.series.megabytes = int(peak[1]) * 1024 / 1e6


@contextmanager
def serving(command: list[str]) -> Iterator[Server]:
    pipe = subprocess.PIPE
    # Unbound, a worker that wakes may share the main thread's core for a whole burst.
    environment = {"OMP_PROC_BIND": "true", **os.environ}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


class Contest(ExitStack):
    """Programs that take turns."""

    def __init__(self) -> None:
        super().__init__()
        self.servers: list[Server] = []

    def enter(self, *command: str | Path | int) -> Series:
        self.servers.append(self.enter_context(serving([str(word) for word in command])))
        return self.servers[-1].series

    def run(self, rounds: int) -> None:
        for _ in range(rounds):
            for server in self.servers:
                server.burst()
        for server in self.servers:
            server.note_peak_memory()


@dataclass
class Result:
    """One workload at one thread count."""

    libtorch: Series
    plain: Series
    replayed: Series | None
    floor: Series

    def disagreements(self) -> list[str]:
        expected = self.libtorch.check_value
        return [
            f"{ours.check_value}, where libtorch has {expected}"
            for ours in (self.plain, self.replayed)
            if ours and not math.isclose(ours.check_value, expected, rel_tol=1e-3)
        ]


Results = dict[str, dict[int, Result]]  # by workload and thread count


def measure(programs: Programs, name: str, threads: list[int], rounds: int) -> dict[int, Result]:
    results = {}
    with Contest() as contest:
        for count in threads:
            serve: tuple[str, int, str] = ("--serve", count, name)
            libtorch = contest.enter(programs.libtorch, *serve)
            plain = contest.enter(programs.spoolgrad, *serve)
            replayed = None
            if name.startswith(REPLAYED):
                replayed = contest.enter(programs.spoolgrad, "--replay", *serve)
            floor = contest.enter(programs.floor, count, *plain.greeting[1:])
            results[count] = Result(libtorch, plain, replayed, floor)
        contest.run(rounds)
    return results


@dataclass
class Scaling:
    """A workload and the same at ten times the size."""

    libtorch: tuple[Series, Series]
    spoolgrad: tuple[Series, Series]


def measure_scaling(programs: Programs, name: str, rounds: int) -> Scaling:
    with Contest() as contest:

        def both_sizes(program: Path) -> tuple[Series, Series]:
            small = contest.enter(program, "--serve", 1, f"{name}_x1")
            return small, contest.enter(program, "--serve", 1, f"{name}_x10")

        scaling = Scaling(both_sizes(programs.libtorch), both_sizes(programs.spoolgrad))
        contest.run(rounds)
    return scaling
