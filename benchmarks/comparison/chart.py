"""Draws the headline ratios as an SVG bar chart."""

import math
from html import escape

from .measure import Results

HEADLINES = {
    "small/scalar_chain": "1,000 scalar operations",
    "small/moons_mlp": "Small MLP",
    "small/unrolled_rnn": "Unrolled RNN",
    "train/gpt_tiny": "GPT, 32 wide",
    "train/physics_informed": "Physics-informed network",
    "medium/image_cnn": "Image CNN",
    "train/resnet": "ResNet",
    "odd/lstm": "LSTM",
    "train/gpt_128": "GPT, 128 wide",
    "large/transformer_256": "Transformer, 256 wide",
}

# Middle tones on no background, which can be read on both a white page and a black one.
INK, PLAIN, REPLAYED = "#737c87", "#2f81f7", "#d9730d"
WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 780, 200, 705, 68, 40, 14
FONT = "-apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, style: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {style}/>'


def headline_ratios(results: Results, threads: int) -> dict[str, dict[str, float]]:
    """For each label, the ratio that each colour stands for."""
    rows = {}
    for name, label in HEADLINES.items():
        result = results[name][threads]
        rows[label] = {PLAIN: result.libtorch.over(result.plain)}
        if result.replayed:
            rows[label][REPLAYED] = result.libtorch.over(result.replayed)
    return rows


def draw(results: Results, threads: int) -> str:
    rows = headline_ratios(results, threads)
    ratios = [ratio for bars in rows.values() for ratio in bars.values()]
    low, high = min(1, *ratios), max(2, *ratios)
    bottom = TOP + ROW * len(rows)

    def place(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(ratio / low) / math.log(high / low)

    plural = "s" if threads > 1 else ""
    title = f"Times as fast as libtorch: a training step on {threads} CPU thread{plural}"
    parts = [f"<title>{title}</title>", text(8, 22, title, 'font-size="17" font-weight="600"')]
    for x, colour, label in [
        (LEFT, PLAIN, "plain calls"),
        (LEFT + 120, REPLAYED, "with capture_static"),
    ]:
        parts += [box(x, 38, BAR, BAR, f'rx="2" fill="{colour}"'), text(x + BAR + 6, 50, label)]
    for tick in (digit * 10**power for power in range(5) for digit in (1, 3)):
        if tick <= high:
            opacity = 1 if tick == 1 else 0.25
            parts.append(box(place(tick) - 0.5, TOP, 1, bottom - TOP, f'opacity="{opacity}"'))
            parts.append(text(place(tick), bottom + 18, f"{tick:,}×", 'text-anchor="middle"'))
    parts.append(text(LEFT - 24, bottom + 18, "log scale", 'text-anchor="end" font-style="italic"'))
    for row, (label, bars) in enumerate(rows.items()):
        middle = TOP + ROW * (row + 0.5)
        parts.append(text(LEFT - 10, middle + 5, label, 'text-anchor="end"'))
        for i, (colour, ratio) in enumerate(bars.items()):
            y = middle + (BAR + 1) * (i - len(bars) / 2)
            start, end = sorted([place(1), place(ratio)])
            parts.append(box(start, y, end - start, BAR, f'fill="{colour}"'))
            value = f"{ratio:,.{0 if ratio >= 10 else 1}f}×"
            parts.append(text(end + 5, y + 12, value, f'fill="{colour}" font-weight="600"'))

    height = bottom + 28
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="{FONT}" font-size="14" fill="{INK}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
