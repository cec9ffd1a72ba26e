#include "vocabulary/screen.hpp"

#include <bit>
#include <numeric>

#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

constexpr float kNorm = 176, kDeviation = 72;
constexpr Index kShorts = kBytes / 2;
constexpr Index kPanel = 2 * kShorts;  // Components multiplied at once.
constexpr Index kGroups = 64;          // Components a bit mask covers; a multiple of kPanel.
// Scoring this few exactly costs less than screening them.
constexpr Index kFewComponents = 8;
// Beyond this, typical entries round to 0 or 1 and their errors are no longer independent.
constexpr Index kMostFeatures = 8192;
constexpr float kNever = -3e38f;

// A value that at least n of the values reach, and not many more, by bisection.
float reached_by(const Floats (&values)[kGroups / kLanes], Index n) {
  Floats highest = values[0], lowest = values[0];
  for (const Floats& v : values) highest = max(highest, v), lowest = min(lowest, v);
  float high = largest(highest), low = -largest(-lowest);
  if (n == 1) return high;
  for (int step = 0; step < 7; ++step) {
    const float middle = 0.5f * low + 0.5f * high;
    int count = 0;
    for (const Floats& v : values) count += std::popcount(at_least(v, splat(middle)));
    const float bounds[] = {low, middle,
                            high};  // Indexing avoids a branch that cannot be predicted.
    low = bounds[count >= n];
    high = bounds[1 + (count >= n)];
  }
  return low;
}

}  // namespace

Screen::Screen(const Matrix<float>& coefficients, const Vector<float>& offsets,
               const Wanted& wanted)
    : count_(coefficients.rows()),
      padded_count_(round_up(count_, kGroups)),
      n_pairs_(blocks_of(coefficients.cols(), 2)),
      wanted_(wanted),
      bypass_(count_ <= kFewComponents * wanted.best || wanted.best > kGroups ||
              coefficients.cols() > kMostFeatures),
      margin_(std::round(wanted.deviations * kDeviation)),
      dither_(round_up(n_pairs_, kLanes) + n_pairs_ + kLanes) {
  if (bypass_) return;
  // Equal entries would round alike and their errors add up. Scaling feature j by a factor of its
  // own, and the coefficients by its inverse, keeps the errors independent.
  for (Index j = 0; j < dither_.size(); ++j) dither_[j] = 0.85f + 0.3f * float(j * 79 % 128) / 128;
  steps_ = Vector<float>::Zero(padded_count_);
  offsets_ = Vector<float>::Constant(padded_count_, kNever);
  offsets_.head(count_) = offsets;
  panels_ = Vector<std::uint16_t>::Zero(padded_count_ * n_pairs_);
  starts_ = Vector<std::uint16_t>::Zero(padded_count_);

  // Feature j is paired with feature j + n_pairs, so that pairs are formed without shuffles.
  const Index size = coefficients.cols();
  Eigen::ArrayXf w = Eigen::ArrayXf::Zero(2 * n_pairs_);
  Eigen::ArrayXi q(w.size());
  for (Index k = 0; k < count_; ++k) {
    w.head(size) = coefficients.row(k).transpose().array() / dither_.head(size).array();
    // Features are offset by 128 to be unsigned, and 255 (|w_a| + |w_b|) must fit 16 bits.
    const float pair = (w.head(n_pairs_).abs() + w.tail(n_pairs_).abs()).maxCoeff();
    steps_[k] = std::max({w.matrix().norm() / kNorm, pair / 127, 1e-30f});
    q = (w / steps_[k]).rint().cast<int>();
    std::uint16_t* column = panels_.data() + k / kPanel * kPanel * n_pairs_ + k % kPanel;
    for (Index j = 0; j < n_pairs_; ++j) {
      column[j * kPanel] = std::uint16_t((q[j] & 0xff) | (q[j + n_pairs_] & 0xff) << 8);
    }
    // Sums wrap round, so the offset's share can be taken off at the start.
    starts_[k] = std::uint16_t(-128 * q.sum() - int(margin_));
  }
}

Screen::Pass::Pass(const Screen& screen)
    : screen_(screen),
      features_(Matrix<float>::Zero(kRows, round_up(screen.dither_.size(), kLanes))),
      pairs_(kRows, round_up(screen.n_pairs_, kLanes)),
      products_(kRows, screen.padded_count_),
      upper_(screen.padded_count_),
      words_(screen.padded_count_ / kGroups + 1),
      lists_(kRows, screen.padded_count_) {}

void Screen::Pass::quantise(Index r) {
  const float *f = features(r), *dither = screen_.dither_.data();
  const Index half = screen_.n_pairs_;
  const auto dithered = [&](Index j) { return load(f + j) * load(dither + j); };
  Floats squares{}, peak{};
  for (Index j = 0; j < 2 * half; j += kLanes) {
    const Floats v = dithered(j);
    squares += v * v;
    peak = max(peak, abs(v));
  }
  steps_[r] =
      std::max({std::sqrt(sum(squares)) * (1 / kNorm), largest(peak) * (1.0f / 127), 1e-30f});
  const float scale = 1 / steps_[r];
  for (Index j = 0; j < half; j += kLanes) {
    const auto byte = [&](Index at) { return UnsignedInts(round(scale * dithered(at))) + 128; };
    const UnsignedInts pair = byte(j) + (byte(j + half) << 8);
    store(row_of(pairs_, r) + j, pair | pair << 16);
  }
}

void Screen::Pass::multiply() {
  if (screen_.bypass_) return;
  for (Index r = 0; r < kRows; ++r) quantise(r);
  const Index n_pairs = screen_.n_pairs_, stride = pairs_.cols();
  const std::int32_t* pairs = pairs_.data();
  const std::uint16_t* w = screen_.panels_.data();
  for (Index k = 0; k < screen_.padded_count_; k += kPanel) {
    UnsignedShorts totals[kRows][2];
    for (auto& total : totals) {
      for (int v = 0; v < 2; ++v)
        total[v] = load<UnsignedShorts>(&screen_.starts_[k + v * kShorts]);
    }
#pragma GCC unroll 2
    for (Index j = 0; j < n_pairs; ++j, w += kPanel) {
      for (Index r = 0; r < kRows; ++r) {
        const auto f = UnsignedShorts(splat<Ints>(pairs[r * stride + j]));
        for (int v = 0; v < 2; ++v) {
          totals[r][v] += byte_products(f, load<UnsignedShorts>(w + v * kShorts));
        }
      }
    }
    for (Index r = 0; r < kRows; ++r) {
      for (int v = 0; v < 2; ++v) store(&products_(r, k + v * kShorts), totals[r][v]);
    }
  }
}

std::span<int> Screen::Pass::shortlist(Index r) {
  const Screen& s = screen_;
  std::size_t count = 0;
  int* list = row_of(lists_, r);
  if (!s.bypass_) {
    const Index size = s.padded_count_;
    const std::int16_t* products = row_of(products_, r);
    const float *steps = s.steps_.data(), *offsets = s.offsets_.data();
    const float step = steps_[r], width = 2 * s.margin_;
    float* upper = upper_.data();

    // The best lower bound in each of 64 groups; so many different components reach these.
    Floats sure[kGroups / kLanes];
    for (Floats& group : sure) group = splat(kNever);
    for (Index first = 0; first < size; first += kGroups) {
#pragma GCC unroll 16
      for (Index g = 0; g < kGroups / kLanes; ++g) {
        const Index k = first + g * kLanes;
        const Floats unit = step * load(steps + k);
        const Floats lower = unit * widen(products + k) + load(offsets + k);
        sure[g] = max(sure[g], lower);
        store(upper + k, lower + width * unit);
      }
    }
    const float reached = reached_by(sure, s.wanted_.best);
    const Floats bar = splat(std::max(reached - s.wanted_.gap, kNever / 2));
    // Where the bits fall cannot be predicted, so they are gathered without branching on them.
    Word* words = words_.data();
    for (Index first = 0; first < size; first += kGroups) {
      std::uint64_t bits = 0;
#pragma GCC unroll 16
      for (Index k = 0; k < kGroups; k += kLanes) {
        bits |= std::uint64_t(at_least(load(upper + first + k), bar)) << k;
      }
      *words = {bits, int(first)};
      words += bits != 0;
      count += std::size_t(std::popcount(bits));
    }
    words = words_.data();
    std::uint64_t bits = words->bits;
    for (std::size_t i = 0; i < count; ++i) {
      list[i] = words->first + std::countr_zero(bits);
      bits &= bits - 1;
      const std::uint64_t done = bits == 0;
      bits |= words[1].bits & -done;
      words += done;
    }
  }
  // An overflow in the features also ends here, or lets padding through.
  if (count < std::size_t(s.wanted_.best) || list[count - 1] >= s.count_) {
    count = std::size_t(s.count_);
    std::iota(list, list + s.count_, 0);
  }
  return {list, count};
}

}  // namespace akic
