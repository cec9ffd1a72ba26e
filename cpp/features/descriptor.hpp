// What all local descriptors share: the grid that they are taken on, and where they are put.
#pragma once

#include "features/image.hpp"

namespace akic {

// Descriptor (i, j) is number i * columns + j, anchored at (margin + j * step, margin + i * step).
struct Grid {
  Index rows, columns, step, margin;

  Index size() const { return rows * columns; }
};

// Room for a run of descriptors. Those that measure them note each one's contrast and its facing,
// as "features/pose.hpp" codes it.
struct Room {
  static constexpr Index kMost = 16;

  float* values;
  Index stride;
  float *contrast, *facing;

  float* descriptor(Index n) const { return values + n * stride; }
  Room from(Index n) const { return {descriptor(n), stride, contrast + n, facing + n}; }
};

// Either keeps all descriptors, or passes each run on while it is still in the cache.
class GridOutput {
 public:
  virtual ~GridOutput() = default;
  // For 1 to Room::kMost descriptors of grid row i, from column j on. A thread asks for its runs in
  // order, and fills each before it asks for the next.
  virtual Room take(Index i, Index j, Index count) = 0;
};

// Keeps the descriptors in an array, and their contrast and facing in the two rows of another.
class ArrayOutput final : public GridOutput {
 public:
  ArrayOutput(const Grid& grid, Out<float> descriptors, Out<float> notes)
      : columns_(grid.columns), descriptors_(descriptors), notes_(notes) {
    require(descriptors.rows() == grid.size() && notes.rows() == 2 && notes.cols() == grid.size(),
            "the outputs must have room for each grid point");
  }

  Room take(Index i, Index j, Index count) override {
    const Index n = i * columns_ + j;
    // A large array is not in the cache, and writing would wait for each line in turn.
    const float* next = row_of(descriptors_, n + count);
    for (Index d = 0; d < count * descriptors_.outerStride(); d += 16)
      __builtin_prefetch(next + d, 1, 2);
    return {row_of(descriptors_, n), descriptors_.outerStride(), &notes_(0, n), &notes_(1, n)};
  }

 private:
  Index columns_;
  Out<float> descriptors_, notes_;
};

class Descriptor {
 public:
  virtual ~Descriptor() = default;
  virtual Index dimension(int channels) const = 0;
  virtual bool notes_contrast() const { return false; }
  virtual bool notes_facing() const { return false; }

  void describe(const Image& image, const Grid& grid, GridOutput& out,
                const Workers& workers) const {
    require(grid.step > 0 && grid.margin >= 0 && grid.rows >= 0 && grid.columns >= 0,
            "the grid needs a positive step");
    if (grid.size() > 0) describe_grid(image, grid, out, workers);
  }

 private:
  virtual void describe_grid(const Image&, const Grid&, GridOutput&, const Workers&) const = 0;
};

// Throws unless a square of this side lies in the image at every grid point.
inline void require_inside(const Grid& grid, Index side, Index height, Index width) {
  require(grid.margin + side + (grid.rows - 1) * grid.step <= height &&
              grid.margin + side + (grid.columns - 1) * grid.step <= width,
          "the patches must lie in the image");
}

}  // namespace akic
