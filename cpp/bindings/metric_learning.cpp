#include "bindings/binding.hpp"
#include "metric_learning/margin.hpp"

namespace akic {

void register_metric_learning(py::module_& m) {
  define(
      m, "margin_loss",
      [](In<double> points, In<std::int32_t> targets, In<std::int32_t> rivals, int geometry,
         double k, double mu, Out<double> gradient, Workers workers) {
        return margin_loss(points, targets, rivals, Geometry(geometry), k, mu, gradient, workers);
      },
      "points", "targets", "rivals", "geometry", "k", "mu", "gradient", "threads");
}

}  // namespace akic
