"""Inference in ONNX Runtime, on graphs of standard operators with the weights as constants."""

import os
from collections.abc import Callable

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from . import Array, Step, Tensors

OPSET = 18


class Graph:
    """A graph under construction. A string names one of its values; all else is a constant."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors
        self.nodes: list[object] = []
        self.constants: list[object] = []

    def name_of(self, value: Array) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def several(self, count: int, operator: str, *inputs: Array, **attributes: object) -> list[str]:
        outputs = [f"value{len(self.nodes)}_{i}" for i in range(count)]
        names = [self.name_of(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def __call__(self, operator: str, *inputs: Array, **attributes: object) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]

    def linear(self, x: str, layer: str) -> str:
        y = self("MatMul", x, self.tensors[f"{layer}.weight"].T)
        bias = self.tensors.get(f"{layer}.bias")
        return y if bias is None else self("Add", y, bias)

    def step(self, inputs: Tensors, result: str) -> Step:
        output = self("Abs", result)
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(output)]
        graph = helper.make_graph(self.nodes, "workload", declared, outputs, self.constants)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

        # Bound arrays keep most of Python's cost out of a call.
        (answer,) = session.run(None, dict(inputs))
        binding = session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        binding.bind_ortvalue_output(output, onnxruntime.OrtValue.ortvalue_from_numpy(answer))
        answer.fill(np.nan)  # so that the check value comes from the bound calls

        def run() -> Array:
            session.run_with_iobinding(binding)
            return answer

        return run


def policy(tensors: Tensors) -> Step:
    graph, x = Graph(tensors), "input"
    for layer in "02":
        x = graph("Tanh", graph.linear(x, layer))
    return graph.step({"input": tensors["input"]}, graph.linear(x, "4"))


def resnet(tensors: Tensors) -> Step:
    graph = Graph(tensors)

    def conv(x: str, layer: str, stride: int = 1) -> str:
        weight = tensors[f"{layer}.weight"]
        return graph("Conv", x, weight, strides=[stride] * 2, pads=[weight.shape[-1] // 2] * 4)

    def norm(x: str, layer: str) -> str:
        parts = ["weight", "bias", "running_mean", "running_var"]
        return graph("BatchNormalization", x, *(tensors[f"{layer}.{part}"] for part in parts))

    x = graph("Relu", norm(conv("input", "stem.0"), "stem.1"))
    for i, stride in enumerate([1, 2, 2]):
        y = graph("Relu", norm(conv(x, f"block{i}.0", stride), f"block{i}.1"))
        y = norm(conv(y, f"block{i}.3"), f"block{i}.4")
        x = graph("Relu", graph("Add", y, conv(x, f"shortcut{i}.0", stride)))
    pooled = graph("Flatten", graph("GlobalAveragePool", x))
    return graph.step({"input": tensors["input"]}, graph.linear(pooled, "head"))


def gpt_token(tensors: Tensors) -> Step:
    graph = Graph(tensors)
    keys, values = tensors["past"]
    _, heads, _, head_width = keys.shape

    def norm(x: str) -> str:
        mean_square = graph("ReduceMean", graph("Pow", x, 2.0), [-1])
        return graph("Div", x, graph("Sqrt", graph("Add", mean_square, 1e-5)))

    x = graph("Gather", tensors["embed.weight"], "token")
    for i in range(sum(name.startswith("qkv") for name in tensors)):
        # With one position, splitting into heads and joining them moves no element.
        qkv = graph("Reshape", graph.linear(norm(x), f"qkv{i}"), [3, heads, 1, head_width])
        q, k, v = graph.several(3, "Split", qkv, num_outputs=3)
        k, v = graph("Concat", "keys", k, axis=2), graph("Concat", "values", v, axis=2)
        scores = graph("MatMul", q, graph("Transpose", k, perm=[0, 1, 3, 2]))
        mixed = graph("MatMul", graph("Softmax", graph("Div", scores, head_width**0.5)), v)
        x = graph("Add", x, graph.linear(graph("Reshape", mixed, [1, 1, -1]), f"out{i}"))
        gate, up = graph.several(2, "Split", graph.linear(norm(x), f"up{i}"), axis=2, num_outputs=2)
        gated = graph("Mul", graph("Mul", gate, graph("Sigmoid", gate)), up)
        x = graph("Add", x, graph.linear(gated, f"down{i}"))
    inputs = {"token": tensors["token"], "keys": keys, "values": values}
    return graph.step(inputs, graph.linear(norm(x), "embed"))


WORKLOADS: dict[str, Callable[[Tensors], Step]] = {
    "infer/policy": policy,
    "infer/resnet": resnet,
    "infer/gpt_token": gpt_token,
}
