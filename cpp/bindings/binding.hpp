// What every binding shares: named arguments that are never copied, and a released GIL.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "features/image.hpp"

namespace akic {

namespace py = pybind11;

// Raises if Python has a signal pending or has cancelled this thread's task.
void poll_python();

using Pixels = std::pair<In<float>, int>;  // Rows of interleaved values, and the channel count.

inline Image image_of(const Pixels& pixels) {
  const auto& [values, channels] = pixels;
  require(channels > 0 && values.size() > 0 && values.cols() % channels == 0,
          "an image must have pixels, each with all its channels");
  return {values, channels};
}

template <class Function, class... Names>
void define(py::module_& module, const char* name, Function function, Names... arguments) {
  module.def(name, function, py::arg(arguments).noconvert()...,
             py::call_guard<py::gil_scoped_release>());
}

void register_features(py::module_& module);
void register_vocabulary(py::module_& module);
void register_plan(py::module_& module);
void register_kernels(py::module_& module);
void register_copies(py::module_& module);
void register_metric_learning(py::module_& module);

}  // namespace akic

// A thread count in Python is a Workers in C++.
template <>
struct pybind11::detail::type_caster<akic::Workers> {
  PYBIND11_TYPE_CASTER(akic::Workers, const_name("int"));

  bool load(handle source, bool) {
    value = {source.cast<int>(), akic::poll_python};
    return value.threads > 0;
  }
};
