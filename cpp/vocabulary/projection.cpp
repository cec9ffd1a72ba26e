#include "vocabulary/projection.hpp"

#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

constexpr Index kRows = 4, kPanel = 2 * kLanes;
constexpr float kNorm = 32000;

// Rounds 2 * half values, pairs value j with value j + half, and returns the size of a unit.
float quantise(const float* values, Index half, std::int32_t* pairs) {
  Floats low{}, high{};
  for (Index j = 0; j < half; j += kLanes) {
    low += load(values + j) * load(values + j);
    high += load(values + half + j) * load(values + half + j);
  }
  const float unit = std::max(std::sqrt(sum(low + high)) * (1 / kNorm), 1e-22f), scale = 1 / unit;
  for (Index j = 0; j < half; j += kLanes) {
    store(pairs + j, (round(scale * load(values + j)) & 0xffff) |
                         round(scale * load(values + half + j)) << 16);
  }
  return unit;
}

void multiply_tile(const std::int32_t* pairs, const std::int32_t* panel, Index half,
                   Ints (&out)[kRows][2]) {
  Ints totals[kRows][2] = {};
#pragma GCC unroll 2
  for (Index j = 0; j < half; ++j, panel += kPanel) {
    for (Index r = 0; r < kRows; ++r) {
      const Ints pair = splat<Ints>(pairs[r * half + j]);
      for (int v = 0; v < 2; ++v)
        totals[r][v] += short_products(pair, load<Ints>(panel + v * kLanes));
    }
  }
  for (Index r = 0; r < kRows; ++r) out[r][0] = totals[r][0], out[r][1] = totals[r][1];
}

}  // namespace

void project(In<float> rows, In<float> basis, In<float> tags, Out<float> out) {
  const Index n = rows.rows(), depth = basis.rows(), width = basis.cols();
  require(rows.cols() == depth && out.rows() == n && out.cols() == width && tags.cols() == n &&
              tags.rows() <= width,
          "rows, basis, tags and output must fit together");
  const Index half = round_up(blocks_of(depth, 2), kLanes), wide = round_up(width, kPanel);
  Vector<float> values = Vector<float>::Zero(2 * half), column_units = Vector<float>::Zero(wide);
  Matrix<std::int32_t> pairs(kRows, half),
      panels = Matrix<std::int32_t>::Zero(wide / kPanel * half, kPanel);
  for (Index c = 0; c < width; ++c) {
    values.head(depth) = basis.col(c);
    column_units[c] = quantise(values.data(), half, pairs.data());
    panels.col(c % kPanel).segment(c / kPanel * half, half) = pairs.row(0);
  }

  if (n == 0) return;
  // Rows are rounded about the first, so that a large offset does not take all the bits.
  const Matrix<float> offsets = padded(rows.row(0).eval().lazyProduct(basis), kPanel);
  Matrix<float> tile(kRows, wide);
  for (Index first = 0; first < n; first += kRows) {
    float units[kRows];
    for (Index r = 0; r < kRows; ++r) {
      values.head(depth) = rows.row(std::min(first + r, n - 1)) - rows.row(0);
      units[r] = quantise(values.data(), half, row_of(pairs, r));
    }
    for (Index c = 0; c < width; c += kPanel) {
      Ints totals[kRows][2];
      multiply_tile(pairs.data(), panels.data() + c * half, half, totals);
      for (Index r = 0; r < kRows; ++r) {
        for (Index v = 0, at = c; v < 2; ++v, at += kLanes) {
          store(&tile(r, at), to_floats(totals[r][v]) * load(&column_units[at]) * units[r] +
                                  load(&offsets(0, at)));
        }
      }
    }
    for (Index i = first; i < std::min(n, first + kRows); ++i) {
      std::copy_n(row_of(tile, i - first), width, row_of(out, i));
      for (Index t = 0; t < tags.rows(); ++t) out(i, width - tags.rows() + t) = tags(t, i);
    }
  }
}

}  // namespace akic
