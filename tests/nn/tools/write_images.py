"""Write the image files of the tests, and the pixels that Pillow reads from them.

usage: write_images.py      (needs Pillow, NumPy and safetensors)
"""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors.numpy import save_file

FOLDER = Path(__file__).resolve().parents[1] / "images"
# The passes of an interlaced PNG: left, top, step across, step down.
ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]


def picture(width: int, height: int) -> Image.Image:
    """RGBA with no symmetry: gradients under a little noise."""
    y, x = np.mgrid[:height, :width]
    across, down = x / width, y / height
    planes = np.stack([across, down, 1 - across * down, 1.5 * (across + down) - 0.5], -1)
    noise = np.random.default_rng(0).integers(-12, 12, (height, width, 1))
    return Image.fromarray((planes * 255 + noise).clip(0, 255).astype(np.uint8))


def saved(image: Image.Image, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def exif(orientation: int, order: str) -> bytes:
    """EXIF data with the image's width before its orientation. `order` is < or >."""
    head = (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, 2)
    entries = struct.pack(order + "HHII HHIHH I", 0x100, 4, 1, 7, 0x112, 3, 1, orientation, 0, 0)
    return b"Exif\0\0" + head + entries


def raw_png(samples: NDArray[Any], colour: int, depth: int, **chunks: bytes) -> bytes:
    """An interlaced PNG of samples [H, W, C], in any depth. Pillow writes neither."""
    rows = b""
    for left, top, across, down in ADAM7:
        for row in samples[top::down, left::across]:
            bits = row.reshape(-1, 1) >> np.arange(depth - 1, -1, -1) & 1
            rows += b"\0" + np.packbits(bits).tobytes() if row.size else b""
    header = struct.pack(">IIBBBBB", samples.shape[1], samples.shape[0], depth, colour, 0, 0, 1)
    file = b"\x89PNG\r\n\x1a\n"
    for name, data in {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}.items():
        chunk = name.encode() + data
        file += struct.pack(">I", len(data)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return file


def files() -> Iterator[tuple[str, bytes]]:
    small = picture(7, 5)
    for mode in ["1", "L", "LA", "RGB", "RGBA"]:
        yield f"mode_{mode.lower()}.png", saved(small.convert(mode), "PNG")
    yield "palette.png", saved(small.convert("RGB").quantize(20), "PNG")
    yield "palette_alpha.png", saved(small.quantize(9), "PNG")
    key = small.convert("RGB").getpixel((1, 2))
    yield "colour_key.png", saved(small.convert("RGB"), "PNG", transparency=key)
    yield "turned.png", saved(small, "PNG", exif=exif(6, ">"))
    random = np.random.default_rng(0)
    yield "interlaced_2_bits.png", raw_png(random.integers(0, 4, (9, 11, 1)), 0, 2)
    yield "interlaced_16_bits.png", raw_png(random.integers(0, 1 << 16, (5, 3, 4)), 6, 16)

    photo = picture(35, 19).convert("RGB")
    yield "baseline.jpg", saved(photo, "JPEG")
    stripes = Image.fromarray(np.array([[(255, 0, 0)] * 14 + [(0, 0, 255)] * 2] * 3, np.uint8))
    yield "half_width_colour.jpg", saved(stripes, "JPEG", subsampling=1, optimize=True)
    yield "grey.jpg", saved(photo.convert("L"), "JPEG", optimize=True)
    yield "progressive.jpg", saved(photo, "JPEG", progressive=True, quality=90)
    yield "restarts.jpg", saved(photo, "JPEG", subsampling=0, restart_marker_blocks=1)
    yield "progressive_restarts.jpg", saved(photo, "JPEG", progressive=True, restart_marker_rows=1)
    yield "cmyk.jpg", saved(photo.convert("CMYK"), "JPEG", optimize=True)
    yield "not_ycbcr.jpg", saved(photo, "JPEG", keep_rgb=True, optimize=True)
    for orientation in range(1, 9):
        data = exif(orientation, "<>"[orientation % 2])
        jpeg = saved(small.convert("RGB"), "JPEG", exif=data, subsampling=0, optimize=True)
        yield f"orientation_{orientation}.jpg", jpeg
    # As from a phone: a thumbnail in the EXIF data, and a second image and a video after the end.
    other = saved(small.convert("L"), "JPEG", exif=exif(3, ">"), optimize=True)
    phone = saved(photo, "JPEG", exif=exif(6, "<") + other, optimize=True)
    yield "phone.jpg", phone + other + b"\0\0\0\x18ftypmp42"


def pixels(file: bytes) -> NDArray[np.uint8]:
    """[C, H, W], upright, with the channels that the file has."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    image = image.convert(mode + "A" * image.has_transparency_data)
    return np.ascontiguousarray(np.atleast_3d(np.asarray(image)).transpose(2, 0, 1))


if __name__ == "__main__":
    written = dict(files())
    for file_name, content in written.items():
        (FOLDER / file_name).write_bytes(content)
    save_file({name: pixels(file) for name, file in written.items()}, FOLDER / "pixels.safetensors")
