"""Twins of benchmarks/models/. They start from its weights, so their parameters have its names."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from .twin import Job, Start

Forward = Callable[[Tensor], Tensor]


def training(
    start: Start,
    model: nn.Module,
    loss_of: Callable[[], Tensor],
    method: type[torch.optim.Optimizer] = torch.optim.Adam,
) -> Job:
    model.load_state_dict({name: start.tensors[name] for name in model.state_dict()})
    model.to(start.device)
    optimizer = method(model.parameters(), 1e-3, fused=True, capturable=start.device != "cpu")

    def step() -> Tensor:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return Job(step)


def cross_entropy_of(start: Start, forward: Forward) -> Callable[[], Tensor]:
    inputs, labels = (start.tensors[name].to(start.device) for name in ("input", "labels"))
    return lambda: nn.functional.cross_entropy(forward(inputs), labels)


def scalar_chain(start: Start) -> Job:
    x = torch.tensor([0.5], device=start.device, requires_grad=True)

    def step() -> Tensor:
        x.grad = None
        y = x
        for _ in range(250):
            y = torch.rsqrt(y * y + 1.0) + x
        y.backward()
        return x.grad.abs()

    return Job(step)


def layers_of(
    widths: Sequence[int], activation: type[nn.Module] = nn.ReLU, dropout: float = 0
) -> nn.Module:
    model = nn.Sequential(nn.Linear(*widths[:2]))
    for sizes in pairwise(widths[1:]):
        model.append(activation())
        if dropout:
            model.append(nn.Dropout(dropout))
        model.append(nn.Linear(*sizes))
    return model


def mlp(
    widths: Sequence[int], start: Start, activation: type[nn.Module] = nn.ReLU, dropout: float = 0
) -> Job:
    model = layers_of(widths, activation, dropout)
    return training(start, model, cross_entropy_of(start, model))


def unrolled_rnn(start: Start) -> Job:
    embed, gate, out = nn.Linear(8, 32), nn.Linear(32, 32), nn.Linear(32, 4)

    def forward(x: Tensor) -> Tensor:
        h = x.new_zeros(x.size(1), 32)
        for t in range(x.size(0)):
            z = torch.sigmoid(gate(h))
            h = z * h + (1 - z) * torch.tanh(embed(x[t]))
        return out(h)

    model = nn.ModuleDict({"in": embed, "gate": gate, "out": out})
    return training(start, model, cross_entropy_of(start, forward))


def lstm(features: int, width: int, start: Start) -> Job:
    layer, head = nn.LSTM(features, width), nn.Linear(width, 17)
    loss_of = cross_entropy_of(start, lambda x: head(layer(x)[0]).flatten(0, 1))
    return training(start, nn.ModuleDict({"lstm": layer, "head": head}), loss_of)


def transformer(width: int, heads: int, layers: int, start: Start) -> Job:
    layer = nn.TransformerEncoderLayer(width, heads, dim_feedforward=4 * width, dropout=0.0)
    encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
    embed, head = nn.Embedding(65, width), nn.Linear(width, 65)
    model = nn.ModuleDict({"embed": embed, "encoder": encoder, "head": head})
    loss_of = cross_entropy_of(start, lambda x: head(encoder(embed(x))).flatten(0, 1))
    return training(start, model, loss_of)


def image_cnn(start: Start) -> Job:
    model = nn.Sequential()
    for sizes in [(1, 16), (16, 32)]:
        norm = nn.InstanceNorm2d(sizes[1], affine=True)
        model.extend([nn.Conv2d(*sizes, 3, padding=1), norm, nn.ReLU(), nn.MaxPool2d(2)])
    model.extend([nn.Flatten(), nn.Linear(32 * 7 * 7, 10)])
    return training(start, model, cross_entropy_of(start, model))


def conv(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)


def basic_block(inputs: int, outputs: int, stride: int) -> nn.Module:
    first = [conv(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*first, conv(outputs, outputs, 3), nn.BatchNorm2d(outputs))


def inverted_block(inputs: int, outputs: int, stride: int) -> nn.Module:
    wide = 4 * inputs
    first = [conv(inputs, wide, 1), nn.BatchNorm2d(wide), nn.SiLU()]
    second = [conv(wide, wide, 3, stride, wide), nn.BatchNorm2d(wide), nn.SiLU()]
    return nn.Sequential(*first, *second, conv(wide, outputs, 1), nn.BatchNorm2d(outputs))


def resnet(make_block: Callable[[int, int, int], nn.Module], width: int, start: Start) -> Job:
    stem, head = nn.Sequential(conv(3, width, 3), nn.BatchNorm2d(width)), nn.Linear(4 * width, 10)
    model = nn.ModuleDict({"stem": stem, "head": head})
    stages = []
    for i, sizes in enumerate(pairwise([width, width, 2 * width, 4 * width])):
        stride = 1 if i == 0 else 2
        stages.append((make_block(*sizes, stride), nn.Sequential(conv(*sizes, 1, stride))))
        model[f"block{i}"], model[f"shortcut{i}"] = stages[-1]

    def forward(x: Tensor) -> Tensor:
        x = stem(x).relu()
        for block, shortcut in stages:
            x = (block(x) + shortcut(x)).relu()
        return head(x.mean((2, 3)))

    return training(start, model, cross_entropy_of(start, forward), torch.optim.AdamW)


def gpt(width: int, heads: int, layers: int, words: int, start: Start, mixed: bool = False) -> Job:
    embed = nn.Embedding(words, width)
    model = nn.ModuleDict({"embed": embed})
    blocks = []
    for i in range(layers):
        sizes = {"qkv": (1, 3), "out": (1, 1), "up": (1, 4), "down": (2, 1)}
        for name, (inputs, outputs) in sizes.items():
            model[f"{name}{i}"] = nn.Linear(inputs * width, outputs * width, bias=False)
        blocks.append([model[f"{name}{i}"] for name in sizes])

    def norm(x: Tensor) -> Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, True) + 1e-5)

    def forward(tokens: Tensor) -> Tensor:
        batch, length = tokens.shape
        x = embed(tokens)
        hidden = tokens.new_ones((length, length), dtype=torch.bool).triu(1)
        for qkv, out, up, down in blocks:
            q, k, v = qkv(norm(x)).view(batch, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
            scores = (q @ k.transpose(-2, -1) / math.sqrt(q.size(-1))).masked_fill(
                hidden, -math.inf
            )
            x = x + out((scores.softmax(-1) @ v).transpose(1, 2).reshape_as(x))
            gate, value = up(norm(x)).chunk(2, -1)
            x = x + down(nn.functional.silu(gate) * value)
        return (norm(x) @ embed.weight.t()).flatten(0, 1)

    loss_of = cross_entropy_of(start, forward)
    if mixed:
        # A graph cannot hold the cache of casts, and each weight is cast only once anyway.
        loss_of = torch.autocast(start.device, torch.bfloat16, cache_enabled=False)(loss_of)
    return training(start, model, loss_of, torch.optim.AdamW)
