"""Check that TensorBoard's own reader finds each point that spoolgrad has logged."""

import argparse
import math
import re
import subprocess
import tempfile
import time
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

Curves = dict[str, list[tuple[int, float]]]


def read(folder: Path) -> Curves:
    """The reader stops at a record whose checksum is wrong."""
    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    points = {tag: events.Scalars(tag) for tag in sorted(events.Tags()["scalars"])}
    assert all(abs(p.wall_time - time.time()) < 600 for curve in points.values() for p in curve)
    return {tag: [(p.step, p.value) for p in curve] for tag, curve in points.items()}


def check_writer(program: Path, folder: Path) -> None:
    subprocess.run([program, folder], check=True)
    expected: Curves = {
        "broken": [(1, -math.inf), (2, math.nan)],
        "größe <b>": [(1 << 40, 7.0)],
        "train/loss": [(step, step / 4) for step in range(301)],
        "x" * 200: [(-1, 0.0)],
    }
    curves = read(folder)
    assert repr(curves) == repr(expected), curves  # as text, because NaN equals nothing
    print(f"SummaryWriter: TensorBoard read all {sum(map(len, curves.values()))} points")


def check_example(moons: Path, folder: Path) -> None:
    """Each epoch's printed loss must be the mean of its points, across a resume too."""
    command = [str(moons), "--epochs", "2", "--log-dir", "log", "--checkpoint", "run"]
    output = "".join(
        subprocess.check_output(command + flags, cwd=folder, text=True)
        for flags in (["--stop-after", "1"], ["--resume"])
    )
    printed = [float(loss) for loss in re.findall(r"^epoch \S+ +loss (\S+)", output, re.MULTILINE)]
    steps, losses = zip(*read(folder / "log")["loss"], strict=True)
    assert steps == tuple(range(1, 257)), steps
    for loss, epoch in zip(printed, (losses[:128], losses[128:]), strict=True):
        assert abs(sum(epoch) / len(epoch) - loss) < 1e-4, (loss, epoch)
    print(f"moons: TensorBoard read {len(steps)} points, whose means are the printed {printed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log_scalars", type=Path, help="the built log_scalars.cpp")
    parser.add_argument("moons", type=Path, help="the built example")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        check_writer(arguments.log_scalars.resolve(), Path(scratch) / "writer")
        check_example(arguments.moons.resolve(), Path(scratch))


if __name__ == "__main__":
    main()
