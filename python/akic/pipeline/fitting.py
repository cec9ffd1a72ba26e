"""Learning each channel's PCA, vocabulary and byte scale from a sample of the training images."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from akic._arrays import Floats
from akic._errors import InputError
from akic._records import Record, fingerprint, generator
from akic._runtime import Runtime, batches, serial_blas
from akic.channels import Custom
from akic.channels.bags import one_piece
from akic.channels.basis import fit_basis
from akic.channels.context import ImageContext
from akic.channels.description import Describer, DescriptorSpec
from akic.channels.extractor import VERSION, Extractor, FittedChannel, Functions
from akic.channels.framing import Framing
from akic.channels.recipe import Channel, Recipe
from akic.encoding.encoders import VocabularySpec
from akic.io.sources import ImageLike
from akic.io.store import Store
from akic.pipeline.scan import Corpus, absolute_paths
from akic.pipeline.survey import survey

_SCALE_IMAGES = 8  # Their vectors have enough entries to fix one root mean square.
_CLIP = 8  # Bytes reach this many times the root mean square.
_PCA_ROWS = 50_000

VocabularyKey = tuple[DescriptorSpec, VocabularySpec | None]


@dataclass(frozen=True)
class _Drawing:
    framing: Framing
    sources: Sequence[DescriptorSpec]
    functions: Functions
    quota: int
    seed: int
    in_pieces: bool
    """Bags take large images at full size, so only a piece of each is sampled."""

    def __call__(self, images: Sequence[tuple[str, ImageLike]]) -> list[list[Floats]]:
        """Return each image's sample of each source's descriptors, with their tags."""
        describers, drawn = [Describer(source) for source in self.sources], []
        for key, image in images:
            pixels = self.framing.load(image)
            if self.in_pieces:
                pixels = one_piece(pixels, generator(self.seed, key))
            context = ImageContext(pixels, self.functions)
            seeded = ((own, generator(self.seed, own.spec, key)) for own in describers)
            drawn.append([own.draw(context, self.quota, rng) for own, rng in seeded])
        return drawn


def _reduced(source: DescriptorSpec, samples: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Fit PCA, and return the basis and the sample as a fitted channel would give it."""
    if len(widths := {sample.shape[1] - source.tags for sample in samples}) > 1:
        raise InputError(f"{source.descriptor} gave descriptors of {sorted(widths)} values")
    depth = widths.pop()
    if not any(map(len, samples)):  # No keypoints at all. The channel's vectors will be zeros.
        samples = [np.zeros((1, depth + source.tags), np.float32)]
    if not source.dimensions:
        return np.empty((depth, 0), np.float32), np.concatenate(samples)
    starts = np.cumsum([0, *map(len, samples)])
    stride = -(-starts[-1] // _PCA_ROWS)
    thinned = [own[-i % stride :: stride, :depth] for i, own in zip(starts, samples, strict=False)]
    components = fit_basis(source.descriptor, np.concatenate(thinned), source.dimensions)
    rows = [np.hstack([own[:, :depth] @ components, own[:, depth:]]) for own in samples]
    return np.pad(components, ((0, 0), (0, source.tags))), np.concatenate(rows)


def _squares(
    extractor: Extractor, functions: Functions, image: ImageLike
) -> list[tuple[float, int]]:
    vectors = extractor.encoder(functions)(image)
    return [(float(np.square(v).sum(dtype=np.float64)), int(np.count_nonzero(v))) for v in vectors]


def _vocabulary_key(channel: Channel) -> VocabularyKey:
    return DescriptorSpec.for_vocabulary(channel), channel.encoder.words


@dataclass(frozen=True)
class _Fitting:
    framing: Framing
    sample: Sequence[tuple[str, ImageLike]]
    descriptors: int
    functions: Functions
    seed: int
    store: Store
    runtime: Runtime

    def vocabularies(
        self, specs: Sequence[VocabularyKey], in_pieces: bool
    ) -> dict[VocabularyKey, tuple[Floats, Record | None]]:
        shared = VERSION, self.framing, [key for key, _ in self.sample], self.descriptors, self.seed
        keys = {
            spec: fingerprint(shared, spec, salt(spec[0]) + "pieces" * in_pieces) for spec in specs
        }
        known = {spec: self.store.recall("vocabulary", key) for spec, key in keys.items()}
        missing = [spec for spec, found in known.items() if found is None]
        sources = list(dict.fromkeys(source for source, _ in missing))
        samples = self._samples(sources, in_pieces) if sources else []
        with self.runtime.step("Learning vocabularies", len(missing)) as advance, serial_blas:
            # PCA runs a source to a thread. Each vocabulary then has all threads to itself.
            by_source = zip(sources, zip(*samples, strict=True), strict=True)
            reduced = list(self.runtime.local().stream(lambda own: _reduced(*own), by_source))
            for source, (basis, rows) in zip(sources, reduced, strict=True):
                for spec in (spec for spec in missing if spec[0] == source):
                    words = spec[1]
                    known[spec] = basis, words and words.fit(rows, generator(self.seed, spec))
                    self.store.keep("vocabulary", keys[spec], known[spec])
                    advance(1)
        return known

    def _samples(self, sources: Sequence[DescriptorSpec], in_pieces: bool) -> list[list[Floats]]:
        quota = -(-self.descriptors // len(self.sample))
        draw = _Drawing(self.framing, sources, self.functions, quota, self.seed, in_pieces)
        size = 32 if self.runtime.executor else 2
        tasks = [self.sample[part] for part in batches(len(self.sample), size)]
        return [drawn for task in self.runtime.map(draw, tasks, "Sampling") for drawn in task]

    def scaled(self, extractor: Extractor) -> Extractor:
        """Give each channel that is stored in bytes its step."""
        images = self.sample[:_SCALE_IMAGES]
        coders = list(extractor.channels)
        keys = {
            i: fingerprint(extractor.key(fitted), [key for key, _ in images])
            for i, fitted in enumerate(coders)
            if fitted.channel.encoder.in_bytes
        }
        steps = {i: self.store.recall("scale", key) for i, key in keys.items()}
        if missing := [i for i, step in steps.items() if step is None]:
            measure = partial(_squares, extractor.only(missing), self.functions)
            measured = self.runtime.map(measure, [image for _, image in images], "Sampling")
            for i, (squares, count) in zip(missing, np.sum(list(measured), axis=0), strict=True):
                # Zeros are left out: in a sparse vector they would get the other entries clipped.
                steps[i] = float(_CLIP / 127 * np.sqrt(squares / count)) if count else 1.0
                self.store.keep("scale", keys[i], steps[i])
        for i, step in steps.items():
            coders[i] = replace(coders[i], step=step)
        return Extractor(extractor.framing, tuple(coders))


def salt(source: DescriptorSpec) -> str:
    """Nothing shows whether a user's function has changed, so its results are never reused."""
    return secrets.token_hex(8) if isinstance(source.descriptor, Custom) else ""


def fit_extractor(
    recipe: Recipe, corpus: Corpus, functions: Functions, seed: int, store: Store, runtime: Runtime
) -> Extractor:
    """Fit a recipe's image channels. Neither labels nor the order of the images play a part."""
    framing = survey(recipe, corpus, runtime).framing
    images = corpus.distinct()
    keys = sorted(images, key=lambda key: fingerprint(seed, key))[: recipe.sample_images]
    sample = list(zip(keys, absolute_paths([images[key] for key in keys], runtime), strict=True))
    fitting = _Fitting(framing, sample, recipe.sample_descriptors, functions, seed, store, runtime)
    channels = recipe.loaded_channels()
    learned = fitting.vocabularies(
        [_vocabulary_key(channel) for channel in channels], recipe.has_bags
    )
    coders = tuple(FittedChannel(c, *learned[_vocabulary_key(c)]) for c in channels)
    return fitting.scaled(Extractor(framing, coders))
