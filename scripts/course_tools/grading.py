"""Compiles each exercise with its check, and runs that in a process of its own."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import library
from .exercises import FORBIDDEN, POINTS, ROOT, TRACKS, Exercise

COMPILE_SECONDS = 120
KEPT_BYTES = 200_000
SHOWN_CHARACTERS = 3000
MEMORY_BYTES = 4 * 2**30
CAPTURES = "Does a lambda that runs later capture by reference, with &?"
COMMENTS_AND_STRINGS = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)


@dataclass
class Result:
    exercise: Exercise
    is_solved: bool
    output: str = ""

    def text(self) -> str:
        if self.is_solved:
            return f"{self.exercise.title}: solved"
        return f"{self.exercise.title}: not solved yet\n{textwrap.indent(self.output, '    ')}\n"


def run_limited(command: list[str], folder: Path, seconds: float) -> tuple[int | None, str]:
    """The exit status, or None if time ran out, and the end of what was printed."""
    process = subprocess.Popen(
        command,
        cwd=folder,
        env={"ASAN_OPTIONS": "detect_stack_use_after_return=1", **os.environ},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    if sys.platform == "linux" and "-fsanitize" not in os.environ.get("CXXFLAGS", ""):
        import resource

        with contextlib.suppress(OSError):  # it may have ended
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    end = bytearray()

    def read() -> None:
        assert process.stdout
        while piece := os.read(process.stdout.fileno(), 1 << 16):
            end[:] = (end + piece)[-KEPT_BYTES:]

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    status = None
    with contextlib.suppress(subprocess.TimeoutExpired):
        status = process.wait(seconds)
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    reader.join(1)
    return status, end.decode(errors="replace").strip()


def stage(exercise: Exercise, submission: Path, folder: Path) -> Path:
    """Puts the student's files among our checks, and returns one source file for them all."""
    track = TRACKS[exercise.track]
    left_out = shutil.ignore_patterns("solutions", "exercises", "engine", "demos")
    for part in (track, Path("examples/grader")):
        shutil.copytree(ROOT / part, folder / part, ignore=left_out)
    exercise.file(folder).parent.mkdir()
    for file in exercise.file(submission).parent.iterdir():
        if file.suffix in (".h", ".cpp") and file.is_file():
            shutil.copyfile(file, exercise.file(folder).parent / file.name)
    sources = [track / "checks" / f"{exercise.name}.cpp", Path("examples/grader/main.cpp")]
    if exercise.track == "lessons":
        sources.insert(0, exercise.file(Path()))
    source = folder / "check.cpp"
    source.write_text("".join(f'#include "{path.as_posix()}"\n' for path in sources))
    return source


def shorter_paths(text: str) -> str:
    return re.sub(r"(checks|engine|given)/\.\./", "", text)


def crash_note(status: int) -> str:
    cause = signal.strsignal(-status) if status < 0 else f"status {status}"
    return (
        f"It crashed: {cause}. Is an index out of range? {CAPTURES}\n"
        "To see where, put CXXFLAGS='-g -fsanitize=address' before the command."
    )


def briefly(output: str) -> str:
    """Of a sanitizer's report, only the fault and the student's lines are kept."""
    before, _, report = output.partition("ERROR: AddressSanitizer: ")
    if report:
        places = re.findall(r"(?:engine|exercises)/\w+\.\w+:\d+", report.split("\n\n")[0])
        calls = ", called from ".join(list(dict.fromkeys(places))[:3])
        output = f"{before.split('=====')[0]}It crashed: {report.split()[0]} at {calls}."
        output += f"\n{CAPTURES}" if "use-after" in report.split()[0] else ""
    return shorter_paths(output[-SHOWN_CHARACTERS:].strip())


def grade(exercise: Exercise, submission: Path, seed: int, seconds: float) -> Result:
    file = exercise.file(submission)
    if not file.is_file():
        return Result(exercise, False, f"{file} is missing.")
    is_lesson = exercise.track == "lessons"
    if is_lesson and exercise.name in FORBIDDEN:
        code = COMMENTS_AND_STRINGS.sub(" ", file.read_text("utf-8", errors="replace"))
        if word := re.search(rf"\b({FORBIDDEN[exercise.name]})\b", code):
            return Result(exercise, False, f"Do this exercise without {word[0]}.")

    with tempfile.TemporaryDirectory(prefix="spoolgrad_grade_") as name:
        folder = Path(name)
        command = library.compiler(optimised=exercise.name == "8_tiles")
        command += [stage(exercise, submission, folder).name, "-o", "check.exe"]
        if is_lesson:
            command += [f"-I{TRACKS['lessons']}", *library.flags()]
        status, said = run_limited(command, folder, COMPILE_SECONDS)
        if status != 0:
            return Result(
                exercise, False, f"It does not compile.\n{shorter_paths(said[:SHOWN_CHARACTERS])}"
            )

        password = secrets.token_hex(8)
        status, said = run_limited(
            [str(folder / "check.exe"), str(seed), password], folder, seconds
        )
    if status == 0 and said.endswith(password):
        return Result(exercise, True)
    if status is None:
        said += f"\nIt was stopped after {seconds:g} seconds."
    elif status == 0:
        said += "\nIt ended before the check did."
    elif status != 1:
        said += f"\n{crash_note(status)}"
    return Result(exercise, False, briefly(said))


def grade_all(
    exercises: list[Exercise], submission: Path, seed: int, seconds: float
) -> Iterator[Result]:
    if any(exercise.track == "lessons" for exercise in exercises):
        library.flags()
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        yield from pool.map(lambda each: grade(each, submission, seed, seconds), exercises)
    finally:
        pool.shutdown(cancel_futures=True)


def report(results: list[Result], seed: int) -> dict[str, Any]:
    tests = [
        {
            "name": result.exercise.title,
            "score": POINTS * result.is_solved,
            "max_score": POINTS,
            "output": result.output,
        }
        for result in results
    ]
    score = POINTS * sum(result.is_solved for result in results)
    return {"score": score, "max_score": POINTS * len(results), "seed": seed, "tests": tests}
