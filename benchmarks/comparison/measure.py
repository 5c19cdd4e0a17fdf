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

from .builds import SOURCES, Programs
from .peers import InstalledPeer

BURST_SECONDS = 0.02
NOT_CAPTURED = ("large/", "scaling/", "kernel/")
# glibc hands out each large block as fresh pages, which can cost libtorch more than its arithmetic.
# Any user can turn that off, so every program runs with it off.
MALLOC_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**32)}


def environment() -> dict[str, str]:
    # Unbound, an OpenMP worker that wakes may share the main thread's core for a whole burst.
    return {"OMP_PROC_BIND": "true", **os.environ, **MALLOC_SETTINGS}


class ProgramFailed(Exception):
    pass


@dataclass
class Series:
    """What one program gave."""

    check_value: float
    microseconds: list[float] = field(default_factory=list)  # one for each round
    megabytes: float = math.nan

    @property
    def time(self) -> float:
        return statistics.median(self.microseconds)

    def over(self, other: "Series") -> float:
        pairs = zip(self.microseconds, other.microseconds, strict=True)
        return statistics.median(a / b for a, b in pairs)


class Server:
    """A running program. It is stopped between its bursts, since idle OpenMP threads spin."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.series = Series(float(self.answer()))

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
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, env=environment(), cwd=SOURCES
    ) as process:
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
    captured: Series | None
    replayed: Series | None
    peers: dict[str, Series]

    def disagreements(self, name: str) -> list[str]:
        # Each side rounds to 16 bits at its own points.
        tolerance = 2e-2 if "float16" in name else 1e-3
        forms = {"capture": self.captured, "capture_static": self.replayed}
        others = {"libtorch": self.libtorch, **forms, **self.peers}
        ours = self.plain.check_value
        return [
            f"{ours}, where {label} has {other.check_value}"
            for label, other in others.items()
            if other and not math.isclose(ours, other.check_value, rel_tol=tolerance)
        ]


Results = dict[str, dict[int, Result]]  # by workload and thread count


def measure(
    programs: Programs, peers: list[InstalledPeer], name: str, threads: list[int], rounds: int
) -> dict[int, Result]:
    results = {}
    with Contest() as contest:
        for count in threads:
            serve: tuple[str, int, str] = ("--serve", count, name)
            libtorch = contest.enter(programs.libtorch, *serve)
            plain = contest.enter(programs.spoolgrad, *serve)
            captured = replayed = None
            if not name.startswith(NOT_CAPTURED):
                captured = contest.enter(programs.spoolgrad, "--capture", *serve)
                replayed = contest.enter(programs.spoolgrad, "--replay", *serve)
            others = {
                each.label: contest.enter(*each.command(programs.spoolgrad, name, count))
                for each in peers
                if name in each.peer.workloads
            }
            results[count] = Result(libtorch, plain, captured, replayed, others)
        contest.run(rounds)
    return results
