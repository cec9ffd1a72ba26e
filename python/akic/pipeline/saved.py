"""What the encoder and the estimators share as scikit-learn objects that can be saved."""

from abc import ABC, abstractmethod
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from akic.io.files import PathLike


class Saved(BaseEstimator, ABC):  # type: ignore[misc]
    """An estimator whose fitted state is one record, `model_`."""

    @classmethod
    @abstractmethod
    def _settings(cls, model: Any) -> dict[str, Any]:
        """Return the parameters that a model was trained with."""

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments as they are, as scikit-learn asks."""
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    @classmethod
    def _around(cls, model: Any) -> Self:
        estimator = cls(**cls._settings(model))
        estimator.model_ = model
        return estimator

    def save(self, path: PathLike) -> None:
        """Write one .npz file, which `akic.load` reads. It contains no pickle.

        Parameters
        ----------
        path : path
            A file that is there is replaced only if akic saved the same kind of thing in it.
        """
        check_is_fitted(self, "model_")
        self.model_.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags
