"""Hold the library's layers: what each folder includes, and what its object files call.

Also that no two types have one name: the linker would silently mix their inline functions.

usage: check_layers.py NM OBJECT...
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A folder belongs to the first layer that has a prefix of it.
FOLDERS = {
    "core": ["core"],
    "cuda": ["cuda"],
    "kernels": ["ops/src/kernels", "ops/src/cpu", "ops/src/formulas", "ops/src/lane"],
    "ops": ["ops"],
    "engine": ["autograd/src/engine"],
    "capture": ["autograd/src/capture"],
    "inspect": ["autograd/src/inspect", "tape_page"],
    "api": ["autograd"],
    "formats": ["nn/src/formats", "nn/src/extra/images", "nn/src/extra/tensor_files"],
    "nn": ["nn"],
    "distributed": ["distributed"],
}
# A public header belongs to its part, unless it is listed here.
PUBLIC_HEADERS = {
    **{f"autograd/{name}": "engine" for name in ["backward", "grad_mode", "node"]},
    **{
        f"autograd/{name}": "capture"
        for name in ["capture", "detail/held_step", "detail/plan_cache"]
    },
    **{f"autograd/{name}": "inspect" for name in ["anomaly_mode", "profiler", "tape"]},
    **{
        f"nn/{name}": "formats"
        for name in ["data/csv", "data/sources", "io/image", "io/summary_writer", "io/tensor_files"]
    },
}
BELOW_TOOLS = {"core", "cuda", "kernels", "engine", "ops", "api"}
USES = {
    # core declares what a GPU's runtime must do, and cuda/ or core/src/no_cuda.cpp defines that.
    "core": {"cuda"},
    "cuda": {"core", "kernels"},
    "kernels": {"core"},
    "engine": {"core", "cuda"},
    "ops": {"core", "cuda", "kernels", "engine"},
    "api": {"core", "engine", "ops"},
    "capture": {"core", "cuda", "kernels", "engine", "ops"},
    "inspect": {"core", "cuda", "engine", "ops"},
    "formats": {"core", "engine", "ops"},
    "nn": BELOW_TOOLS | {"formats"},
    "distributed": BELOW_TOOLS | {"nn"},
}
# These reach operations as a user does, through the public headers.
PUBLIC_OPERATIONS_ONLY = {"api", "capture", "inspect"}


def upward_calls() -> dict[str, set[str]]:
    """The functions that a layer may call although they are defined above it."""
    borrowed = (ROOT / "autograd/src/engine/borrowed.h").read_text()
    return {
        # A tensor owns its history and its .grad(), so dropping it frees those.
        "core": {"detail::destroy<autograd::Node>", "detail::destroy<detail::GradSlot>"},
        "engine": set(re.findall(r"Tensor::\w+", borrowed))
        | {f"detail::{name}" for name in re.findall(r"^void (\w+)\(", borrowed, re.MULTILINE)},
    }


def layer_of(path: str) -> str:
    # A joined object has its folder in its name: joined/ops_src_cpu_0.cpp.o
    words = re.sub(r"\W", "_", re.sub(r"^(\./)?(joined/)?", "", path))
    for layer, folders in FOLDERS.items():
        if words.startswith(tuple(folder.replace("/", "_") + "_" for folder in folders)):
            return layer
    sys.exit(f"{path} is in no layer")


def included_layers(text: str) -> Iterator[tuple[str, str]]:
    """Each header of the library that a file includes, with its layer."""
    for header in re.findall(r'^#include "(\w+/src/.+)"', text, re.MULTILINE):
        yield header, layer_of(header)
    for part, name in re.findall(r"^#include <spoolgrad/(\w+)/(.+)\.h>", text, re.MULTILINE):
        public = f"spoolgrad/{part}/{name}.h"
        yield public, PUBLIC_HEADERS.get(f"{part}/{name}") or layer_of(f"{part}/include")


def library_files(folder: str) -> list[Path]:
    parts = ["core", "autograd", "ops", "nn", "cuda", "distributed"]
    return sorted(file for part in parts for file in (ROOT / part / folder).rglob("*.*"))


def shared_types(text: str) -> Iterator[str]:
    """The full names of the types that a file defines in a namespace that has a name."""
    namespaces: list[str] = []
    for line in text.splitlines():
        if opened := re.fullmatch(r"(?:inline )?namespace ?([\w:]*) \{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            del namespaces[-1:]
        elif all(namespaces) and (
            defined := re.match(r"(?:struct|class|enum class) (\w+)(?: final)?(?: : .*)? \{", line)
        ):
            yield "::".join([*namespaces, defined[1]])


def name_faults() -> Iterator[str]:
    homes: dict[str, Path] = {}
    for file in library_files("src") + library_files("include"):
        for name in shared_types(file.read_text("utf-8")):
            if homes.setdefault(name, file) != file:
                yield f"{name} is defined in {homes[name]} and in {file}"


def include_faults() -> Iterator[str]:
    for file in library_files("src"):
        name = file.relative_to(ROOT).as_posix()
        user = layer_of(name)
        for header, used in included_layers(file.read_text("utf-8")):
            is_private = used == "ops" and "/src/" in header and user in PUBLIC_OPERATIONS_ONLY
            if used != user and (used not in USES[user] or is_private):
                yield f"{name} includes {header}"


def link_faults(nm: str, objects: list[str]) -> Iterator[str]:
    definers: dict[str, str] = {}
    calls: set[tuple[str, str]] = set()
    extra_symbols: set[str] = set()
    everyday_calls: set[str] = set()
    for file in objects:
        name = file.rpartition(".dir/")[2]
        layer, is_extra = layer_of(name), re.search("src[_/]extra[_/]", name) is not None
        listing = subprocess.check_output([nm, "--demangle", "--extern-only", file], text=True)
        for kind, symbol in re.findall(r"^\w* +([TDBRU]) (.+)$", listing, re.MULTILINE):
            if kind == "U":
                calls.add((layer, symbol))
            else:
                definers[symbol] = layer
            if (kind == "U") != is_extra:
                (extra_symbols if is_extra else everyday_calls).add(symbol)
    for symbol in sorted(extra_symbols & everyday_calls):
        yield f"the everyday part calls {symbol}, of extra"
    crossings = [(user, definers[name], name) for user, name in calls if name in definers]
    if not any(user == "ops" and used == "engine" for user, used, _ in crossings):
        sys.exit("nm shows no call from an operation to the engine, so its output was misread")
    allowed = upward_calls()
    for user, used, symbol in sorted(crossings):
        function = re.sub(r"^void |spoolgrad::|\[abi:\w+]|\(.*", "", symbol)
        if used != user and used not in USES[user] and function not in allowed.get(user, ()):
            yield f"{user} calls {function}, of {used}"


if __name__ == "__main__":
    faults = [*name_faults(), *include_faults(), *link_faults(sys.argv[1], sys.argv[2:])]
    sys.exit("\n".join(faults) or None)
