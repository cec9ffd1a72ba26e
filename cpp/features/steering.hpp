// What steered descriptors share: finding each patch's direction, and reading along it.
#pragma once

#include "features/descriptor.hpp"
#include "features/gradient.hpp"
#include "features/pose.hpp"

namespace akic::steering {

using namespace simd;

// A copy of an image with its border pixels repeated, and room for a vector after each row.
inline Matrix<float> bordered(const Image& image, Index border) {
  const Index bands = image.channels, length = image.values.cols();
  Matrix<float> out(image.height() + 2 * border, length + 2 * border * bands + kLanes);
  for (Index y = 0; y < out.rows(); ++y) {
    const float* row = image.row(y - border);
    float* target = row_of(out, y);
    for (Index i = 0; i < border; ++i) target = std::copy_n(row, bands, target);
    target = std::copy_n(row, length, target);
    for (Index i = 0; i < border; ++i) target = std::copy_n(row + length - bands, bands, target);
    std::fill_n(target, kLanes, 0.0f);
  }
  return out;
}

struct Directions {
  Floats cosines, sines, turns;
};

class SlopeFilter {
 public:
  SlopeFilter(Index side, Index bands)
      : side_(side), taps_(Matrix<float>::Zero(2 * side, round_up(side * bands, kLanes))) {
    const float middle = 0.5f * float(side - 1), radius = middle + 1;
    for (Index y = 0; y < side; ++y) {
      for (Index x = 0; x < side; ++x) {
        const float dx = float(x) - middle, dy = float(y) - middle;
        const float window = std::max(0.0f, 1 - (dx * dx + dy * dy) / (radius * radius));
        taps_.row(2 * y).segment(x * bands, bands).setConstant(dx * window);
        taps_.row(2 * y + 1).segment(x * bands, bands).setConstant(dy * window);
      }
    }
  }

  // Of `count` windows whose first values are `hop` apart, in rows that are `stride` apart.
  Directions apply(const float* corner, Index stride, Index hop, int count) const {
    constexpr int kAtOnce = 4;
    Floats xs[kLanes], ys[kLanes];
    for (int first = 0; first < kLanes; first += kAtOnce) {
      const float* corners[kAtOnce];
      for (int n = 0; n < kAtOnce; ++n) corners[n] = corner + std::min(first + n, count - 1) * hop;
      Floats x[kAtOnce] = {}, y[kAtOnce] = {};
      for (Index d = 0; first < count && d < taps_.cols(); d += kLanes) {
        for (Index row = 0; row < side_; ++row) {
#pragma GCC unroll 4
          for (int n = 0; n < kAtOnce; ++n) {
            // The taps sum to zero, but not exactly: a flat patch must have no slope.
            const Floats v = load(corners[n] + row * stride + d) - corners[n][0];
            x[n] += v * load(&taps_(2 * row, d)), y[n] += v * load(&taps_(2 * row + 1, d));
          }
        }
      }
#pragma GCC unroll 4
      for (int n = 0; n < kAtOnce; ++n) xs[first + n] = x[n], ys[first + n] = y[n];
    }
    const Floats gx = sums(xs) + 1e-12f, gy = sums(ys),
                 scale = 1 / sqrt(gx * gx + gy * gy + 1e-36f);
    return {gx * scale, gy * scale, turns(gx, gy)};
  }

 private:
  Index side_;
  Matrix<float> taps_;
};

// Reads a map of `depth` values a node at the points of a vector of turned squares, row by row.
class TurnedSquares {
 public:
  // Points stop at (right, bottom), and the map has a further node beyond each.
  TurnedSquares(Index side, float spacing, const float* map, Index stride, Index depth, float right,
                float bottom)
      : side_(side),
        stride_(stride),
        depth_(depth),
        spacing_(spacing),
        right_(right),
        bottom_(bottom),
        map_(map),
        points_(side * side) {}

  void place(Floats xs, float y, const Directions& found) {
    const int top = int(y);  // Nodes are counted from this row, so that 32 bits are enough.
    origin_ = map_ + top * stride_;
    const auto offset = [&](Index i) { return spacing_ * (float(i) - 0.5f * float(side_ - 1)); };
    Point* point = points_.data();
    for (Index row = 0; row < side_; ++row) {
      for (Index column = 0; column < side_; ++column, ++point) {
        const auto split = [](Floats at, float end, Floats& share) {
          at = min(max(at, Floats{}), splat(end));
          const Ints node = __builtin_convertvector(at, Ints);
          share = at - to_floats(node);
          return node;
        };
        const float u = offset(column), v = offset(row);
        const Ints x = split(xs + found.cosines * u - found.sines * v, right_, point->across);
        const Ints down = split(y + found.sines * u + found.cosines * v, bottom_, point->down);
        point->nodes = (down - top) * int(stride_) + x * int(depth_);
      }
    }
  }

  // Writes a Chunk for each point of the nth square, from value `first` of the nodes on.
  template <class Chunk>
  void read(int n, Index first, float* out) const {
    const float *upper = origin_ + first, *lower = upper + stride_;
    const Index depth = depth_;
#pragma GCC unroll 2
    for (const Point& point : points_) {
      const auto between = [&](const float* row) {
        const float* node = row + point.nodes[n];
        return load<Chunk>(node) +
               point.across[n] * (load<Chunk>(node + depth) - load<Chunk>(node));
      };
      const Chunk above = between(upper);
      store(out, above + point.down[n] * (between(lower) - above));
      out += sizeof(Chunk) / sizeof(float);
    }
  }

 private:
  struct Point {
    Floats across, down;
    Ints nodes;
  };

  Index side_, stride_, depth_;
  float spacing_, right_, bottom_;
  const float *map_, *origin_ = nullptr;
  std::vector<Point> points_;
};

// Finds each patch's direction, and has make() give every task a function that is called with a
// vector of patches' centres, their directions, their number and their room. The slope's windows
// start `inset` pixels into `pixels` from the grid's anchors.
template <class Make>
void steer(const Matrix<float>& pixels, Index bands, Index inset, Index window, Index extent,
           const Grid& grid, GridOutput& out, const Workers& workers, Make make) {
  const SlopeFilter filter(window, bands);
  const float middle = 0.5f * float(extent - 1);
  constexpr Index kPatchesPerTask = 8192;
  const Index rows = blocks_of(kPatchesPerTask, grid.columns);
  parallel_blocks(workers, grid.rows, rows, [&](Index begin, Index end) {
    auto describe = make();
    for (Index i = begin; i < end; ++i) {
      for (Index j = 0; j < grid.columns; j += kLanes) {
        const int count = int(std::min<Index>(kLanes, grid.columns - j));
        const Index top = grid.margin + i * grid.step, left = grid.margin + j * grid.step;
        const Directions found = filter.apply(&pixels(top + inset, (left + inset) * bands),
                                              pixels.cols(), grid.step * bands, count);
        const Room room = out.take(i, j, count);
        const Floats xs = float(left) + lane_numbers() * float(grid.step) + middle;
        describe(xs, float(top) + middle, found, count, room);
        store_within(room.facing, 0, count, kSteered + found.turns);
      }
    }
  });
}

}  // namespace akic::steering
