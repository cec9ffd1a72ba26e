// Assignment to the nearest centres, for k-means and the encodings built on it.
#pragma once

#include "vocabulary/assignment.hpp"

namespace akic {

// A row goes to its `neighbours` nearest centres, with weights proportional to
// exp(-|x - c|^2 / (2 temperature)). Ties go to the lowest index.
struct Softness {
  Index neighbours;
  float temperature;
};

// Sums of the residuals x - c as `accumulate` describes them, of order 0 or 1 according to the
// width of `sums`. Unless empty, `labels` and `distances` get each row's nearest centre and the
// squared distance to it. Returns the sum of those distances.
double codebook_sums(In<float> rows, In<float> centres, const Softness& softness,
                     const Pooling& pooling, Out<double> sums, OutVector<std::int32_t> labels,
                     OutVector<float> distances, const Workers& workers);

// Fills each row of `out` with the numbers of that row's nearest centres, in no set order.
void nearest_centres(In<float> rows, In<float> centres, Out<std::int32_t> out,
                     const Workers& workers);

}  // namespace akic
