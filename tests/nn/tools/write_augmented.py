"""Writes tests/nn/files/augmented.safetensors: an image, and what torchvision makes of it."""

from collections.abc import Callable
from pathlib import Path

from safetensors.torch import save_file
from torchvision import transforms
from torchvision.transforms import InterpolationMode
from torchvision.transforms.functional import pil_to_tensor, to_pil_image

import torch

Transform = Callable[[torch.Tensor], torch.Tensor]


def through_pillow(transform: torch.nn.Module) -> Transform:
    return lambda image: pil_to_tensor(transform(to_pil_image(image)))


def on_floats(transform: Transform) -> Transform:
    return lambda image: transform(image / 255)


BICUBIC = InterpolationMode.BICUBIC
FIXED = {
    "shorter": through_pillow(transforms.Resize(7)),
    "bicubic": through_pillow(transforms.Resize((5, 18), BICUBIC)),
    "larger": through_pillow(transforms.Resize((35, 6), BICUBIC)),
    "floats": on_floats(transforms.Resize(5, BICUBIC)),
    "nearest": transforms.Resize((5, 6), InterpolationMode.NEAREST),
    "nearest_exact": transforms.Resize((5, 6), InterpolationMode.NEAREST_EXACT),
    "center": transforms.CenterCrop((4, 6)),
    "center_padded": transforms.CenterCrop((22, 2)),
}
RANDOM = {
    "crop": transforms.RandomCrop((4, 5), 9, fill=7),
    "crop_reflect": transforms.RandomCrop((20, 2), 3, padding_mode="reflect"),
    "crop_needed": transforms.RandomCrop((21, 2), pad_if_needed=True, padding_mode="edge"),
    "resized_crop": through_pillow(transforms.RandomResizedCrop(4)),
    "resized_middle": on_floats(transforms.RandomResizedCrop(4, (0.9, 1), (0.5, 0.6))),
    "horizontal": transforms.Compose([transforms.CenterCrop(2), transforms.RandomHorizontalFlip()]),
    "vertical": transforms.Compose([transforms.CenterCrop(2), transforms.RandomVerticalFlip(0.3)]),
    "jitter": on_floats(
        transforms.Compose([transforms.CenterCrop(4), transforms.ColorJitter(0.4, 1.2, 0.6, 0.5)])
    ),
    "hue": on_floats(
        transforms.Compose([transforms.CenterCrop(4), transforms.ColorJitter(hue=0.2)])
    ),
}

torch.manual_seed(0)
IMAGE = torch.randint(256, (3, 19, 41), dtype=torch.uint8)
IMAGE[:, 9, 20] = 99  # grey has no hue
results = {"image": IMAGE} | {name: each(IMAGE).contiguous() for name, each in FIXED.items()}
for name, each in RANDOM.items():
    torch.manual_seed(1)
    results[name] = torch.stack([each(IMAGE) for _ in range(6)])
save_file(results, Path(__file__).parent.parent / "files/augmented.safetensors")
