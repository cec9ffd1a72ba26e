#include "vocabulary/rough_scores.hpp"

#include "support/simd_integers.hpp"

namespace akic {
namespace {

using namespace simd;

// By Cauchy-Schwarz, a product of two vectors of this norm fits the 16 bits that AVX2 sums in.
// Other levels could round more finely, but would then drop other components and give other
// vectors.
constexpr float kNorm = 176, kDeviation = 72;
constexpr Index kPanel = kRegisters / 4;  // The components of a register tile.
constexpr float kNever = -3e38f;

// Byte b of a quad holds a feature from this quarter of them. Two neighbouring bytes are thus half
// the features apart, and after PCA are never both large. Squares fill the last two quarters.
constexpr Index kQuarters[] = {0, 2, 1, 3};

// In each lane, a value that at least n of the groups reach, and not many more, by bisection.
Floats reached_by(const Floats (*groups)[RoughScores::kVectors], Index count, Index v, Index n) {
  Floats high = groups[0][v], low = high;
  for (Index g = 1; g < count; ++g) high = max(high, groups[g][v]), low = min(low, groups[g][v]);
  if (n == 1) return high;
  for (int step = 0; step < 7; ++step) {
    const Floats middle = 0.5f * low + 0.5f * high;
    Ints reaching{};
    for (Index g = 0; g < count; ++g) reaching -= groups[g][v] >= middle;
    low = reaching >= int(n) ? middle : low;
    high = reaching >= int(n) ? high : middle;
  }
  return low;
}

}  // namespace

RoughScores::RoughScores(const Features& features, const Matrix<float>& coefficients,
                         const Vector<float>& offsets, float deviations)
    : count_(coefficients.rows()),
      dimension_(features.origin.size()),
      n_quads_(blocks_of(coefficients.cols(), 4)),
      features_(features),
      margin_(std::round(deviations * kDeviation)) {
  const Index n_features = coefficients.cols(), linear = std::min(n_features, dimension_);
  // Equal entries would round alike and their errors add up. Scaling feature j by a factor of its
  // own, and the coefficients by its inverse, keeps the errors independent.
  dither_.resize(n_features);
  for (Index j = 0; j < n_features; ++j) dither_[j] = 0.85f + 0.3f * float(j * 79 % 128) / 128;
  const Index padded_count = round_up(count_, kPanel), half = 2 * n_quads_;
  steps_.setZero(padded_count);
  offsets_.setConstant(padded_count, kNever);
  offsets_.head(count_) = offsets;
  panels_.setZero(padded_count * n_quads_);
  starts_.setZero(padded_count);

  Eigen::ArrayXf w = Eigen::ArrayXf::Zero(2 * half);
  Eigen::ArrayXi q(w.size());
  for (Index k = 0; k < count_; ++k) {
    const auto dithered = coefficients.row(k).transpose().array() / dither_.array();
    w.head(linear) = dithered.head(linear);
    if (n_features > dimension_) w.segment(half, dimension_) = dithered.tail(dimension_);
    // Two products with features of up to 255 must fit 16 bits as well.
    const float peak = (w.head(half).abs() + w.tail(half).abs()).maxCoeff();
    steps_[k] = std::max({w.matrix().norm() / kNorm, peak / 127, 1e-30f});
    q = (w / steps_[k]).rint().cast<int>();
    std::int32_t* column = panels_.data() + k / kPanel * kPanel * n_quads_ + k % kPanel;
    int halves[2] = {};
    for (Index j = 0; j < n_quads_; ++j) {
      for (int b = 0; b < 4; ++b) {
        const int value = q[kQuarters[b] * n_quads_ + j];
        column[j * kPanel] |= (value & 0xff) << 8 * b;
        halves[b / 2] += value;
      }
    }
    // Sums start without the share of the features' offset, and without the margin.
    const int low = -kByteOffset * halves[0] - int(margin_), high = -kByteOffset * halves[1];
    starts_[k] = kNarrowByteSums ? (low & 0xffff) | high << 16 : low + high;
  }
}

// Rounds the features of a vector of rows. A unit is NaN where they are not finite.
void RoughScores::quantise(const float* rows, float* features, std::int32_t* quads,
                           float* units) const {
  const Index dimension = dimension_, stride = round_up(dimension, kLanes), n_quads = n_quads_;
  for (Index d = 0; d < stride; d += kLanes) {
    Floats block[kLanes];
    for (int r = 0; r < kLanes; ++r) block[r] = load(rows + r * stride + d);
    transpose(block);
    for (int i = 0; i < kLanes; ++i) store(features + (d + i) * kLanes, block[i]);
  }

  const float *origin = features_.origin.data(), *scale = features_.scale.data();
  const float *mean_squares = features_.mean_squares.data(), *dither = dither_.data();
  const bool quadratic = features_.mean_squares.size();
  const bool* lumped = features_.lumped.size() ? features_.lumped.data() : nullptr;
  Floats squares[2] = {}, peaks[2] = {};
  const auto keep = [&](int kind, Index d, Floats feature) {
    feature *= dither[kind * dimension + d];
    store(features + (kind * 2 * n_quads + d) * kLanes, feature);
    squares[kind] += feature * feature;
    peaks[kind] = max(peaks[kind], abs(feature));
  };
  Index filled = 0;
  Floats rest{};
  for (Index d = 0; d < dimension; ++d) {
    const Floats u = (load(features + d * kLanes) - origin[d]) * scale[d];
    if (lumped && lumped[d]) {
      rest += u * u;
      continue;
    }
    keep(0, filled++, u);
    if (quadratic) keep(1, d, 0.5f * (u * u - mean_squares[d]));
  }
  if (lumped) keep(0, filled++, sqrt(rest));
  for (Index j = filled; j < (quadratic ? 2 : 4) * n_quads; ++j) {
    store(features + j * kLanes, Floats{});
    if (quadratic) store(features + (2 * n_quads + j) * kLanes, Floats{});
  }

  const Floats norm = sqrt(squares[0] + squares[1]), peak = max(peaks[0], peaks[1]);
  const Floats unit = max(max(norm * (1 / kNorm), peak * (1.0f / 127)), splat(1e-30f)) + 0 * norm;
  store(units, unit);
  const Floats inverse = 1 / unit;
  for (Index j = 0; j < n_quads; ++j) {
    // As in `round`, with all four offsets added at once.
    auto quad = splat<UnsignedInts>(0x80808080 - 0x4b400000u * 0x01010101u);
    for (int b = 0; b < 4; ++b) {
      const Floats feature = load(features + (kQuarters[b] * n_quads + j) * kLanes);
      quad += UnsignedInts(inverse * feature + kRounding) << 8 * b;
    }
    store(quads + j * kRows, kByteOffset ? quad : quad ^ 0x80808080);
  }
}

// Calls use(k, units, totals) for each panel of components, from k on. A total, times the row's
// unit and the component's step, is the lower bound of the product.
template <class Use>
[[gnu::always_inline]] inline void RoughScores::multiply(const float* rows, Scratch& scratch,
                                                         Use use) const {
  const Index stride = round_up(dimension_, kLanes), n_quads = n_quads_, count = count_;
  float* features = scratch.features.room(std::max(stride, 4 * n_quads) * kLanes);
  std::int32_t* quads = scratch.quads.room(n_quads * kRows);
  float units[kRows];
  for (Index r = 0; r < kRows; r += kLanes)
    quantise(rows + r * stride, features, quads + r, units + r);
  const std::int32_t *w = panels_.data(), *starts = starts_.data(), *end = quads + n_quads * kRows;
  for (Index k = 0; k < count; k += kPanel) {
    ByteSums totals[kPanel][kVectors];
#pragma GCC unroll 8
    for (Index c = 0; c < kPanel; ++c)
      totals[c][0] = totals[c][1] = ByteSums(splat<Ints>(starts[k + c]));
    const std::int32_t* next = quads;
    do {
#pragma GCC unroll 8
      for (Index c = 0; c < kPanel; ++c) {
        for (Index v = 0; v < kVectors; ++v) {
          totals[c][v] =
              add_byte_products(totals[c][v], load<Ints>(next + v * kLanes), splat<Ints>(w[c]));
        }
      }
      w += kPanel;
    } while ((next += kRows) < end);
    use(k, units, totals);
  }
}

void RoughScores::bound(const float* rows, Index best, Scratch& scratch, float* bars) const {
  // To be sure of n scores, take the best of n different groups.
  const Index n_groups = best == 1 ? 1 : std::min(kMostBest, count_ / kPanel * kPanel);
  Floats sure[kMostBest][kVectors];
  std::fill_n(sure[0], n_groups * kVectors, splat(kNever));
  const float *steps = steps_.data(), *offsets = offsets_.data(), width = 2 * margin_;
  float* upper = scratch.upper.room(offsets_.size() * kRows);
  const auto in_groups = [&]<bool one>() {
    Index group = 0;
    multiply(rows, scratch, [&](Index k, const float* units, const auto& totals) {
#pragma GCC unroll 2
      for (Index v = 0; v < kVectors; ++v) {
        const Floats own = load(units + v * kLanes);
        Floats highest = splat(kNever);
#pragma GCC unroll 8
        for (Index c = 0; c < kPanel; ++c) {
          const Floats unit = own * steps[k + c];
          const Floats lower = unit * to_floats(byte_total(totals[c][v])) + offsets[k + c];
          Floats& known = one ? highest : sure[group + c][v];
          known = one && c == 0 ? lower : max(known, lower);
          store(upper + (k + c) * kRows + v * kLanes, lower + width * unit);
        }
        if (one) sure[0][v] = max(sure[0][v], highest);
      }
      group = group + kPanel < n_groups ? group + kPanel : 0;
    });
  };
  best == 1 ? in_groups.operator()<true>() : in_groups.operator()<false>();
  for (Index v = 0; v < kVectors; ++v)
    store(bars + v * kLanes, reached_by(sure, n_groups, v, best));
}

void RoughScores::guess(const float* rows, Scratch& scratch, Index* components) const {
  const float *steps = steps_.data(), *offsets = offsets_.data(), width = 2 * margin_;
  float* upper = scratch.upper.room(offsets_.size() * kRows);
  Floats peaks[kVectors] = {splat(kNever), splat(kNever)};
  Ints panels[kVectors] = {};
  multiply(rows, scratch, [&](Index k, const float* units, const auto& totals) {
#pragma GCC unroll 2
    for (Index v = 0; v < kVectors; ++v) {
      const Floats own = load(units + v * kLanes);
      Floats highest;
#pragma GCC unroll 8
      for (Index c = 0; c < kPanel; ++c) {
        const Floats bound =
            own * steps[k + c] * (to_floats(byte_total(totals[c][v])) + width) + offsets[k + c];
        highest = c == 0 ? bound : max(highest, bound);
        store(upper + (k + c) * kRows + v * kLanes, bound);
      }
      panels[v] = highest > peaks[v] ? splat<Ints>(int(k)) : panels[v];
      peaks[v] = max(highest, peaks[v]);
    }
  });
  for (Index r = 0; r < kRows; ++r) {
    const Index first = panels[r / kLanes][r % kLanes];
    const float peak = peaks[r / kLanes][r % kLanes];
    Index k = first;
    for (Index c = first + 1; c < first + kPanel; ++c) k = upper[c * kRows + r] < peak ? k : c;
    components[r] = std::min(k, count_ - 1);
  }
}

}  // namespace akic
