#include "bindings/binding.hpp"
#include "encoding/normalise.hpp"

namespace akic {

void register_encoding(py::module_& m) {
  define(
      m, "fisher_vectors",
      [](In<double> sums, In<double> regions, InVector<double> priors, bool root,
         bool per_component, bool l2,
         Out<float> out) { fisher_vectors(sums, regions, priors, {root, per_component, l2}, out); },
      "sums", "regions", "priors", "root", "per_component", "l2", "out");
  define(
      m, "residual_vectors",
      [](In<double> sums, In<double> regions, double s, double power, bool root, bool per_component,
         bool l2, Out<float> out) {
        residual_vectors(sums, regions, s, power, {root, per_component, l2}, out);
      },
      "sums", "regions", "s", "power", "root", "per_component", "l2", "out");
  define(m, "quantise", quantise, "values", "step", "out");
}

}  // namespace akic
