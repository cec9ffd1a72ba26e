// Posteriors of a Gaussian mixture with diagonal variances, for EM and the Fisher vector.
#pragma once

#include "vocabulary/assignment.hpp"

namespace akic {

struct MixtureParameters {
  InVector<double> weights;
  In<double> means, variances;
  float cutoff;  // Posteriors below this fraction of a row's largest count as zero.
};

// Sums of z = (x - mean) / sigma as `accumulate` describes them, of order 0 or 2 according to the
// width of `sums`. Sums of z stay accurate in float, unlike those of x. Returns the log-likelihood.
double mixture_sums(In<float> rows, const MixtureParameters& parameters, const Pooling& pooling,
                    Out<double> sums, const Workers& workers);

// Each row's log-likelihood, likeliest component and, unless `posteriors` is empty, posteriors.
void mixture_posteriors(In<float> rows, const MixtureParameters& parameters,
                        OutVector<float> log_likelihoods, OutVector<std::int32_t> labels,
                        Out<float> posteriors, const Workers& workers);

}  // namespace akic
