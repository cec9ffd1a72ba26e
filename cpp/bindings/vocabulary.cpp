#include "bindings/binding.hpp"
#include "vocabulary/kmeans.hpp"
#include "vocabulary/mixture.hpp"
#include "vocabulary/projection.hpp"

namespace akic {

void register_vocabulary(py::module_& m) {
  define(m, "project", project, "rows", "basis", "tags", "out");
  define(m, "nearest_centres", nearest_centres, "rows", "centres", "out", "threads");
  define(
      m, "codebook_sums",
      [](In<float> rows, In<float> centres, Index neighbours, float temperature,
         InVector<std::int32_t> cells, InVector<float> weights, Out<double> sums,
         OutVector<std::int32_t> labels, OutVector<float> distances, Workers workers) {
        return codebook_sums(rows, centres, {neighbours, temperature}, {cells, weights}, sums,
                             labels, distances, workers);
      },
      "rows", "centres", "neighbours", "temperature", "cells", "weights", "sums", "labels",
      "distances", "threads");
  define(
      m, "mixture_sums",
      [](In<float> rows, InVector<double> priors, In<double> means, In<double> variances,
         float cutoff, InVector<std::int32_t> cells, InVector<float> weights, Out<double> sums,
         Workers workers) {
        return mixture_sums(rows, {priors, means, variances, cutoff}, {cells, weights}, sums,
                            workers);
      },
      "rows", "priors", "means", "variances", "cutoff", "cells", "weights", "sums", "threads");
  define(
      m, "mixture_posteriors",
      [](In<float> rows, InVector<double> priors, In<double> means, In<double> variances,
         float cutoff, OutVector<float> log_likelihoods, OutVector<std::int32_t> labels,
         Out<float> posteriors, Workers workers) {
        mixture_posteriors(rows, {priors, means, variances, cutoff}, log_likelihoods, labels,
                           posteriors, workers);
      },
      "rows", "priors", "means", "variances", "cutoff", "log_likelihoods", "labels", "posteriors",
      "threads");
}

}  // namespace akic
