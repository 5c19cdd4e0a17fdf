"""Write tests/nn/files, and the seeds of the pickle fuzzer, with PyTorch, NumPy and safetensors."""

import argparse
import collections
import gzip
import struct
import warnings
import zipfile
from pathlib import Path

import numpy as np
from safetensors.torch import save_file
from write_checkpoints import write_all

import torch

TESTS = Path(__file__).resolve().parents[2]
FILES = TESTS / "nn" / "files"
SEEDS = TESTS / "fuzz" / "seeds" / "pickle"
INTEGERS = ["bool", "uint8", "int8", "int16", "int32", "int64"]
FLOATS = ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]


def sample(name: str) -> torch.Tensor:
    """The same as `sample` in tensor_files_test.cpp."""
    values = torch.arange(6).reshape(2, 3) * 21
    if name.startswith("complex"):
        values = values * (0.5 - 1j) + 1j
    elif name in FLOATS:
        values = values / 4 - 3
    elif name.startswith("int"):
        values = values - 50
    return values.to(getattr(torch, name))


def write_each_dtype() -> None:
    tensors = {name: sample(name) for name in INTEGERS + FLOATS}
    torch.save(tensors, FILES / "dtypes.pt")
    held = {name: tensor for name, tensor in tensors.items() if name != "complex128"}
    save_file(held, FILES / "dtypes.safetensors", {"format": "pt"})
    arrays = {name: tensor.numpy() for name, tensor in tensors.items() if name != "bfloat16"}
    np.savez(FILES / "dtypes.npz", **arrays)
    swapped = {name: a.astype(a.dtype.newbyteorder(">"), order="F") for name, a in arrays.items()}
    np.savez_compressed(FILES / "big_endian_fortran.npz", **swapped)
    for version in (1, 2, 3):
        with (FILES / f"version{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, arrays["float32"], (version, 0))
    idx = struct.pack(">4B2I", 0, 0, 0x0B, 2, 2, 3) + swapped["int16"].tobytes("C")
    (FILES / "int16.idx").write_bytes(idx)
    (FILES / "int16.idx.gz").write_bytes(gzip.compress(idx, mtime=0))

    with (
        zipfile.ZipFile(FILES / "dtypes.pt") as little,
        zipfile.ZipFile(FILES / "big_endian.pt", "w") as big,
    ):
        big.writestr("x/data.pkl", little.read("dtypes/data.pkl"))
        big.writestr("x/byteorder", "big")
        for key, tensor in enumerate(tensors.values()):
            size = tensor.element_size() // (2 if tensor.is_complex() else 1)
            numbers = np.frombuffer(little.read(f"dtypes/data/{key}"), f"u{size}")
            big.writestr(f"x/data/{key}", numbers.byteswap().tobytes())


def write_views() -> None:
    base = sample("float32")
    tagged = base.clone()
    tagged.note = "an attribute"
    views = {
        "base": base,
        "transposed": base.t(),
        "column": base[:, 1],
        "expanded": base[0].expand(4, 3),
        "scalar": base[1, 2],
        "empty": torch.zeros(0, 3),
        "parameter": torch.nn.Parameter(base),
        "tagged": tagged,
        "conjugate": sample("complex64").conj(),
        "negative": sample("complex64").conj().imag,
    }
    torch.save(views, FILES / "views.pt")
    torch.serialization.set_crc32_options(False)
    torch.save(base, FILES / "lone_without_checksums.pt")
    torch.serialization.set_crc32_options(True)


def write_checkpoints(model: torch.nn.Module) -> None:
    optimizer = torch.optim.Adam(model.parameters())
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [5, 9])
    model(sample("float32")).square().sum().backward()
    optimizer.step()
    plain = [None, True, 2**70, -(2**40), 1j, b"bytes", {1, 2}, "é", range(3), np.float64(0.5)]
    checkpoint = {
        "epoch": 3,
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "scheduler": scheduler.state_dict(),
        "plain": [*plain, torch.Size([2]), torch.device("cpu"), torch.float16],
        "history": collections.defaultdict(list, loss=[0.5, 0.25]),
        "outputs": [model.eval()(sample("float32")).detach()],
    }
    for protocol in (2, 5):
        torch.save(checkpoint, FILES / f"checkpoint{protocol}.pt", pickle_protocol=protocol)


def write_refused(model: torch.nn.Module) -> None:
    torch.save(model.state_dict(), FILES / "old.pt", _use_new_zipfile_serialization=False)
    torch.save({"x": torch.zeros(2, dtype=torch.uint16)}, FILES / "uint16.pt")
    torch.save({"x": torch.eye(2).to_sparse()}, FILES / "sparse.pt")
    torch.save({"x": torch.zeros(1).expand(2**40)}, FILES / "huge.pt")
    save_file({"x": torch.zeros(2, dtype=torch.float8_e4m3fn)}, FILES / "float8.safetensors")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    warnings.simplefilter("ignore")
    FILES.mkdir(exist_ok=True)
    SEEDS.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    write_each_dtype()
    write_views()
    write_checkpoints(model)
    write_refused(model)
    write_all(FILES)
    seeds = ["views", "checkpoint2", "checkpoint5", "uint16", "objects2", "objects5", "subclass"]
    seeds += ["masked_whole", "masked_script", "python_adagrad", "python_optimizer"]
    seeds += ["libtorch_archive", "libtorch_optimizer", "libtorch_pickle"]
    for name in seeds:
        with zipfile.ZipFile(FILES / f"{name}.pt") as archive:
            pickle = next(each for each in archive.namelist() if each.endswith("/data.pkl"))
            (SEEDS / f"{name}.pkl").write_bytes(archive.read(pickle))


if __name__ == "__main__":
    main()
