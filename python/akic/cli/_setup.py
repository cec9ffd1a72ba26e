"""From a command's options to the arguments of the Python interface."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from inspect import signature
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import akic
from akic._errors import InputError, import_extra
from akic._progress import say
from akic.io.sources import files_of

Options = dict[str, Any]
"""A command's options by name, as click passes them."""

_READING = "label_column", "group_column", "file_column", "separator", "encoding", "uncertain"
_METHODS = {"kernels": "Trainer", "mil": "mil.SceneClassifier"}
_METHODS |= {"metric": "metric_learning.MetricClassifier", "local": "mil.LocalClassifier"}
_SETTINGS = "preset", "recipe", "encoder", "fusion", "route", "memory", "folds", "class_weight"


def running(options: Options) -> Options:
    return {"threads": options["threads"], "progress": not options["quiet"]}


def caching(options: Options) -> Options:
    from akic.io.store import default_folder

    return {"cache": options["cache"] or default_folder()}


@contextmanager
def executor(options: Options) -> Iterator[Any]:
    """Yield the client of ``--scheduler``, or None."""
    if (address := options["scheduler"]) is None:
        yield None
        return
    with import_extra("distributed", "dask").Client(address, set_as_default=False) as client:
        yield client


def pairs(option: str, given: Iterable[str], form: str, *, last: bool = False) -> dict[str, str]:
    """Read repeated options of the form NAME=VALUE. With `last`, a name may hold an equals sign."""
    result = {}
    for text in given:
        name, _, value = text.rpartition("=") if last else text.partition("=")
        if not name or not value or name in result:
            raise InputError(f"{option} needs {form}, with a name of its own, not {text!r}")
        result[name] = value
    return result


def dataset(options: Options, task: str | None, split: str | None = None) -> "akic.Dataset":
    reading = {name: options[name] for name in _READING}
    return akic.Dataset.open(options["data"], options["labels"], split, task=task, **reading)


def chosen_split(whole: "akic.Dataset", options: Options, usual: Sequence[str]) -> "akic.Dataset":
    """Return the named split or, if the data has splits, the first usual one, and say so."""
    from akic.pipeline.splits import usual_split

    for note in whole.notes:
        say(f"Note: {note}", quiet=options["quiet"])
    if (name := options["split"]) is None and (name := usual_split(whole, usual)):
        say(f"Using the {name} split.", quiet=options["quiet"])
    return whole.split(name) if name else whole


def _input_files(options: Options) -> dict[str, Path]:
    given = pairs("--input", options.get("inputs", ()), "NAME=FILE")
    return {name: Path(file) for name, file in given.items()}


def inputs(options: Options, images: Iterable[Any]) -> dict[str, Any]:
    """Read the files of ``--input NAME=FILE`` options."""
    if not (files := _input_files(options)):
        return {}
    from akic.io.input_files import read_inputs

    tables = read_inputs(files, list(images), options["encoding"])
    for note in (note for table in tables.values() for note in table.notes):
        say(f"Note: {note}", quiet=options["quiet"])
    return dict(tables)


def require_outputs(options: Options, images: Iterable[Any], **kinds: str) -> None:
    """Refuse, before any work, the named options' files if writing them would destroy anything."""
    from akic.io import outputs

    named = map(options.get, ("model_file", "encoder", "labels", "recipe", "vectors"))
    network = [Path(options["network"])] if options.get("network") else []
    read = chain(
        named, network, _input_files(options).values(), chain.from_iterable(map(files_of, images))
    )
    outputs.require_outputs([(options[name], kind) for name, kind in kinds.items()], read)
    outputs.require_folder(options.get("figures"))


def recipe(options: Options) -> Options:
    """Return the options, if any, that say what the channels are."""
    names = "preset", "recipe", "encoder", "model"
    if len(given := {name: options[name] for name in names if options.get(name)}) > 1:
        raise InputError(f"give only one of --{' and --'.join(given)}, as each brings a recipe")
    if (network := options.get("network")) is None:
        return given
    if fitted := given.keys() & {"encoder", "model"}:
        raise InputError(f"--{fitted.pop()} brings its own channels; leave out --network")
    return given | {"network": network}


def stacks(options: Options) -> Options:
    """Return the options, if any, that say what is read from a file."""
    names = "bands", "slices", "times", "pages"
    given = {name: options[name] for name in names if options.get(name) is not None}
    if given and options.get("model"):
        raise InputError(f"a model reads images as it was trained to; leave out --{min(given)}")
    return given


def _settings(options: Options) -> Options:
    settings = {name: options[name] for name in _SETTINGS if options.get(name)} | recipe(options)
    settings |= stacks(options)
    if recalls := pairs("--recall", options.get("recall", ()), "CLASS=SHARE", last=True):
        try:
            settings["recall"] = {name: float(share) for name, share in recalls.items()}
        except ValueError as error:
            raise InputError(f"--recall needs a share such as 0.95: {error}") from error
    if str(settings.get("folds")).isdecimal():
        settings["folds"] = int(settings["folds"])
    if settings.get("class_weight") == "none":
        settings["class_weight"] = None
    for name, default in (("fusion", "weighted"), ("route", "auto")):
        if settings.get(name) == default:
            del settings[name]
    return settings | running(options) | caching(options)


def trainer(options: Options) -> Any:
    """Return what trains as ``--method``, ``--task`` and the settings say."""
    method, settings = options["method"], _settings(options)
    if options["task"] == "regression":
        if method != "kernels":
            raise InputError(f"--task regression does not apply to --method {method}")
        settings["regression"] = True
    taken = signature(kind := attrgetter(_METHODS[method])(akic)).parameters
    if "preset" in settings and "preset" not in taken:
        settings["recipe"] = akic.channels.preset(settings.pop("preset"))
    if unfit := [name.replace("_", "-") for name in settings if name not in taken]:
        raise InputError(f"these options do not apply to --method {method}: --{', --'.join(unfit)}")
    return kind(random_state=options["seed"], **settings)
