"""Two-class learners on a precomputed kernel. Each returns dual coefficients and a bias."""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from akic._arrays import Array, Doubles, Flags
from akic._errors import InputError
from akic._runtime import batches

_NODE = np.dtype([("index", np.int32), ("value", np.float64)], align=True)
_ROWS_PER_FILL = 16  # So few rows of the summed kernel stay in the cache.


@cache
def _libsvm() -> tuple[Any, Any]:
    from libsvm import svm
    from threadpoolctl import ThreadpoolController

    return svm, ThreadpoolController().select(user_api="openmp")


class Svm:
    """libsvm on one kernel, which serves any number of labellings.

    libsvm's own Python wrapper converts a kernel one entry at a time. Here its nodes are a NumPy
    array: each row is the sample's number, counted from 1, and then the kernel's row.
    """

    def __init__(self, n: int, cost: float, tolerance: float = 1e-3) -> None:
        self._cost, self._tolerance = cost, tolerance
        # With a precomputed kernel libsvm reads only values, so the indices are left at zero.
        self._nodes = np.zeros((n, n + 1), _NODE)
        self._nodes["value"][:, 0] = np.arange(1, n + 1)

    def load(self, kernels: Array, weights: Array) -> None:
        """Use the weighted sum of (channels, n, n) kernels."""
        values, n = self._nodes["value"][:, 1:], len(self._nodes)
        weights = weights.astype(kernels.dtype)
        for rows in batches(n, max(_ROWS_PER_FILL, 65536 // n)):
            block = kernels[:, rows].reshape(len(kernels), -1)
            values[rows] = (weights @ block if len(block) > 1 else weights * block).reshape(-1, n)

    def fit(self, flags: Flags) -> tuple[Doubles, float]:
        """Train on the samples whose flag is not 0. A sample's score is kernel @ dual + bias."""
        svm, openmp = _libsvm()
        used = np.flatnonzero(flags)
        labels = flags[used].astype(np.float64)
        rows = (self._nodes.ctypes.data + used * self._nodes.strides[0]).astype(np.uintp)
        problem = svm.svm_problem.__new__(svm.svm_problem)
        problem.l = len(used)
        problem.y = labels.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
        problem.x = rows.ctypes.data_as(ctypes.POINTER(ctypes.POINTER(svm.svm_node)))
        # With every row in memory already, shrinking costs more than it saves.
        settings = svm.svm_parameter("-t 4 -h 0 -m 100 -q")
        settings.C, settings.eps = self._cost, self._tolerance
        with openmp.limit(limits=1):
            model = svm.toPyModel(svm.libsvm.svm_train(problem, settings))
        sign = model.label[0]  # libsvm's scores are positive for its first label.
        dual = np.zeros(len(flags))
        if model.l:
            support = np.ctypeslib.as_array(model.sv_indices, (model.l,)) - 1
            dual[used[support]] = sign * np.ctypeslib.as_array(model.sv_coef[0], (model.l,))
        return dual, -sign * model.rho[0]


class Logistic:
    """Kernel logistic regression: scikit-learn's, on a Cholesky factor of the centred kernel."""

    def __init__(self, n: int, cost: float, tolerance: float = 1e-3) -> None:
        # The logistic loss is flatter than the hinge, and needs a higher cost for the same fit.
        self._cost, self._tolerance = 10 * cost, tolerance / 1000

    def load(self, kernels: Array, weights: Array) -> None:
        """Use the weighted sum of (channels, n, n) kernels."""
        kernel = np.tensordot(weights.astype(kernels.dtype), kernels, 1).astype(np.float64)
        self._means = kernel.mean(axis=0)
        kernel -= self._means
        kernel -= kernel.mean(axis=1, keepdims=True)
        kernel.flat[:: len(kernel) + 1] += 1e-3 * kernel.diagonal().mean() + 1e-12
        try:
            self._factor = np.linalg.cholesky(kernel)
        except np.linalg.LinAlgError as error:
            raise InputError("logistic regression needs positive semi-definite kernels") from error

    def fit(self, flags: Flags) -> tuple[Doubles, float]:
        """Train on the samples whose flag is not 0. A sample's score is kernel @ dual + bias."""
        from scipy.linalg import solve_triangular
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(C=self._cost, tol=self._tolerance, max_iter=1000)
        model.fit(self._factor[flags != 0], flags[flags != 0])
        dual = solve_triangular(self._factor, model.coef_[0], lower=True, trans="T")
        dual -= dual.mean()
        return dual, float(model.intercept_[0] - self._means @ dual)


LEARNERS: dict[str, type[Svm | Logistic]] = {"svm": Svm, "logistic": Logistic}
