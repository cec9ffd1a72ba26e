// Sparse assignment of rows to the components of a vocabulary, and sums over it.
//
// A Vocabulary (Codebook or Mixture) provides:
//   screen()                      its first pass
//   size(), dimension()           K and D
//   features(x, out)              the screen's features of a row
//   assign(list, values)          from squared residuals, shortens the list and weighs it
//   residual(x, k)                a function from d to one vector of the row's residual from k
// Rows x are padded with zeros to a whole number of vectors.
#pragma once

#include <array>
#include <utility>

#include "support/parallel.hpp"
#include "support/simd.hpp"
#include "vocabulary/screen.hpp"

namespace akic {

struct Assignment {
  std::span<const int> components;
  const float* weights;  // They sum to 1.
  // The least squared distance, or the log-likelihood, is score + log(mass).
  float score, mass = 1;
};

// out[j] = the squared norm of the row's residual from component list[j]. Spare entries follow.
template <class Vocabulary>
void squared_residuals(const Vocabulary& vocabulary, const float* x, std::span<const int> list,
                       float* out) {
  using namespace simd;
  const Index size = round_up(vocabulary.dimension(), kLanes), count = Index(list.size());
  for (Index j = 0; j < count; j += 4) {
    const auto from = [&](Index i) {
      return vocabulary.residual(x, list[std::min(j + i, count - 1)]);
    };
    const std::array residuals{from(0), from(1), from(2), from(3)};
    Floats totals[4] = {};
    for (Index d = 0; d < size; d += kLanes) {
      for (int i = 0; i < 4; ++i) totals[i] += residuals[i](d) * residuals[i](d);
    }
    store(out + j, sums(totals));
  }
}

// Calls visit(i, padded row, assignment) for rows [begin, end).
template <class Vocabulary, class Visit>
void for_each_assignment(const Vocabulary& vocabulary, In<float> rows, Index begin, Index end,
                         Visit visit) {
  const Index dimension = vocabulary.dimension();
  Screen::Pass pass(vocabulary.screen());
  Matrix<float> x = Matrix<float>::Zero(Screen::kRows, round_up(dimension, simd::kLanes));
  Matrix<float> weights(Screen::kRows, vocabulary.size() + simd::kLanes);
  for (Index first = begin; first < end; first += Screen::kRows) {
    const Index count = std::min(Screen::kRows, end - first);
    for (Index r = 0; r < count; ++r) {
      std::copy_n(row_of(rows, first + r), dimension, row_of(x, r));
      vocabulary.features(row_of(x, r), pass.features(r));
    }
    pass.multiply();
    // Each stage takes all the rows, so that one row's latencies hide behind the next one's work.
    std::span<int> lists[Screen::kRows];
    Assignment chosen[Screen::kRows];
    for (Index r = 0; r < count; ++r) lists[r] = pass.shortlist(r);
    for (Index r = 0; r < count; ++r)
      squared_residuals(vocabulary, row_of(x, r), lists[r], row_of(weights, r));
    for (Index r = 0; r < count; ++r) chosen[r] = vocabulary.assign(lists[r], row_of(weights, r));
    for (Index r = 0; r < count; ++r) visit(first + r, row_of(x, r), chosen[r]);
  }
}

// Replaces `count` log-weights by weights that sum to 1, and returns their former sum over the
// largest. `highest` is the largest log-weight, and a vector of spare entries follows them.
inline float softmax(float* values, Index count, float highest) {
  using namespace simd;
  Floats total{};
  for (Index j = 0; j < count; j += kLanes) {
    const Floats e = lane_numbers() < float(count - j) ? exp(load(values + j) - highest) : Floats{};
    total += e;
    store(values + j, e);
  }
  const float mass = sum(total), scale = 1 / mass;
  for (Index j = 0; j < count; j += kLanes) store(values + j, scale * load(values + j));
  return mass;
}

// Where the rows count, and how much. Empty vectors mean cell 0 and weight 1.
struct Pooling {
  InVector<std::int32_t> cells;
  InVector<float> weights;
};

// With q the row's weight times its share in component k, and r its residual from it, row
// (cell * K + k) of `sums` gets [sum q, sum q r, sum q r^2], cut after `order` powers of r. Blocks
// are summed in float and merged in double. observe(i, assignment) sees every row.
// Returns the sum of the rows' scores.
template <int order, class Vocabulary, class Observe>
double accumulate(const Vocabulary& vocabulary, In<float> rows, const Pooling& pooling,
                  Out<double> sums, const Workers& workers, Observe observe) {
  using namespace simd;
  const Index n = rows.rows(), components = vocabulary.size(), dimension = vocabulary.dimension();
  require(rows.cols() == dimension && sums.cols() == 1 + order * dimension,
          "rows and sums must have the vocabulary's dimension");
  require(sums.rows() > 0 && sums.rows() % components == 0, "sums must have K rows for each cell");
  require(pooling.weights.size() == 0 || pooling.weights.size() == n, "one weight a row is needed");
  require(
      pooling.cells.size() == 0 || (pooling.cells.size() == n && pooling.cells.minCoeff() >= 0 &&
                                    pooling.cells.maxCoeff() < sums.rows() / components),
      "each row needs one of the cells");

  struct Partial {
    Matrix<float> moments;
    Vector<double> mass;
    double score;
  };
  const Index size = round_up(dimension, kLanes);
  // Large enough that merging costs little beside summing.
  const Index block = std::clamp<Index>(std::max(4 * sums.rows(), n / 64), 2048, 16384);
  std::vector<Partial> partials(workers.threads);
  double score = 0;
  sums.setZero();

  const auto sum_block = [&](Index b, int thread) {
    Partial& partial = partials[thread];
    partial.moments.setZero(sums.rows(), order * size);
    partial.mass.setZero(sums.rows());
    double block_score = 0, block_mass = 1;
    const auto add = [&, size](Index i, const float* x, const Assignment& assignment) {
      const Index base = pooling.cells.size() ? pooling.cells[i] * components : 0;
      const float weight = pooling.weights.size() ? pooling.weights[i] : 1;
      const float* share = assignment.weights;
      for (const int k : assignment.components) {
        const float q = weight * *share++;
        partial.mass[base + k] += q;
        float* moments = row_of(partial.moments, base + k);
        const auto residual = vocabulary.residual(x, k);
#pragma GCC unroll 4
        for (Index d = 0; order > 0 && d < size; d += kLanes) {
          const Floats r = residual(d), qr = q * r;
          store(moments + d, load(moments + d) + qr);
          if constexpr (order > 1) store(moments + size + d, load(moments + size + d) + qr * r);
        }
      }
      block_score += assignment.score;
      if ((block_mass *= assignment.mass) > 1e200)
        block_score += std::log(std::exchange(block_mass, 1));
      observe(i, assignment);
    };
    for_each_assignment(vocabulary, rows, b * block, std::min(n, (b + 1) * block), add);
    partial.score = block_score + std::log(block_mass);
  };
  parallel_for(workers, blocks_of(n, block), sum_block, [&](int thread) {
    const Partial& partial = partials[thread];
    score += partial.score;
    for (Index row = 0; row < sums.rows(); ++row) {
      if (partial.mass[row] == 0) continue;
      sums(row, 0) += partial.mass[row];
      for (int p = 0; p < order; ++p) {
        sums.row(row).segment(1 + p * dimension, dimension) +=
            partial.moments.row(row).segment(p * size, dimension).template cast<double>();
      }
    }
  });
  return score;
}

}  // namespace akic
