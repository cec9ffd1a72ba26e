#include "copies/thumbnail.hpp"

namespace akic {
namespace {

constexpr float kMostGain = 8;

// The last row and column of blocks may be smaller.
template <int channels>
Matrix<std::uint8_t> block_means(In<std::uint8_t> values, Index factor) {
  const Index width = values.cols() / channels, columns = blocks_of(width, factor);
  Matrix<std::uint8_t> out(blocks_of(values.rows(), factor), columns * channels);
  Vector<std::uint32_t> sums(values.cols());
  for (Index i = 0; i < out.rows(); ++i) {
    const Index tall = std::min(factor, values.rows() - i * factor);
    sums.setZero();
    for (Index y = i * factor; y < i * factor + tall; ++y) {
      const std::uint8_t* __restrict row = row_of(values, y);
      std::uint32_t* __restrict total = sums.data();
      for (Index x = 0, size = values.cols(); x < size; ++x) total[x] += row[x];
    }
    for (Index j = 0; j < columns; ++j) {
      const Index wide = std::min(factor, width - j * factor);
      const std::uint32_t count = std::uint32_t(tall * wide), inverse = (1u << 24) / count;
      for (int c = 0; c < channels; ++c) {
        std::uint32_t total = count / 2;
        for (Index x = j * factor; x < j * factor + wide; ++x) total += sums[x * channels + c];
        out(i, j * channels + c) = std::uint8_t(total * inverse >> 24);
      }
    }
  }
  return out;
}

// Also adds up each channel.
template <int channels>
Matrix<float> grey_of(In<std::uint8_t> values, std::array<double, 3>& totals) {
  const Index width = values.cols() / channels;
  Matrix<float> grey(values.rows(), width);
  for (Index y = 0; y < grey.rows(); ++y) {
    const std::uint8_t* __restrict row = row_of(values, y);
    float* __restrict target = row_of(grey, y);
    std::uint64_t reds = 0, greens = 0, blues = 0;
    for (Index x = 0; x < width; ++x) {
      const int red = row[channels * x], green = row[channels * x + channels / 2];
      const int blue = row[channels * x + channels - 1];
      target[x] = float(299 * red + 587 * green + 114 * blue) / 1000;
      reds += red, greens += green, blues += blue;
    }
    totals[0] += double(reds), totals[1] += double(greens), totals[2] += double(blues);
  }
  return grey;
}

// Resamples the rows up to `end`, and returns them as columns. Sums in double keep a flat part
// flat.
Matrix<float> resampled_across(const Matrix<float>& in, double end) {
  const double scale = end / kThumbnailSide, reach = std::max(scale, 1.0);
  Matrix<float> out(kThumbnailSide, in.cols());
  Eigen::RowVectorXd sums(in.cols());
  for (Index i = 0; i < kThumbnailSide; ++i) {
    const double centre = (double(i) + 0.5) * scale;
    const Index last = std::min(in.rows(), Index(centre + reach + 0.5));
    double total = 0;
    sums.setZero();
    for (Index y = std::max<Index>(0, Index(centre - reach + 0.5)); y < last; ++y) {
      const double weight = std::max(0.0, 1 - std::abs(double(y) + 0.5 - centre) / reach);
      sums += weight * in.row(y).cast<double>(), total += weight;
    }
    out.row(i) = (sums * (1 / total)).cast<float>();
  }
  return out.transpose();
}

template <int channels>
Matrix<float> reduced_grey(In<std::uint8_t> values, Index factor, std::array<double, 3>& totals) {
  if (factor == 1) return grey_of<channels>(values, totals);
  return grey_of<channels>(block_means<channels>(values, factor), totals);
}

}  // namespace

std::array<double, 3> thumbnail(In<std::uint8_t> values, int channels, Index factor, double bottom,
                                double right, Out<std::uint8_t> out) {
  require((channels == 1 || channels == 3) && values.size() > 0 && values.cols() % channels == 0,
          "a picture has whole pixels of one channel or three");
  require(
      factor > 0 && factor < 4096 && out.rows() == kThumbnailSide && out.cols() == kThumbnailSide,
      "the factor must be from 1 to 4095, and the output a thumbnail");
  std::array<double, 3> totals{};
  const Matrix<float> grey =
      (channels == 1 ? reduced_grey<1> : reduced_grey<3>)(values, factor, totals);
  require(bottom > 0 && right > 0 && bottom <= double(grey.rows()) && right <= double(grey.cols()),
          "the part must lie in the reduced picture");
  const Matrix<float> pixels = resampled_across(resampled_across(grey, bottom), right);
  const float low = pixels.minCoeff();
  const float gain = 255 / std::max(pixels.maxCoeff() - low, 255 / kMostGain);
  out = ((pixels.array() - low) * gain + 0.5f).cast<int>().cast<std::uint8_t>();
  const auto [red, green, blue] = totals;
  return {pixels.mean(), (red - green) / double(grey.size()), (blue - green) / double(grey.size())};
}

}  // namespace akic
