#include "plan/plan.hpp"

#include "bindings/binding.hpp"

// Descriptors, frames, contrast and facing.
template <>
struct pybind11::detail::type_caster<akic::Given> {
  using Parts =
      std::tuple<akic::In<float>, akic::In<float>, akic::InVector<float>, akic::InVector<float>>;
  static constexpr auto name = const_name("tuple");

  bool load(handle source, bool) {
    make_caster<Parts> parts;
    if (!parts.load(source, false)) return false;
    const auto [descriptors, frames, contrast, facing] = cast_op<Parts>(parts);
    given_.emplace(akic::Given{descriptors, frames, contrast, facing});
    return true;
  }

  template <class>
  using cast_op_type = akic::Given&;
  operator akic::Given&() { return *given_; }

 private:
  std::optional<akic::Given> given_;
};

namespace akic {
namespace {

using Floats = std::vector<float>;
using Axis = std::pair<std::vector<double>, Index>;  // The fields of `Windows`.
using Released = py::call_guard<py::gil_scoped_release>;

void register_sources(py::module_& m) {
  py::class_<Pyramid>(m, "Pyramid", py::module_local())
      .def(py::init([](const Pixels& image) { return std::make_unique<Pyramid>(image_of(image)); }),
           py::arg("image").noconvert(), py::keep_alive<1, 2>());
  py::class_<DenseSampling>(m, "DenseSampling", py::module_local())
      .def(py::init([](std::shared_ptr<Descriptor> descriptor, Floats mix, bool colour,
                       Index extent, Index margin, float scale, std::vector<double> zooms,
                       Index step, Index max_points, double balance) {
             return DenseSampling{descriptor, {mix, colour}, extent,     margin, scale,
                                  zooms,      step,          max_points, balance};
           }),
           py::arg("descriptor"), py::arg("mix"), py::arg("colour"), py::arg("extent"),
           py::arg("margin"), py::arg("scale"), py::arg("zooms"), py::arg("step"),
           py::arg("max_points"), py::arg("balance"));
  py::class_<SurfaceSampling>(m, "SurfaceSampling", py::module_local())
      .def(py::init([](Floats mix, double cell, float rim) {
             return SurfaceSampling{{mix, true}, cell, rim};
           }),
           py::arg("mix"), py::arg("cell"), py::arg("rim"));
  py::class_<Source, std::shared_ptr<Source>>(m, "Source", py::module_local())
      .def(py::init<Sampling, In<float>, Index, TagWeights>(), py::arg("sampling"),
           py::arg("basis"), py::arg("tags"), py::arg("tag_weights"))
      .def("levels", &Source::levels, py::arg("pyramid"), py::arg("given"))
      .def("width", &Source::width, py::arg("pyramid"), py::arg("given"))
      .def("keep", &Source::keep, py::arg("pyramid"), py::arg("given"), py::arg("chosen"),
           py::arg("rows"), py::arg("places"), Released());
}

}  // namespace

void register_plan(py::module_& m) {
  register_sources(m);
  define(
      m, "cells_containing",
      [](Floats tops, Floats lefts, In<float> points, OutVector<std::int32_t> cells) {
        require(points.rows() == 2 && points.cols() == cells.size(), "each point needs a cell");
        Cuts{tops, lefts}.containing(row_of(points, 0), row_of(points, 1), cells.size(),
                                     cells.data());
      },
      "tops", "lefts", "points", "cells");
  py::class_<Output>(m, "Output", py::module_local())
      .def(py::init([](const Encoding& encoding, In<double> regions, float step) {
             return Output{encoding, cells_of(regions), step};
           }),
           py::arg("encoding"), py::arg("regions"), py::arg("step"));
  py::class_<Pool>(m, "Pool", py::module_local())
      .def(py::init([](std::shared_ptr<OddWeighting> weighting,
                       std::shared_ptr<Vocabulary> vocabulary, Floats tops, Floats lefts,
                       std::vector<Output> outputs) {
             return Pool{weighting, vocabulary, {tops, lefts}, outputs};
           }),
           py::arg("weighting"), py::arg("vocabulary"), py::arg("tops"), py::arg("lefts"),
           py::arg("outputs"));
  py::class_<Plan>(m, "Plan", py::module_local())
      .def(py::init<std::vector<Plan::Branch>>(), py::arg("branches"))
      .def(
          "encode",
          [](Plan& plan, const std::vector<Pixels>& images,
             const std::vector<std::vector<std::optional<Given>>>& given,
             std::vector<Out<std::uint8_t>> outputs, Index row, Workers workers) {
            for (std::size_t i = 0; i < images.size(); ++i) {
              plan.encode(image_of(images[i]), given.at(i), outputs, row++, workers);
            }
          },
          py::arg("images"), py::arg("given"), py::arg("outputs"), py::arg("row"),
          py::arg("threads"), Released())
      .def(
          "encode_windows",
          [](Plan& plan, const Pixels& image, const Axis& down, const Axis& across,
             std::vector<Out<std::uint8_t>> outputs, Workers workers) {
            plan.encode_windows(image_of(image), {down.first, down.second},
                                {across.first, across.second}, outputs, workers);
          },
          py::arg("image"), py::arg("down"), py::arg("across"), py::arg("outputs"),
          py::arg("threads"), Released());
}

}  // namespace akic
