#include "plan/window_sums.hpp"

#include <numeric>

#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

constexpr Index kAhead = 8;  // Shares, whose descriptors are fetched.

}  // namespace

void WindowSums::reset(const Vocabulary& vocabulary, Index cells, int order,
                       std::span<const std::pair<Holders, Holders>> holders) {
  vocabulary_ = &vocabulary, holders_ = holders, cells_ = cells, order_ = order;
  size_ = vocabulary.means.cols(), added_ = 0;
  window_rows_ = window_columns_ = tallest_ = widest_ = 0;
  for (const auto& [down, across] : holders) {
    window_rows_ = std::max<Index>(window_rows_, down.end);
    window_columns_ = std::max<Index>(window_columns_, across.end);
    tallest_ = std::max<Index>(tallest_, down.end - down.first);
    widest_ = std::max<Index>(widest_, across.end - across.first);
  }
  require(vocabulary.size() * window_rows_ * tallest_ <= INT32_MAX, "there are too many words");
  rows_.room(std::ssize(holders) * size_);
  shares_.clear(), keys_.clear(), parts_.resize(widest_ * widest_ + 1);
  masses_.setZero(window_columns_ * widest_ * cells);
  powers_.setZero(masses_.size() * order * size_);
}

void WindowSums::add(const Assignment& assignment, const std::int32_t* cells) {
  std::copy_n(assignment.row(0), assignment.rows() * size_, rows_.data() + added_ * size_);
  Share own[kTileRows];
  std::int32_t keys[kTileRows];  // But for the word, or -1 where no window holds the descriptor.
  for (Index r = 0; r < assignment.rows(); ++r, ++added_) {
    const auto [down, across] = holders_[added_];
    const Index run = across.first * widest_ + across.end - across.first - 1;
    own[r] = {std::uint32_t(added_), std::uint32_t(run * cells_ + cells[r]),
              assignment.weight(r) / assignment.mass(r)};
    const Index key = down.first * tallest_ + down.end - down.first - 1;
    keys[r] = down.end && across.end ? std::int32_t(key) : -1;
  }
  std::size_t count = shares_.size();
  shares_.resize(count + assignment.pairs().size()), keys_.resize(shares_.size());
  const float* odds = assignment.odds();
  const Index of_word = window_rows_ * tallest_;
  for (const Pair pair : assignment.pairs()) {
    const Share& share = own[row_in(pair)];
    shares_[count] = {share.row, share.bucket, share.weight * *odds++};
    keys_[count] = std::uint32_t(component_of(pair) * of_word + keys[row_in(pair)]);
    count += keys[row_in(pair)] >= 0;
  }
  shares_.resize(count), keys_.resize(count);
}

void WindowSums::sort() {
  firsts_.assign(vocabulary_->size() * window_rows_ * tallest_ + 2, 0);
  for (const std::uint32_t key : keys_) ++firsts_[key + 2];
  std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
  sorted_.resize(shares_.size() + kAhead);
  for (std::size_t i = 0; i < shares_.size(); ++i) sorted_[firsts_[keys_[i] + 1]++] = shares_[i];
  std::fill(sorted_.end() - kAhead, sorted_.end(), Share{});
}

// Adds so many vectors of each power, from entry d on.
template <int order, int vectors>
void WindowSums::add_to_buckets(std::span<const Share> shares, Index word, Index d) {
  const Index size = size_;
  Floats means[vectors], scales[vectors];
  for (int v = 0; v < vectors; ++v) {
    const Index at = word * size + d + v * kLanes;
    means[v] = load(vocabulary_->means.data() + at);
    scales[v] = vocabulary_->scales.size() ? load(vocabulary_->scales.data() + at) : splat(1.0f);
  }
  const float* const rows = rows_.data() + d;
  float* const powers = powers_.data() + d;
  for (const Share& share : shares) {
    const float *x = rows + share.row * size, *next = rows + (&share)[kAhead].row * size;
    float* target = powers + share.bucket * order * size;
    const float q = share.weight;
#pragma GCC unroll 4
    for (Index v = 0, at = 0; v < vectors; ++v, at += kLanes) {
      __builtin_prefetch(next + at);
      const Floats r = (load(x + at) - means[v]) * scales[v], first = q * r;
      store(target + at, load(target + at) + first);
      if constexpr (order > 1) store(target + size + at, load(target + size + at) + first * r);
    }
  }
}

void WindowSums::empty_buckets(Index word, std::vector<Moments>& windows) {
  const Index length = order_ * size_, cells = cells_, widest = widest_;
  float *const masses = masses_.data(), *const powers = powers_.data();
  const float** const parts = parts_.data();
  for (Index cell = 0; cell < cells; ++cell) {
    for (Index w = 0; w < window_columns_; ++w) {
      Index count = 0;
      float mass = 0;
      for (Index before = 0; before < std::min(widest, w + 1); ++before) {
        for (Index run = before; run < widest; ++run) {
          const Index bucket = ((w - before) * widest + run) * cells + cell;
          parts[count] = powers + bucket * length;
          count += masses[bucket] != 0, mass += masses[bucket];
        }
      }
      if (count == 0) continue;
      float* const target = windows[w].fill(cell * vocabulary_->size() + word, mass);
      in_groups<8>(length / kLanes, [&]<int n>(Index first) {
        Floats totals[n] = {};
        for (const float* part : std::span(parts, count)) {
#pragma GCC unroll 8
          for (int v = 0; v < n; ++v) totals[v] += load(part + (first + v) * kLanes);
        }
#pragma GCC unroll 8
        for (int v = 0; v < n; ++v) store(target + (first + v) * kLanes, totals[v]);
      });
    }
  }
  for (Index bucket = 0; bucket < masses_.size(); ++bucket) {
    if (std::exchange(masses[bucket], 0.0f) != 0)
      std::fill_n(powers + bucket * length, length, 0.0f);
  }
}

void WindowSums::sum(Index window_row, std::vector<Moments>& windows) {
  const Index words = vocabulary_->size();
  for (Moments& moments : windows) moments.reset(cells_ * words, vocabulary_->dimension, order_);
  for (Index k = 0; k < words; ++k) {
    for (Index above = 0; above < std::min(tallest_, window_row + 1); ++above) {
      const std::uint32_t* firsts = &firsts_[(k * window_rows_ + window_row - above) * tallest_];
      const std::span<const Share> held(&sorted_[firsts[above]], &sorted_[firsts[tallest_]]);
      for (const Share& share : held) masses_[share.bucket] += share.weight;
      in_groups<4>(order_ ? size_ / kLanes : 0, [&]<int n>(Index v) {
        if (order_ == 1) add_to_buckets<1, n>(held, k, v * kLanes);
        if (order_ == 2) add_to_buckets<2, n>(held, k, v * kLanes);
      });
    }
    empty_buckets(k, windows);
  }
}

}  // namespace akic
