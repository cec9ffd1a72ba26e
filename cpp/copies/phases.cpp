#include "copies/phases.hpp"

namespace akic {
namespace {

constexpr int kSide = kThumbnailSide, kHalf = kSide / 2;

// Cosines of 0 cycles and up, and then sines.
Separable<kSide> waves() {
  return {Thumbnail::NullaryExpr([](Index i, Index x) {
    const double angle = 2 * std::numbers::pi * double(i % kHalf * x) / kSide;
    return float(i < kHalf ? std::cos(angle) : std::sin(angle));
  })};
}

}  // namespace

Thumbnail posed(const std::uint8_t* pixels, int pose) {
  Thumbnail picture;
  std::copy_n(pixels, picture.size(), picture.data());
  if (pose & 4) picture.transposeInPlace();
  if (pose & 2) picture.colwise().reverseInPlace();
  if (pose & 1) picture.rowwise().reverseInPlace();
  return picture;
}

Phases::Phases(int least, int most) {
  require(least >= 0 && 2 * least * least <= most * most && most < kHalf,
          "the band must hold frequencies of a thumbnail");
  for (int row = 0; row < kSide; ++row) {
    const int down = row < kHalf ? row : row - kSide;
    for (int across = least; down * down + across * across <= most * most; ++across) {
      if (std::abs(down) >= least) frequencies_.emplace_back(down, across);
    }
  }
}

Vector<float> Phases::operator()(const Thumbnail& picture, const Thumbnail& window) const {
  static const Detail<kSide> detail(1.5, 3);
  static const Separable<kSide> transform = waves();
  const Thumbnail sums = transform(detail(picture).cwiseProduct(window));
  const Index count = std::ssize(frequencies_);
  Eigen::ArrayXf real(count), imaginary(count);
  for (Index i = 0; i < count; ++i) {
    const int u = std::abs(frequencies_[i].first), v = frequencies_[i].second;
    const float sign = frequencies_[i].first < 0 ? -1 : 1;
    real[i] = sums(u, v) - sign * sums(kHalf + u, kHalf + v);
    imaginary[i] = -sums(u, kHalf + v) - sign * sums(kHalf + u, v);
  }
  const Eigen::ArrayXf sizes = (real.square() + imaginary.square()).sqrt();
  Eigen::ArrayXf factors = (sizes + (0.1f * sizes.mean() + 0.5f)).inverse();
  factors /= std::max((sizes * factors).matrix().norm(), 0.5f * std::sqrt(float(count)));
  Vector<float> out(2 * count);
  for (Index i = 0; i < count; ++i) {
    out[2 * i] = real[i] * factors[i], out[2 * i + 1] = imaginary[i] * factors[i];
  }
  return out;
}

Matrix<float> phases(In<std::uint8_t> thumbnails, int pose, int least, int most) {
  require(thumbnails.cols() == kSide * kSide, "each row must be a thumbnail");
  const Phases band(least, most);
  const Thumbnail window = outer<kSide>(taper<kSide>(0.1), taper<kSide>(0.1));
  Matrix<float> out(thumbnails.rows(), band.size());
  for (Index i = 0; i < out.rows(); ++i)
    out.row(i) = band(posed(row_of(thumbnails, i), pose), window);
  return out;
}

}  // namespace akic
