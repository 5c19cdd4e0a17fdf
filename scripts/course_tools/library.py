"""The compiler, and its flags with and without spoolgrad."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .exercises import ROOT, CourseError

BUILD = ROOT / "build" / "course"
PREFIX = Path(os.environ.get("SPOOLGRAD_PREFIX", BUILD / "prefix"))


def require_program(name: str, purpose: str) -> str:
    if not shutil.which(name):
        raise CourseError(f"{name} is needed {purpose}, and is not on the PATH")
    return name


def compiler(optimised: bool) -> list[str]:
    name, *options = shlex.split(os.environ.get("CXX") or "c++")
    # Checked containers turn an index that is out of range into a message.
    speed = ["-O0", "-D_GLIBCXX_ASSERTIONS"]
    if optimised:
        is_x86 = platform.machine().lower() in ("x86_64", "amd64")
        # Tuned for an AMD processor, GCC loads a vector again for each use, at half the speed.
        processor = ["-march=native", "-mtune=generic"] if is_x86 else []
        speed = ["-O3", "-ffp-contract=fast", *processor]
    own = shlex.split(os.environ.get("CXXFLAGS", ""))
    warnings = ["-Werror=return-type"]
    program = require_program(name, "to compile C++20 (or name another in CXX)")
    return [program, *options, "-std=c++20", *speed, *warnings, *own]


def is_built() -> bool:
    return any(PREFIX.glob("**/spoolgrad.pc"))


def build() -> None:
    print("Building spoolgrad. That takes some minutes, and only once.", file=sys.stderr)
    cmake = require_program("cmake", "to build spoolgrad")
    require_program("pkg-config", "to use spoolgrad")
    left_out = [f"-DSPOOLGRAD_{part}=OFF" for part in ("TESTS", "EXAMPLES", "CUDA", "DISTRIBUTED")]
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(min(os.cpu_count() or 1, 8))
    for command in (
        ["-S", str(ROOT), "-B", str(BUILD), *left_out],
        ["--build", str(BUILD), "--parallel", jobs],
    ):
        subprocess.run([cmake, *command], check=True, stdout=sys.stderr)
    install = [cmake, "--install", str(BUILD), "--prefix", str(PREFIX)]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)


def flags() -> list[str]:
    """What compiles and links with spoolgrad, which is built first if need be."""
    if not is_built():
        if "SPOOLGRAD_PREFIX" in os.environ:
            raise CourseError(f"SPOOLGRAD_PREFIX is {PREFIX}, where spoolgrad is not installed")
        build()
    folder = next(PREFIX.resolve().glob("**/spoolgrad.pc")).parent
    tool = require_program("pkg-config", "to use spoolgrad")
    found = subprocess.check_output(
        [tool, "--cflags", "--libs", "--static", "spoolgrad"],
        env={**os.environ, "PKG_CONFIG_PATH": str(folder)},
    )
    # pkg-config escapes single bytes, so they are joined before they are decoded.
    words = [os.fsdecode(word.encode("latin-1")) for word in shlex.split(found.decode("latin-1"))]
    return [*words, f"-Wl,-rpath,{folder.parent}"]
