#include "features/harris_laplace.hpp"

#include <bit>
#include <optional>

#include "features/scale_space.hpp"
#include "support/simd.hpp"

namespace akic {
namespace {

using namespace simd;

// Scale s of an octave takes derivatives at level s and integrates at the sigma of level s + 2.
constexpr int kScales = 4, kReach = 2;
constexpr Octave::Shape kShape{1.2f, kScales, kScales + 2 * kReach};
constexpr float kCameraBlur = 0.5f, kTraceWeight = 0.05f;
constexpr Index kBorder = 3, kLeastSide = 16;

struct Corner {
  int scale;  // Counted through all octaves.
  Index y, x;
  auto operator<=>(const Corner&) const = default;
};

Matrix<float> harris_response(const Octave& octave, int s, const Workers& workers) {
  const Image level{octave.level(s)};
  const Index height = octave.height(), width = octave.width(), inner = width - 2;
  const float sigma = octave.sigma(float(s));
  Matrix<float> planes(4 * height, width);
  const auto plane = [&](int i) { return planes.middleRows(i * height, height); };
  parallel_blocks(workers, height, 64, [&](Index begin, Index end) {
    using Row = Eigen::Map<const Eigen::Array<float, 1, Eigen::Dynamic>>;
    Eigen::Array<float, 1, Eigen::Dynamic> dx(width), dy(width);
    dx.setZero();
    for (Index y = begin; y < end; ++y) {
      dx.segment(1, inner) = sigma / 2 * (Row(level.row(y) + 2, inner) - Row(level.row(y), inner));
      dy = sigma / 2 * (Row(level.row(y + 1), width) - Row(level.row(y - 1), width));
      plane(1).row(y) = dx * dx;
      plane(2).row(y) = dx * dy;
      plane(3).row(y) = dy * dy;
    }
  });
  for (int i = 0; i < 3; ++i) smooth(plane(i + 1), octave.sigma(s + kReach), plane(i), workers);
  return plane(0).array() * plane(2).array() - plane(1).array().square() -
         kTraceWeight * (plane(0) + plane(2)).array().square();
}

class Detector {
 public:
  Detector(In<float> grey, const Workers& workers) {
    octaves_.emplace_back(grey, kCameraBlur, kShape, workers);
    while (std::min(octaves_.back().height(), octaves_.back().width()) >= 2 * kLeastSide) {
      octaves_.push_back(octaves_.back().next(workers));
    }
    for (const Octave& octave : octaves_) {
      for (int s = 0; s < kScales; ++s) responses_.push_back(harris_response(octave, s, workers));
    }
  }

  int scales() const { return int(responses_.size()); }

  std::vector<Corner> maxima(int scale, float threshold) const {
    const Matrix<float>& response = responses_[scale];
    std::vector<Corner> corners;
    // Vectors may run into the next row, which exists because of the border.
    for (Index y = kBorder; y < response.rows() - kBorder; ++y) {
      for (Index x = kBorder; x < response.cols() - kBorder; x += kLanes) {
        const float* p = &response(y, x);
        Floats others = max(splat(threshold), max(load(p - 1), load(p + 1)));
        for (const float* q : {p - response.cols(), p + response.cols()}) {
          others = max(max(others, load(q)), max(load(q - 1), load(q + 1)));
        }
        for (unsigned bits = at_least(load(p), others); bits; bits &= bits - 1) {
          const Corner corner{scale, y, x + std::countr_zero(bits)};
          if (inside(corner)) corners.push_back(corner);
        }
      }
    }
    return corners;
  }

  std::optional<Corner> settle(Corner corner, int moves) const {
    for (;; --moves) {
      int best = 0;
      for (int change = -kReach; change <= kReach; ++change) {
        if (laplacian(corner, change) > laplacian(corner, best)) best = change;
      }
      if (best == 0) return corner;
      const int scale = corner.scale + best;
      if (moves == 0 || scale < 0 || scale >= scales()) return std::nullopt;
      const int from = corner.scale / kScales, to = scale / kScales;
      corner = {scale, (corner.y << from) >> to, (corner.x << from) >> to};
      if (!climb(corner)) return std::nullopt;
    }
  }

  Eigen::RowVector4f frame(const Corner& c) const {
    const Matrix<float>& r = responses_[c.scale];
    const float peak = r(c.y, c.x), pixel = float(1 << (c.scale / kScales));
    const float s = float(c.scale % kScales + kReach) +
                    vertex(laplacian(c, -1), laplacian(c, 0), laplacian(c, 1));
    return {pixel * (float(c.x) + vertex(r(c.y, c.x - 1), peak, r(c.y, c.x + 1))),
            pixel * (float(c.y) + vertex(r(c.y - 1, c.x), peak, r(c.y + 1, c.x))),
            pixel * octaves_[0].sigma(s), peak};
  }

 private:
  bool inside(const Corner& c) const {
    const Matrix<float>& r = responses_[c.scale];
    return std::min({c.x, c.y, r.cols() - 1 - c.x, r.rows() - 1 - c.y}) >= kBorder;
  }

  bool climb(Corner& c) const {
    while (inside(c)) {
      Index dy, dx;
      const Matrix<float>& r = responses_[c.scale];
      if (!(r.block<3, 3>(c.y - 1, c.x - 1).maxCoeff(&dy, &dx) > r(c.y, c.x))) return true;
      c.y += dy - 1;
      c.x += dx - 1;
    }
    return false;
  }

  // The scale-normalised Laplacian, `change` levels from the corner's integration scale.
  float laplacian(const Corner& c, int change) const {
    const Octave& octave = octaves_[c.scale / kScales];
    const int s = c.scale % kScales + kReach + change;
    const In<float> l = octave.level(s);
    const float around = l(c.y - 1, c.x) + l(c.y + 1, c.x) + l(c.y, c.x - 1) + l(c.y, c.x + 1);
    return std::exp2(2.0f * float(s) / kScales) * std::abs(around - 4 * l(c.y, c.x));
  }

  std::vector<Octave> octaves_;
  std::vector<Matrix<float>> responses_;
};

}  // namespace

Matrix<float> harris_laplace(In<float> grey, float threshold, int moves, const Workers& workers) {
  require(threshold > 0 && moves >= 0, "the threshold must be positive");
  if (std::min(grey.rows(), grey.cols()) < kLeastSide) return Matrix<float>(0, 4);
  const Detector detector(grey, workers);
  std::vector<std::vector<Corner>> found(detector.scales());
  parallel_for(workers, detector.scales(), [&](Index scale, int) {
    for (const Corner& start : detector.maxima(int(scale), threshold)) {
      if (const auto corner = detector.settle(start, moves)) found[scale].push_back(*corner);
    }
  });

  std::vector<Corner> corners;
  for (const auto& part : found) corners.insert(corners.end(), part.begin(), part.end());
  std::sort(corners.begin(), corners.end());
  corners.erase(std::unique(corners.begin(), corners.end()), corners.end());
  std::vector<Eigen::RowVector4f> frames;
  for (const Corner& corner : corners) frames.push_back(detector.frame(corner));
  std::erase_if(frames, [&](const auto& frame) { return frame[3] < threshold; });
  std::stable_sort(frames.begin(), frames.end(), [](auto& a, auto& b) { return a[3] > b[3]; });
  return stack_rows(frames);
}

}  // namespace akic
