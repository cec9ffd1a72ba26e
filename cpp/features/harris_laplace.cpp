#include "features/harris_laplace.hpp"

#include <bit>

#include "features/scale_space.hpp"
#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

// Scale s of an octave takes derivatives at level s and integrates at the sigma of level s + 2.
constexpr int kScales = 4, kReach = 2;
constexpr Octave::Shape kShape{1.0f, kScales, kScales + 2 * kReach};
constexpr float kCameraBlur = 0.5f, kTraceWeight = 0.05f;
constexpr Index kBorder = 3, kLeastSide = 16;

// One thread's buffers, and the search of one scale.
class ScaleSearch {
 public:
  ScaleSearch(const Octave& octave, Matrix<float>& buffer)
      : octave_(octave), height_(octave.height()), width_(octave.width()), buffer_(buffer) {
    if (buffer.size() < 4 * height_ * width_) buffer.resize(4 * height_, width_);
  }

  // Corners in the octave's own pixels.
  std::vector<Eigen::RowVector4f> corners(int s, float threshold) {
    const auto response = respond(s);
    std::vector<Eigen::RowVector4f> found;
    for (Index y = kBorder; y < height_ - kBorder; ++y) {
      for (Index first = kBorder; first < width_ - kBorder; first += kLanes) {
        const float* p = row_of(response, y) + first;
        Floats others = max(splat(threshold), max(load(p - 1), load(p + 1)));
        for (const float* q : {p - width_, p + width_}) {
          others = max(max(others, load(q)), max(load(q - 1), load(q + 1)));
        }
        for (unsigned bits = at_least(load(p), others); bits; bits &= bits - 1) {
          const Index x = first + std::countr_zero(bits);
          if (x >= width_ - kBorder) break;
          const float finer = laplacian(s, y, x), here = laplacian(s + kReach, y, x);
          const float coarser = laplacian(s + 2 * kReach, y, x), peak = response(y, x);
          if (here <= finer || here <= coarser) continue;
          found.emplace_back(float(x) + vertex(response(y, x - 1), peak, response(y, x + 1)),
                             float(y) + vertex(response(y - 1, x), peak, response(y + 1, x)),
                             octave_.sigma(float(s + kReach)), peak);
        }
      }
    }
    return found;
  }

 private:
  Eigen::Map<Matrix<float>> plane(int i) {
    return {buffer_.data() + i * height_ * width_, height_, width_};
  }

  Eigen::Map<Matrix<float>> respond(int s) {
    using Row = Eigen::Array<float, 1, Eigen::Dynamic>;
    const Image level{octave_.level(s)};
    const auto row = [&](Index y) { return Eigen::Map<const Row>(level.row(y), width_); };
    const float half = octave_.sigma(float(s)) / 2;
    Row dx = Row::Zero(width_), dy(width_);
    for (Index y = 0; y < height_; ++y) {
      dx.segment(1, width_ - 2) = half * (row(y).tail(width_ - 2) - row(y).head(width_ - 2));
      dy = half * (row(y + 1) - row(y - 1));
      plane(1).row(y) = dx * dx;
      plane(2).row(y) = dx * dy;
      plane(3).row(y) = dy * dy;
    }
    for (int i = 0; i < 3; ++i)
      smooth(plane(i + 1), octave_.sigma(float(s + kReach)), plane(i), {});
    plane(0) = plane(0).array() * plane(2).array() - plane(1).array().square() -
               kTraceWeight * (plane(0) + plane(2)).array().square();
    return plane(0);
  }

  // The scale-normalised Laplacian of level s, up to a constant.
  float laplacian(int s, Index y, Index x) const {
    const In<float> l = octave_.level(s);
    const float around = l(y - 1, x) + l(y + 1, x) + l(y, x - 1) + l(y, x + 1);
    return std::exp2(2.0f * float(s) / kScales) * std::abs(around - 4 * l(y, x));
  }

  const Octave& octave_;
  Index height_, width_;
  Matrix<float>& buffer_;
};

}  // namespace

Matrix<float> harris_laplace(In<float> grey, float threshold, const Workers& workers) {
  require(threshold > 0, "the threshold must be positive");
  if (std::min(grey.rows(), grey.cols()) < kLeastSide) return Matrix<float>(0, 4);
  std::vector<Octave> octaves;
  octaves.emplace_back(grey, kCameraBlur, kShape, workers);
  while (std::min(octaves.back().height(), octaves.back().width()) >= 2 * kLeastSide) {
    octaves.push_back(octaves.back().next(workers));
  }
  std::vector<std::vector<Eigen::RowVector4f>> found(octaves.size() * kScales);
  std::vector<Matrix<float>> buffers(workers.threads);
  parallel_for(workers, Index(found.size()), [&](Index scale, int thread) {
    found[scale] = ScaleSearch(octaves[scale / kScales], buffers[thread])
                       .corners(int(scale % kScales), threshold);
    for (auto& frame : found[scale]) frame.head<3>() *= float(1 << (scale / kScales));
  });
  std::vector<Eigen::RowVector4f> frames;
  for (const auto& part : found) frames.insert(frames.end(), part.begin(), part.end());
  std::stable_sort(frames.begin(), frames.end(), [](auto& a, auto& b) { return a[3] > b[3]; });
  return stack_rows(frames);
}

}  // namespace akic
