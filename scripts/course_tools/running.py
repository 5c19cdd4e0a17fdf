"""Runs the program that goes with a page of the course."""

import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from . import library
from .exercises import ROOT, CourseError, Exercise

DATA = Path("/usr/share/datasets/fashion-mnist")
DATA_FILES = [
    f"{part}-{kind}-ubyte" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")
]


def unpack_data(data: Path, folder: Path) -> None:
    for name in DATA_FILES:
        try:
            (folder / name).write_bytes(gzip.decompress((data / f"{name}.gz").read_bytes()))
        except (OSError, EOFError) as error:
            raise CourseError(
                f"cannot read {data / name}.gz ({error}). Install the package "
                "dataset-fashion-mnist, or get the four .gz files of "
                "https://github.com/zalandoresearch/fashion-mnist and pass --data FOLDER"
            ) from error


def run(exercise: Exercise, data: Path) -> int:
    is_engine = exercise.track == "engine"
    with tempfile.TemporaryDirectory(prefix="spoolgrad_run_") as folder:
        program = [str(Path(folder) / "program.exe")]
        command = library.compiler(optimised=is_engine and exercise.number >= 7)
        command += [str(exercise.program), "-o", program[0]]
        page = json.dumps((ROOT / "autograd/src/inspect/page").as_posix(), ensure_ascii=False)
        command.append(f"-DTAPE_PAGE_FOLDER={page}")
        if not is_engine:
            command += ["-g1", *library.flags()]
        elif exercise.name == "7_modules":
            unpack_data(data, Path(folder))
            program.append(folder)
        elif "WITH_SPOOLGRAD" in exercise.program.read_text("utf-8"):
            if library.is_built():
                command += ["-DWITH_SPOOLGRAD", *library.flags()]
            else:
                print("To time spoolgrad too, first run: scripts/course library", file=sys.stderr)
        if subprocess.call(command) != 0:
            return 1
        status = subprocess.call(program)
    if status != 0:
        advice = f"scripts/course grade {exercise.track} {exercise.number}"
        print(f"The program did not finish. For hints, run: {advice}", file=sys.stderr)
    return int(status != 0)
