#include "kernels/duals.hpp"

namespace akic {

void improve_duals(In<float> kernels, In<float> weights, In<std::int8_t> flags, float cost,
                   Out<float> scores, Out<float> duals, const Workers& workers) {
  // The next block moves every score again, so a closer solution would be wasted.
  constexpr int kSweeps = 30;
  constexpr float kTolerance = 0.01f;
  const Index n = flags.cols(), classes = flags.rows(), channels = weights.cols();
  require(kernels.rows() == channels * n && kernels.cols() == n && weights.rows() == classes &&
              scores.rows() == classes && scores.cols() == n && duals.rows() == classes &&
              duals.cols() == n,
          "kernels, weights, flags, scores and duals must agree in shape");
  parallel_for(workers, classes, [&](Index c, int) {
    Vector<float> diagonal = Vector<float>::Zero(n);
    for (Index m = 0; m < channels; ++m)
      diagonal += weights(c, m) * kernels.middleRows(m * n, n).diagonal();
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      float largest = 0;
      for (Index i = 0; i < n; ++i) {
        const float y = flags(c, i);
        if (y == 0 || diagonal[i] <= 0) continue;
        const float best = y * duals(c, i) + (1 - y * scores(c, i)) / diagonal[i];
        const float change = y * std::clamp(best, 0.0f, cost) - duals(c, i);
        if (change == 0) continue;
        duals(c, i) += change;
        largest = std::max(largest, std::abs(change) * diagonal[i]);
        for (Index m = 0; m < channels; ++m)
          scores.row(c) += change * weights(c, m) * kernels.row(m * n + i);
      }
      if (largest < kTolerance) break;
    }
  });
}

}  // namespace akic
