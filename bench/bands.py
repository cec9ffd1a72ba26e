"""Five-band stacks in which one band decides the class, against that band alone.

    python -m bench.bands                  accuracy in every layout and type
    python -m bench.bands --scaling        processor time against the number of bands

Every band is a random texture. In the third, the texture's kind is the class; in the others it is
drawn from the same kinds, whatever the class.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

import akic
from akic._arrays import Array
from akic.io.sources import ImageLike

NAMES = ("DAPI", "GFP", "RFP", "Cy5", "phase")
LAYOUTS = (
    *("ome", "imagej", "z-stack", "geotiff", "planar", "paged", "appended", "unmarked"),
    *("pyramid", "npy", "bands-first npy", "files", "array"),
)
TYPES = {"uint8": (128, 30), "uint16": (900, 150), "int16": (-200, 700), "int32": (2e9, 1e3)}
TYPES |= {"float32": (3e-4, 1e-4), "float32 with gaps": (280, 9)}
"""The mean and the deviation of each type's values."""
DECIDING, CLASSES = 2, 4


def texture(kind: int, side: int, rng: np.random.Generator, strength: float) -> Array:
    """Return filtered noise: fine, coarse, or stretched either way. `strength` parts the kinds."""
    across, down = np.array([(-1, -1), (1, 1), (1, -1), (-1, 1)][kind]) * strength
    x, y = np.fft.rfftfreq(side)[None], np.fft.fftfreq(side)[:, None]
    widths = 1.5 * np.exp(rng.normal([across, down], 0.08))
    gain = np.exp(-2 * np.pi**2 * ((x * widths[0]) ** 2 + (y * widths[1]) ** 2))
    plane = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(side, side))) * gain, (side, side))
    return np.asarray(plane / plane.std() + rng.normal(0, 0.2, plane.shape))


def draw_stacks(
    count: int, side: int = 64, bands: int = 5, seed: int = 0, strength: float = 0.2
) -> tuple[Array, Array]:
    """Return (count, side, side, bands) values of unit deviation, and their classes."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(CLASSES, size=(count, bands))
    kinds[:, min(DECIDING, bands - 1)] = labels = np.arange(count) % CLASSES
    stacks = [np.dstack([texture(kind, side, rng, strength) for kind in own]) for own in kinds]
    return np.array(stacks), labels


def in_type(stacks: Array, name: str) -> Array:
    """Return the stacks as an instrument of that type would record them."""
    mean, deviation = TYPES[name]
    values = mean + deviation * stacks * np.linspace(1, 0.4, stacks.shape[-1])
    if name.endswith("gaps"):
        values[:, :5, :9], values[:, 20, 20] = np.nan, 1e9
    dtype = np.dtype(name.split()[0])
    if dtype.kind != "f":
        values = values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).round()
    return np.asarray(values, dtype)


def write_stack(stem: Path, values: Array, layout: str) -> ImageLike:
    """Save (H, W, 5) values in one of the `LAYOUTS`."""
    path, planes = stem.with_suffix(".tif"), np.moveaxis(values, 2, 0)
    grey: dict[str, Any] = {"photometric": "minisblack"}
    ome = {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": list(NAMES)}}, **grey}
    if layout == "array":
        return values
    if layout.endswith("npy"):
        np.save(stem.with_suffix(".npy"), values if layout == "npy" else planes)
        return stem.with_suffix(".npy")
    if layout == "files":
        paths = tuple(stem.with_suffix(f".{name}.tif") for name in NAMES)
        for own, plane in zip(paths, planes, strict=True):
            tifffile.imwrite(own, plane)
        return akic.BandFiles(paths, NAMES)
    if layout == "pyramid":
        with tifffile.TiffWriter(path, ome=ome.pop("ome")) as file:
            file.write(planes, subifds=1, tile=(16, 16), **ome)
            file.write(planes[:, ::2, ::2], subfiletype=1, tile=(16, 16), **grey)
    elif layout == "appended":
        with tifffile.TiffWriter(path) as file:
            for plane in planes:
                file.write(plane)
    elif layout == "z-stack":  # Each pixel is in focus in one slice.
        focus = np.indices(planes.shape).sum(axis=0) % 3 == np.arange(3)[:, None, None, None]
        ome["metadata"]["axes"] = "ZCYX"
        tifffile.imwrite(path, np.where(focus, planes, np.nanmin(planes)), **ome)
    else:
        items = (f'<Item sample="{i}" role="description">{n}</Item>' for i, n in enumerate(NAMES))
        gdal = (42112, "s", 0, f"<GDALMetadata>{''.join(items)}</GDALMetadata>", True)
        tags = [gdal, (33550, "d", 3, (10, 10, 0), True)]
        tiled = {"tile": (32, 32), "compression": "zlib", "planarconfig": "contig", **grey}
        stored, options = {
            "ome": (planes, ome),
            "imagej": (planes, {"imagej": True, "metadata": {"axes": "CYX", "Labels": [*NAMES]}}),
            "geotiff": (values, {"extratags": tags, "metadata": None, **tiled}),
            "planar": (planes, {"planarconfig": "separate", "metadata": None, **grey}),
            "paged": (planes, {"metadata": None, **grey}),
            "unmarked": (values, {}),
        }[layout]
        tifffile.imwrite(path, stored, **options)
    return path


def accuracy(images: Sequence[ImageLike], labels: Array, train: int, **options: Any) -> float:
    """Return the percentage of the other images that a model of the first `train` gets right."""
    model = akic.ImageClassifier(**options).fit(images[:train], labels[:train])
    return 100 * float(model.score(images[train:], labels[train:]))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--preset", default="default")
    parser.add_argument("--recipe", type=Path)
    parser.add_argument("--train", type=int, default=60)
    parser.add_argument("--test", type=int, default=200)
    parser.add_argument("--side", type=int, default=64)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--strength", type=float, default=0.2, help="how far the kinds differ")
    parser.add_argument("--cases", nargs="+", metavar="LAYOUT:TYPE")
    parser.add_argument("--scaling", type=int, nargs="*", metavar="BANDS")
    options = parser.parse_args(arguments)
    chosen = {"preset": options.preset, "recipe": options.recipe}
    count, train = options.train + options.test, options.train
    if options.scaling is not None:
        for bands in options.scaling or (1, 2, 5, 13, 50, 200):
            stacks, labels = draw_stacks(count, options.side, bands, options.seed, options.strength)
            images, started = list(in_type(stacks, "uint16")), time.process_time()
            score = accuracy(images, labels, train, **chosen)
            seconds = time.process_time() - started
            print(f"{bands:4} bands  {seconds:6.1f} s  {score:5.1f}%", flush=True)
        return
    stacks, labels = draw_stacks(count, options.side, 5, options.seed, options.strength)
    # Layouts decide only how values are read, so each is paired with one type in turn.
    paired = (f"{layout}:{[*TYPES][i % len(TYPES)]}" for i, layout in enumerate(LAYOUTS))
    alone: dict[str, float] = {}
    for layout, name in (case.split(":") for case in options.cases or paired):
        values = in_type(stacks, name)
        if name not in alone:
            alone[name] = accuracy(list(values[..., DECIDING]), labels, train, **chosen)
        with tempfile.TemporaryDirectory() as folder:
            files = [write_stack(Path(folder, str(i)), own, layout) for i, own in enumerate(values)]
            together = accuracy(files, labels, train, **chosen)
        scores = f"five bands {together:5.1f}%  alone {alone[name]:5.1f}%"
        print(f"{layout:16} {name:18} {scores}", flush=True)


if __name__ == "__main__":
    main()
