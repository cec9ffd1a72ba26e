"""Time akic's kernels beside their peers.

python -m bench.speed run [CASE ...] [--sizes standard] [--output FILE.json]
python -m bench.speed table FILE.json
python -m bench.speed chart FILE.json FILE.svg
python -m bench.speed compare OLD.json NEW.json
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import cv2
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import akic
from akic import _native
from akic.benchmark.timing import machine, peak_operations, time_in_turn
from akic.benchmark.workloads import TINY, Sizes, Workloads
from bench.cases import Case, cases, photographs
from bench.measuring import print_table, save_figure
from bench.peers import vlfeat

SIZES = {
    "standard": Sizes(),
    "tiny": TINY,
    # Shapes that nothing was tuned on.
    "small": Sizes((32, 32), 2000, 100, 3, 5, 37, 5, 20, (1, 5000, 1000)),
    "odd": Sizes((1201, 1603), 50_000, 9000, 83, 100, 1001, 5, 5, (777, 333, 131)),
}
# Holds every peer to AVX2 on a machine that has AVX-512.
_AVX2_PEERS = {
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}
Row = dict[str, Any]
PATH = click.Path(path_type=Path)
app = click.Group(help=__doc__)


def measure(case: Case, seconds: float, peak: float, *, check: bool, rounds: int = 3) -> Row:
    """Check that akic and each peer agree, then time them in turn."""
    if not case.peers:
        raise RuntimeError(f"{case.workload.title}: no peer is installed")
    for name, peer in case.peers.items() if check else ():
        if not case.agree(case.workload.run(), peer()):
            raise RuntimeError(f"{case.workload.title}: akic and {name} disagree")
    ours, *theirs = time_in_turn([case.workload.run, *case.peers.values()], seconds, rounds)
    best, peer = min(zip(theirs, case.peers, strict=True))
    return {
        "title": case.workload.title,
        "akic": ours._asdict(),
        "peers": {name: timing._asdict() for name, timing in zip(case.peers, theirs, strict=True)},
        "peer": peer,
        "ratio": best.median / ours.median,
        "target": case.target,
        "share_of_peak": case.workload.operations / ours.median / peak,
    }


def _line(row: Row) -> str:
    ours, theirs = row["akic"], row["peers"][row["peer"]]
    times = (f"{t['median'] * 1e3:,.2f} ms ±{t['spread']:.0%}" for t in (ours, theirs))
    share = f", {row['share_of_peak']:.0%} of peak" if row["share_of_peak"] else ""
    setting = f"{row['case']}, {row['level']}, {row['threads']} thread(s)"
    return (
        "{}: {} against {} for ".format(setting, *times)
        + f"{row['peer']}: {row['ratio']:.1f}x{share}"
    )


def rows_at_this_level(names: list[str], sizes: str, threads: list[int]) -> Iterator[Row]:
    everything = cases(Workloads(photographs(), SIZES[sizes]))
    for count in sorted(threads, reverse=True):
        cv2.setNumThreads(count)
        for build in vlfeat.builds().values():
            build.use_threads(count)
        with akic.using_threads(count), threadpool_limits(count):
            peak = peak_operations(100 if sizes == "tiny" else 1500)
            for name in names or everything:
                seconds, first = 0 if sizes == "tiny" else 3.0, count == max(threads)
                row = measure(everything[name], seconds, peak, check=first)
                yield {"case": name, "level": _native.level, "threads": count, "peak": peak} | row


@app.command()
@click.argument("names", nargs=-1)
@click.option("--sizes", type=click.Choice(SIZES), default="standard")
@click.option("--threads", "counts", type=int, multiple=True, default=[1, 2])
@click.option("--output", type=PATH, default="bench/results/speed.json")
def run(names: list[str], sizes: str, counts: list[int], output: Path) -> None:
    """Time the cases at 1 and 2 threads, at the best instruction-set level and at AVX2."""
    import faiss  # noqa: F401  Loaded now, so that its thread pools are limited with the others.

    rows = []
    for row in rows_at_this_level(names, sizes, counts):
        print(_line(row), flush=True)
        rows.append(row)
    output.parent.mkdir(parents=True, exist_ok=True)
    if _native.level == "avx512":
        options = [f"--sizes={sizes}", f"--output={output}", *(f"--threads={n}" for n in counts)]
        command = [sys.executable, "-m", "bench.speed", "run", *names, *options]
        subprocess.run(command, env=os.environ | _AVX2_PEERS | {"AKIC_ISA": "avx2"}, check=True)
        rows += _rows(output)
    output.write_text(json.dumps({"machine": machine(), "rows": rows}, indent=1))


def _rows(path: Path) -> list[Row]:
    return list(json.loads(path.read_text())["rows"])


def _by_setting(rows: list[Row]) -> dict[tuple[str, str, int], Row]:
    return {(row["case"], row["level"], row["threads"]): row for row in rows}


@app.command()
@click.argument("results", type=PATH)
def table(results: Path) -> None:
    """Print a result file as a Markdown table."""
    rows = _by_setting(_rows(results))
    settings = sorted({key[1:] for key in rows}, key=lambda key: (key[0] != "avx512", key[1]))
    ratios = [f"{level}, {count} thread{'s' * (count > 1)}" for level, count in settings]
    header = ["Work", "akic, ms", "Fastest peer, ms", "Of peak", *ratios, "Target"]
    lines = []
    for name in dict.fromkeys(key[0] for key in rows):
        row = rows[name, *settings[0]]
        ours, theirs = (
            f"{t['median'] * 1e3:,.{2 if t['median'] < 0.1 else 0}f}"
            for t in (row["akic"], row["peers"][row["peer"]])
        )
        share = f"{row['share_of_peak']:.0%}" if row["share_of_peak"] else ""
        measured = [f"{rows[name, *setting]['ratio']:.1f}x" for setting in settings]
        cells = row["title"], ours, f"{row['peer']} {theirs}", share, *measured, f"{row['target']}x"
        lines.append(cells)
    print_table(header, lines)


@app.command()
@click.argument("results", type=PATH)
@click.argument("output", type=PATH)
def chart(results: Path, output: Path) -> None:
    """Draw the one-thread ratios of the kernels that akic implements itself."""
    every = _rows(results)
    rows = [
        r
        for r in every
        if r["threads"] == 1 and r["level"] == every[0]["level"] and r["target"] > 1
    ]
    rows.sort(key=lambda row: row["ratio"])
    figure = Figure((7.5, 0.27 * len(rows) + 0.8), layout="constrained")
    axes = figure.subplots()
    names = [row["title"].partition(":")[0] for row in rows]
    bars = axes.barh(names, [row["ratio"] - 1 for row in rows], left=1, color="#2166ac", log=True)
    axes.bar_label(bars, [f" {row['ratio']:.1f}x {row['peer']}" for row in rows], fontsize=9)
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    axes.set(
        xlim=(1, 4 * rows[-1]["ratio"]), xlabel="times as fast as the fastest peer, on one thread"
    )
    axes.spines[["top", "right"]].set_visible(False)
    save_figure(figure, output)


@app.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
def compare(old: Path, new: Path) -> None:
    """Show how akic's times and ratios changed between two result files."""
    before, after = _by_setting(_rows(old)), _by_setting(_rows(new))
    for key in (key for key in after if key in before):
        a, b = before[key], after[key]
        change = b["akic"]["median"] / a["akic"]["median"] - 1
        print(
            "{}, {}, {} thread(s): ".format(*key)
            + f"time {change:+.0%}, ratio {a['ratio']:.1f}x to {b['ratio']:.1f}x"
        )


if __name__ == "__main__":
    app()
