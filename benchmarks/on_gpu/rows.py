"""The workloads that are compared, with the sizes of catalogue.h and gpu_only.h."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from . import models, operations
from .twin import Job, Start, Twin

# Of ‖ours − reference‖ / ‖reference‖. Products in TF32 would be past the first.
TOLERANCE = {torch.float32: 2e-4, torch.bfloat16: 2e-2}


@dataclass
class Row:
    name: str
    twin: Twin
    # By default the check is on the tenth loss, so that it covers gradients and the optimizer.
    tolerance: float = 2e-3
    steps: int = 10
    moved_bytes: int = 0

    @property
    def runs_on_cpu(self) -> bool:
        return not self.name.startswith(("gpu/", "op/", "bandwidth/", "host/"))


SMALL = [
    Row("small/scalar_chain", models.scalar_chain),
    Row("small/moons_mlp", partial(models.mlp, [2, 16, 16, 2], activation=nn.Tanh)),
    Row("small/unrolled_rnn", models.unrolled_rnn),
    Row("small/transformer_32", partial(models.transformer, 32, 4, 2)),
]

MODELS = [
    Row("medium/image_mlp", partial(models.mlp, [784, 128, 10])),
    Row("medium/image_cnn", models.image_cnn),
    Row("medium/transformer_64", partial(models.transformer, 64, 4, 2)),
    Row("large/transformer_256", partial(models.transformer, 256, 8, 4)),
    Row("train/resnet", partial(models.resnet, models.basic_block, 16)),
    Row("train/mobilenet", partial(models.resnet, models.inverted_block, 16)),
    Row("train/gpt_tiny", partial(models.gpt, 32, 4, 2, 65)),
    Row("train/gpt_128", partial(models.gpt, 128, 4, 2, 2000)),
    # Each side draws its own masks, which moves the loss by about 1%.
    Row("odd/mlp_dropout", partial(models.mlp, [100, 300, 300, 10], dropout=0.2), 0.04),
    Row("odd/lstm", partial(models.lstm, 50, 100)),
    Row("gpu/lstm", partial(models.lstm, 512, 512)),
    Row("gpu/gpt_float32", partial(models.gpt, 512, 8, 4, 8192)),
    Row("gpu/gpt_autocast", partial(models.gpt, 512, 8, 4, 8192, mixed=True), 2e-2),
]

IN_EACH_DTYPE: dict[str, Callable[[torch.dtype, Start], Job]] = {
    "conv3x3_64": partial(operations.convolution, (64, 64, 56, 56), 64, 3, 1),
    "conv3x3_256": partial(operations.convolution, (64, 256, 14, 14), 256, 3, 1),
    "conv1x1": partial(operations.convolution, (64, 256, 56, 56), 64, 1, 1),
    "depthwise": partial(operations.convolution, (64, 144, 56, 56), 144, 3, 144),
    "matmul": partial(operations.product, 4096),
    "linear": partial(operations.linear_layer, 8192, 1024, 4096),
    "attention": partial(operations.causal_attention, (4, 8, 2048, 64)),
}
OPERATIONS = [
    Row(f"op/{name}_{str(dtype).removeprefix('torch.')}", partial(make, dtype), tolerance, steps=2)
    for name, make in IN_EACH_DTYPE.items()
    for dtype, tolerance in TOLERANCE.items()
]


def bandwidth(
    name: str,
    element_bytes: int,
    op: Callable[[Tensor], Tensor],
    dtype: torch.dtype = torch.float32,
) -> Row:
    """`element_bytes` are read and written for each element."""
    twin = partial(operations.bandwidth, op, dtype)
    moved_bytes = element_bytes * math.prod(operations.BANDWIDTH_SHAPE)
    return Row(f"bandwidth/{name}", twin, TOLERANCE[dtype], 2, moved_bytes)


COPY = bandwidth("copy", 8, torch.clone)
BANDWIDTH = [
    COPY,
    bandwidth("add", 8, lambda x: x + 1),
    bandwidth("rsqrt", 8, torch.rsqrt),
    bandwidth("sigmoid", 8, torch.sigmoid),
    bandwidth("softmax", 8, lambda x: x.softmax(-1)),
    bandwidth("log_softmax", 8, lambda x: x.log_softmax(-1)),
    bandwidth("layer_norm", 8, lambda x: nn.functional.layer_norm(x, x.shape[1:])),
    bandwidth("sum_all", 4, torch.sum),
    bandwidth("sum_dim_0", 4, lambda x: x.sum(0)),
    bandwidth("sum_dim_1", 4, lambda x: x.sum(1)),
    bandwidth("to_bfloat16", 6, lambda x: x.bfloat16()),
    bandwidth("add_bfloat16", 4, lambda x: x + 1, torch.bfloat16),
    bandwidth("gelu_bfloat16", 4, nn.functional.gelu, torch.bfloat16),
]

HOST = [
    Row("host/item", operations.item_latency, 0),
    Row("host/upload_pageable", partial(operations.upload, 1 << 24, False), 1e-8, steps=2),
    Row("host/upload_pinned", partial(operations.upload, 1 << 24, True), 1e-8, steps=2),
    Row("host/train_pageable", partial(operations.upload_and_train, 2048, [3072, 512, 10], False)),
    Row("host/train_pinned", partial(operations.upload_and_train, 2048, [3072, 512, 10], True)),
]
