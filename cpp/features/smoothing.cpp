#include "features/smoothing.hpp"

#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

// Filters the vectors at rows[i] + x down the rows, and writes the kLanes results transposed. The
// kernel starts at its middle. A `fixed_radius` other than 0 lets shared loads stay in registers.
template <int fixed_radius>
void filter(const float* const* rows, Index x, const float* kernel, Index radius, float* out,
            Index stride) {
  constexpr int kOutputs = std::min(kRegisters / 4, kLanes);
  if (fixed_radius) radius = fixed_radius;
  Floats block[kLanes];
#pragma GCC unroll 1
  for (int first = 0; first < kLanes; first += kOutputs) {
    const auto at = [=](Index i) { return load(rows[radius + first + i] + x); };
    Floats totals[kOutputs];
#pragma GCC unroll 8
    for (int i = 0; i < kOutputs; ++i) totals[i] = kernel[0] * at(i);
#pragma GCC unroll 16
    for (int t = 1; t <= fixed_radius; ++t) {
#pragma GCC unroll 8
      for (int i = 0; i < kOutputs; ++i) totals[i] += kernel[t] * (at(i - t) + at(i + t));
    }
    for (Index t = 1; !fixed_radius && t <= radius; ++t) {
      for (int i = 0; i < kOutputs; ++i) totals[i] += kernel[t] * (at(i - t) + at(i + t));
    }
#pragma GCC unroll 8
    for (int i = 0; i < kOutputs; ++i) block[first + i] = totals[i];
  }
  transpose(block);
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) store(out + i * stride, block[i]);
}

constexpr auto kFilters = []<int... radius>(std::integer_sequence<int, radius...>) {
  return std::array{filter<radius>...};
}(std::make_integer_sequence<int, 12>());

// Smooths a band of kLanes rows. Between the two passes it is transposed, so that the second too
// reads whole, aligned vectors, each of which serves several outputs.
class Band {
 public:
  Band(In<float> plane, const float* kernel, Index radius)
      : plane_(plane),
        kernel_(kernel),
        radius_(radius),
        filter_(kFilters[radius < std::ssize(kFilters) ? radius : 0]),
        columns_(round_up(plane.cols(), kLanes) + 2 * radius, kLanes),
        spare_(kLanes + 2 * radius, kLanes),
        rows_(spare_.rows()) {
    for (Index i = 0; i < spare_.rows(); ++i) {
      spare_rows_.push_back(row_of(spare_, i));
      first_columns_.push_back(row_of(columns_, i));
    }
  }

  void down(Index top) {
    const Index width = plane_.cols(), count = spare_.rows();
    const float** rows = rows_.data();
    for (Index i = 0; i < count; ++i) {
      rows[i] = row_of(plane_, std::clamp<Index>(top + i - radius_, 0, plane_.rows() - 1));
    }
    // So many rows at once are more than the processor's own prefetching follows.
    const float* upcoming = rows[count - 1] + plane_.outerStride();
    Index x = 0;
    for (; x + kLanes <= width; x += kLanes) {
      fetch(upcoming + x * kLanes);
      filter_(rows, x, kernel_, radius_, row_of(columns_, radius_ + x), kLanes);
    }
    if (x < width) {
      for (Index i = 0; i < count; ++i)
        store(row_of(spare_, i), load_first(rows[i] + x, width - x));
      filter_(spare_rows_.data(), 0, kernel_, radius_, row_of(columns_, radius_ + x), kLanes);
    }
    const Floats first = load(row_of(columns_, radius_));
    const Floats last = load(row_of(columns_, radius_ + width - 1));
    for (x = 0; x < radius_; ++x) store(row_of(columns_, x), first);
    for (x = radius_ + width; x < columns_.rows(); ++x) store(row_of(columns_, x), last);
  }

  void across(float* out, Index stride, Index count) {
    const Index width = plane_.cols();
    for (Index x = 0; x < width; x += kLanes) {
      fetch(out + kLanes * stride + x * kLanes);
      const bool whole = count == kLanes && x + kLanes <= width;
      filter_(first_columns_.data(), x * kLanes, kernel_, radius_, whole ? out + x : spare_.data(),
              whole ? stride : kLanes);
      for (Index i = 0; !whole && i < count; ++i)
        store_within(out + i * stride, x, width, load(row_of(spare_, i)));
    }
  }

 private:
  // One block's share of the next band.
  static void fetch(const float* values) {
    for (int d = 0; d < kLanes * kLanes; d += 16) __builtin_prefetch(values + d, 0, 2);
  }

  const In<float> plane_;
  const float* kernel_;
  const Index radius_;
  const decltype(kFilters)::value_type filter_;
  Matrix<float> columns_, spare_;
  std::vector<const float*> rows_, spare_rows_, first_columns_;
};

}  // namespace

void smooth(In<float> plane, float sigma, Out<float> out, const Workers& workers) {
  require(sigma > 0 && plane.size() > 0, "smoothing needs a positive sigma and an image");
  require(out.rows() == plane.rows() && out.cols() == plane.cols(),
          "the output must have the size of the image");
  const Index radius = std::max<Index>(1, std::lround(3.5f * sigma)), taps = 2 * radius + 1;
  const Eigen::ArrayXf offsets = Eigen::ArrayXf::LinSpaced(taps, -float(radius), float(radius));
  Vector<float> kernel = (offsets.square() / (-2 * sigma * sigma)).exp();
  kernel /= kernel.sum();

  const Index rows = round_up(blocks_of(65536, plane.cols()), kLanes);
  parallel_blocks(workers, plane.rows(), rows, [&](Index begin, Index end) {
    Band band(plane, kernel.data() + radius, radius);
    for (Index top = begin; top < end; top += kLanes) {
      band.down(top);
      band.across(row_of(out, top), out.outerStride(), std::min<Index>(kLanes, end - top));
    }
  });
}

}  // namespace akic
