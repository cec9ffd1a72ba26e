// out = sum over t of weights[t] * rows[t]: the inner loop of every separable filter.
#pragma once

#include <span>

#include "support/matrix.hpp"
#include "support/simd.hpp"

namespace akic {

template <class V, int count>
inline void weighted_sum_at(std::span<const float* const> rows, const float* weights, Index at,
                            float* out, Index ahead) {
  constexpr int width = sizeof(V) / sizeof(float);
  V totals[count] = {};
  for (const float* row : rows) {
    const float weight = *weights++;
    for (int d = 0; ahead && d < count * width; d += 16)
      __builtin_prefetch(row + ahead + at + d, 0, 2);
    for (int j = 0; j < count; ++j) totals[j] += weight * simd::load<V>(row + at + j * width);
  }
  for (int j = 0; j < count; ++j) simd::store(out + at + j * width, totals[j]);
}

// `out` must not overlap a row: the last group is moved back to end at `size`, and is done twice.
template <class V, int count>
inline bool weighted_sum_in_groups(std::span<const float* const> rows, const float* weights,
                                   Index size, float* out, Index ahead = 0) {
  constexpr Index group = count * sizeof(V) / sizeof(float);
  if (size < group) return false;
  for (Index at = 0; at < size; at += group) {
    weighted_sum_at<V, count>(rows, weights, std::min(at, size - group), out, ahead);
  }
  return true;
}

// Unless `ahead` is 0, what lies so far beyond each row is fetched into the cache.
inline void weighted_sum(std::span<const float* const> rows, const float* weights, Index size,
                         float* out, Index ahead = 0) {
  // Eight independent sums hide the latency of the additions.
  if (weighted_sum_in_groups<simd::Floats, 8>(rows, weights, size, out, ahead)) return;
  if (weighted_sum_in_groups<simd::Floats, 2>(rows, weights, size, out)) return;
  if (weighted_sum_in_groups<simd::Quad, 2>(rows, weights, size, out)) return;
  weighted_sum_in_groups<float, 1>(rows, weights, size, out);
}

}  // namespace akic
