"""What users wait for outside the kernels: start-up, single images, threads and Ctrl-C.

    python -m bench.interfaces DATA

DATA has a folder for each class.
"""

import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import akic
from akic.benchmark.timing import time_in_turn
from bench.measuring import print_table, run_akic


def _python(rounds: int, *arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    return time_in_turn([run], 0, rounds)[0].median


def _longest_stop(data: Path, folder: Path, duration: float, rounds: int) -> float:
    """Interrupt fresh runs at even moments of their length."""
    waits, train = [], [sys.executable, "-m", "akic", "train", data, "--preset", "fast"]
    for i in range(rounds):
        with subprocess.Popen(
            [*train, "-o", folder / "x.npz", "--cache", folder / f"stop-{i}"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            time.sleep(duration * (i + 0.5) / rounds)
            process.send_signal(signal.SIGINT)
            sent = time.perf_counter()
        waits.append(time.perf_counter() - sent)
    return max(waits)


def measurements(data: Path, folder: Path, *, quick: bool = False) -> Iterator[tuple[str, float]]:
    rounds = 1 if quick else 7
    image, model, index = akic.Dataset.open(data).paths[0], folder / "m.npz", folder / "i.npz"
    Image.open(image).resize((6000, 4000)).save(large := folder / "large.jpg", quality=90)
    Image.open(image).resize((32, 32)).save(small := folder / "small.png")
    yield "Python with NumPy", _python(rounds, "-c", "import numpy")
    yield "`import akic`", _python(rounds, "-c", "import akic")
    yield "`akic --help`", _python(rounds, "-m", "akic", "--help")
    yield "`akic check`", run_akic("check", data, "-q").seconds
    for threads in (2,) if quick else (1, 2):
        options = "--threads", threads, "--cache", folder / f"cache-{threads}", "-q"
        train = partial(run_akic, "train", data, "-o", model, *options)
        evaluate = "evaluate", model, data, "--include-training", "--threads", threads, "-q"
        yield f"`akic train --threads {threads}`", train().seconds
        yield f"`akic evaluate --threads {threads}`", run_akic(*evaluate).seconds
    yield "`akic train` again, with another fusion", train("--fusion", "late").seconds
    for name, file in (("one image", image), ("32 x 32 pixels", small), ("24 megapixels", large)):
        yield f"`akic predict`, {name}", _python(rounds, "-m", "akic", "predict", model, file)
    yield "`akic index`", run_akic("index", data, "-o", index, *options).seconds
    yield "`akic search`", _python(rounds, "-m", "akic", "search", index, image)
    fast = train("--preset", "fast").seconds
    yield "`akic train --preset fast`", fast
    yield f"Ctrl-C to exit, the longest of {rounds}", _longest_stop(data, folder, fast, rounds)


def main(data: Path) -> None:
    with TemporaryDirectory() as folder:
        rows = ((name, f"{seconds:.2f}") for name, seconds in measurements(data, Path(folder)))
        print_table(["What", "Seconds"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
