#include "vocabulary/assignment.hpp"

#include <numeric>

#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;
using Values = Eigen::Map<const Eigen::ArrayXf>;

// out[j] = |r|^2 of pair j. The rows have `fixed_size` values, if that is not 0.
template <bool scaled, Index fixed_size>
void squared_residuals(const Vocabulary& vocabulary, const float* rows, const Pair* pairs,
                       Index count, float* out) {
  const Index size = fixed_size ? fixed_size : vocabulary.means.cols();
  const float *means = vocabulary.means.data(), *scales = vocabulary.scales.data();
  for (Index j = 0; j < count; j += kLanes) {
    Floats totals[kLanes];
#pragma GCC unroll 2
    for (int i = 0; i < kLanes; ++i) {
      const Index own = component_of(pairs[j + i]) * size;
      const float* x = rows + row_in(pairs[j + i]) * size;
      const auto residual = [&](Index d) {
        const Floats r = load(x + d) - load(means + own + d);
        return scaled ? r * load(scales + own + d) : r;
      };
      Floats total = residual(0) * residual(0);
      for (Index d = kLanes; d < size; d += kLanes) total += residual(d) * residual(d);
      totals[i] = total;
    }
    store(out + j, sums(totals));
  }
}

template <bool scaled>
auto squared_residuals_for(Index size) {
  switch (size) {
    case 32:
      return squared_residuals<scaled, 32>;
    case 48:
      return squared_residuals<scaled, 48>;
    case 64:
      return squared_residuals<scaled, 64>;
    default:
      return squared_residuals<scaled, 0>;
  }
}

// The largest value that at least n of the `count` reach. The values may be reordered.
float nth_largest(float* values, Index count, Index n) {
  if (count > 12 * kLanes) {
    // NaN would break the ordering that selection relies on.
    std::replace_if(values, values + count, [](float v) { return std::isnan(v); }, -INFINITY);
    std::nth_element(values, values + n - 1, values + count, std::greater());
    return values[n - 1];
  }
  // Among few values, counting beats selection, whose branches are all mispredicted.
  Floats limits = splat(-INFINITY);
  for (Index j = 0; j < count; j += 2 * kLanes) {
    // Whatever follows the values is reached by n of them only if it is no larger than the answer.
    const Floats mine[] = {load(values + j), load(values + j + kLanes)};
    Ints reaching[2] = {};
    for (Index other = 0; other < count; ++other) {
      for (int v = 0; v < 2; ++v) reaching[v] -= values[other] >= mine[v];
    }
    for (int v = 0; v < 2; ++v) limits = reaching[v] >= int(n) ? max(limits, mine[v]) : limits;
  }
  return largest(limits);
}

}  // namespace

void Assignment::load(In<float> rows, const Pooling& pooling) {
  const Index n = n_rows_ = rows.rows(), dimension = rows.cols();
  const Index stride = stride_ = round_up(dimension, kLanes);
  // A counting sort by cell, so that the rows which add to one sum lie together.
  const std::int32_t* cells = pooling.cells;
  const bool sorted = !cells || std::is_sorted(cells, cells + n);
  std::int32_t lowest = 0;
  if (!sorted) {
    const Eigen::Map<const Eigen::ArrayXi> all(cells, n);
    lowest = all.minCoeff();
    places_.assign(all.maxCoeff() - lowest + 1, 0);
    for (Index i = 0; i < n; ++i) ++places_[cells[i] - lowest];
    std::exclusive_scan(places_.begin(), places_.end(), places_.begin(), 0);
  }
  const Index whole = round_up(n, Shortlist::kBlock);
  const bool ready = sorted && n == whole && dimension == stride && rows.outerStride() == stride &&
                     reinterpret_cast<std::uintptr_t>(rows.data()) % kBytes == 0;
  float* x = x_.room(whole * stride);
  std::fill(x + n * stride, x + whole * stride, 0.0f);
  rows_ = ready ? rows.data() : x;
  for (Index i = 0; i < n; ++i) {
    const Index r = sorted ? i : places_[cells[i] - lowest]++;
    const float* source = row_of(rows, i);
    for (Index d = 0; !ready && d < stride; d += kLanes) {
      store(x + r * stride + d, load_within(source, d, dimension));
    }
    cells_[r] = cells ? cells[i] : 0;
    weights_[r] = pooling.weights ? pooling.weights[i] : 1;
  }
}

// Keeps the pairs for which keep(row, affinity) holds, with affinities relative to the highest.
template <class Keep>
void Assignment::keep_pairs(Keep keep) {
  Pair* pairs = pairs_.data();
  float* values = values_.data();
  const Index count = n_pairs_;
  Index kept = 0;
#pragma GCC unroll 4
  for (Index j = 0; j < count; ++j) {
    const Index r = row_in(pairs[kept] = pairs[j]);
    const float value = values[j];
    values[kept] = value - highest_[r];
    kept += keep(r, value);
  }
  n_pairs_ = kept;
}

// Turns squared residuals into affinities, and finds each row's highest.
void Assignment::find_highest(const float* biases) {
  float* values = values_.data();
  std::fill_n(highest_, n_rows_, -INFINITY);
#pragma GCC unroll 4
  for (const Pair pair : pairs()) {
    const float value = biases[component_of(pair)] - *values, known = highest_[row_in(pair)];
    *values++ = value;
    highest_[row_in(pair)] = value > known ? value : known;
  }
}

// Leaves each row wholly with the first of its best components.
void Assignment::keep_best() {
  std::fill_n(mass_, n_rows_, 1.0f);
  bool open[kTileRows];
  std::fill_n(open, n_rows_, true);
  keep_pairs([&](Index r, float value) {
    const bool chosen = open[r] & !(value < highest_[r]);
    open[r] &= !chosen;
    return chosen;
  });
  std::fill_n(values_.data(), n_pairs_, 1.0f);
}

// NaN is kept, so that it reaches the sums.
void Assignment::keep_within(float reach) {
  Pair* pairs = pairs_.data();
  float* values = values_.data();
  const Index count = n_pairs_;
#pragma GCC unroll 4
  for (Index j = 0; j < count; ++j) values[j] -= highest_[row_in(pairs[j])];
  store(values + count, splat(-INFINITY));
  Index kept = 0;
  for (Index j = 0; j < count; j += kLanes) {
    const Floats own = simd::load(values + j);
    const unsigned bits = below(own, splat(-reach)) ^ ((1u << kLanes) - 1);
    store(values + kept, chosen(own, bits)),
        store(pairs + kept, chosen(simd::load(pairs + j), bits));
    kept += std::popcount(bits);
  }
  n_pairs_ = kept;
}

void Assignment::keep_nearest(Index neighbours) {
  Index ends[kTileRows], ties[kTileRows];
  float limits[kTileRows];
  std::fill_n(ends, n_rows_, 0);
  for (const Pair pair : pairs()) ++ends[row_in(pair)];
  std::exclusive_scan(ends, ends + n_rows_, ends, Index{});
  float* by_row = by_row_.room(n_pairs_ + 2 * kLanes);
  std::fill_n(by_row + n_pairs_, 2 * kLanes, 0.0f);
  const float* values = values_.data();
  for (const Pair pair : pairs()) by_row[ends[row_in(pair)]++] = *values++;
  for (Index r = 0, begin = 0; r < n_rows_; begin = ends[r++]) {
    const Index count = ends[r] - begin;
    const float limit =
        count < neighbours ? -INFINITY : nth_largest(by_row + begin, count, neighbours);
    limits[r] = limit;
    ties[r] = neighbours - (Values(by_row + begin, count) > limit).count();
  }
  keep_pairs([&](Index r, float value) {
    const bool above = value > limits[r], tied = !above & !(value < limits[r]);
    ties[r] -= tied;
    return above | (tied & (ties[r] >= 0));
  });
}

void Assignment::find_odds(float sharpness) {
  const Pair* pairs = pairs_.data();
  float* values = values_.data();
  const Index count = n_pairs_;
  for (Index j = 0; j < count; j += kLanes) {
    store(values + j, exp(sharpness * simd::load(values + j)));
  }
  std::fill_n(mass_, n_rows_, 0.0f);
  for (Index j = 0; j < count; ++j) mass_[row_in(pairs[j])] += values[j];
}

void Assignment::assign(const Vocabulary& vocabulary) {
  const Index count = n_pairs_ = vocabulary.shortlist.find(rows_, n_rows_, scratch_, pairs_);
  const Pair* pairs = pairs_.data();
  float* values = values_.room(count + kLanes);
  const auto measure = vocabulary.scales.size() ? squared_residuals_for<true>(stride_)
                                                : squared_residuals_for<false>(stride_);
  measure(vocabulary, rows_, pairs, count, values);
  find_highest(vocabulary.biases.data());
  if (vocabulary.neighbours == 1) return keep_best();
  vocabulary.neighbours ? keep_nearest(vocabulary.neighbours) : keep_within(vocabulary.reach);
  find_odds(vocabulary.sharpness);
}

void Assignment::scores(const Vocabulary& vocabulary, float* out) const {
  Eigen::Map<Eigen::ArrayXf>(out, n_rows_) =
      vocabulary.sharpness * Values(highest_, n_rows_) + Values(mass_, n_rows_).log();
}

void Assignment::labels(std::int32_t* out) const {
  float best[kTileRows];
  std::fill_n(best, n_rows_, -1.0f);
  std::fill_n(out, n_rows_, 0);
  const float* odds = this->odds();
  for (const Pair pair : pairs()) {
    const Index r = row_in(pair);
    out[r] = *odds > best[r] ? std::int32_t(component_of(pair)) : out[r];
    best[r] = std::max(best[r], *odds++);
  }
}

}  // namespace akic
