// A sparse row times a dense matrix: the inner loop of building tables and of reading them.
#pragma once

#include "support/matrix.hpp"
#include "support/simd.hpp"

namespace akic {

struct Term {
  std::int32_t row;
  float weight;
};

inline constexpr int kTermVectors = 8;  // The most that are summed at once.

// Adds to `out` the terms' weighted rows, of which read(row, v) gives vector v.
template <int vectors, class Read>
inline void add_terms(const Term* term, const Term* end, Read read, float* out) {
  using namespace simd;
  // Narrow rows take turns among several sums, to hide the latency of the additions.
  constexpr int ways = vectors > 4 ? 1 : vectors > 2 ? 2 : 4;
  Floats totals[ways][vectors];
#pragma GCC unroll 8
  for (int i = 0; i < ways * vectors; ++i) totals[i / vectors][i % vectors] = Floats{};
  const auto add = [&](auto& own, const Term& t) {
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) own[v] += t.weight * read(t.row, v);
  };
  for (; term + ways <= end; term += ways) {
#pragma GCC unroll 4
    for (int w = 0; w < ways; ++w) add(totals[w], term[w]);
  }
  for (; ways > 1 && term < end; ++term) add(totals[0], *term);
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) {
    Floats total = load(out + v * kLanes);
#pragma GCC unroll 4
    for (int w = 0; w < ways; ++w) total += totals[w][v];
    store(out + v * kLanes, total);
  }
}

}  // namespace akic
