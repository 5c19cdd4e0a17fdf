"""Twins of benchmarks/gpu_only.h."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from .models import layers_of, training
from .twin import Job, Start

Shape = Sequence[int]
BANDWIDTH_SHAPE = (16384, 4096)


def forward_and_backward(
    shapes: list[Shape], dtype: torch.dtype, start: Start, op: Callable[..., Tensor]
) -> Job:
    leaves = [start.noise(each, i).to(dtype).requires_grad_() for i, each in enumerate(shapes, 1)]
    gradient = start.noise(op(*leaves).shape, 9).to(dtype)

    def step() -> Tensor:
        for leaf in leaves:
            leaf.grad = None
        result = op(*leaves)
        result.backward(gradient)
        return result.detach()

    return Job(step, leaves)


def convolution(
    images: Shape, out: int, size: int, groups: int, dtype: torch.dtype, start: Start
) -> Job:
    op = partial(nn.functional.conv2d, padding=size // 2, groups=groups)
    return forward_and_backward([images, (out, images[1] // groups, size, size)], dtype, start, op)


def product(side: int, dtype: torch.dtype, start: Start) -> Job:
    a, b = (start.noise((side, side), seed).to(dtype) for seed in (1, 2))
    return Job(lambda: a @ b)


def linear_layer(batch: int, inputs: int, out: int, dtype: torch.dtype, start: Start) -> Job:
    shapes: list[Shape] = [(batch, inputs), (out, inputs), (out,)]
    return forward_and_backward(shapes, dtype, start, nn.functional.linear)


def causal_attention(shape: Shape, dtype: torch.dtype, start: Start) -> Job:
    op = partial(nn.functional.scaled_dot_product_attention, is_causal=True)
    return forward_and_backward([shape] * 3, dtype, start, op)


def bandwidth(op: Callable[[Tensor], Tensor], dtype: torch.dtype, start: Start) -> Job:
    return Job(partial(op, (start.noise(BANDWIDTH_SHAPE, 1) + 1.5).to(dtype)))


def item_latency(start: Start) -> Job:
    count = torch.zeros((), device=start.device)
    return Job(lambda: count.fill_(count.item() + 1))


def uploader(x: Tensor, pinned: bool, start: Start) -> Callable[[], Tensor]:
    on_host = x.cpu().pin_memory() if pinned and start.device != "cpu" else x.cpu()
    return partial(on_host.to, start.device, non_blocking=pinned)


def upload(count: int, pinned: bool, start: Start) -> Job:
    return Job(uploader(start.noise((count,), 1), pinned, start))


def upload_and_train(batch: int, widths: Sequence[int], pinned: bool, start: Start) -> Job:
    model = layers_of(widths)
    inputs = uploader(start.noise((batch, widths[0]), 1), pinned, start)
    labels = uploader(start.tensors["labels"], pinned, start)

    def loss_of() -> Tensor:
        x, y = inputs(), labels()
        return nn.functional.cross_entropy(model(x), y)

    return training(start, model, loss_of)
