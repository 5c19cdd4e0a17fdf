"""The files of write_files.py that hold whole training runs, Python objects and TorchScript."""

import argparse
import collections
import copy
import dataclasses
import enum
import functools
import io
import pathlib
import random
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import torch
from torch import nn, optim

INPUT = torch.arange(12).reshape(4, 3).sin()


class Net(nn.Module):  # type: ignore[misc]
    """The same as in saved_net.h."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 2), nn.Tanh(), nn.BatchNorm1d(2))
        self.head = nn.Linear(2, 2, bias=False)
        self.gain = nn.Parameter(torch.rand(2))
        self.frozen = nn.Parameter(torch.rand(2), requires_grad=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(x) * self.gain)


def train(net: nn.Module, optimizer: optim.Optimizer) -> torch.Tensor:
    for _ in range(2):
        optimizer.zero_grad()
        (net(INPUT) - INPUT[:, 1:]).square().mean().backward()
        optimizer.step()
    return nn.utils.parameters_to_vector(net.parameters()).detach()


def two_groups(net: Net) -> list[dict[str, Any]]:
    rest = [net.gain, net.frozen, net.head.weight]
    return [{"params": net.body.parameters()}, {"params": rest, "lr": 0.02, "name": "rest"}]


def write_runs(folder: Path) -> None:
    """Each run after two steps, and in "after" its parameters two steps later."""
    kinds = {
        "sgd": functools.partial(optim.SGD, lr=0.1, momentum=0.9, dampening=0.5),
        "adam": functools.partial(optim.Adam, lr=0.1, betas=(0.8, 0.9), amsgrad=True),
        "adamw": functools.partial(optim.AdamW, lr=torch.tensor(0.1), weight_decay=0.5),
        "rmsprop": functools.partial(optim.RMSprop, lr=0.01, momentum=0.5, centered=True),
        "adagrad": functools.partial(optim.Adagrad, lr=np.float64(0.1), lr_decay=0.1),
    }
    for name, make in kinds.items():
        net = Net()
        optimizer = make(two_groups(net))
        train(net, optimizer)
        if name == "adam":
            torch.save(optimizer.state_dict(), folder / "python_optimizer.pt")
        run = copy.deepcopy({"model": net.state_dict(), "optimizer": optimizer.state_dict()})
        run |= {"epoch": 3, "after": train(net, optimizer)}
        torch.save(run, folder / f"python_{name}.pt")


def write_other_optimizers(folder: Path) -> None:
    parameters = [nn.Parameter(torch.ones(2))]
    optimizers = {
        "plain": optim.SGD(parameters, 0.5),
        "maximize": optim.Adam(parameters, maximize=True),
        "scaled": optim.Adam([{"params": parameters, "lr_scale": 0.5}]),
        "radam": optim.RAdam(parameters),
        "lbfgs": optim.LBFGS(parameters),
    }
    torch.save({k: v.state_dict() for k, v in optimizers.items()}, folder / "python_others.pt")


def write_orders(folder: Path) -> None:
    """The momentum of each weight is the weight itself. The weights a and c are tied."""
    model = nn.ModuleDict({name: nn.Linear(2, 2, bias=False) for name in "abcd"})
    model["c"].weight = model["a"].weight
    run = {"model": model.state_dict()}
    for name, listed in (
        ("unnamed", list(model.parameters())),
        ("named", list(model.named_parameters())[::-1]),
    ):
        optimizer = optim.SGD(listed, 0.1, momentum=0.9)
        for weight in model.parameters():
            optimizer.state[weight]["momentum_buffer"] = weight.detach()
        run[name] = optimizer.state_dict()
    torch.save(run, folder / "python_orders.pt")


def write_schedulers(folder: Path) -> None:
    """Each scheduler after three steps, and the rates of the next six."""
    kinds: dict[str, Callable[[optim.Optimizer], Any]] = {
        "step": lambda it: optim.lr_scheduler.StepLR(it, 2, 0.5),
        "cosine": lambda it: optim.lr_scheduler.CosineAnnealingLR(it, 10),
        "lambda": lambda it: optim.lr_scheduler.LambdaLR(it, lambda calls: 1 / (1 + calls)),
        "linear": lambda it: optim.lr_scheduler.LinearLR(it, 0.25, 1, 6),
        "exponential": lambda it: optim.lr_scheduler.ExponentialLR(it, 0.5),
        "plateau": lambda it: optim.lr_scheduler.ReduceLROnPlateau(it, factor=0.5, patience=2),
        "cycle": lambda it: optim.lr_scheduler.OneCycleLR(it, 1, 10),
    }
    run = {}
    for name, make in kinds.items():
        optimizer = optim.SGD([nn.Parameter(torch.ones(2))], 1)
        scheduler = make(optimizer)
        rates = []
        for call in range(9):
            if call == 3:
                run[name] = copy.deepcopy(scheduler.state_dict())
            scheduler.step(*([1.0] if name == "plateau" else []))
            rates.append(optimizer.param_groups[0]["lr"])
        run[f"{name}_rates"] = torch.tensor(rates[3:], dtype=torch.float64)
    torch.save(run, folder / "python_schedulers.pt")


class Stage(enum.Enum):
    FIT = 1


@dataclasses.dataclass
class Node:
    """Like OmegaConf's nodes, it knows its parent."""

    content: Any
    parent: Any = None


@dataclasses.dataclass(slots=True)
class Slotted:
    weight: torch.Tensor


class Pair(NamedTuple):
    first: int
    second: torch.Tensor


class AttributeDict(dict[str, Any]):
    def __init__(self, **items: object) -> None:
        super().__init__(items)
        self.__dict__ = self


class Keyworded:
    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, torch.Tensor]]:
        return (), {"weight": torch.tensor(10)}


class Subclass(torch.Tensor):  # type: ignore[misc]
    pass


def tree_of(content: object) -> Node:
    root = Node(None)
    root.content = {"leaf": Node(content, root)}
    return root


def write_objects(folder: Path) -> None:
    others = [
        argparse.Namespace(lr=0.1, path=pathlib.PurePosixPath("runs")),
        *(np.arange(3), np.float32(2), np.array([None]), np.random.default_rng(0)),
        *(Stage.FIT, Stage, tree_of(1), {1}, frozenset("a"), b"\xff", bytearray(2)),
        *(tree_of, functools.partial(max, 1), nn.ReLU(), ValueError("text")),
    ]
    number = torch.tensor
    objects = {
        "others": others,
        "namespace": argparse.Namespace(name="a", weight=number(0)),
        "default": collections.defaultdict(list, weight=number(1)),
        "attributes": AttributeDict(weight=number(2)),
        "counter": collections.Counter(weight=number(3)),
        "pair": Pair(0, number(4)),
        "slotted": Slotted(number(5)),
        "tree": tree_of(number(6)),
        "keys": {Stage.FIT: number(7), number(8): None},
        "queue": collections.deque([None, number(9)], 2),
    }
    for protocol in range(2, 6):
        if protocol == 4:
            objects["keyworded"] = Keyworded()
        torch.save(objects, folder / f"objects{protocol}.pt", pickle_protocol=protocol)
    torch.save({"weight": np.ones(2), "epoch": 3}, folder / "no_tensor.pt")
    torch.save(Node(torch.ones(2).as_subclass(Subclass)), folder / "subclass.pt")
    quantized = torch.quantize_per_tensor(torch.ones(2), 0.5, 0, torch.qint8)
    torch.save(Node(quantized), folder / "quantized.pt")


def write_lightning(folder: Path) -> None:
    """A checkpoint that is laid out as Lightning's are."""
    net = Net()
    optimizer = optim.SGD(net.parameters(), 0.1, momentum=0.9)
    scheduler = optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    train(net, optimizer)
    scheduler.step()
    random.seed(0)
    run = {
        "epoch": np.int64(200),
        "loss": torch.tensor(0.25, requires_grad=True),
        "best": np.float32(-1.5),
        "pytorch-lightning_version": "2.5.0",
        "state_dict": net.state_dict(),
        "callbacks": {"ModelCheckpoint{'monitor': 'loss'}": {"best_model_score": None}},
        "optimizer_states": [optimizer.state_dict()],
        "lr_schedulers": [scheduler.state_dict()],
        "hyper_parameters": AttributeDict(config=tree_of(1)),
        "random": [random.getstate(), np.random.RandomState(0).get_state()],
    }
    run = copy.deepcopy(run)
    torch.save(run | {"after": train(net, optimizer)}, folder / "lightning.pt")


class Masked(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.rnn = nn.GRU(3, 1)
        self.mask = torch.tensor([2.0])
        self.register_buffer("cache", torch.ones(1), persistent=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.rnn(x)[0] * self.mask * 3


def save_script(module: torch.jit.ScriptModule, path: Path) -> None:
    """Leaves out the members that hold the paths of Python's sources."""
    whole = io.BytesIO()
    torch.jit.save(module, whole)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(path, "w") as target:
        for member in source.infolist():
            if not member.filename.endswith(".debug_pkl"):
                target.writestr(member, source.read(member))


def write_models(folder: Path) -> None:
    net = Net()
    net(INPUT)
    net.eval()
    torch.save(net(INPUT), folder / "net_output.pt")
    torch.save(net, folder / "whole_model.pt")
    save_script(torch.jit.script(net), folder / "script.pt")
    save_script(torch.jit.trace(net, INPUT), folder / "trace.pt")
    save_script(torch.jit.freeze(torch.jit.script(net)), folder / "frozen.pt")
    torch.save(Masked(), folder / "masked_whole.pt")
    save_script(torch.jit.script(Masked()), folder / "masked_script.pt")
    save_script(torch.jit.trace(Masked(), INPUT), folder / "masked_trace.pt")


def write_all(folder: Path) -> None:
    write_runs(folder)
    write_other_optimizers(folder)
    write_orders(folder)
    write_schedulers(folder)
    write_objects(folder)
    write_lightning(folder)
    write_models(folder)
