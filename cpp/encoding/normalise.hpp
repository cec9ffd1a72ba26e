// From the sums of grid cells to the finished vectors of regions.
#pragma once

#include "support/matrix.hpp"

namespace akic {

struct Normalisation {
  bool root;           // Signed square root of every entry.
  bool per_component;  // Then L2 over each component's entries.
  bool l2;             // Then L2 over the whole vector.
};

// `sums` has a row [q, first moments, second moments] for each cell and component, as `accumulate`
// leaves it. Row r of `regions` marks the cells of region r with ones, and row r of `out` gets its
// vector. N is the region's total q; a region with N = 0 gives zeros.

// The Fisher vector (Perronnin et al., 2010): first every component's
//   sum q z / (N sqrt w),   then every component's   sum q (z^2 - 1) / (N sqrt(2 w)).
// If `out` has K - 1 more columns, they get, for k = 2..K,
//   sum (q_k / w_k - q_1 / w_1) / (N sqrt(1 / w_k + 1 / w_1)).
void fisher_vectors(In<double> sums, In<double> regions, InVector<double> weights,
                    const Normalisation& normalisation, Out<float> out);

// Each component's (s sum q, sum q (x - c)) / (N p^power), where p = sum q / N. The first entry is
// left out if `out` has only K D columns. Power 1/2 gives the super-vector (Zhou et al., 2010) and
// power 0 gives VLAD (Jegou et al., 2010).
void residual_vectors(In<double> sums, In<double> regions, double s, double power,
                      const Normalisation& normalisation, Out<float> out);

// values / step, rounded and clipped to -127..127.
void quantise(In<float> values, float step, Out<std::int8_t> out);

}  // namespace akic
