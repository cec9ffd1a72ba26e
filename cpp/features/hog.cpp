#include "features/hog.hpp"

#include "features/gradient.hpp"

namespace akic {
namespace {

using namespace simd;

constexpr float kLeastNorm = 1e-7f;  // Below this, a block holds only rounding error.

class HogDescriber final : public CellDescriber {
 public:
  HogDescriber(const Image& image, const HogOptions& options, Out<float>& descriptors)
      : gradient_(image),
        options_(options),
        depth_(round_up(options.bins, 8)),
        block_(descriptors.cols() + depth_),
        descriptors_(descriptors) {}

  void pixels(Index y, float* out) override {
    gradient_.compute(y);
    gradient_.spread(options_.bins, options_.is_signed ? 1 : 0.5f, depth_, out);
  }

  void describe(Index number, std::span<const float* const> cells) override {
    const auto sum_of_squares = [&](auto transform) {
      Octet total{};
      float* target = block_.data();
      for (const float* cell : cells) {
        for (Index d = 0; d < depth_; d += 8) {
          const Octet v = transform(load<Octet>(cell + d));
          total += v * v;
          store(target + d, v);  // The next cell overwrites the padding.
        }
        target += options_.bins;
      }
      return sum(total);
    };
    const float norm = std::sqrt(sum_of_squares([](Octet v) { return v; }));
    const Octet limit = splat<Octet>(0.2f * norm);
    const float clipped = std::sqrt(sum_of_squares([&](Octet v) { return min(v, limit); }));
    descriptors_.row(number) =
        (norm < kLeastNorm ? 0 : 1 / clipped) * block_.head(descriptors_.cols());
  }

 private:
  GradientRow gradient_;
  const HogOptions options_;
  const Index depth_;
  Vector<float> block_;
  Out<float>& descriptors_;
};

}  // namespace

void hog(const Image& image, const Grid& grid, const HogOptions& options, Out<float> descriptors,
         const Workers& workers) {
  require(options.cells > 0 && options.cell_size > 0 && options.bins > 1,
          "HOG needs cells of a positive size and at least two bins");
  require(descriptors.rows() == grid.size() &&
              descriptors.cols() == options.cells * options.cells * options.bins,
          "the output must have a row of histograms for each grid point");
  const Index size = options.cell_size, block = options.cells * size;
  const Eigen::ArrayXf offsets = Eigen::ArrayXf::LinSpaced(block, 1.0f - block, block - 1.0f);
  const Vector<float> gaussian = ((offsets / float(block)).square() / -2).exp() / float(size);
  const CellWindow window{options.cells, size, 0,
                          Eigen::Map<const Matrix<float>>(gaussian.data(), options.cells, size)};
  pool_cells<HogDescriber>(image, grid, window, round_up(options.bins, 8), workers, options,
                           descriptors);
}

}  // namespace akic
