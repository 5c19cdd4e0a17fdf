"""The results as Markdown tables, and their places in a page."""

import math
import re

from .builds import Footprint
from .cores import THREADS, Division
from .measure import Result, Results, Series


def figure(value: float) -> str:
    """About three digits."""
    if math.isnan(value):
        return "–"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def ratio(value: float) -> str:
    """A loss stands out."""
    return f"**{figure(value)}**" if round(value, 2) < 1 else figure(value)


def table(header: list[str], rows: list[list[str]]) -> str:
    """Nothing, if there are no rows."""
    if not rows:
        return ""
    lines = ["| " + " | ".join(row) + " |" for row in [header, *rows]]
    lines.insert(1, "|---|" + "--:|" * (len(header) - 1))
    return "\n".join(lines)


def timing_header(other: str, threads: list[int]) -> list[str]:
    header = []
    for count in threads:
        title = f"{count} thread{'s' if count > 1 else ''}"
        header += [f"{title}: {other}, µs", "spoolgrad, µs", "Ratio", "Captured", "Replayed"]
    return header


def timing_cells(other: Series, result: Result) -> list[str]:
    forms = [result.plain, result.captured, result.replayed]
    ratios = [ratio(other.over(form) if form else math.nan) for form in forms]
    return [figure(other.time), figure(result.plain.time), *ratios]


def libtorch_table(results: Results, threads: list[int]) -> str:
    rows = []
    for name, by_threads in results.items():
        row = [f"`{name}`"]
        for result in by_threads.values():
            row += timing_cells(result.libtorch, result)
        first = by_threads[threads[0]]
        programs = [first.libtorch, first.plain, first.captured, first.replayed]
        rows.append([*row, *(figure(each.megabytes if each else math.nan) for each in programs)])
    memory = ["libtorch, MB", "spoolgrad, MB", "Captured", "Replayed"]
    return table(["Workload", *timing_header("libtorch", threads), *memory], rows)


def peers_table(results: Results, threads: list[int]) -> str:
    rows = []
    for name, by_threads in results.items():
        for label in by_threads[threads[0]].peers:
            row = [f"`{name}`, {label}"]
            for result in by_threads.values():
                row += timing_cells(result.peers[label], result)
            rows.append(row)
    return table(["Workload and peer", *timing_header("peer", threads)], rows)


def cores_table(divisions: dict[str, list[Division]]) -> str:
    rows = []
    for name, (step, *kernels) in divisions.items():
        evenness = f"{step.shared / THREADS / step.longest:.0%}" if step.longest > 0 else "–"
        extra = (step.serial + step.shared) / step.alone - 1
        worst = max(kernels, key=lambda kernel: kernel.lost)
        serial = min(step.serial / step.alone, 1)  # the two come from different runs
        row = [f"`{name}`", f"{serial:.1%}", evenness, f"{max(extra, 0):.0%}"]
        rows.append([*row, f"{step.alone / step.waited:.1f}", f"`{worst.kernel}`"])
    header = ["Workload", "Serial", "Evenness", "Extra work", "Speedup bound", "Loses most"]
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
