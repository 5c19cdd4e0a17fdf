"""Builds the benchmark's programs, in the same way against both libraries."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
ROOT = SOURCES.parent
WORK = ROOT / "build" / "benchmarks"
COMPILER = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++20", "-O2"]


@dataclass
class Programs:
    libtorch: Path
    spoolgrad: Path
    cores: Path


@dataclass
class Footprint:
    build_seconds: float
    megabytes: float


def install_spoolgrad() -> Path:
    """Builds this checkout and installs it in the build folder."""
    prefix = WORK / "prefix"
    shutil.rmtree(prefix, ignore_errors=True)
    script = 'source scripts/common.sh; build_and_install release "$0"'
    subprocess.run(["bash", "-ec", script, prefix], cwd=ROOT, stdout=sys.stderr, check=True)
    return prefix


def spoolgrad_flags(prefix: Path) -> list[str]:
    package = next(prefix.glob("**/pkgconfig/spoolgrad-torch.pc"), None)
    if package is None:
        sys.exit(f"spoolgrad is not installed in {prefix}: it has no spoolgrad-torch.pc")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(package.parent)}
    command = ["pkg-config", "--cflags", "--libs", "spoolgrad-torch"]
    flags = subprocess.check_output(command, env=environment, text=True)
    return [*shlex.split(flags), f"-Wl,-rpath,{package.parent.parent}"]


def libtorch_flags(prefix: Path) -> list[str]:
    include, lib = prefix / "include", prefix / "lib"
    api = include / "torch/csrc/api/include"
    if not (api / "torch/torch.h").exists():
        sys.exit(f"libtorch is not installed in {prefix}: there is no {api}/torch/torch.h")
    headers = ["-isystem", str(include), "-isystem", str(api)]
    return [*headers, f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltorch", "-ltorch_cpu", "-lc10"]


def build(source: Path, binary: Path, flags: list[str]) -> Path:
    subprocess.run([*COMPILER, source, "-o", binary, *flags], check=True)
    return binary


def build_once(source: Path, label: str, flags: list[str], library: list[Path]) -> Path:
    """Builds only if the sources, the flags or the `library` files have changed."""
    texts = [path.read_text() for path in [source, *sorted(SOURCES.glob("**/*.h"))]]
    inputs = repr((texts, COMPILER, flags, [path.stat().st_mtime for path in library]))
    binary = WORK / f"{label}-{hashlib.sha256(inputs.encode()).hexdigest()[:16]}"
    if not binary.exists():
        sys.stderr.write(f"Building {label}...\n")
        for stale in WORK.glob(f"{label}-*"):
            stale.unlink()
        build(source, WORK / f"{label}-unfinished", flags).rename(binary)
    return binary


def build_programs(libtorch: Path, spoolgrad: Path) -> Programs:
    source = SOURCES / "workloads.cpp"
    peer_files = [libtorch / "include/torch/csrc/api/include/torch/torch.h"]
    our_files = sorted([*spoolgrad.glob("**/libspoolgrad*"), *spoolgrad.glob("include/**/*.*")])
    ours = spoolgrad_flags(spoolgrad)
    recipes = [
        (source, "workloads-libtorch", libtorch_flags(libtorch), peer_files),
        (source, "workloads-spoolgrad", ours, our_files),
        (SOURCES / "cores.cpp", "cores", [f"-I{ROOT}", *ours], our_files),
    ]
    with ThreadPoolExecutor(2) as pool:
        return Programs(*pool.map(lambda recipe: build_once(*recipe), recipes))


def footprint(flags: list[str]) -> Footprint:
    """Builds and runs the five-line program."""
    start = time.perf_counter()
    binary = build(SOURCES / "five_lines.cpp", WORK / "five_lines", flags)
    seconds = time.perf_counter() - start
    # A child of this process would report Python's own peak as its own; a child of `time` does not.
    report = WORK / "five_lines.kib"
    subprocess.check_output(["time", "--format=%M", f"--output={report}", binary])
    return Footprint(seconds, int(report.read_text()) * 1024 / 1e6)
