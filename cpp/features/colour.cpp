#include "features/colour.hpp"

#include <utility>

#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

// Powers are taken about mid-grey, which keeps two more bits when their means are subtracted.
constexpr float kCentre = 0.5f;
// What is left of that subtraction in a flat cell is rounding error, of about this size.
constexpr float kLeastVariance = 2e-7f;

// A pixel is the Quads (c, c^2) or (c, c^2, c^3, 0).
class MomentDescriber final : public CellDescriber {
 public:
  MomentDescriber(const Image& image, const bool& third, Out<float>& descriptors)
      : image_(image), third_(third), depth_(third ? 16 : 8), descriptors_(descriptors) {}

  void pixels(Index y, float* out) override {
    const float* in = image_.row(y);
    const Index width = image_.width();
    const auto fill = [&, depth = depth_](Index x, Quad value) {
      const Quad c = value - kCentre;
      store(out + x * depth, c);
      store(out + x * depth + 4, c * c);
    };
    if (image_.channels == 1) {
      for (Index x = 0; x < width; ++x) fill(x, splat<Quad>(in[x]));
    } else {
      for (Index x = 0; x + 1 < width; ++x) fill(x, load<Quad>(in + 3 * x));
      fill(width - 1, load_first<Quad>(in + 3 * (width - 1), 3));
    }
    for (Index x = 0; third_ && x < width; ++x, out += 16) {
      store(out + 8, load<Quad>(out) * load<Quad>(out + 4));
      store(out + 12, Quad{});
    }
  }

  void finish(float* cell, Index count) override {
    for (Index i = 0; i < count; ++i, cell += depth_) {
      const Quad mean = load<Quad>(cell), spread = load<Quad>(cell + 4) - mean * mean;
      const Quad variance = spread > kLeastVariance ? spread : Quad{};
      if (third_) {
        const Quad skew = load<Quad>(cell + 8) - mean * (3 * variance + mean * mean);
        for (int c = 0; c < 3; ++c) cell[6 + c] = variance[c] > 0 ? std::cbrt(skew[c]) : 0;
      }
      const Quad deviation = sqrt(variance);
      store(cell, mean + kCentre);
      std::memcpy(cell + 3, &deviation, 3 * sizeof(float));
    }
  }

  void describe(Index number, std::span<const float* const> cells) override {
    float* out = row_of(descriptors_, number);
    if (third_) {
      for (const float* cell : cells) out = std::copy_n(cell, 9, out);
      return;
    }
    // Each cell overwrites the two spare values of the one before.
    for (const float* cell : cells.first(cells.size() - 1))
      store(std::exchange(out, out + 6), load<Octet>(cell));
    std::memcpy(out, cells.back(), 6 * sizeof(float));
  }

 private:
  const Image& image_;
  const bool third_;
  const Index depth_;
  Out<float>& descriptors_;
};

}  // namespace

void colour_moments(const Image& image, const Grid& grid, int cells, Index cell_size, bool third,
                    Out<float> descriptors, const Workers& workers) {
  require(cell_size > 0, "cells must have a positive size");
  require(
      descriptors.rows() == grid.size() && descriptors.cols() == cells * cells * (third ? 9 : 6),
      "the output must have a row of moments for each grid point");
  pool_cells<MomentDescriber>(image, grid, CellWindow::boxes(cells, cell_size), third ? 16 : 8,
                              workers, third, descriptors);
}

}  // namespace akic
