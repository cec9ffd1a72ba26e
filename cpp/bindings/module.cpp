// The extension module of one instruction-set level. The build defines its name.
#include "bindings/binding.hpp"

void akic::poll_python() {
  py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  py::module_::import("akic._native.threads").attr("raise_if_cancelled")();
}

PYBIND11_MODULE(AKIC_MODULE, module) {
  akic::release_threads_before_fork();
  module.def("openmp_threads", akic::openmp_threads);
  akic::register_features(module);
  akic::register_vocabulary(module);
  akic::register_plan(module);
  akic::register_kernels(module);
  akic::register_copies(module);
  akic::register_metric_learning(module);
}
