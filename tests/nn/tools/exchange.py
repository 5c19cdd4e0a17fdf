"""Check that a model trained in PyTorch gives the same outputs in spoolgrad, and the reverse."""

import argparse
import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from huggingface_hub import save_torch_state_dict
from safetensors.torch import load_file, save_file

import torch
from torch import nn

DTYPES = Path(__file__).resolve().parent.parent / "files" / "dtypes.pt"


def new_model() -> nn.Module:
    features = [nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten()]
    head = [nn.Linear(144, 16), nn.LayerNorm(16), nn.Tanh(), nn.Linear(16, 3)]
    return nn.Sequential(*features, *head)


def layouts() -> dict[str, torch.Tensor]:
    base = torch.arange(6.0).reshape(2, 3)
    return {
        "transposed": base.t(),
        "odd bytes": torch.ones(3, dtype=torch.uint8),
        "größe/重み\n": base[1],
        "expanded": base[0].expand(4, 3),
        "": base[1, 2],
        "empty": torch.zeros(3, 0),
        "empty and long": torch.zeros(0, 2**40, dtype=torch.int8),
    }


def load(path: Path) -> dict[str, torch.Tensor]:
    if path.suffix == ".pt":
        return dict(torch.load(path, weights_only=True))
    if path.suffix == ".npz":
        return {name: torch.from_numpy(array) for name, array in np.load(path).items()}
    return dict(load_file(path))


def send(folder: Path, images: torch.Tensor) -> None:
    model, labels = new_model(), torch.randint(3, (len(images),))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(20):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
    outputs = model.eval()(images).detach()
    np.savez(folder / "data.npz", images=images, labels=labels, outputs=outputs)
    torch.save(model.state_dict(), folder / "python.pt")
    save_file(model.state_dict(), folder / "python.safetensors")
    np.savez_compressed(folder / "python.npz", **model.state_dict())
    for is_safetensors in (True, False):
        save_torch_state_dict(
            model.state_dict(), folder, max_shard_size=200, safe_serialization=is_safetensors
        )
    (folder / "python_dtypes.pt").write_bytes(DTYPES.read_bytes())
    torch.save(layouts(), folder / "python_layouts.pt")


def receive(folder: Path, images: torch.Tensor) -> None:
    outputs = torch.from_numpy(np.load(folder / "outputs.npy"))
    for suffix in ("safetensors", "npz", "pt"):
        model = new_model().eval()
        model.load_state_dict(load(folder / f"ours.{suffix}"))
        difference = (model(images) - outputs).abs().max().item()
        print(f"ours.{suffix} in PyTorch: the outputs differ by {difference:.3g}")
        assert difference < 1e-5

        actual, expected = load(folder / f"dtypes.{suffix}"), torch.load(DTYPES)
        if suffix == "npz":
            del expected["bfloat16"]
        elif suffix == "safetensors":
            actual["complex128"] = torch.view_as_complex(actual["complex128"])
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def check_archives(folder: Path) -> None:
    for name, expected in (("layouts.pt", layouts()), ("dtypes.pt", torch.load(DTYPES))):
        for mmap in (False, True):
            actual = torch.load(folder / name, weights_only=True, mmap=mmap)
            assert list(actual) == list(expected)
            torch.testing.assert_close(actual, expected, rtol=0, atol=0)
            assert all(tensor.data_ptr() % 64 == 0 for tensor in actual.values())
        # torch.load compares no checksums.
        with zipfile.ZipFile(folder / name) as archive:
            assert archive.testzip() is None
    assert load(folder / "nothing.pt") == load(folder / "nothing.npz") == {}
    print("our .pt in PyTorch: each dtype and layout is the same, also when mapped")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="exchange.cpp, compiled")
    program = parser.parse_args().program
    torch.manual_seed(0)
    images = torch.randn(32, 1, 8, 8)
    with tempfile.TemporaryDirectory() as folder:
        send(Path(folder), images)
        subprocess.run([program, folder], check=True)
        receive(Path(folder), images)
        check_archives(Path(folder))


if __name__ == "__main__":
    main()
