"""Compares an ONNX file, as ONNX Runtime runs it, with arrays that spoolgrad has saved.

The arrays are named RUN:input:NAME, RUN:output:NAME and weight:NAME.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy
import onnx
import onnxruntime

TOLERANCE = 1e-4
Arrays = dict[str, Any]


class WrongFile(Exception):
    """The file loads, but is not what was exported."""

    def __init__(self, message: str, run: str = "") -> None:
        super().__init__(message)
        self.run = run


def open_session(path: Path) -> onnxruntime.InferenceSession:
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def declared_shape(value: onnx.ValueInfoProto) -> list[int | str | None]:
    """A size, a name or None for each dimension."""
    dimensions = value.type.tensor_type.shape.dim
    return [d.dim_value if d.HasField("dim_value") else d.dim_param or None for d in dimensions]


def check_weights(graph: onnx.GraphProto, weights: Arrays) -> None:
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    for name, weight in weights.items():
        # Tied weights need only one of their names.
        twins = [other for other in weights if numpy.array_equal(weights[other], weight)]
        if not any(numpy.array_equal(stored.get(twin, []), weight) for twin in twins):
            raise WrongFile(f"the weight {name} is not stored under its name")


def check_declared_shapes(graph: onnx.GraphProto, arrays: Arrays) -> None:
    sizes: dict[str, int] = {}
    for value in [*graph.input, *graph.output]:
        declared, shape = declared_shape(value), arrays[value.name].shape
        wanted = [
            sizes.setdefault(each, size) if isinstance(each, str) else each
            for each, size in zip(declared, shape, strict=False)
        ]
        if len(declared) != len(shape) or any(
            each not in (None, size) for each, size in zip(wanted, shape, strict=True)
        ):
            raise WrongFile(f"{value.name} is declared as {declared}, but is {shape} at {sizes}")


def check_values(run: str, name: str, theirs: Arrays, ours: Arrays, inputs: Arrays) -> None:
    found, wanted = theirs[name], ours[name]
    where = f"{name} for inputs of {[each.shape for each in inputs.values()]}"
    if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
        raise WrongFile(
            f"{where} is {found.dtype} {found.shape}, not {wanted.dtype} {wanted.shape}"
        )
    if wanted.dtype.kind == "f":
        # Relative for large values. Two roundings to float16 may differ by its own precision.
        tolerance = max(TOLERANCE, float(numpy.finfo(wanted.dtype).eps))
        allowed = tolerance * numpy.maximum(1, numpy.nan_to_num(abs(wanted), posinf=0))
        with numpy.errstate(all="ignore"):
            same = (abs(found - wanted) <= allowed) | (found == wanted)
        same |= numpy.isnan(found) & numpy.isnan(wanted)
    else:
        same = found == wanted
    if not numpy.all(same):
        place = numpy.unravel_index(numpy.argmin(same), wanted.shape)
        given = [each[place].item() for each in inputs.values() if each.shape == wanted.shape]
        raise WrongFile(
            f"run {run}: {where} has {found[place]}, not {wanted[place]}, at"
            f" {[int(i) for i in place]}{f' from {given}' if given else ''};"
            f" {numpy.sum(~same)} of {wanted.size} differ",
            run,
        )


def check_file(path: Path, arrays: Path, dimensions: list[list[str]]) -> None:
    """`dimensions` has the names of each input's dimensions, and "" for a fixed one."""
    groups: dict[str, Arrays] = defaultdict(dict)
    with numpy.load(arrays) as saved:
        for key, array in saved.items():
            group, name = key.rsplit(":", 1)
            groups[group][name] = array

    session = open_session(path)
    graph = onnx.load(path).graph
    for kind, values in [("input", graph.input), ("output", graph.output)]:
        names, wanted = [value.name for value in values], list(groups[f"0:{kind}"])
        if names != wanted:
            raise WrongFile(f"the {kind}s are {names}, not {wanted}")
    named = [
        [each if isinstance(each, str) else "" for each in declared_shape(value)]
        for value in graph.input
    ]
    if named != dimensions:
        raise WrongFile(f"the inputs' dimensions are {named}, not {dimensions}")
    check_weights(graph, groups["weight"])

    for run in [group.split(":")[0] for group in groups if group.endswith(":output")]:
        inputs, ours = groups[f"{run}:input"], groups[f"{run}:output"]
        theirs = dict(zip(ours, session.run(None, inputs), strict=True))
        for name in ours:
            check_values(run, name, theirs, ours, inputs)
        check_declared_shapes(graph, inputs | ours)
