"""Opening anything that akic has saved."""

from importlib import import_module
from typing import Any

from akic._errors import InputError
from akic.io import archive
from akic.io.files import PathLike
from akic.models.base import ImageModel

_ESTIMATORS = {"classification": "ImageClassifier", "metric_learning": "MetricClassifier", "mil": "SceneClassifier"}


def _import_system(name: str) -> None:
    if name not in _ESTIMATORS:
        raise InputError(f"it holds {name}, not a model")
    import_module(f"akic.{name}._model")


def load_model(path: PathLike) -> ImageModel:
    """Read a model as plain arrays, without importing scikit-learn."""
    if not isinstance(model := archive.load(path, _import_system), ImageModel):
        raise InputError(f"{path} is not a model")
    return model


def load(path: PathLike) -> Any:
    """Read a saved model as a fitted estimator. No code in the file is ever run."""
    model = load_model(path)
    return getattr(import_module(f"akic.{model.system}"), _ESTIMATORS[model.system]).from_model(
        model
    )
