"""Write the sharded checkpoints in tests/nn/files/shards with Hugging Face's own code."""

from pathlib import Path

from huggingface_hub import save_torch_state_dict

import torch

FOLDER = Path(__file__).resolve().parent.parent / "files" / "shards"


def main() -> None:
    weights = {
        "0.weight": torch.arange(6.0).reshape(2, 3),
        "0.bias": torch.tensor([6.0, 7.0]),
        "1.weight": torch.tensor([[8.0, 9.0]]),
        "1.bias": torch.tensor([10.0]),
    }
    FOLDER.mkdir(exist_ok=True)
    for is_safetensors in (True, False):
        save_torch_state_dict(weights, FOLDER, max_shard_size=32, safe_serialization=is_safetensors)


if __name__ == "__main__":
    main()
