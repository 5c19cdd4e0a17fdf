"""The results as Markdown tables, and their places in a page."""

import math
import re

from .builds import Footprint
from .measure import Results, Scaling


def figure(value: float) -> str:
    """About three digits."""
    if math.isnan(value):
        return "–"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def ratio(value: float) -> str:
    """A loss stands out."""
    return f"**{figure(value)}**" if round(value, 2) < 1 else figure(value)


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in [header, *rows]]
    lines.insert(1, "|---|" + "--:|" * (len(header) - 1))
    return "\n".join(lines)


def plain_table(results: Results, threads: int) -> str:
    header = ["Workload", "libtorch, µs", "spoolgrad, µs", "Ratio", "Floor, µs", "Distance"]
    header += ["libtorch, MB", "spoolgrad, MB"]
    has_gain = threads > 1 and all(1 in by_threads for by_threads in results.values())
    rows = []
    for name, by_threads in results.items():
        result = by_threads[threads]
        peer, ours, floor = result.libtorch, result.plain, result.floor
        row = [f"`{name}`", figure(peer.time), figure(ours.time), ratio(peer.over(ours))]
        row += map(figure, [floor.best, ours.time / floor.best, peer.megabytes, ours.megabytes])
        rows.append([*row, ratio(by_threads[1].plain.over(ours))] if has_gain else row)
    return table([*header, "Over 1 thread"] if has_gain else header, rows)


def replay_table(results: Results, threads: list[int]) -> str:
    header = ["Workload"]
    for count in threads:
        header += [f"{count} thread{'s' if count > 1 else ''}, µs", "Ratio", "Distance"]
    rows = []
    for name, by_threads in results.items():
        row = []
        for result in by_threads.values():
            if ours := result.replayed:
                row += [figure(ours.time), ratio(result.libtorch.over(ours))]
                row.append(figure(ours.time / result.floor.best))
        if row:
            rows.append([f"`{name}`", *row])
    return table(header, rows) if rows else ""


def scaling_table(scalings: dict[str, Scaling]) -> str:
    header = ["Workload", "spoolgrad, µs", "At ten times, µs", "Growth", "libtorch's growth"]
    rows = []
    for name, scaling in scalings.items():
        (small, large), (peer_small, peer_large) = scaling.spoolgrad, scaling.libtorch
        values = [small.time, large.time, large.over(small), peer_large.over(peer_small)]
        rows.append([f"`{name}`", *map(figure, values)])
    return table(header, rows)


def footprint_table(peer: Footprint, ours: Footprint) -> str:
    rows = [
        ["Compile and link, s", figure(peer.build_seconds), figure(ours.build_seconds)],
        ["Peak memory, MB", figure(peer.megabytes), figure(ours.megabytes)],
    ]
    return table(["", "libtorch", "spoolgrad"], rows)


def with_tables(page: str, tables: dict[str, str]) -> str:
    """Replaces the table that follows each line `<!-- table: TITLE -->`."""

    def replace(match: re.Match[str]) -> str:
        return f"{match[1]}\n{tables[match[2]]}\n" if match[2] in tables else match[0]

    return re.sub(r"(<!-- table: (.*) -->\n)(?:\n(?:\|.*\n)+)?", replace, page)
