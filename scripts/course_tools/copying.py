"""Makes a student's copy: the whole project, so that every link leads somewhere, but no answers."""

import re
import shutil
import tempfile
from pathlib import Path

from .exercises import ROOT, CourseError, choose

SOLUTION = re.compile(r"// BEGIN SOLUTION\n.*?// END SOLUTION", re.DOTALL)
ANSWERS = [ROOT / "examples/lessons/solutions", ROOT / "tests/course"]


def has_solutions(copy: Path) -> bool:
    file = choose("engine")[-1].file(copy)
    return file.is_file() and "// BEGIN SOLUTION" in file.read_text("utf-8", errors="replace")


def left_out(folder: str, names: list[str]) -> list[str]:
    """Also the history and any build, which hold the answers too."""
    return [
        name
        for name in names
        if Path(folder, name) in ANSWERS
        or Path(folder, name) == ROOT / "build"
        or Path(folder, name, "CMakeCache.txt").exists()
        or Path(folder, name, "scripts/course").exists()
        or name == "__pycache__"
        or (name.startswith(".") and not name.startswith((".clang", ".gitignore", ".devcontainer")))
    ]


def copy_course(folder: Path, solved: int) -> None:
    folder = folder.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CourseError(f"{folder} exists already; name a new folder")
    if ROOT in folder.parents and ROOT / "build" not in folder.parents:
        raise CourseError(f"{folder} is inside the project; name a folder outside it")
    if not has_solutions(ROOT):
        raise CourseError("this is a student's copy already; make copies from the project itself")

    # Until it is whole, the copy has another name: a half-made one may still hold solutions.
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as beside:
        copy = Path(beside) / "copy"
        shutil.copytree(ROOT, copy, ignore=left_out)
        for exercise in choose("engine")[solved:]:
            file = exercise.file(copy)
            starter = SOLUTION.sub("todo();  // Replace this line.", file.read_text("utf-8"))
            file.write_text(starter, "utf-8")
        if folder.exists():
            for part in list(copy.iterdir()):
                part.rename(folder / part.name)
        else:
            copy.rename(folder)
