// Pooling of per-pixel vectors into the cells of descriptors on a grid.
//
// SIFT, HOG, LBP and the colour descriptors differ only in the vector that a pixel contributes,
// the window of a cell, and what is done with the finished cells. The windows are separable, so
// each image row is filtered only at the columns that some cell samples, and those sums only at
// the rows that some cell samples. Cells that coincide are computed once.
#pragma once

#include <functional>
#include <span>

#include "features/image.hpp"

namespace akic {

// Descriptor (i, j) is number i * columns + j, anchored at (margin + j * step, margin + i * step).
struct Grid {
  Index rows, columns, step, margin;

  Index size() const { return rows * columns; }
};

// Along either axis, cell c sums taps(c, t) * pixel[anchor + c * spacing + offset + t], with border
// pixels repeated. One row of taps serves all cells.
struct CellWindow {
  int cells;
  Index spacing, offset;
  Matrix<float> taps;
  // The describer has summed each pixel with those below it, so only one tap is left that way.
  bool rows_summed = false;

  // Adjacent cells that each average `size` pixels.
  static CellWindow boxes(int cells, Index size) {
    return {cells, size, 0, Matrix<float>::Constant(1, size, 1.0f / float(size))};
  }
};

// One thread's part in pooling.
class CellDescriber {
 public:
  virtual ~CellDescriber() = default;
  // Writes `depth` values for each pixel of an image row.
  virtual void pixels(Index y, float* out) = 0;
  // May change `count` pooled cells in place, before the descriptors that share them read them.
  virtual void finish(float* /*cells*/, Index /*count*/) {}
  // Receives a descriptor's cells, row by row.
  virtual void describe(Index number, std::span<const float* const> cells) = 0;
};

// Pools the grid rows [begin, end). `depth` is a multiple of 8.
void pool_rows(const Image& image, const Grid& grid, const CellWindow& window, Index depth,
               Index begin, Index end, CellDescriber& describer);

// Pools the whole grid, with a Describer made from `arguments` for each band of rows.
template <class Describer, class... Arguments>
void pool_cells(const Image& image, const Grid& grid, const CellWindow& window, Index depth,
                const Workers& workers, Arguments&... arguments) {
  require(grid.step > 0 && grid.margin >= 0 && grid.rows >= 0 && grid.columns >= 0,
          "the grid needs a positive step");
  require(window.cells > 0 && window.spacing > 0, "cells must have a positive size");
  if (grid.size() == 0) return;
  require(image.values.size() > 0, "the image must not be empty");
  // Neighbouring bands repeat a few rows of work, so there are as few as the threads and the
  // interrupt check allow. No sum crosses a band, so their number does not change the result.
  const Index work = image.height() * image.width() * depth;
  const Index bands = std::max<Index>(work < (1 << 17) ? 1 : workers.threads, work >> 25);
  parallel_blocks(workers, grid.rows, blocks_of(grid.rows, bands), [&](Index begin, Index end) {
    Describer describer(image, arguments...);
    pool_rows(image, grid, window, depth, begin, end, describer);
  });
}

}  // namespace akic
