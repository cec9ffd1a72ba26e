// Dual coordinate descent for SVMs (Hsieh et al., 2008), on one block of samples at a time.
#pragma once

#include "support/parallel.hpp"

namespace akic {

// For each class c, with the kernel K = sum_m weights(c, m) K_m, moves the block's signed dual
// coefficients toward their optimum while all others stay fixed: flag * dual stays in [0, cost].
// `kernels` stacks the block's n x n matrices K_m. `flags`, `scores` and `duals` are classes x n;
// `scores` holds the present scores, and follows the changes. A flag of 0 leaves a sample out.
void improve_duals(In<float> kernels, In<float> weights, In<std::int8_t> flags, float cost,
                   Out<float> scores, Out<float> duals, const Workers& workers);

}  // namespace akic
