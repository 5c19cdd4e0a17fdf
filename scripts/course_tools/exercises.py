"""What the two tracks hold, and where."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRACKS = {"engine": Path("examples/build_your_own"), "lessons": Path("examples/lessons")}
POINTS = 10

# Words that would have the library do the exercise. The engine is compiled without the library.
FORBIDDEN = {
    "1_loss": r"\w*l1_loss|\w*L1Loss|huber_loss|HuberLoss",
    "4_strides": r"unfold",
    "5_tape": r"optim",
    "6_broadcasting": r"sum_to_size|sum_to|backward|autograd",
    "9_stability": r"[sS]oftplus|logsumexp|logaddexp|logcumsumexp|[lL]og_?[sS](igmoid|oftmax)"
    r"|\w*cross_entropy\w*|soft_margin_loss",
    "10_norms": r"\w*(layer|group|instance|batch|rms)_norm|\w+Norm(\dd)?",
    "11_attention": r"scaled_dot_product_attention|multi_head_attention_forward|MultiheadAttention",
}


class CourseError(Exception):
    """A fault in how the tool was called or set up, and not in a student's code."""


@dataclass(frozen=True)
class Exercise:
    track: str
    name: str  # such as 4_strides

    @property
    def number(self) -> int:
        return int(self.name.split("_")[0])

    @property
    def title(self) -> str:
        return f"{self.track} {self.number} ({self.name.split('_', 1)[1].replace('_', ' ')})"

    def file(self, copy: Path) -> Path:
        """What the student edits."""
        inside = "engine/{}.h" if self.track == "engine" else "exercises/{}.cpp"
        return copy / TRACKS[self.track] / inside.format(self.name)

    @property
    def program(self) -> Path:
        folder = ROOT / TRACKS[self.track]
        return (folder / "demos" if self.track == "engine" else folder) / f"{self.name}.cpp"


def choose(track: str | None, number: int | None = None) -> list[Exercise]:
    """The exercises in order. There is one for each file of checks."""
    found = [
        Exercise(name, check.stem)
        for name, folder in TRACKS.items()
        for check in (ROOT / folder / "checks").glob("*.cpp")
        if track in (None, name)
    ]
    chosen = [exercise for exercise in found if number in (None, exercise.number)]
    if not chosen:
        raise CourseError(f"the track {track} has the numbers 1 to {len(found)}")
    return sorted(chosen, key=lambda exercise: (exercise.track, exercise.number))
