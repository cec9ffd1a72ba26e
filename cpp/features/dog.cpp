#include "features/dog.hpp"

#include <Eigen/LU>
#include <bit>
#include <numbers>
#include <optional>

#include "features/gradient.hpp"
#include "features/scale_space.hpp"

namespace akic {
namespace {

using namespace simd;

constexpr int kScales = 3, kOrientations = 36, kRefinements = 5;
constexpr Octave::Shape kShape{1.6f, kScales, kScales + 3};
constexpr float kCameraBlur = 0.5f;
constexpr Index kBorder = 5, kLeastSide = 16;

struct Extremum {
  Index s, y, x;
  Eigen::Vector3f offset;  // In x, y and s.
};

// Differences of adjacent levels, taken on demand: storing them would double the memory traffic.
struct Differences {
  const float* origin;
  Index width, height, plane;

  explicit Differences(const Octave& octave)
      : origin(octave.level(0).data()),
        width(octave.width()),
        height(octave.height()),
        plane(width * height) {}

  float at(Index s, Index y, Index x) const {
    const float* p = origin + s * plane + y * width + x;
    return p[plane] - p[0];
  }

  bool inside(Index s, Index y, Index x) const {
    return s >= 1 && s <= kScales && std::min({x, y, width - 1 - x, height - 1 - y}) >= kBorder;
  }
};

// Goes down an octave, and finds the pixels beyond `least` that no neighbour goes further than.
class ExtremumScan {
 public:
  ExtremumScan(const Differences& d, Index top, float least)
      : d_(d),
        least_(least),
        stride_(round_up(d.width, kLanes) + kLanes),
        ring_(Matrix<float>::Zero(3 * kLevels + 2 * kScales, stride_)) {
    advance(top - 2), advance(top - 1);
  }

  // Calls found(s, x) for those of the next row, which is y.
  template <class Found>
  void search(Index y, Found found) {
    advance(y);
    for (Index s = 1; s <= kScales; ++s) {
      const float *centres = differences(y) + s * stride_, *high = ranges() + 2 * (s - 1) * stride_,
                  *low = high + stride_;
      for (Index x = kBorder; x < d_.width - kBorder; x += kLanes) {
        const Floats above = max(max(load(high + x - 1), load(high + x)), load(high + x + 1));
        const Floats under = min(min(load(low + x - 1), load(low + x)), load(low + x + 1));
        const Floats centre = load(centres + x);
        for (unsigned bits = at_least(centre, above) | at_least(under, centre); bits;
             bits &= bits - 1) {
          found(s, x + std::countr_zero(bits));
        }
      }
    }
  }

 private:
  static constexpr int kLevels = kScales + 2;

  float* differences(Index y) { return row_of(ring_, y % 3 * kLevels); }
  float* ranges() { return row_of(ring_, 3 * kLevels); }

  // Takes in the row below y, and finds the range of each column of three rows by three levels.
  void advance(Index y) {
    const Differences d = d_;
    const Index stride = stride_;
    const Floats least = splat(least_);
    const float *row = d.origin + (y + 1) * d.width, *above = differences(y - 1),
                *here = differences(y);
    float *below = differences(y + 1), *out = ranges();
    for (Index x = 0; x < d.width; x += kLanes) {  // Further rows follow the last vector.
      Floats high[kLevels], low[kLevels], finer = load(row + x);
      __builtin_prefetch(row + d.width + x, 0, 2);
#pragma GCC unroll 8
      for (int s = 0; s < kLevels; ++s) {
        const float* level = row + (s + 1) * d.plane + x;
        __builtin_prefetch(level + d.width, 0, 2);
        const Floats coarser = load(level), c = coarser - finer;
        const Floats a = load(above + s * stride + x), b = load(here + s * stride + x);
        store(below + s * stride + x, c);
        high[s] = max(max(a, b), c), low[s] = min(min(a, b), c), finer = coarser;
        if (s < 2) continue;
        store(out + (2 * s - 4) * stride + x,
              max(max(high[s - 2], high[s - 1]), max(high[s], least)));
        store(out + (2 * s - 3) * stride + x,
              min(min(low[s - 2], low[s - 1]), min(low[s], -least)));
      }
    }
  }

  const Differences d_;
  const float least_;
  const Index stride_;
  Matrix<float> ring_;  // Three rows of each level's differences, then each scale's two ranges.
};

std::optional<Extremum> refine(const Differences& d, Extremum e, const DogOptions& options) {
  for (int attempt = 0; attempt < kRefinements && d.inside(e.s, e.y, e.x); ++attempt) {
    const auto value = [&](Eigen::Vector3i v) { return d.at(e.s + v[2], e.y + v[1], e.x + v[0]); };
    const float centre = value({0, 0, 0});
    Eigen::Vector3f gradient;
    Eigen::Matrix3f hessian;
    for (int i = 0; i < 3; ++i) {
      const Eigen::Vector3i u = Eigen::Vector3i::Unit(i);
      gradient[i] = (value(u) - value(-u)) / 2;
      hessian(i, i) = value(u) + value(-u) - 2 * centre;
      for (int j = 0; j < i; ++j) {
        const Eigen::Vector3i v = Eigen::Vector3i::Unit(j);
        hessian(i, j) = hessian(j, i) =
            (value(u + v) - value(u - v) - value(v - u) + value(-u - v)) / 4;
      }
    }
    e.offset = -hessian.inverse() * gradient;
    if (!e.offset.allFinite() || e.offset.cwiseAbs().maxCoeff() > float(d.width)) break;
    if (e.offset.cwiseAbs().maxCoeff() <= 0.5f) {
      const Eigen::Matrix2f h = hessian.topLeftCorner<2, 2>();
      const float r = options.edge_ratio;
      const bool faint = kScales * std::abs(centre + gradient.dot(e.offset) / 2) < options.contrast;
      const bool edge = h.trace() * h.trace() * r >= (r + 1) * (r + 1) * h.determinant();
      return faint || edge ? std::nullopt : std::optional(e);
    }
    e.x += std::lround(e.offset[0]);
    e.y += std::lround(e.offset[1]);
    e.s += std::lround(e.offset[2]);
  }
  return std::nullopt;
}

using Histogram = Eigen::Array<float, kOrientations, 1>;

Histogram orientation_histogram(In<float> level, const Extremum& e, float sigma) {
  const float window = 1.5f * sigma;
  const Index radius = std::lround(3 * window), width = level.cols();
  const Index left = std::max<Index>(1, e.x - radius), right = std::min(width - 2, e.x + radius);
  const Index top = std::max<Index>(1, e.y - radius),
              bottom = std::min(level.rows() - 2, e.y + radius);
  constexpr Index kMost = 64;  // The window's side is at most 2 * 4.5 * 3.6 + 1.
  float across[kMost], down[kMost], weights[kMost * kMost];
  std::int32_t bins[kMost * kMost];
  for (Index i = 0; i <= 2 * radius; i += kLanes) {
    const auto gaussian = [&](Index first, float offset) {
      const Floats u = lane_numbers() + (float(first + i) - offset);
      return exp(u * u * (-0.5f / (window * window)));
    };
    store(across + i, gaussian(left - e.x, e.offset[0])),
        store(down + i, gaussian(top - e.y, e.offset[1]));
  }
  Index count = 0;
  for (Index y = top; y <= bottom; ++y, count += right + 1 - left) {
    // Vectors may run past the row and the level: a further level always follows.
    for (Index x = 0; x <= right - left; x += kLanes) {
      const float* p = row_of(level, y) + left + x;
      const Floats dx = load(p + 1) - load(p - 1), dy = load(p + width) - load(p - width);
      store(weights + count + x, sqrt(dx * dx + dy * dy) * load(across + x) * down[y - top]);
      const auto bin = UnsignedInts(round(turns(dx, dy) * float(kOrientations)));
      store(bins + count + x, bin < kOrientations ? bin : UnsignedInts{});
    }
  }
  // Neighbours often vote alike, and would wait for each other in one histogram.
  Eigen::Array<float, kOrientations, 4> parts = decltype(parts)::Zero();
  store(weights + count, Floats{}), store(bins + count, Ints{});
  for (Index i = 0; i < count; i += 4) {
    for (int j = 0; j < 4; ++j) parts(bins[i + j], j) += weights[i + j];
  }
  const Histogram votes = (parts.col(0) + parts.col(1)) + (parts.col(2) + parts.col(3));
  Histogram smoothed;
  const auto at = [&](int b) { return votes[(b + kOrientations) % kOrientations]; };
  for (int b = 0; b < kOrientations; ++b) {
    smoothed[b] = at(b - 2) + at(b + 2) + 4 * (at(b - 1) + at(b + 1)) + 6 * at(b);
  }
  return smoothed;
}

void add_orientations(const Octave& octave, const Extremum& e,
                      std::vector<Eigen::RowVector4f>& out) {
  const float sigma = octave.sigma(float(e.s) + e.offset[2]);
  const Histogram h = orientation_histogram(octave.level(int(e.s)), e, sigma);
  const float least = 0.8f * h.maxCoeff();
  for (int b = 0; b < kOrientations; ++b) {
    const float before = h[(b + kOrientations - 1) % kOrientations],
                after = h[(b + 1) % kOrientations];
    if (h[b] < least || h[b] <= before || h[b] <= after) continue;
    const float turn = (float(b) + vertex(before, h[b], after)) / kOrientations;
    out.emplace_back(float(e.x) + e.offset[0], float(e.y) + e.offset[1], sigma,
                     2 * std::numbers::pi_v<float> * (turn - std::floor(turn)));
  }
}

// Keypoints in the octave's own pixels.
std::vector<Eigen::RowVector4f> search(const Octave& octave, const DogOptions& options,
                                       const Workers& workers) {
  constexpr Index kBand = 64;
  const Differences d(octave);
  const Index rows = d.height - 2 * kBorder;
  std::vector<std::vector<Eigen::RowVector4f>> bands(blocks_of(rows, kBand));
  parallel_blocks(workers, rows, kBand, [&](Index begin, Index end) {
    // Refinement seldom raises the contrast by a quarter.
    ExtremumScan scan(d, kBorder + begin, 0.8f * options.contrast / kScales);
    for (Index y = kBorder + begin; y < kBorder + end; ++y) {
      scan.search(y, [&](Index s, Index x) {
        const auto e = refine(d, {s, y, x, {0, 0, 0}}, options);
        if (e) add_orientations(octave, *e, bands[begin / kBand]);
      });
    }
  });
  std::vector<Eigen::RowVector4f> found;
  for (const auto& band : bands) found.insert(found.end(), band.begin(), band.end());
  // Two extrema may be refined to one point.
  std::sort(found.begin(), found.end(), [](const auto& a, const auto& b) {
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
  });
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

Octave first_octave(In<float> grey, bool enlarge, const Workers& workers) {
  if (!enlarge) return Octave(grey, kCameraBlur, kShape, workers);
  Matrix<float> doubled(2 * grey.rows(), 2 * grey.cols());
  resize(Image{grey}, doubled, workers);
  return Octave(doubled, 2 * kCameraBlur, kShape, workers);
}

}  // namespace

Matrix<float> dog_keypoints(In<float> grey, const DogOptions& options, const Workers& workers) {
  require(options.contrast > 0 && options.edge_ratio >= 1,
          "the contrast must be positive and the edge ratio at least 1");
  if (grey.size() == 0) return Matrix<float>(0, 4);
  std::vector<Eigen::RowVector4f> keypoints;
  float pixel = options.enlarge ? 0.5f : 1;
  const float shift = options.enlarge ? -0.25f : 0;  // The centre of the enlarged first pixel.
  for (Octave octave = first_octave(grey, options.enlarge, workers);
       std::min(octave.height(), octave.width()) >= kLeastSide;
       octave = octave.next(workers), pixel *= 2) {
    for (const Eigen::RowVector4f& k : search(octave, options, workers)) {
      keypoints.emplace_back(pixel * k[0] + shift, pixel * k[1] + shift, pixel * k[2], k[3]);
    }
  }
  return stack_rows(keypoints);
}

}  // namespace akic
