"""Recipes: lists of channels, with the settings that they share."""

import tomllib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from akic._errors import InputError, some_of
from akic._records import Count, Moderate, Natural, Nugget, Record, checked, extension
from akic.channels._deep import Dinov2, NetworkLayer, loaded_layers
from akic.channels._samplers import Dense, Dog, HarrisLaplace
from akic.channels._surface import Surface
from akic.channels._whole import BlockHistograms, Custom, GaussianParts
from akic.channels.bands import band_choices
from akic.encoding import BagCode, Covariance, OddMoments, Outliers
from akic.encoding.encoders import BagOfWords, Fisher, Mean, SuperVector, Vlad
from akic.encoding.regions import Layout
from akic.features import ColourHistogram, ColourMoments, Hog, Lbp, Patches, Sift
from akic.io.files import PathLike
from akic.io.raster import Rule
from akic.io.rows import read_text
from akic.kernels.distances import Metric
from akic.learning.folds import FoldCount, checked_folds


class _ByKind:
    """Tells pydantic, once it is imported, that the field `kind` picks a union's member."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic import Discriminator

        return handler.generate_schema(Annotated[source, Discriminator("kind")])


AnyDescriptor = Annotated[
    Sift
    | Patches
    | ColourMoments
    | ColourHistogram
    | Hog
    | Lbp
    | BlockHistograms
    | GaussianParts
    | Surface
    | NetworkLayer
    | Dinov2
    | Custom,
    _ByKind(),
]
AnySampler = Annotated[Dense | HarrisLaplace | Dog, _ByKind()]
AnyEncoder = Annotated[
    Fisher | SuperVector | Vlad | BagOfWords | BagCode | Covariance | Mean | OddMoments | Outliers,
    _ByKind(),
]
ChannelKernelName = Literal["direct", "rows", "exponential", "linear", "polynomial", "rbf"]
READING = "bands", "slices", "times", "pages"
"""The fields of a recipe that say what is read from a file."""
InputKind = Literal["vectors", "text", "distances", "kernel"]


class Channel(Record, tag="Channel"):
    """One way from an image to a vector, and from two vectors to a kernel.

    Parameters
    ----------
    name : str
    descriptor : such as `akic.features.Sift`, `NetworkLayer` or `Custom`
    sampler : `Dense`, `HarrisLaplace` or `Dog`
        Not used by descriptors that take the whole image.
    encoder : an `akic.encoding.Encoder`
    regions : "whole", "stripes", "quadrants" or "six_stripes"
        Each region gives its own part of the vector.
    distance : "l1", "sqeuclidean", "cosine" or "chi2"
    kernel : "direct", "rows", "exponential", "linear", "polynomial" or "rbf"
        The last three bring their own distance.
    dimensions : int
        Descriptors are reduced to this many by PCA; 0 keeps them as they are.
    located : bool
        Append each descriptor's position, scale and contrast.
    vocabulary_sampler : a sampler, optional
        Learn PCA and the vocabulary from this sampler, and so share them with its channels.
    mix : tuple of float
        A weight for each band: the channel sees only their weighted sum. Empty, it sees them all.
    tag_weights : three floats
        Multiply the position, the scale and the contrast that `located` appends. Larger ones make
        the vocabulary's words more particular to them, and 0 hides one.
    """

    name: str
    descriptor: AnyDescriptor = Sift()
    sampler: AnySampler = Dense()
    encoder: AnyEncoder = Fisher()
    regions: Layout = "whole"
    distance: Metric = "l1"
    kernel: ChannelKernelName = "direct"
    dimensions: Natural = 60
    located: bool = True
    vocabulary_sampler: AnySampler | None = None
    mix: tuple[float, ...] = extension(())
    tag_weights: tuple[float, ...] = extension((1.0, 1.0, 1.0))

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "mix", tuple(map(float, self.mix)))
        if not all(abs(weight) <= 1e6 for weight in self.mix):
            raise InputError(
                f"channel {self.name!r}: mix must hold finite weights up to 1e6, not {self.mix}"
            )
        object.__setattr__(self, "tag_weights", tuple(map(float, self.tag_weights)))
        if len(self.tag_weights) != 3 or not all(0 <= w <= 100 for w in self.tag_weights):
            raise InputError(f"channel {self.name!r}: tag_weights must be 3 numbers from 0 to 100")
        if isinstance(self.encoder, BagCode):
            if not isinstance(self.descriptor, GaussianParts):
                raise InputError(f"channel {self.name!r}: a bag code needs Gaussian parts")
            # Its rows are Gaussians, which PCA and further columns would spoil.
            object.__setattr__(self, "dimensions", 0)
            object.__setattr__(self, "located", False)
        if isinstance(self.encoder, Outliers) and self.regions != "whole":
            raise InputError(f"channel {self.name!r}: a bag of outliers has no regions")
        signed = self.encoder.in_bytes or self.dimensions or self.located
        if self.distance == "chi2" and signed and not isinstance(self.encoder, BagOfWords):
            raise InputError(
                f"channel {self.name!r}: chi2 needs values that are never negative: a bag of "
                "words, or a mean with dimensions = 0 and located = false"
            )


class InputChannel(Record, tag="InputChannel"):
    """A channel whose data the user passes under `name`, at training and at prediction.

    Parameters
    ----------
    name : str
    kind : "vectors", "text", "distances" or "kernel"
    distance, kernel
        As in `Channel`.
    """

    name: str
    kind: InputKind = "vectors"
    distance: Metric = "l1"
    kernel: ChannelKernelName = "direct"


class Recipe(Record, tag="Recipe"):
    """What is computed from images, and how the classifiers are trained.

    Parameters
    ----------
    channels : tuple of `Channel`
    inputs : tuple of `InputChannel`
    max_pixels, min_pixels : int
        Images are reduced or enlarged into this range.
    sample_images, sample_descriptors : int
        PCA and vocabularies are learned from so many descriptors of so many training images.
    C : float
        The cost of a margin error.
    learner : "svm", "logistic" or "ridge"
    folds : int or "groups"
        For held-out scores. "groups" leaves one group out at a time.
    bands : tuple of int or str
        The bands to use, counted from 1 or by name. Empty, all are used.
    slices, times, pages : str
        What becomes of a stack's slices, time points and unlabelled pages: see `akic.read_bands`.
    adapt : bool
        Give each band of a multi-band image channels of its own, unless some have a `mix`.
    max_bands : int
        More bands are replaced by so many principal components.
    nugget : float
        As in `akic.fusion.KernelFusionClassifier`, but less beyond 1,000 images: half at 16,000.
    """

    channels: tuple[Channel, ...] = ()
    inputs: tuple[InputChannel, ...] = ()
    max_pixels: Count = 100_000
    min_pixels: Count = 16_000
    sample_images: Count = 500
    sample_descriptors: Count = 200_000
    C: Moderate = 5.0
    learner: Literal["svm", "logistic", "ridge"] = "svm"
    folds: FoldCount = 3
    bands: tuple[int | str, ...] = extension(())
    slices: Rule = extension("max")
    times: Rule = extension("first")
    pages: Rule | None = extension(None)
    adapt: bool = extension(True)
    max_bands: Count = extension(16)
    nugget: Nugget = extension(0.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "bands", band_choices(self.bands))
        super().__post_init__()
        checked("pages", self.pages or "first", Rule)
        object.__setattr__(self, "folds", checked_folds(self.folds))
        if repeated := {name for name in self.names if self.names.count(name) > 1}:
            raise InputError(f"each channel needs a name of its own: {some_of(sorted(repeated))}")
        if self.min_pixels > self.max_pixels:
            raise InputError(f"min_pixels, {self.min_pixels}, must not exceed max_pixels")

    @property
    def all_channels(self) -> list[Channel | InputChannel]:
        """The image channels, then the inputs."""
        return [*self.channels, *self.inputs]

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.all_channels]

    @property
    def functions(self) -> list[str]:
        """The names of the user's descriptor functions."""
        own = (c.descriptor.name for c in self.channels if isinstance(c.descriptor, Custom))
        return list(dict.fromkeys(own))

    @property
    def has_bags(self) -> bool:
        """Whether a channel's vector is a bag of patches, as for the local method."""
        return any(isinstance(channel.encoder, Outliers) for channel in self.channels)

    def loaded_channels(self) -> list[Channel]:
        """Return the image channels with weights in place of networks' names. This may download."""
        loaded: dict[object, Any] = loaded_layers(c.descriptor for c in self.channels)
        return [
            replace(c, descriptor=loaded.get(c.descriptor, c.descriptor)) for c in self.channels
        ]

    @staticmethod
    def read(path: PathLike) -> "Recipe":
        """Read a recipe from a TOML file whose keys are these classes' fields.

        Parameters
        ----------
        path : path

        Returns
        -------
        Recipe
        """
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(Recipe).validate_python(tomllib.loads(read_text(Path(path))))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}") from error
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'recipe'}: "
                + fault["msg"].removeprefix("Value error, ").replace("keyword argument", "key")
                for fault in error.errors()
            )
            raise InputError(f"{path}: {'; '.join(faults)}") from error


def as_toml(recipe: Recipe) -> str:
    """Return text that `Recipe.read` turns back into the recipe."""
    import tomli_w

    def without_none(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in fields if value is not None}

    return tomli_w.dumps(asdict(recipe, dict_factory=without_none))
