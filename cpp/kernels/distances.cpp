#include "kernels/distances.hpp"

#include "kernels/tiles.hpp"

namespace akic {
namespace {

using namespace simd;

// The float metrics subtract large sums. A result below this share of them has lost too many
// digits, and is computed again the plain way. That also makes equal rows exactly 0 apart.
constexpr double kLeastShare = 0.02;

struct FloatMetric {
  using Input = float;
  using Word = float;
  using Lanes = Floats;
  using Total = double;
  using Result = float;
  static constexpr Index kPerWord = 1;
  using Values = Eigen::Map<const Eigen::ArrayXf>;
};

// |x - y| = 2 max(x, y) - x - y, which takes two operations a pair instead of three.
struct L1 : FloatMetric {
  static constexpr Index kWordsPerStep = 1;
  const float* origin;  // Any row of the data: taking it off keeps the sums small.

  RowSums pack(const float* row, Index first, Index count, float* out) const {
    Floats values{}, magnitudes{};
    for (Index d = 0; d < count; d += kLanes) {
      const Floats v = load_within(row + first, d, count) - load_within(origin + first, d, count);
      store(out + d, v);
      values += v, magnitudes += abs(v);
    }
    return {sum(values), sum(magnitudes)};
  }

  // Doubling here makes the addition a fused one, which runs beside the maximum on other units.
  static Floats step(Floats total, auto x, auto y) { return total + 2 * max(x(0), y(0)); }

  static float finish(double maxima, const RowSums& x, const RowSums& y) {
    const double distance = maxima - (x.values + y.values);
    return distance < kLeastShare * (x.magnitudes + y.magnitudes) ? -1 : float(distance);
  }

  static float pair(const float* x, const float* y, Index size) {
    return sum_terms(x, y, size, [](Floats a, Floats b) { return abs(a - b); });
  }
};

// (x - y)^2 / ((x + y) / 2) = 2 (x + y) - 8 / (1 / x + 1 / y). Reciprocals are packed, and four
// terms share one division. Their product must stay in float's range, so reciprocals are scaled
// to 1e-9..1e9, and values under 1e-18 of the largest count as that.
struct Chi2 : FloatMetric {
  static constexpr Index kWordsPerStep = 4;
  static constexpr float kRange = 1e9f;
  float largest;

  RowSums pack(const float* row, Index first, Index count, float* out) const {
    const Values values(row + first, count);
    Eigen::Map<Eigen::ArrayXf>(out, count) =
        (1 / kRange) / (values * (1 / largest)).max(1 / (kRange * kRange));
    std::fill(out + count, out + round_up(count, kWordsPerStep), kRange);
    return {.values = values.sum()};
  }

  static Floats step(Floats total, auto x, auto y) {
    const Floats a = x(0) + y(0), b = x(1) + y(1), c = x(2) + y(2), d = x(3) + y(3);
    const Floats ab = a * b, cd = c * d;
    return total + ((a + b) * cd + (c + d) * ab) / (ab * cd);
  }

  float finish(double harmonic, const RowSums& x, const RowSums& y) const {
    const double sums = 2 * (x.values + y.values),
                 distance = sums - 8.0 * largest / kRange * harmonic;
    return distance < kLeastShare * sums + largest / kRange ? -1 : float(distance);
  }

  static float pair(const float* x, const float* y, Index size) {
    return 2 * sum_terms(x, y, size,
                         [](Floats a, Floats b) { return (a - b) / (a + b + 1e-37f) * (a - b); });
  }
};

struct ByteL1 {
  using Input = std::uint8_t;
  using Word = std::uint64_t;
  using Lanes = Words;
  using Total = std::uint64_t;
  using Result = double;
  static constexpr Index kWordsPerStep = 1, kPerWord = 8;
  std::uint8_t flip;  // Flipping the top bit turns int8 into uint8 and keeps differences.

  RowSums pack(const Input* row, Index first, Index count, Word* out) const {
    out[(count - 1) / 8] = 0;
    std::transform(row + first, row + first + count, reinterpret_cast<Input*>(out),
                   [bit = flip](Input v) { return Input(v ^ bit); });
    return {};
  }

  static Words step(Words total, auto x, auto y) { return add_byte_differences(total, x(0), y(0)); }

  static double finish(Total total, const RowSums&, const RowSums&) {
    return double(std::int64_t(total));
  }

  double pair(const Input* x, const Input* y, Index size) const {
    const Word bits = flip * 0x0101010101010101u;
    Words sums{};
    Index d = 0;
    for (; d + kBytes <= size; d += kBytes) {
      sums = add_byte_differences(sums, load<Words>(x + d) ^ bits, load<Words>(y + d) ^ bits);
    }
    Total total = 0;
    for (; d < size; ++d) total += Total(std::abs((x[d] ^ flip) - (y[d] ^ flip)));
    for (int i = 0; i < kBytes / 8; ++i) total += sums[i];
    return double(total);
  }
};

}  // namespace

void l1_distances(In<float> x, In<float> y, Out<float> out, const Workers& workers) {
  tiled_distances(L1{{}, y.data()}, x, y, out, workers);
}

void l1_byte_distances(In<std::uint8_t> x, In<std::uint8_t> y, bool is_signed, Out<double> out,
                       const Workers& workers) {
  tiled_distances(ByteL1{std::uint8_t(is_signed ? 0x80 : 0)}, x, y, out, workers);
}

void chi2_distances(In<float> x, In<float> y, float largest, Out<float> out,
                    const Workers& workers) {
  tiled_distances(Chi2{{}, std::max(largest, 1e-30f)}, x, y, out, workers);
}

}  // namespace akic
