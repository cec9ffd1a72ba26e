#include "vocabulary/shortlist.hpp"

#include <bit>
#include <numeric>

namespace akic {
namespace {

using namespace simd;

constexpr Index kRows = RoughScores::kRows;
constexpr Index kFewComponents = 8;  // Scoring this few exactly costs less than a first pass.
// Beyond this, typical entries round to 0 or 1 and their errors are no longer independent.
constexpr Index kMostFeatures = 8192;
// A sketch needs enough components to repay its exact scores, and pays while it drops all but one
// in so many. The columns that it lumps have this share of the coefficients' squares.
constexpr Index kSketchedComponents = 256, kSparseness = 48;
constexpr float kLumpedShare = 0.07f;

// The weakest columns, if at least a third can go. The others and the lump fill whole quads.
Vector<bool> weak_columns(const Matrix<float>& coefficients) {
  const Index size = coefficients.cols();
  const Vector<float> squares =
      coefficients.cwiseAbs2().transpose() * Vector<float>::Ones(coefficients.rows());
  if (!squares.allFinite()) return {};
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index d) { return squares[d]; });
  Index count = 0;
  for (float left = kLumpedShare * squares.sum();
       count < size && (left -= squares[order[count]]) > 0;)
    ++count;
  count = size + 1 - round_up(size + 1 - count, 4);
  if (3 * (count - 1) < size) return {};
  Vector<bool> lumped = Vector<bool>::Zero(size);
  for (Index i = 0; i < count; ++i) lumped[order[i]] = true;
  return lumped;
}

// Writes the numbers of the set bits in the first `used` words of each component's.
Index list_bits(const std::uint64_t* bits, Index components, Index used, Buffer<Pair>& scratch,
                Buffer<Pair>& pairs) {
  // Where the bits fall cannot be predicted, so nothing here branches on them.
  Pair *const words = scratch.room(components * used + 1), *end = words;
  Index count = 0;
  for (Index w = 0; w < components * (kTileRows / 64); w += kTileRows / 64) {
    for (Index i = w; i < w + used; ++i) {
      *end = Pair(i);
      end += bits[i] != 0;
      count += std::popcount(bits[i]);
    }
  }
  Pair* next = pairs.room(count + Shortlist::kBlock);
  for (const Pair* word = words; word < end; ++word) {
    using Eight = Pair __attribute__((vector_size(32)));
    const std::uint64_t set = bits[*word];
    const Eight first = splat<Eight>(64 * *word);
#pragma GCC unroll 8
    for (Pair shift = 0; shift < 64; shift += 8) {
      const auto byte = std::uint8_t(set >> shift);
      store(next, load<Eight>(kSetBits[byte].data()) + (first + shift));
      next += std::popcount(byte);
    }
  }
  std::fill_n(next, Shortlist::kBlock, 0);
  return count;
}

}  // namespace

Shortlist::Shortlist(const RoughScores::Features& features, const Matrix<float>& coefficients,
                     const Vector<float>& offsets, const Wanted& wanted)
    : count_(coefficients.rows()),
      stride_(round_up(features.origin.size(), kLanes)),
      wanted_(wanted) {
  require(count_ <= (Index(1) << 32) / kTileRows, "there are too many components");
  if (count_ <= kFewComponents * wanted.best || wanted.best > RoughScores::kMostBest ||
      coefficients.cols() > kMostFeatures)
    return;
  rough_.emplace(features, coefficients, offsets, wanted.deviations);
  if (wanted.best > 1 || features.mean_squares.size() || count_ < kSketchedComponents) return;

  RoughScores::Features fewer = features;
  if ((fewer.lumped = weak_columns(coefficients)).size() == 0) return;
  std::vector<Index> kept;
  for (Index d = 0; d < coefficients.cols(); ++d) {
    if (!fewer.lumped[d]) kept.push_back(d);
  }
  Matrix<float> sketched(count_, kept.size() + 1);
  sketched.leftCols(kept.size()) = coefficients(Eigen::all, kept);
  sketched.col(kept.size()) = (coefficients.cwiseAbs2() * fewer.lumped.cast<float>()).cwiseSqrt();
  sketch_.emplace(fewer, sketched, offsets, wanted.deviations);
  origin_ = padded(features.origin.transpose(), kLanes);
  coefficients_ = padded(coefficients * features.scale.asDiagonal(), kLanes);
  offsets_ = offsets;
}

// Gives each row the exact score of the sketch's first choice.
void Shortlist::find_bars(const float* rows, RoughScores::Scratch& scratch, float* bars) const {
  Index chosen[kRows];
  sketch_->guess(rows, scratch, chosen);
  for (Index r = 0; r < kRows; ++r, rows += stride_) {
    Floats total{};
    for (Index d = 0; d < stride_; d += kLanes) {
      total += (load(rows + d) - load(&origin_(d))) * load(&coefficients_(chosen[r], d));
    }
    // The choice itself must pass, however its score is rounded.
    bars[r] =
        std::min(scratch.upper.data()[chosen[r] * kRows + r], sum(total) + offsets_[chosen[r]]);
  }
}

// Sets a bit for each pair that may be wanted.
void Shortlist::mark(const float* rows, Index count, Scratch& scratch, std::uint64_t* bits) const {
  using Mask = std::conditional_t<kRows == 32, std::uint32_t,
                                  std::conditional_t<kRows == 16, std::uint16_t, std::uint8_t>>;
  const Index components = count_;
  bool sketching = sketch_.has_value();
  for (Index first = 0; first < count; first += kRows) {
    float bars[kRows];
    sketching ? find_bars(rows + first * stride_, scratch.rough, bars)
              : rough_->bound(rows + first * stride_, wanted_.best, scratch.rough, bars);
    const Floats left = load(bars) - wanted_.gap, right = load(bars + kLanes) - wanted_.gap;
    const float* upper = scratch.rough.upper.data();
    auto* masks = reinterpret_cast<char*>(bits) + first / 8;
#pragma GCC unroll 4
    for (Index k = 0; k < components; ++k) {
      const float* own = upper + k * kRows;
      const unsigned dropped = below(load(own), left) | below(load(own + kLanes), right) << kLanes;
      store(masks + k * (kTileRows / 8), Mask(~dropped));
    }
    if (!sketching || first > 0) continue;
    // The first rows show whether the sketch pays for this tile.
    Index marked = 0;
    for (Index k = 0; k < components; ++k)
      marked += std::popcount(load<Mask>(masks + k * (kTileRows / 8)));
    sketching = marked <= kRows * (1 + components / kSparseness);
  }
}

Index Shortlist::find(const float* rows, Index count, Scratch& scratch, Buffer<Pair>& pairs) const {
  Eigen::Map<Matrix<std::uint64_t>> bits = scratch.bits.room(count_, kTileRows / 64);
  const Index used = blocks_of(count, 64);
  if (rough_) {
    mark(rows, count, scratch, bits.data());
  } else {
    bits.setConstant(~std::uint64_t{});
  }
  const std::uint64_t real = ~std::uint64_t{} >> (64 * used - count);
  for (Index k = 0; k < count_; ++k) bits(k, used - 1) &= real;
  return list_bits(bits.data(), count_, used, scratch.words, pairs);
}

}  // namespace akic
