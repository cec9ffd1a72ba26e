"""VLFeat through ctypes."""

import ctypes
import os
from ctypes import c_double, c_int, c_size_t, c_void_p
from ctypes.util import find_library
from functools import cache

import numpy as np

from akic._arrays import Array, Floats

_FLOAT, _CHI2_DISTANCE, _IMPROVED_FISHER = 1, 2, 3


class _Geometry(ctypes.Structure):
    _fields_ = [(name, c_int) for name in ("angles", "columns", "rows", "width", "height")]


def _address(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


class Vlfeat:
    """One build of the library."""

    def __init__(self, path: str) -> None:
        self.lib = ctypes.CDLL(path)
        self.lib.vl_dsift_new_basic.restype = c_void_p
        self.lib.vl_get_vector_comparison_function_f.restype = c_void_p

    def use_threads(self, count: int) -> None:
        self.lib.vl_set_num_threads(c_size_t(count))

    def dense_sift(self, grey: Floats, step: int, bin_size: int, *, flat: bool = True) -> Floats:
        return self.dense_sift_with_contrast(grey, step, bin_size, flat=flat)[0]

    def dense_sift_with_contrast(
        self, grey: Floats, step: int, bin_size: int, *, flat: bool = True
    ) -> tuple[Floats, Array]:
        class Filter(ctypes.Structure):  # Its accessors are inline, so the fields are read here.
            _fields_ = [
                ("size_steps_bounds", c_int * 8),
                ("geometry", _Geometry),
                ("flat", c_int),
                ("window", c_double),
                ("count", c_int),
                ("length", c_int),
                ("frames", ctypes.POINTER(c_double)),
                ("descriptors", ctypes.POINTER(ctypes.c_float)),
            ]

        handle = c_void_p(self.lib.vl_dsift_new_basic(*grey.shape[::-1], step, bin_size))
        state = Filter.from_address(handle.value or 0)
        state.flat = flat
        self.lib.vl_dsift_process(handle, _address(grey))
        result, contrast = np.zeros((0, 128), np.float32), np.zeros(0)
        if state.count:
            result = np.ctypeslib.as_array(state.descriptors, (state.count, 128)).copy()
            # VLFeat divides by the span of the bin centres, and leaves in the window's mean.
            contrast = (
                np.ctypeslib.as_array(state.frames, (state.count, 4))[:, 3]
                * ((3 + 1 / bin_size) / 4) ** 2
                / 0.53
            )
        self.lib.vl_dsift_delete(handle)
        return result, contrast

    def fisher_vector(self, rows: Floats, weights: Array, means: Array, variances: Array) -> Floats:
        model = [np.ascontiguousarray(part, np.float32) for part in (means, variances, weights)]
        out, (size, dimension) = np.empty(2 * means.size, np.float32), map(c_size_t, means.shape)
        mu, sigma, prior = map(_address, model)
        data = _address(rows), c_size_t(len(rows))
        self.lib.vl_fisher_encode(
            _address(out), _FLOAT, mu, dimension, size, sigma, prior, *data, _IMPROVED_FISHER
        )
        return out

    def chi2(self, x: Floats, y: Floats) -> Floats:
        function = c_void_p(self.lib.vl_get_vector_comparison_function_f(_CHI2_DISTANCE))
        out = np.empty((len(y), len(x)), np.float32)
        self.lib.vl_eval_vector_comparison_on_all_pairs_f(
            _address(out),
            c_size_t(x.shape[1]),
            _address(x),
            c_size_t(len(x)),
            _address(y),
            c_size_t(len(y)),
            function,
        )
        return 2 * out.T


@cache
def builds() -> dict[str, Vlfeat]:
    """Return the system's build, and the one that VLFEAT_LIBRARY names, as far as they exist."""
    paths = {"VLFeat (system)": find_library("vl"), "VLFeat": os.environ.get("VLFEAT_LIBRARY")}
    return {name: Vlfeat(path) for name, path in paths.items() if path}
